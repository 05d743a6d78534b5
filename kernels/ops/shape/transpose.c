/* Operators that permute axes. */
#include "kernels/ops/common/moves.h"

#include <inttypes.h>

/* Output 0 is `x`, whatever its own shape, with its axes in that order. */
static leat_copy permutation(const leat_call *call, const leat_array *x, const int *order) {
    leat_copy copy = leat_copy_between(x, call->outputs[0]);
    for (int axis = 0; axis < x->rank; axis++)
        leat_copy_add_axis(&copy, (size_t)x->dims[order[axis]],
                           (ptrdiff_t)leat_array_stride(x, order[axis]));
    return copy;
}

static leat_status run_copy(const leat_call *call, const leat_work *work, leat_copy copy) {
    leat_copy_share(&copy, leat_work_elements(work, call->outputs[0]));
    return LEAT_OK;
}

/* ---- Transpose ---- */

typedef struct transpose_params {
    leat_ints order;
} transpose_params;

static leat_status transpose_configure(leat_config *config) {
    transpose_params *params = config->params;
    params->order = leat_config_ints(config, "perm");
    return LEAT_OK;
}

/* The input's axis that becomes that of the output. By default they are reversed. */
static int source_axis(const transpose_params *params, int axis, int rank) {
    return params->order.count ? leat_resolve_axis(params->order.items[axis], rank)
                               : rank - 1 - axis;
}

static leat_status transpose_shape(leat_inference *node) {
    const transpose_params *params = node->params;
    const leat_type *x = node->inputs[0];
    leat_list order;
    unsigned named;
    LEAT_TRY(leat_expect_list(node, 1, params->order, &order));
    LEAT_TRY(leat_expect_length(node, &order, "perm", (size_t)x->rank));
    LEAT_TRY(leat_expect_axes(node, &order, x->rank, &named));

    leat_output_like(node, 0);
    for (int axis = 0; axis < x->rank; axis++)
        node->outputs[0].dims[axis] = x->dims[source_axis(params, axis, x->rank)];
    return leat_track_moves(node, 1);
}

static int transpose_records(const leat_inference *node, size_t input, int axis) {
    int to = 0;
    while (source_axis(node->params, to, node->inputs[input]->rank) != axis)
        to++;
    return to;
}

leat_copy leat_transpose_copy(const leat_call *call) {
    const leat_array *x = call->inputs[0];
    int order[LEAT_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        order[axis] = source_axis(call->params, axis, x->rank);
    return permutation(call, x, order);
}

static leat_status transpose_run(const leat_call *call, const leat_work *work) {
    return run_copy(call, work, leat_transpose_copy(call));
}

/* ---- DepthToSpace and SpaceToDepth ---- */

enum {
    IMAGE_RANK = 4,
    LARGEST_BLOCK = INT32_MAX, /* so that its square is an int64 */
};

/* Both are a permutation of six axes: an image's, with each of its pixels a block of pixels. */
enum {
    BATCH,
    CHANNEL,
    ROW,
    ROW_IN_BLOCK,
    COLUMN,
    COLUMN_IN_BLOCK,
    BLOCKED_RANK,
};

static const char *const depth_modes[] = {"DCR", "CRD", NULL};

/* For each mode, the order of those axes when the blocks lie along the depth. */
static const int depth_orders[][BLOCKED_RANK] = {
    {BATCH, ROW_IN_BLOCK, COLUMN_IN_BLOCK, CHANNEL, ROW, COLUMN},
    {BATCH, CHANNEL, ROW_IN_BLOCK, COLUMN_IN_BLOCK, ROW, COLUMN},
};

typedef struct block_params {
    int64_t side;
    int mode;
} block_params;

static leat_status configure_blocks(leat_config *config, int first_opset_with_modes) {
    block_params *params = config->params;
    if (config->opset >= first_opset_with_modes)
        params->mode = leat_config_word(config, "mode", depth_modes);

    leat_config_require(config, "blocksize");
    params->side = leat_config_int(config, "blocksize", 1);
    if (params->side < 1 || params->side > LARGEST_BLOCK)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"blocksize\" is %" PRId64 "; expected 1 to %d", params->side,
                         LARGEST_BLOCK);
    return LEAT_OK;
}

