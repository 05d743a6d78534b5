/* The operators that ONNX Runtime's optimisers write into files. All are composite. */
#include "kernels/ops/microsoft/microsoft.h"

#include "kernels/ops/attention/attention.h"

#include <inttypes.h>

static leat_status refuse_feature(leat_inference *node, const char *what) {
    return LEAT_FAIL(node->error, LEAT_UNSUPPORTED, "%s is not supported", what);
}

/* An input with an element for each column of `type`. */
static leat_status expect_row(leat_inference *node, size_t input, const leat_type *type) {
    return leat_expect_shape(node, input,
                             &(leat_type){type->dtype, 1, .dims = {type->dims[type->rank - 1]}});
}

/* ---- Activations, norms and embeddings ---- */

static leat_status shape_biased(leat_inference *node) {
    if (node->input_count > 1) {
        LEAT_TRY(leat_expect_rank(node, 0, 1, LEAT_MAX_RANK));
        LEAT_TRY(expect_row(node, 1, node->inputs[0]));
    }
    return leat_shape_like_first(node);
}

static leat_status shape_skip_norm(leat_inference *node) {
    enum {
        X,
        SKIP,
        FIRST_ROW
    };
    LEAT_TRY(leat_expect_rank(node, X, 2, 3));
    LEAT_TRY(leat_expect_rank(node, SKIP, 2, node->inputs[X]->rank));
    LEAT_TRY(leat_shape_like_first(node));
    for (size_t input = FIRST_ROW; input < node->input_count; input++)
        LEAT_TRY(expect_row(node, input, node->inputs[X]));

    leat_type moments = node->outputs[0];
    moments.dtype = LEAT_FLOAT32;
    moments.dims[moments.rank - 1] = leat_dim_of(1);
    leat_output_optional(node, LEAT_SKIP_MEAN, moments);
    leat_output_optional(node, LEAT_SKIP_INVERSE_DEVIATION, moments);
    leat_output_optional(node, LEAT_SKIP_SUM, node->outputs[0]);
    return LEAT_OK;
}

static leat_status expect_embed_inputs(leat_inference *node) {
    for (size_t i = 0; i < LEAT_EMBED_INPUT_COUNT; i++) {
        bool is_row = i == LEAT_EMBED_SCALE || i == LEAT_EMBED_BIAS;
        bool is_float = i >= LEAT_EMBED_WORD_TABLE && i <= LEAT_EMBED_BIAS;
        bool is_required = is_float && i != LEAT_EMBED_SEGMENT_TABLE;
        if (is_required)
            LEAT_TRY(leat_expect_given(node, i));
        LEAT_TRY(leat_expect_dtype(node, i, is_float ? LEAT_FLOATS : LEAT_INDICES));
        LEAT_TRY(leat_expect_rank(node, i, is_row ? 1 : 2, is_row ? 1 : 2));
    }
    if (!node->inputs[LEAT_EMBED_SEGMENTS] != !node->inputs[LEAT_EMBED_SEGMENT_TABLE])
        return LEAT_REFUSE(node,
                           "it has one of segment ids and their table; expected both or none");
    return LEAT_OK;
}

leat_status leat_shape_embed(leat_inference *node) {
    LEAT_TRY(expect_embed_inputs(node));
    const leat_type *words = node->inputs[LEAT_EMBED_WORDS];
    const leat_type *table = node->inputs[LEAT_EMBED_WORD_TABLE];
    LEAT_TRY(leat_expect_shape(node, LEAT_EMBED_SEGMENTS, words));
    LEAT_TRY(leat_expect_shape(node, LEAT_EMBED_MASK, words));

    leat_type per_token = {words->dtype, 2, .dims = {leat_dim_unknown(), words->dims[1]}};
    leat_type rows = {table->dtype, 2, .dims = {leat_dim_unknown(), table->dims[1]}};
    LEAT_TRY(leat_expect_shape(node, LEAT_EMBED_POSITIONS, &per_token));
    LEAT_TRY(leat_expect_shape(node, LEAT_EMBED_POSITION_TABLE, &rows));
    LEAT_TRY(leat_expect_shape(node, LEAT_EMBED_SEGMENT_TABLE, &rows));
    LEAT_TRY(expect_row(node, LEAT_EMBED_SCALE, table));
    LEAT_TRY(expect_row(node, LEAT_EMBED_BIAS, table));

    node->outputs[0] =
        (leat_type){table->dtype, 3, .dims = {words->dims[0], words->dims[1], table->dims[1]}};
    leat_output_optional(node, 1, (leat_type){LEAT_INT32, 1, .dims = {words->dims[0]}});
    leat_output_optional(node, 2, node->outputs[0]);
    return LEAT_OK;
}

