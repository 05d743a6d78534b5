/* ONNX's composite operators. */
#include "kernels/ops/composite/composite.h"

#include "kernels/ops/common/moves.h"
#include "kernels/ops/composite/einsum.h"
#include "kernels/registry.h"

#include <inttypes.h>

static leat_type vector_of(leat_dim length) {
    return (leat_type){LEAT_FLOAT32, 1, .dims = {length}};
}

/* ---- Gates and norms ---- */

static leat_status shape_gated(leat_inference *node) {
    LEAT_TRY(leat_expect_shape(node, 1, node->inputs[0]));
    return leat_shape_like_first(node);
}

/* ONNX Runtime's name for RMSNormalization. */
static leat_status shape_simplified_norm(leat_inference *node) {
    int first_axis;
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_FLOATS));
    LEAT_TRY(leat_expect_axis(node, leat_rule_setting(node, "axis"), node->inputs[0]->rank,
                              &first_axis));
    leat_output_like(node, 0);
    node->outputs[0].dtype = node->inputs[1]->dtype;

    leat_type inverse = node->outputs[0];
    inverse.dtype =
        leat_rule_setting(node, "stash_type") == LEAT_FLOAT64 ? LEAT_FLOAT64 : LEAT_FLOAT32;
    for (int axis = first_axis; axis < inverse.rank; axis++)
        inverse.dims[axis] = leat_dim_of(1);
    leat_output_optional(node, 1, inverse);
    return LEAT_OK;
}

/* ---- Losses: scores are [N, C, ...], and labels [N, ...] ---- */

static leat_status shape_loss(leat_inference *node) {
    enum {
        SCORES,
        LABELS,
        WEIGHTS
    };
    LEAT_TRY(leat_expect_word(node, "reduction", (const char *[]){"mean", "sum", "none", NULL}));
    LEAT_TRY(leat_expect_dtype(node, SCORES, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, SCORES, 2, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_dtype(node, LABELS, LEAT_INDICES));
    LEAT_TRY(leat_expect_same_dtype(node, WEIGHTS, SCORES));

    const leat_type *scores = node->inputs[SCORES];
    leat_type each = {scores->dtype, scores->rank - 1, .dims = {scores->dims[0]}};
    leat_type classes = vector_of(scores->dims[1]);
    for (int axis = 1; axis < each.rank; axis++)
        each.dims[axis] = scores->dims[axis + 1];
    LEAT_TRY(leat_expect_shape(node, LABELS, &each));
    LEAT_TRY(leat_expect_shape(node, WEIGHTS, &classes));

    bool keeps_each = leat_setting_is(node->params, "reduction", "none");
    node->outputs[0] = keeps_each ? each : (leat_type){.dtype = scores->dtype};
    leat_output_optional(node, 1, *scores);
    return LEAT_OK;
}

/* ---- CheckIndices: input 0 as it is, if each element is from 0 to below input 1's ---- */

static leat_status shape_checked(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_INT64)));
    LEAT_TRY(leat_expect_same_dtype(node, 1, 0));
    LEAT_TRY(leat_expect_shape(node, 1, &(leat_type){LEAT_INT64, 1, .dims = {leat_dim_of(1)}}));
    leat_output_like(node, 0);
    return LEAT_OK;
}

static leat_status run_checked(const leat_call *call, const leat_work *work) {
    const int64_t *indices = call->inputs[0]->data, size = *(const int64_t *)call->inputs[1]->data;
    int64_t *checked = call->outputs[0]->data;

    leat_span span = leat_work_elements(work, call->outputs[0]);
    for (size_t i = span.begin; i < span.end; i++) {
        if (indices[i] < 0 || indices[i] >= size)
            return LEAT_REFUSE(work, "index %" PRId64 " is outside 0..%" PRId64, indices[i],
                               size > 0 ? size - 1 : -1);
        checked[i] = indices[i];
    }
    return LEAT_OK;
}

/* ---- Decoders' positions and caches ---- */

