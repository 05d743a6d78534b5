/* Dense: rows times packed weights, with a fused epilogue. */
#include "kernels/ops/product/dense.h"

#include "kernels/registry.h"
#include "kernels/rules.h"

leat_status leat_dense_configure(leat_config *config) {
    leat_dense_params *params = config->params;
    params->depth_axis = leat_config_int(config, "transB", 0) != 0;
    return LEAT_OK;
}

leat_status leat_dense_shape(leat_inference *node) {
    const leat_dense_params *params = node->params;
    LEAT_TRY(leat_expect_rank(node, LEAT_PRODUCT_X, 1, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_rank(node, LEAT_PRODUCT_WEIGHTS, 2, 2));

    const leat_type *x = node->inputs[LEAT_PRODUCT_X];
    const leat_type *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];
    leat_dim depth = leat_stored_depth(node, weights->dims[params->depth_axis]);
    LEAT_TRY(leat_expect_last_axis(node, LEAT_PRODUCT_X, depth));

    leat_output_like(node, LEAT_PRODUCT_X);
    node->outputs[0].dims[x->rank - 1] = weights->dims[1 - params->depth_axis];
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    LEAT_TRY(leat_dense_shape(node));
    return leat_expect_fused_inputs(node);
}

int leat_dense_records(const leat_inference *node, size_t input, int axis) {
    return axis < node->outputs[0].rank - 1 ? leat_fused_records(node, input, axis) : LEAT_MIXES;
}

leat_product_size leat_dense_size(const leat_call *call) {
    const leat_dense_params *params = call->params;
    const int64_t *dims = call->inputs[LEAT_PRODUCT_WEIGHTS]->dims;
    return (leat_product_size){
        .groups = 1,
        .columns = dims[1 - params->depth_axis],
        .taps = 1,
        .depth = dims[params->depth_axis],
    };
}

static leat_product_size size_of(const leat_call *call) {
    return leat_fused_size(call, leat_dense_size(call));
}

static size_t packed_bytes(const leat_call *call) {
    return leat_product_packed_bytes(call->cpu, size_of(call));
}

static leat_weights weights_of(const leat_call *call) {
    const leat_dense_params *params = call->params;
    leat_product_size size = leat_dense_size(call);
    return params->depth_axis == 0 ? leat_fused_weights(call, size.columns, 1)
                                   : leat_fused_weights(call, 1, size.depth);
}

static void pack(const leat_call *call, void *packed) {
    leat_weights weights = weights_of(call);
    leat_product_pack(call->cpu, size_of(call), &weights, packed);
}

static void choose(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = leat_fused_scratch_bytes(call);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    leat_product product = leat_fused_product(call, size_of(call));
    return leat_product_tiles(&product);
}

static leat_status run(const leat_call *call, const leat_work *work) {
    leat_product product = leat_fused_product(call, size_of(call));
    leat_product_run(&product, (leat_span){work->begin, work->end}, work->scratch);
    return LEAT_OK;
}

/* ---- JoinedDense. Each part's inputs lie as a Dense's do, further along. ---- */

static leat_status joined_shape(leat_inference *node) {
    const leat_dense_params *params = node->params;
    leat_inference first = *node;
    first.input_count = LEAT_PRODUCT_WEIGHTS + 1;
    LEAT_TRY(shape(&first));

    leat_dim *columns = &node->outputs[0].dims[node->outputs[0].rank - 1];
    for (size_t i = LEAT_PRODUCT_WEIGHTS + LEAT_JOINED_PART_INPUTS; i < node->input_count;
         i += LEAT_JOINED_PART_INPUTS)
        *columns = leat_dim_add(*columns, node->inputs[i]->dims[1 - params->depth_axis]);
    return LEAT_OK;
}

static int joined_records(const leat_inference *node, size_t input, int axis) {
    return input == LEAT_PRODUCT_X && axis < node->outputs[0].rank - 1 ? axis : LEAT_MIXES;
}

/* Makes it the call of the next part; false if there is none. */
static bool next_part(leat_call *call) {
    if (call->input_count <= LEAT_PRODUCT_WEIGHTS + LEAT_JOINED_PART_INPUTS)
        return false;
    call->inputs += LEAT_JOINED_PART_INPUTS;
    call->input_count -= LEAT_JOINED_PART_INPUTS;
    return true;
}

static leat_product_size joined_size(const leat_call *call) {
    leat_product_size size = size_of(call);
    for (leat_call part = *call; next_part(&part);)
        size.columns += size_of(&part).columns;
    return size;
}

static size_t joined_packed_bytes(const leat_call *call) {
    return leat_product_packed_bytes(call->cpu, joined_size(call));
}

static void joined_pack(const leat_call *call, void *packed) {
    leat_call part = *call;
    size_t column = 0;
    do {
        leat_weights weights = weights_of(&part);
        leat_product_pack_part(call->cpu, size_of(&part), &weights, column,
                               joined_size(call).columns, packed);
        column += size_of(&part).columns;
    } while (next_part(&part));
}

static leat_product joined_product(const leat_call *call) {
    leat_product product = leat_fused_product(call, joined_size(call));
    product.residual = NULL;
    return product;
}

static size_t joined_tiles(const leat_call *call, int phase) {
    (void)phase;
    leat_product product = joined_product(call);
    return leat_product_tiles(&product);
}

static leat_status joined_run(const leat_call *call, const leat_work *work) {
    leat_product product = joined_product(call);
    leat_product_run(&product, (leat_span){work->begin, work->end}, work->scratch);
    return LEAT_OK;
}

const leat_op leat_dense_ops[] = {
    {
        .name = "Dense",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 2,
        .max_inputs = LEAT_PRODUCT_INPUT_COUNT,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE | LEAT_OP_FLUSHES,
        .packed_inputs = LEAT_FUSED_PACKED_INPUTS,
        .params_bytes = sizeof(leat_dense_params),
        .configure = leat_dense_configure,
        .shape = shape,
        .records = leat_dense_records,
        .choose = choose,
        .packed_bytes = packed_bytes,
        .pack = pack,
        .tiles = tiles,
        .run = run,
    },
    {
        .name = "JoinedDense",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 2,
        .max_inputs = 1 + LEAT_MOST_JOINED_PARTS * LEAT_JOINED_PART_INPUTS,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE | LEAT_OP_FLUSHES,
        .packed_inputs = ~LEAT_INPUT(LEAT_PRODUCT_X),
        .params_bytes = sizeof(leat_dense_params),
        .shape = joined_shape,
        .records = joined_records,
        .choose = choose,
        .packed_bytes = joined_packed_bytes,
        .pack = joined_pack,
        .tiles = joined_tiles,
        .run = joined_run,
    },
    {0},
};