/* ---- Attention ---- */

static leat_status expect_masks(leat_inference *node, size_t mask, size_t score_bias) {
    const leat_type *type = leat_input_type(node, mask);
    if (type && type->rank == 4)
        return refuse_feature(node, "a mask of rank 4");
    LEAT_TRY(leat_expect_dtype(node, mask, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, mask, 1, 3));
    LEAT_TRY(leat_expect_same_dtype(node, score_bias, 0));
    return leat_expect_rank(node, score_bias, 4, 4);
}

/* The width of the values, among the columns of the weights. */
static leat_status find_value_width(leat_inference *node, leat_dim *width) {
    leat_ints widths = leat_composite_setting(node->params, "qkv_hidden_sizes")->ints;
    leat_dim columns = node->inputs[LEAT_PROJECTING_WEIGHTS]->dims[1], sum = leat_dim_of(0);
    if (widths.count != 0 && widths.count != LEAT_FIRST_MASK)
        return LEAT_REFUSE(node, "qkv_hidden_sizes has %zu items; expected 3", widths.count);

    for (size_t i = 0; i < LEAT_FIRST_MASK; i++) {
        *width = widths.count ? leat_dim_of(widths.items[i])
                              : leat_dim_div(columns, leat_dim_of(LEAT_FIRST_MASK));
        if (leat_dim_is_number(*width) &&
            (width->number < 0 || width->number % leat_rule_setting(node, "num_heads") != 0))
            return LEAT_REFUSE(node, "a width is %" PRId64 "; expected a multiple of num_heads",
                               width->number);
        sum = leat_dim_add(sum, *width);
    }
    if (leat_dim_differs(sum, columns) || (widths.count && !leat_dim_is_known(sum)))
        return LEAT_REFUSE(node, "the weights have %s columns; expected %s",
                           leat_dim_phrase(columns).chars, leat_dim_phrase(sum).chars);
    return LEAT_OK;
}

leat_status leat_shape_projecting(leat_inference *node) {
    if (node->input_count > LEAT_PROJECTING_INPUT_COUNT ||
        leat_rule_setting(node, "past_present_share_buffer"))
        return refuse_feature(node, "a cache that is written in place");
    if (leat_rule_setting(node, "do_rotary"))
        return refuse_feature(node, "do_rotary");

    leat_dim width;
    LEAT_TRY(leat_expect_at_least(node, "num_heads", 1));
    LEAT_TRY(leat_expect_dtype(node, LEAT_PROJECTING_X, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, LEAT_PROJECTING_X, 3, 3));
    LEAT_TRY(leat_expect_rank(node, LEAT_PROJECTING_WEIGHTS, 2, 2));
    LEAT_TRY(expect_row(node, LEAT_PROJECTING_BIAS, node->inputs[LEAT_PROJECTING_WEIGHTS]));
    LEAT_TRY(expect_masks(node, LEAT_PROJECTING_MASK, LEAT_PROJECTING_SCORE_BIAS));
    LEAT_TRY(find_value_width(node, &width));

    const leat_type *x = node->inputs[LEAT_PROJECTING_X];
    const leat_type *past = leat_input_type(node, LEAT_PROJECTING_PAST);
    leat_dim heads = leat_dim_of(leat_rule_setting(node, "num_heads"));
    leat_type cache = {x->dtype, 5,
                       .dims = {leat_dim_of(2), x->dims[0], heads, leat_dim_unknown(),
                                leat_dim_div(width, heads)}};
    LEAT_TRY(leat_expect_shape(node, LEAT_PROJECTING_PAST, &cache));
    cache.dims[3] = past ? leat_dim_add(past->dims[3], x->dims[1]) : x->dims[1];

    node->outputs[0] = (leat_type){x->dtype, 3, .dims = {x->dims[0], x->dims[1], width}};
    leat_output_optional(node, 1, cache);
    return LEAT_OK;
}