static leat_status shape_rotary(leat_inference *node) {
    enum {
        X,
        COSINES,
        SINES,
        POSITIONS
    };
    LEAT_TRY(leat_expect_dtype(node, X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, X, 3, 4));
    LEAT_TRY(leat_expect_dtype(node, POSITIONS, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, POSITIONS, 2, 2));
    LEAT_TRY(leat_expect_at_least(node, "rotary_embedding_dim", 0));

    const leat_type *x = node->inputs[X];
    leat_dim depth = x->dims[x->rank - 1];
    if (x->rank == 3) {
        LEAT_TRY(leat_expect_at_least(node, "num_heads", 1));
        depth = leat_dim_div(depth, leat_dim_of(leat_rule_setting(node, "num_heads")));
    }
    int64_t given = leat_rule_setting(node, "rotary_embedding_dim");
    leat_dim turned = given ? leat_dim_of(given) : depth;
    if (leat_dim_is_number(turned) &&
        (turned.number % 2 || leat_dim_at_most(depth, leat_dim_of(turned.number - 1))))
        return LEAT_REFUSE(node, "it rotates %" PRId64 " elements; expected an even count up to %s",
                           turned.number, leat_dim_phrase(depth).chars);

    leat_type table = {x->dtype, leat_input_type(node, POSITIONS) ? 2 : 3,
                       .dims = {leat_dim_unknown(), leat_dim_unknown()}};
    table.dims[table.rank - 1] = leat_dim_div(turned, leat_dim_of(2));
    for (size_t input = COSINES; input <= SINES; input++) {
        LEAT_TRY(leat_expect_same_dtype(node, input, X));
        LEAT_TRY(leat_expect_shape(node, input, &table));
    }
    leat_output_like(node, X);
    return LEAT_OK;
}

static leat_status shape_tensor_scatter(leat_inference *node) {
    enum {
        CACHE,
        UPDATE,
        STARTS
    };
    int axis;
    leat_type update = *node->inputs[CACHE], starts = vector_of(update.dims[0]);
    LEAT_TRY(leat_expect_word(node, "mode", (const char *[]){"linear", "circular", NULL}));
    LEAT_TRY(leat_expect_axis(node, leat_rule_setting(node, "axis"), update.rank, &axis));
    if (axis == 0)
        return LEAT_REFUSE(node, "the axis is the batch's; expected a later one");

    update.dims[axis] = leat_dim_unknown();
    LEAT_TRY(leat_expect_same_dtype(node, UPDATE, CACHE));
    LEAT_TRY(leat_expect_shape(node, UPDATE, &update));
    LEAT_TRY(leat_expect_dtype(node, STARTS, LEAT_ONLY(LEAT_INT64)));
    LEAT_TRY(leat_expect_shape(node, STARTS, &starts));
    leat_output_like(node, CACHE);
    return LEAT_OK;
}

leat_status leat_shape_causal_conv(leat_inference *node) {
    enum {
        X,
        WEIGHTS,
        BIAS,
        PAST
    };
    LEAT_TRY(leat_expect_word(node, "activation", (const char *[]){"none", "silu", "swish", NULL}));
    LEAT_TRY(leat_expect_at_least(node, "dilation", 1));
    LEAT_TRY(leat_expect_rank(node, X, 3, 3));
    LEAT_TRY(leat_shape_like_first(node));

    leat_type state = node->outputs[0];
    leat_type weights = {state.dtype, 3,
                         .dims = {state.dims[1], leat_dim_of(1), leat_dim_unknown()}};
    LEAT_TRY(leat_expect_shape(node, WEIGHTS, &weights));
    state.dims[2] = leat_dim_sub(node->inputs[WEIGHTS]->dims[2], leat_dim_of(1));
    LEAT_TRY(leat_grow_size(node, leat_dim_mul, &state.dims[2],
                            leat_dim_of(leat_rule_setting(node, "dilation"))));
    if (leat_dim_at_most(state.dims[2], leat_dim_of(-1)))
        return LEAT_REFUSE(node, "the weights have no taps; expected 1 or more");

    LEAT_TRY(leat_expect_shape(node, PAST, &state));
    leat_output_optional(node, 1, state);
    return LEAT_OK;
}

