/* Dense: rows times packed weights, with a fused epilogue. */
#include "kernels/ops/epilogue.h"
#include "kernels/registry.h"
#include "kernels/rules.h"

typedef struct dense_params {
    leat_epilogue epilogue;
    int depth_axis; /* of the weights */
} dense_params;

static leat_status configure(leat_config *config) {
    dense_params *params = config->params;
    params->depth_axis = leat_config_int(config, "transB", 0) != 0;
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    const dense_params *params = node->params;
    LEAT_TRY(leat_expect_rank(node, LEAT_PRODUCT_X, 1, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_rank(node, LEAT_PRODUCT_WEIGHTS, 2, 2));

    const leat_type *x = node->inputs[LEAT_PRODUCT_X];
    const leat_type *weights = node->inputs[LEAT_PRODUCT_WEIGHTS];
    leat_dim depth = weights->dims[params->depth_axis];
    if (leat_dim_differs(x->dims[x->rank - 1], depth))
        return LEAT_REFUSE(node, "input 0 has shape %s; expected a last axis of %s",
                           leat_shape_phrase(x).chars, leat_dim_phrase(depth).chars);

    leat_output_like(node, LEAT_PRODUCT_X);
    node->outputs[0].dims[x->rank - 1] = weights->dims[1 - params->depth_axis];
    return leat_expect_fused_inputs(node);
}

static int records(const leat_inference *node, size_t input, int axis) {
    return axis < node->outputs[0].rank - 1 ? leat_fused_records(node, input, axis) : LEAT_MIXES;
}

static leat_product_size size_of(const leat_call *call) {
    const dense_params *params = call->params;
    const int64_t *dims = call->inputs[LEAT_PRODUCT_WEIGHTS]->dims;
    return (leat_product_size){
        .groups = 1,
        .columns = dims[1 - params->depth_axis],
        .taps = 1,
        .depth = dims[params->depth_axis],
    };
}

static size_t packed_bytes(const leat_call *call) {
    return leat_product_packed_bytes(call->cpu, size_of(call));
}

static void pack(const leat_call *call, void *packed) {
    const dense_params *params = call->params;
    leat_product_size size = size_of(call);
    leat_weights weights = params->depth_axis == 0 ? leat_fused_weights(call, size.columns, 1)
                                                   : leat_fused_weights(call, 1, size.depth);
    leat_product_pack(call->cpu, size, &weights, packed);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    leat_product product = leat_fused_product(call, size_of(call));
    return leat_product_tiles(&product);
}

static leat_status run(const leat_call *call, const leat_work *work) {
    leat_product product = leat_fused_product(call, size_of(call));
    leat_product_run(&product, (leat_span){work->begin, work->end}, NULL);
    return LEAT_OK;
}

const leat_op leat_dense_ops[] = {
    {
        .name = "Dense",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 2,
        .max_inputs = LEAT_PRODUCT_INPUT_COUNT,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE,
        .packed_inputs = LEAT_FUSED_PACKED_INPUTS,
        .params_bytes = sizeof(dense_params),
        .configure = configure,
        .shape = shape,
        .records = records,
        .packed_bytes = packed_bytes,
        .pack = pack,
        .tiles = tiles,
        .run = run,
    },
    {0},
};