/* Keys or values as [batch, heads, length, depth], with their past. */
static leat_status find_present(leat_inference *node, size_t input, size_t past_input,
                                leat_type *present) {
    const leat_type *x = node->inputs[input], *past = leat_input_type(node, past_input);
    leat_dim heads = leat_dim_of(leat_rule_setting(node, "num_heads"));
    LEAT_TRY(leat_expect_rank(node, input, 3, 4));
    LEAT_TRY(leat_expect_rank(node, past_input, 4, 4));

    *present =
        x->rank == 4
            ? *x
            : (leat_type){x->dtype, 4,
                          .dims = {x->dims[0], heads, x->dims[1], leat_dim_div(x->dims[2], heads)}};
    if (past)
        present->dims[2] = leat_dim_add(past->dims[2], present->dims[2]);
    return LEAT_OK;
}

static leat_status shape_multi_head(leat_inference *node) {
    if (node->input_count > LEAT_MULTI_HEAD_INPUT_COUNT)
        return refuse_feature(node, "a cache that is written in place");
    if (!leat_input_type(node, LEAT_ATTENTION_K) || !leat_input_type(node, LEAT_ATTENTION_V))
        return refuse_feature(node, "packing keys and values into one input");
    if (node->output_count > LEAT_ATTENTION_SCORES)
        return refuse_feature(node, "the output of scores");

    leat_type k, v;
    LEAT_TRY(leat_expect_at_least(node, "num_heads", 1));
    LEAT_TRY(leat_expect_dtype(node, LEAT_ATTENTION_Q, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, LEAT_ATTENTION_Q, 3, 3));
    LEAT_TRY(leat_expect_rank(node, LEAT_MULTI_HEAD_BIAS, 1, 1));
    LEAT_TRY(expect_masks(node, LEAT_MULTI_HEAD_MASK, LEAT_MULTI_HEAD_SCORE_BIAS));
    LEAT_TRY(find_present(node, LEAT_ATTENTION_K, LEAT_MULTI_HEAD_PAST_KEYS, &k));
    LEAT_TRY(find_present(node, LEAT_ATTENTION_V, LEAT_MULTI_HEAD_PAST_VALUES, &v));

    const leat_type *values = node->inputs[LEAT_ATTENTION_V];
    LEAT_TRY(leat_expect_rank(node, LEAT_ATTENTION_K, values->rank, values->rank));
    leat_output_like(node, LEAT_ATTENTION_Q);
    node->outputs[0].dims[2] =
        values->rank == 3 ? values->dims[2] : leat_dim_mul(v.dims[1], v.dims[3]);
    leat_output_optional(node, LEAT_PRESENT_KEYS, k);
    leat_output_optional(node, LEAT_PRESENT_VALUES, v);
    return LEAT_OK;
}

/* ---- Products ---- */

void leat_fused_matmul_perm(const void *params, size_t input, int rank,
                            int64_t perm[LEAT_MAX_RANK]) {
    bool swaps = leat_composite_setting(params, input ? "transB" : "transA")->integer;
    bool rows_come_first =
        leat_composite_setting(params, input ? "transBatchB" : "transBatchA")->integer;
    perm[0] = 0;
    if (rank < 2)
        return;

    for (int axis = 0; axis < rank - 2; axis++)
        perm[axis] = axis + rows_come_first;
    perm[rank - 2 + swaps] = rows_come_first ? 0 : rank - 2;
    perm[rank - 1 - swaps] = rank - 1;
}

static leat_type transposed_operand(const leat_inference *node, size_t input) {
    const leat_type *x = node->inputs[input];
    leat_type y = {.dtype = x->dtype, .rank = x->rank};
    int64_t perm[LEAT_MAX_RANK] = {0};
    leat_fused_matmul_perm(node->params, input, x->rank, perm);
    for (int axis = 0; axis < x->rank; axis++)
        y.dims[axis] = x->dims[perm[axis]];
    return y;
}

