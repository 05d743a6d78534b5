/* The operators that undo a window, MaxUnpool and Col2Im. */
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/common/window.h"

#include <inttypes.h>

/* ---- MaxUnpool ---- */

enum {
    UNPOOL_INDICES = 1,
    UNPOOL_SHAPE
};

enum {
    PHASE_CLEAR,
    PHASE_SCATTER,
    PHASE_COUNT
};

typedef struct unpool_params {
    leat_window_params window;
    bool disputes_shape; /* ONNX's releases disagree on what this opset's indices count */
} unpool_params;

static leat_status unpool_configure(leat_config *config) {
    unpool_params *params = config->params;
    params->window.transposed = true;
    params->disputes_shape = config->opset >= 22;
    leat_config_require(config, "kernel_shape");
    return leat_window_configure(config, &params->window);
}

static leat_status unpool_shape(leat_inference *node) {
    const unpool_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(node, UNPOOL_INDICES, LEAT_ONLY(LEAT_INT64)));
    LEAT_TRY(leat_expect_shape(node, UNPOOL_INDICES, node->inputs[0]));
    LEAT_TRY(leat_expect_images(node, &params->window));
    LEAT_TRY(leat_window_shape(node, &params->window, NULL));

    leat_list shape;
    leat_type *y = &node->outputs[0];
    LEAT_TRY(leat_expect_list(node, UNPOOL_SHAPE, LEAT_NO_ATTRIBUTE, &shape));
    LEAT_TRY(leat_expect_length(node, &shape, "output_shape", (size_t)y->rank));
    LEAT_TRY(leat_expect_sizes(node, &shape, "output_shape"));
    for (int axis = 0; axis < y->rank && shape.given; axis++) {
        leat_dim size = shape.unsized ? leat_dim_unknown() : leat_list_item(&shape, axis);
        if (params->disputes_shape && leat_dim_differs(size, y->dims[axis]))
            return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                             "an output_shape other than the window's own is not supported, since "
                             "ONNX's releases disagree on it");
        y->dims[axis] = size;
    }
    return LEAT_OK;
}

/* One tile scatters, so that the last of equal indices wins. */
static size_t unpool_tiles(const leat_call *call, int phase) {
    return phase == PHASE_CLEAR ? leat_tiles_of_output(call, phase) : 1;
}

static leat_status unpool_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    if (work->phase == PHASE_CLEAR) {
        leat_fill_tiles(work, &(uint64_t){0}, y);
        return LEAT_OK;
    }

    const int64_t *indices = call->inputs[UNPOOL_INDICES]->data;
    size_t bytes = leat_dtype_size(y->dtype);
    for (size_t i = 0; i < x->count; i++) {
        if ((uint64_t)indices[i] >= y->count)
            return LEAT_REFUSE(work, "index %" PRId64 " is outside 0..%zu", indices[i],
                               y->count - 1);
        leat_move_bytes((char *)y->data + indices[i] * bytes, (char *)x->data + i * bytes, bytes);
    }
    return LEAT_OK;
}

/* ---- Col2Im. Its columns are the positions of an ordinary window over its result. ---- */

enum {
    COLUMNS_IMAGE = 1,
    COLUMNS_BLOCK
};

static leat_status columns_configure(leat_config *config) {
    return leat_window_configure(config, config->params);
}

/* The shape of a convolution of that image, or else what is wrong with the window. */
static leat_status find_positions(const leat_inference *node, const leat_type *image,
                                  const leat_dim *block, leat_type *positions) {
    leat_inference forward = {node->op, node->params,        &image, 1, positions,
                              1,        .error = node->error};
    LEAT_TRY(leat_expect_images(&forward, node->params));
    return leat_window_shape(&forward, node->params, block);
}

static leat_status columns_shape(leat_inference *node) {
    leat_list image, block;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_NUMBERS));
    LEAT_TRY(leat_expect_rank(node, 0, 3, 3));
    LEAT_TRY(leat_expect_list(node, COLUMNS_IMAGE, LEAT_NO_ATTRIBUTE, &image));
    LEAT_TRY(leat_expect_list(node, COLUMNS_BLOCK, LEAT_NO_ATTRIBUTE, &block));
    if (image.unsized || block.unsized)
        return LEAT_OK;
    LEAT_TRY(leat_expect_output_rank(node, 2 + (int64_t)image.count));
    LEAT_TRY(leat_expect_length(node, &block, "block_shape", image.count));
    LEAT_TRY(leat_expect_sizes(node, &image, "image_shape"));

    const leat_type *x = node->inputs[0];
    leat_type *y = &node->outputs[0], positions;
    leat_dim kernel[LEAT_MAX_SPATIAL_AXES];
    *y = (leat_type){x->dtype, 2 + (int)image.count, .dims = {x->dims[0]}};
    for (size_t i = 0; i < image.count; i++) {
        y->dims[2 + i] = leat_list_item(&image, i);
        kernel[i] = leat_list_item(&block, i);
    }
    LEAT_TRY(find_positions(node, y, kernel, &positions));

    leat_dim taps = leat_dim_product(kernel, y->rank - 2);
    leat_dim columns = leat_dim_product(&positions.dims[2], y->rank - 2);
    if (leat_list_is_static(&image) && leat_list_is_static(&block) &&
        !(leat_dim_is_number(taps) && leat_dim_is_number(columns)))
        return LEAT_REFUSE(node, "the number of taps or of blocks does not fit 64 bits");

    y->dims[1] = leat_dim_div(x->dims[1], taps);
    leat_type expected = {x->dtype, 3,
                          .dims = {x->dims[0], leat_dim_mul(y->dims[1], taps), columns}};
    return leat_expect_shape(node, 0, &expected);
}