/* ---- GroupedMatMul: each row is multiplied by the matrices that it selects ---- */

static leat_status shape_grouped(leat_inference *node) {
    enum {
        X,
        WEIGHTS,
        GROUPS,
        BIAS
    };
    LEAT_TRY(leat_expect_dtype(node, X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_dtype(node, GROUPS, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, X, 2, 2));
    LEAT_TRY(leat_expect_rank(node, WEIGHTS, 3, 3));

    const leat_type *x = node->inputs[X], *weights = node->inputs[WEIGHTS];
    leat_dim columns = weights->dims[leat_rule_setting(node, "transB") ? 1 : 2];
    LEAT_TRY(leat_expect_shape(
        node, GROUPS, &(leat_type){x->dtype, 2, .dims = {x->dims[0], leat_dim_unknown()}}));
    LEAT_TRY(leat_expect_shape(node, BIAS,
                               &(leat_type){x->dtype, 2, .dims = {weights->dims[0], columns}}));
    node->outputs[0] =
        (leat_type){x->dtype, 3, .dims = {x->dims[0], node->inputs[GROUPS]->dims[1], columns}};
    return LEAT_OK;
}

#define LOSS                                                                                       \
    .since = 12, LEAT_COMPOSITE(shape_loss, 2, 3, LEAT_STRING_SETTING("reduction", "mean"),        \
                                LEAT_INT_SETTING("ignore_index", 0))

const leat_op leat_composite_ops[] = {
    {"Einsum", .since = 12,
     LEAT_COMPOSITE(leat_einsum_shape, 1, LEAT_ANY_COUNT, LEAT_STRING_SETTING("equation", ""))},
    {"SwiGLU", .since = 28, LEAT_COMPOSITE(shape_gated, 2, 2, LEAT_FLOAT_SETTING("alpha", 1))},
    {"GeGLU", .since = 29,
     LEAT_COMPOSITE(shape_gated, 2, 2, LEAT_STRING_SETTING("approximate", "none"))},
    {"MeanVarianceNormalization", .since = 9,
     LEAT_COMPOSITE(leat_shape_like_first, 1, 1, LEAT_INTS_SETTING("axes"),
                    LEAT_FLOAT_SETTING("epsilon", 1e-9f))},
    {"SimplifiedLayerNormalization", .max_outputs = 2,
     LEAT_COMPOSITE(shape_simplified_norm, 2, 2, LEAT_INT_SETTING("axis", -1),
                    LEAT_FLOAT_SETTING("epsilon", 1e-5f), LEAT_INT_SETTING("stash_type", 1))},
    {"NegativeLogLikelihoodLoss", LOSS},
    {"SoftmaxCrossEntropyLoss", .max_outputs = 2, LOSS},
    {"CheckIndices", LEAT_PUBLIC_DOMAIN, .min_inputs = 2, .max_inputs = 2, .facts = LEAT_OP_PURE,
     .shape = shape_checked, .records = leat_records_broadcast, .tiles = leat_tiles_of_output,
     .run = run_checked},

    {"RotaryEmbedding", .since = 23,
     LEAT_COMPOSITE(shape_rotary, 3, 4, LEAT_INT_SETTING("interleaved", 0),
                    LEAT_INT_SETTING("num_heads", 0), LEAT_INT_SETTING("rotary_embedding_dim", 0))},
    {"TensorScatter", .since = 24,
     LEAT_COMPOSITE(shape_tensor_scatter, 2, 3, LEAT_INT_SETTING("axis", -2),
                    LEAT_STRING_SETTING("mode", "linear"))},
    {"CausalConvWithState", .since = 27, .max_outputs = 2,
     LEAT_COMPOSITE(leat_shape_causal_conv, 2, 4, LEAT_STRING_SETTING("activation", "none"),
                    LEAT_INT_SETTING("dilation", 1))},
    {"GroupedMatMul", .since = 29,
     LEAT_COMPOSITE(shape_grouped, 3, 4, LEAT_INT_SETTING("transB", 0))},
    {0},
};