static leat_status shape_product(leat_inference *node, const char *op_name, leat_settings settings,
                                 leat_type a, leat_type b) {
    LEAT_TRY(leat_shape_like_first(node));
    node->outputs[0] = (leat_type){0};
    LEAT_TRY(leat_shape_as_product(node, op_name, &settings, a, b));
    node->outputs[0].dtype = a.dtype;
    return LEAT_OK;
}

static leat_status shape_fused_matmul(leat_inference *node) {
    return shape_product(node, "MatMul", (leat_settings){0}, transposed_operand(node, 0),
                         transposed_operand(node, 1));
}

static leat_status shape_fused_gemm(leat_inference *node) {
    return shape_product(node, "Gemm", leat_product_settings(node->params), *node->inputs[0],
                         *node->inputs[1]);
}

static leat_status shape_fused_conv(leat_inference *node) {
    return shape_product(node, "Conv", leat_product_settings(node->params), *node->inputs[0],
                         *node->inputs[1]);
}

/* ---- Descriptors ---- */

#define EPSILON LEAT_FLOAT_SETTING("epsilon", 1e-12f)

const leat_op leat_microsoft_ops[] = {
    {"Gelu", LEAT_MICROSOFT(leat_shape_like_first, 1, 1, LEAT_NO_SETTINGS)},
    {"BiasGelu", LEAT_MICROSOFT(shape_biased, 2, 2, LEAT_NO_SETTINGS)},
    {"FastGelu", LEAT_MICROSOFT(shape_biased, 1, 2, LEAT_NO_SETTINGS)},
    {"QuickGelu", LEAT_MICROSOFT(leat_shape_like_first, 1, 1, LEAT_FLOAT_SETTING("alpha", 1.702f))},

    {"SkipLayerNormalization", .max_outputs = LEAT_SKIP_OUTPUT_COUNT,
     LEAT_MICROSOFT(shape_skip_norm, 3, 5, EPSILON)},
    {"SkipSimplifiedLayerNormalization", .max_outputs = LEAT_SKIP_OUTPUT_COUNT,
     LEAT_MICROSOFT(shape_skip_norm, 3, 4, EPSILON)},
    {"EmbedLayerNormalization", .max_outputs = 3,
     LEAT_MICROSOFT(leat_shape_embed, 1, LEAT_EMBED_INPUT_COUNT, EPSILON,
                    LEAT_INT_SETTING("mask_index_type", 1))},

    {"Attention", .max_outputs = 2,
     LEAT_MICROSOFT(leat_shape_projecting, 2, LEAT_PROJECTING_INPUT_COUNT + 1,
                    LEAT_PROJECTING_SETTINGS)},
    {"MultiHeadAttention", .max_outputs = LEAT_ATTENTION_OUTPUT_COUNT,
     LEAT_MICROSOFT(shape_multi_head, 1, LEAT_MULTI_HEAD_INPUT_COUNT + 2, LEAT_HEAD_SETTINGS)},

    {"FusedMatMul",
     LEAT_MICROSOFT(shape_fused_matmul, 2, 2, LEAT_TRANSPOSES, LEAT_FLOAT_SETTING("alpha", 1),
                    LEAT_INT_SETTING("transBatchA", 0), LEAT_INT_SETTING("transBatchB", 0))},
    {"FusedGemm",
     LEAT_MICROSOFT(shape_fused_gemm, 2, 3, LEAT_TRANSPOSES, LEAT_FLOAT_SETTING("alpha", 1),
                    LEAT_FLOAT_SETTING("beta", 1), LEAT_STRING_SETTING("activation", ""),
                    LEAT_FLOAT_SETTING("activation_alpha", 0),
                    LEAT_FLOAT_SETTING("activation_beta", 0),
                    LEAT_FLOAT_SETTING("activation_gamma", 0))},
    {"FusedConv", LEAT_MICROSOFT(shape_fused_conv, 2, 4, LEAT_CONV_SETTINGS,
                                 LEAT_STRING_SETTING("activation", ""),
                                 {"activation_params", LEAT_ATTRIBUTE_FLOATS, .floats = {0}})},
    {0},
};
