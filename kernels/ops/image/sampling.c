/* GridSample, which reads images at given points, and AffineGrid, which makes such points. The
 * table has the operators of regions.c too. */
#include "kernels/ops/image/sampling.h"

#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/image/resize.h"

#include <math.h>

enum {
    GRID = 1,
    MOST_SAMPLED_AXES = 3,
    CUBIC_TAPS = 4
};

typedef enum padding {
    PAD_ZEROS,
    PAD_BORDER,
    PAD_REFLECTION,
} padding;

typedef struct grid_params {
    bool aligns_corners;
    leat_interpolation interpolation;
    padding padding;
} grid_params;

static leat_status affine_configure(leat_config *config) {
    grid_params *params = config->params;
    params->aligns_corners = leat_config_int(config, "align_corners", 0) != 0;
    return LEAT_OK;
}

/* ---- GridSample ---- */

static leat_status sample_configure(leat_config *config) {
    static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
    static const char *const modes[] = {"linear", "nearest", "cubic", "bilinear", "bicubic", NULL};
    static const leat_interpolation meanings[] = {LEAT_LINEAR, LEAT_NEAREST, LEAT_CUBIC,
                                                  LEAT_LINEAR, LEAT_CUBIC};
    grid_params *params = config->params;
    params->interpolation = meanings[leat_config_word(config, "mode", modes)];
    params->padding = (padding)leat_config_word(config, "padding_mode", paddings);
    return affine_configure(config);
}

static leat_status sample_shape(leat_inference *node) {
    const leat_type *x = node->inputs[0], *grid = node->inputs[GRID];
    LEAT_TRY(leat_expect_dtype(node, GRID, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, 0, 3, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_rank(node, GRID, x->rank, x->rank));
    if (!leat_dtype_in(x->dtype, LEAT_FLOATS) || x->rank > 2 + MOST_SAMPLED_AXES)
        return LEAT_FAIL(
            node->error, LEAT_UNSUPPORTED,
            "input 0 is %s with %d spatial axes; only floats with up to %d are supported",
            leat_dtype_name(x->dtype), x->rank - 2, MOST_SAMPLED_AXES);

    leat_output_like(node, 0);
    memcpy(&node->outputs[0].dims[2], &grid->dims[1], (size_t)(x->rank - 2) * sizeof(leat_dim));
    leat_type expected = *grid;
    expected.dims[0] = x->dims[0];
    expected.dims[x->rank - 1] = leat_dim_of(x->rank - 2);
    return leat_expect_shape(node, GRID, &expected);
}

typedef struct tap {
    size_t index;
    double weight;
} tap;

/* From [-1, 1] to pixels. It rounds as float32 does, since that decides the nearest one. */
static double to_pixels(const grid_params *params, const leat_array *grid, size_t index,
                        int64_t size) {
    double shifted = leat_real_at(grid, index) + 1;
    double span = (double)(params->aligns_corners ? size - 1 : size);
    float margin = params->aligns_corners ? 0 : 1;
    double at = grid->dtype == LEAT_FLOAT64 ? (shifted * span - margin) / 2
                                            : ((float)shifted * (float)span - margin) / 2;
    return at > 0x1p52 ? 0x1p52 : at > -0x1p52 ? at : -0x1p52;
}

/* The pixel that stands for one at any position; -1 for a zero. */
static int64_t pad_index(const grid_params *params, int64_t at, int64_t size) {
    if (at >= 0 && at < size)
        return at;
    if (params->padding == PAD_ZEROS || size == 0)
        return -1;
    if (params->padding == PAD_BORDER || size == 1)
        return at < 0 ? 0 : size - 1;

    int64_t period = 2 * (params->aligns_corners ? size - 1 : size);
    at = (at % period + period) % period;
    return at < size ? at : period - at - !params->aligns_corners;
}

static size_t axis_taps(const grid_params *params) {
    return params->interpolation == LEAT_CUBIC ? CUBIC_TAPS : 1 + params->interpolation;
}

/* Those along one axis that are not zeros. Returns their count. */
static size_t find_axis_taps(const grid_params *params, double at, int64_t size, tap *taps) {
    size_t count = 0, most = axis_taps(params);
    double place = most == 1 ? nearbyint(at) : floor(at) + 1 - (double)most / 2;
    for (size_t i = 0; i < most; i++) {
        int64_t index = pad_index(params, (int64_t)place + (int64_t)i, size);
        double distance = fabs(place + (double)i - at);
        double weight = most == CUBIC_TAPS ? leat_cubic_weight(distance, -0.75) : 1 - distance;
        if (index >= 0)
            taps[count++] = (tap){(size_t)index, most == 1 ? 1 : weight};
    }
    return count;
}

/* Every combination of the axes' taps, for a point of the grid. Returns their count. */
static size_t find_taps(const leat_call *call, size_t point, tap *taps) {
    const leat_array *x = call->inputs[0];
    size_t count = 1, axis_count = (size_t)x->rank - 2;
    taps[0] = (tap){0, 1};

    for (size_t axis = 0; axis < axis_count; axis++) {
        tap along[CUBIC_TAPS];
        int64_t size = x->dims[2 + axis];
        size_t coordinate = (point + 1) * axis_count - 1 - axis; /* the last axis's comes first */
        double at = to_pixels(call->params, call->inputs[GRID], coordinate, size);
        size_t found = find_axis_taps(call->params, at, size, along);

        for (size_t j = found; j-- > 0;) /* so that the taps so far are overwritten last */
            for (size_t i = 0; i < count; i++)
                taps[j * count + i] = (tap){taps[i].index * (size_t)size + along[j].index,
                                            taps[i].weight * along[j].weight};
        count *= found;
    }
    return count;
}

static size_t most_taps(const leat_call *call) {
    size_t taps = 1;
    for (int axis = 2; axis < call->inputs[0]->rank; axis++)
        taps *= axis_taps(call->params);
    return taps;
}

static void sample_choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = LEAT_LANE_COUNT * most_taps(call) * sizeof(tap);
}