/* The transposed window from the positions to the image. */
static leat_window columns_window(const leat_call *call) {
    const leat_array *y = call->outputs[0], *block = call->inputs[COLUMNS_BLOCK];
    int64_t kernel[LEAT_MAX_SPATIAL_AXES];
    leat_dim kernel_dims[LEAT_MAX_SPATIAL_AXES];
    for (size_t i = 0; i < block->count; i++)
        kernel_dims[i] = leat_dim_of(kernel[i] = leat_load_int64(block->dtype, block->data, i));

    leat_type image = leat_type_of_array(y), positions = {0};
    find_positions(&(leat_inference){.op = call->op, .params = call->params}, &image, kernel_dims,
                   &positions);
    leat_array grid = *y;
    for (int axis = 2; axis < y->rank; axis++)
        grid.dims[axis] = positions.dims[axis].number;

    leat_window_params params = *(const leat_window_params *)call->params;
    params.transposed = true;
    return leat_window_of(&(leat_call){.inputs = &(const leat_array *){&grid}, .outputs = &y},
                          &params, kernel);
}

static size_t plane_count(const leat_array *images) {
    return leat_array_span(images, 0, 2);
}

/* A tile is some pixels of one plane. Those of the same pixels follow each other. */
static size_t columns_tiles(const leat_call *call, int phase) {
    (void)phase;
    const leat_array *y = call->outputs[0];
    return plane_count(y) * leat_divide_up(y->count / plane_count(y), LEAT_LANE_COUNT);
}

static size_t block_taps(const leat_call *call) {
    return (size_t)(call->inputs[0]->dims[1] / call->outputs[0]->dims[1]);
}

static void columns_choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = leat_saturating_mul(block_taps(call), sizeof(leat_lanes));
}

/* Integers wrap. */
static void add_tap(const leat_array *x, size_t offset, const int64_t *sources, leat_lanes *sums,
                    size_t count) {
    bool is_real = leat_dtype_in(x->dtype, LEAT_FLOATS);
    for (size_t i = 0; i < count; i++) {
        if (sources[i] < 0)
            continue;
        if (is_real)
            sums->reals[i] += leat_load_double(x->dtype, x->data, offset + sources[i]);
        else
            sums->naturals[i] += (uint64_t)leat_load_int64(x->dtype, x->data, offset + sources[i]);
    }
}

static leat_status columns_run(const leat_call *call, const leat_work *work) {
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    leat_window window = columns_window(call);
    leat_lanes *sources = work->scratch;
    size_t taps = block_taps(call);

    for (size_t tile = work->begin; tile < work->end; tile++) {
        size_t plane = tile % plane_count(y), first = tile / plane_count(y) * LEAT_LANE_COUNT;
        size_t count = leat_min_size(window.output_pixels - first, LEAT_LANE_COUNT);
        leat_lanes sums = {0};
        for (size_t tap = 0; tap < taps; tap++) {
            if (tile == work->begin || plane == 0)
                LEAT_EACH_LANE(sources[tap].integers[i] =
                                   leat_window_source(&window, window.axis_count, first + i, tap));
            add_tap(x, (plane * taps + tap) * window.input_pixels, sources[tap].integers, &sums,
                    count);
        }
        leat_store_lanes(leat_lane_dtype(y->dtype), &sums, y, plane * window.output_pixels + first,
                         count);
    }
    return LEAT_OK;
}

const leat_op leat_unpool_ops[] = {
    {
        .name = "MaxUnpool",
        .since = 9,
        .min_inputs = 2,
        .max_inputs = 3,
        .facts = LEAT_OP_PURE,
        .phase_count = PHASE_COUNT,
        .params_bytes = sizeof(unpool_params),
        .configure = unpool_configure,
        .shape = unpool_shape,
        .tiles = unpool_tiles,
        .run = unpool_run,
    },
    {
        .name = "Col2Im",
        .since = 18,
        .min_inputs = 3,
        .max_inputs = 3,
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(leat_window_params),
        .configure = columns_configure,
        .shape = columns_shape,
        .records = leat_records_first_axis,
        .choose = columns_choose,
        .tiles = columns_tiles,
        .run = columns_run,
    },
    {0},
};
