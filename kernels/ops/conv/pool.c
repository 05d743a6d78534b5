/* Max, average and Lp pools, windowed or global: ONNX's, and the tuned channels-last forms. */
#include "kernels/ops/common/walk.h"
#include "kernels/registry.h"

#include <inttypes.h>
#include <math.h>

/* A float32 average adds up its taps in parts of this many, or a large image would lose digits. */
enum {
    PART_TAPS = 256
};

typedef struct pool_kind {
    bool average, norm, global, channels_last; /* a norm is a kind of average */
} pool_kind;

typedef struct pool_params {
    leat_window_params window; /* first, where device kernels and passes look for it */
    bool average;
    int64_t power; /* of a norm; otherwise 0 */
    bool counts_padding;
    bool column_major; /* the order in which indices count a plane */
} pool_params;

static leat_status configure(leat_config *config) {
    const pool_kind *kind = config->op->variant;
    pool_params *params = config->params;
    params->average = kind->average;
    params->window.channels_last = kind->channels_last;
    params->window.global = kind->global;
    params->power = kind->norm ? leat_config_int(config, "p", 2) : 0;
    if (kind->norm && params->power < 1)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"p\" is %" PRId64 "; expected at least 1", params->power);
    if (kind->global)
        return LEAT_OK;

    if (kind->average && !kind->norm)
        params->counts_padding = leat_config_int(config, "count_include_pad", 0) != 0;
    if (!kind->average)
        params->column_major = leat_config_int(config, "storage_order", 0) != 0;
    params->window.ceil_mode = leat_config_int(config, "ceil_mode", 0) != 0;

    LEAT_TRY(leat_window_configure(config, &params->window));
    LEAT_TRY(config->status);
    if (params->window.kernel.count == 0)
        return LEAT_FAIL(config->error, LEAT_MALFORMED, "attribute \"kernel_shape\" is missing");
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    const pool_params *params = node->params;
    bool takes_bytes = !params->average && !params->window.global;
    leat_dtypes plain = LEAT_FLOATS | (takes_bytes ? LEAT_BYTES : 0);
    LEAT_TRY(
        leat_expect_dtype(node, 0, params->window.channels_last ? LEAT_ONLY(LEAT_FLOAT32) : plain));
    LEAT_TRY(leat_expect_images(node, &params->window));
    LEAT_TRY(leat_window_shape(node, &params->window, NULL));

    if (node->output_count > 1) {
        node->outputs[1] = node->outputs[0];
        node->outputs[1].dtype = LEAT_INT64;
    }
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    const pool_params *params = node->params;
    if (node->output_count > 1) /* Indices count from the start of the batch. */
        return LEAT_MIXES;

    int channel_axis = leat_channel_axis(&params->window, node->inputs[input]->rank);
    return axis == 0 || axis == channel_axis ? axis : LEAT_MIXES;
}

static leat_walk walk_of(const leat_call *call) {
    const pool_params *params = call->params;
    return leat_walk_of(call, &params->window, NULL);
}

static void choose(const leat_call *call, leat_choice *choice) {
    leat_walk walk = walk_of(call);
    size_t part_bytes = walk.channels * sizeof(float);
    choice->scratch_bytes = leat_saturating_add(leat_walk_scratch_bytes(&walk), part_bytes);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    leat_walk walk = walk_of(call);
    return leat_walk_tiles(&walk);
}

static double divisor(const pool_params *params, const leat_walk *walk) {
    return params->counts_padding ? walk->padded_taps : (double)walk->taps;
}

/* The result for a window that lies wholly in the padding. */
static double empty_result(const pool_params *params, leat_dtype dtype) {
    if (params->average || dtype == LEAT_UINT8)
        return 0;
    return dtype == LEAT_INT8 ? INT8_MIN : -INFINITY;
}

static size_t to_column_major(const leat_window *window, size_t index) {
    size_t within_plane = 0;
    for (int axis = window->axis_count - 1; axis >= 0; axis--) {
        size_t size = window->axes[axis].input;
        within_plane = within_plane * size + index % size;
        index /= size;
    }
    return index * window->input_pixels + within_plane;
}

static void store_index(const leat_call *call, size_t output, int64_t index) {
    if (call->output_count > 1 && call->outputs[1])
        ((int64_t *)call->outputs[1]->data)[output] = index;
}

static void fill_empty(const leat_call *call, const leat_walk *walk) {
    const leat_array *y = call->outputs[0];
    for (size_t i = 0; i < walk->pixels * walk->channels; i++) {
        leat_store_double(y->dtype, y->data, walk->output + i,
                          empty_result(call->params, y->dtype));
        store_index(call, walk->output + i, -1);
    }
}

/* The index of the first of the greatest elements in a window, or of its first NaN. */
static size_t find_greatest(const leat_array *x, const leat_walk *walk, size_t start) {
    size_t best = start;
    double greatest = leat_load_double(x->dtype, x->data, start);
    for (size_t tap = 1; tap < walk->taps && !isnan(greatest); tap++) {
        size_t index = start + walk->input_offsets[tap];
        double value = leat_load_double(x->dtype, x->data, index);
        if (value > greatest || isnan(value)) {
            best = index;
            greatest = value;
        }
    }
    return best;
}