static size_t tiles_per_image(const leat_array *y) {
    return leat_divide_up(leat_array_stride(y, 1), LEAT_LANE_COUNT);
}

/* A tile is some points of one image, whose taps serve all channels. */
static size_t sample_tiles(const leat_call *call, int phase) {
    (void)phase;
    return (size_t)call->outputs[0]->dims[0] * tiles_per_image(call->outputs[0]);
}

static void sample_tile(const leat_call *call, size_t image, size_t first, tap *taps) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    size_t points = leat_array_stride(y, 1), pixels = leat_array_stride(x, 1);
    size_t count = leat_min_size(points - first, LEAT_LANE_COUNT), channels = (size_t)y->dims[1];
    size_t starts[LEAT_LANE_COUNT + 1] = {0};
    LEAT_EACH_LANE(starts[i + 1] =
                       starts[i] + find_taps(call, image * points + first + i, taps + starts[i]));

    for (size_t plane = image * channels; plane < (image + 1) * channels; plane++) {
        leat_lanes sums;
        for (size_t i = 0; i < count; i++) {
            double sum = 0;
            for (const tap *from = taps + starts[i]; from < taps + starts[i + 1]; from++)
                sum += from->weight * leat_real_at(x, plane * pixels + from->index);
            sums.reals[i] = sum;
        }
        leat_store_lanes(LEAT_FLOAT64, &sums, y, plane * points + first, count);
    }
}

static leat_status sample_run(const leat_call *call, const leat_work *work) {
    size_t per_image = tiles_per_image(call->outputs[0]);
    for (size_t tile = work->begin; tile < work->end; tile++)
        sample_tile(call, tile / per_image, tile % per_image * LEAT_LANE_COUNT, work->scratch);
    return LEAT_OK;
}