static leat_status to_space_configure(leat_config *config) {
    return configure_blocks(config, 11);
}

static leat_status to_depth_configure(leat_config *config) {
    return configure_blocks(config, 28);
}

static leat_status shrink_axis(leat_inference *node, int axis, int64_t divisor) {
    leat_dim *size = &node->outputs[0].dims[axis];
    if (leat_dim_is_number(*size) && size->number % divisor != 0)
        return LEAT_REFUSE(node, "axis %d of %s is not a multiple of %" PRId64, axis,
                           leat_shape_phrase(node->inputs[0]).chars, divisor);
    *size = leat_dim_div(*size, leat_dim_of(divisor));
    return LEAT_OK;
}

static leat_status grow_axis(leat_inference *node, int axis, int64_t factor) {
    leat_dim *size = &node->outputs[0].dims[axis];
    return leat_grow_size(node, leat_dim_mul, size, leat_dim_of(factor));
}

static leat_status to_space_shape(leat_inference *node) {
    const block_params *params = node->params;
    LEAT_TRY(leat_expect_rank(node, 0, IMAGE_RANK, IMAGE_RANK));
    leat_output_like(node, 0);
    LEAT_TRY(shrink_axis(node, 1, params->side * params->side));
    LEAT_TRY(grow_axis(node, 2, params->side));
    return grow_axis(node, 3, params->side);
}

static leat_status to_depth_shape(leat_inference *node) {
    const block_params *params = node->params;
    LEAT_TRY(leat_expect_rank(node, 0, IMAGE_RANK, IMAGE_RANK));
    leat_output_like(node, 0);
    LEAT_TRY(grow_axis(node, 1, params->side * params->side));
    LEAT_TRY(shrink_axis(node, 2, params->side));
    return shrink_axis(node, 3, params->side);
}

static leat_array in_blocks(const leat_array *image, int64_t side) {
    const int64_t *dims = image->dims;
    return (leat_array){.data = image->data,
                        .rank = BLOCKED_RANK,
                        .dims = {dims[0], dims[1], dims[2] / side, side, dims[3] / side, side}};
}

static leat_status to_depth_run(const leat_call *call, const leat_work *work) {
    const block_params *params = call->params;
    leat_array x = in_blocks(call->inputs[0], params->side);
    return run_copy(call, work, permutation(call, &x, depth_orders[params->mode]));
}

static leat_status to_space_run(const leat_call *call, const leat_work *work) {
    const block_params *params = call->params;
    leat_array y = in_blocks(call->outputs[0], params->side);
    leat_array x = {.data = call->inputs[0]->data, .rank = BLOCKED_RANK};
    int inverse[BLOCKED_RANK];
    for (int axis = 0; axis < BLOCKED_RANK; axis++) {
        x.dims[axis] = y.dims[depth_orders[params->mode][axis]];
        inverse[depth_orders[params->mode][axis]] = axis;
    }

    return run_copy(call, work, permutation(call, &x, inverse));
}

#define PERMUTATION(op_name, params)                                                               \
    .name = (op_name), .min_inputs = 1, .max_inputs = 1, .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,  \
    .params_bytes = sizeof(params), .tiles = leat_tiles_of_output

const leat_op leat_transpose_ops[] = {
    {PERMUTATION("Transpose", transpose_params), .configure = transpose_configure,
     .shape = transpose_shape, .records = transpose_records, .run = transpose_run},
    {PERMUTATION("DepthToSpace", block_params), .configure = to_space_configure,
     .shape = to_space_shape, .records = leat_records_first_axis, .run = to_space_run},
    {PERMUTATION("SpaceToDepth", block_params), .configure = to_depth_configure,
     .shape = to_depth_shape, .records = leat_records_first_axis, .run = to_depth_run},
    {0},
};