static void plain_max(const leat_call *call, const leat_walk *walk) {
    const pool_params *params = call->params;
    const leat_array *x = call->inputs[0];
    const leat_array *y = call->outputs[0];

    for (size_t pixel = 0; pixel < walk->pixels; pixel++) {
        size_t best = find_greatest(x, walk, walk->input + pixel * walk->input_stride);
        double value = leat_load_double(x->dtype, x->data, best);
        leat_store_double(y->dtype, y->data, walk->output + pixel, value);

        size_t index = params->column_major ? to_column_major(&walk->window, best) : best;
        store_index(call, walk->output + pixel, (int64_t)index);
    }
}

static void plain_average(const leat_call *call, const leat_walk *walk) {
    const leat_array *x = call->inputs[0];
    const leat_array *y = call->outputs[0];

    for (size_t pixel = 0; pixel < walk->pixels; pixel++) {
        size_t start = walk->input + pixel * walk->input_stride;
        double sum = 0;
        for (size_t tap = 0; tap < walk->taps; tap++)
            sum += leat_load_double(x->dtype, x->data, start + walk->input_offsets[tap]);
        leat_store_double(y->dtype, y->data, walk->output + pixel,
                          sum / divisor(call->params, walk));
    }
}

static void plain_norm(const leat_call *call, const leat_walk *walk) {
    const leat_array *x = call->inputs[0];
    const leat_array *y = call->outputs[0];
    double power = (double)((const pool_params *)call->params)->power;

    for (size_t pixel = 0; pixel < walk->pixels; pixel++) {
        size_t start = walk->input + pixel * walk->input_stride;
        double sum = 0;
        for (size_t tap = 0; tap < walk->taps; tap++) {
            double value = leat_load_double(x->dtype, x->data, start + walk->input_offsets[tap]);
            sum += power == 2 ? value * value : pow(fabs(value), power);
        }
        leat_store_double(y->dtype, y->data, walk->output + pixel, pow(sum, 1 / power));
    }
}

static void tuned_max(const leat_call *call, const leat_walk *walk) {
    leat_window_run windows = leat_walk_run(walk, call);
    call->cpu->max_pool(&windows);
}

static void tuned_average(const leat_call *call, const leat_walk *walk, float *part_sums) {
    float scale = (float)(1 / divisor(call->params, walk));
    leat_window_run windows = leat_walk_run(walk, call);
    windows.taps = leat_min_size(walk->taps, PART_TAPS);
    call->cpu->sum_pool(&windows, scale);

    leat_window_run part = {.pixels = 1, .channels = walk->channels, .output = part_sums};
    for (size_t tap = PART_TAPS; tap < walk->taps; tap += PART_TAPS) {
        part.taps = leat_min_size(walk->taps - tap, PART_TAPS);
        part.input_offsets = walk->input_offsets + tap;
        for (size_t pixel = 0; pixel < walk->pixels; pixel++) {
            float *sums = windows.output + pixel * windows.output_stride;
            part.input = windows.input + pixel * windows.input_stride;
            call->cpu->sum_pool(&part, scale);
            call->cpu->arithmetic(LEAT_ADD, sums, 1, part_sums, 1, sums, walk->channels);
        }
    }
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const pool_params *params = call->params;
    leat_walk walk = walk_of(call);
    leat_walk_start(&walk, work);
    float *part_sums = (float *)((char *)work->scratch + leat_walk_scratch_bytes(&walk));

    while (leat_walk_next(&walk)) {
        if (walk.taps == 0)
            fill_empty(call, &walk);
        else if (params->window.channels_last && params->average)
            tuned_average(call, &walk, part_sums);
        else if (params->window.channels_last)
            tuned_max(call, &walk);
        else if (params->power)
            plain_norm(call, &walk);
        else if (params->average)
            plain_average(call, &walk);
        else
            plain_max(call, &walk);
    }
    return LEAT_OK;
}

#define POOL(...)                                                                                  \
    .min_inputs = 1, .max_inputs = 1, .facts = LEAT_OP_PURE,                                       \
    .variant = &(const pool_kind){__VA_ARGS__}, .params_bytes = sizeof(pool_params),               \
    .configure = configure, .shape = shape, .records = records, .choose = choose, .tiles = tiles,  \
    .run = run

#define TUNED_POOL(...) .domain = LEAT_OWN_DOMAIN, POOL(.channels_last = true, __VA_ARGS__)

const leat_op leat_pool_ops[] = {
    {.name = "MaxPool", .max_outputs = 2, POOL(.average = false)},
    {.name = "AveragePool", POOL(.average = true)},
    {.name = "GlobalMaxPool", POOL(.average = false, .global = true)},
    {.name = "GlobalAveragePool", POOL(.average = true, .global = true)},
    {.name = "LpPool", .since = 2, POOL(.average = true, .norm = true)},
    {.name = "GlobalLpPool", .since = 2, POOL(.average = true, .norm = true, .global = true)},
    {.name = "ChannelsLastMaxPool", TUNED_POOL(.average = false)},
    {.name = "ChannelsLastAveragePool", TUNED_POOL(.average = true)},
    {.name = "ChannelsLastGlobalMaxPool", TUNED_POOL(.average = false, .global = true)},
    {.name = "ChannelsLastGlobalAveragePool", TUNED_POOL(.average = true, .global = true)},
    {0},
};