/* ---- AffineGrid ---- */

static leat_status affine_shape(leat_inference *node) {
    leat_list size;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_list(node, 1, LEAT_NO_ATTRIBUTE, &size));
    LEAT_TRY(leat_expect_sizes(node, &size, "size"));
    if (size.unsized)
        return LEAT_OK;
    if (size.count != 4 && size.count != 5)
        return LEAT_REFUSE(node, "size has length %zu; expected 4 or 5", size.count);

    int axis_count = (int)size.count - 2;
    leat_type *y = &node->outputs[0];
    *y = (leat_type){node->inputs[0]->dtype, axis_count + 2, .dims = {leat_list_item(&size, 0)}};
    for (int axis = 1; axis <= axis_count; axis++)
        y->dims[axis] = leat_list_item(&size, axis + 1);
    y->dims[axis_count + 1] = leat_dim_of(axis_count);

    leat_type matrices = {
        y->dtype, 3, .dims = {y->dims[0], leat_dim_of(axis_count), leat_dim_of(axis_count + 1)}};
    return leat_expect_shape(node, 0, &matrices);
}

/* A lone pixel has no corners to align. ONNX leaves it open; it lies in the middle, as in PyTorch.
 */
static double from_pixels(const grid_params *params, size_t position, size_t size) {
    if (!params->aligns_corners)
        return (2 * (double)position + 1) / (double)size - 1;
    return size > 1 ? 2 * (double)position / (double)(size - 1) - 1 : 0;
}

static leat_status affine_run(const leat_call *call, const leat_work *work) {
    const leat_array *matrices = call->inputs[0], *y = call->outputs[0];
    size_t axis_count = (size_t)y->rank - 2;
    leat_span span = leat_work_elements(work, y);
    leat_cursor cursor = leat_cursor_in(y, y->rank, span.begin);

    for (size_t at = span.begin; at < span.end; at++, leat_cursor_advance(&cursor)) {
        size_t row = (cursor.at[0] * axis_count + cursor.at[y->rank - 1]) * (axis_count + 1);
        double sum = leat_real_at(matrices, row + axis_count);
        for (size_t axis = axis_count; axis > 0; axis--)
            sum += leat_real_at(matrices, row + axis_count - axis) *
                   from_pixels(call->params, cursor.at[axis], cursor.sizes[axis]);
        leat_store_double(y->dtype, y->data, at, sum);
    }
    return LEAT_OK;
}

#define OF_REGIONS(inputs)                                                                         \
    .min_inputs = (inputs), .max_inputs = (inputs), .facts = LEAT_OP_PURE,                         \
    .params_bytes = sizeof(leat_roi_params), .shape = leat_roi_shape, .choose = leat_roi_choose,   \
    .tiles = leat_roi_tiles, .run = leat_roi_run

const leat_op leat_sampling_ops[] = {
    {
        .name = "GridSample",
        .since = 16,
        .min_inputs = 2,
        .max_inputs = 2,
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(grid_params),
        .configure = sample_configure,
        .shape = sample_shape,
        .records = leat_records_first_axis_of_all,
        .choose = sample_choose,
        .tiles = sample_tiles,
        .run = sample_run,
    },
    {
        .name = "AffineGrid",
        .since = 20,
        .min_inputs = 2,
        .max_inputs = 2,
        .facts = LEAT_OP_PURE,
        .shape_inputs = LEAT_INPUT(1),
        .params_bytes = sizeof(grid_params),
        .configure = affine_configure,
        .shape = affine_shape,
        .records = leat_records_first_axis,
        .tiles = leat_tiles_of_output,
        .run = affine_run,
    },
    {.name = "RoiAlign", .since = 10, .configure = leat_roi_align_configure, OF_REGIONS(3)},
    {.name = "MaxRoiPool", .configure = leat_roi_pool_configure, OF_REGIONS(2)},
    {0},
};
