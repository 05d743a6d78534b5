/* The rules of Attention and FusedAttention; and of FlexAttention, which is expanded as Attention
 * is, and refused if it has subgraphs that change its scores. */
#include "kernels/ops/attention/attention.h"

#include "kernels/ops/attention/axes.h"
#include "kernels/ops/attention/linear_attention.h"
#include "kernels/ops/composite/composite.h"
#include "kernels/registry.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* From this opset on, a mask with too few keys is padded, not broadcast. */
    PADDED_MASK_OPSET = 24,
};

static leat_status expect_between(leat_config *config, const char *name, int64_t least,
                                  int64_t most) {
    int64_t value = leat_config_int(config, name, least);
    if (value >= least && value <= most)
        return LEAT_OK;
    return LEAT_FAIL(config->error, LEAT_MALFORMED,
                     "attribute \"%s\" is %" PRId64 "; expected %" PRId64 " to %" PRId64, name,
                     value, least, most);
}

/* Those that only the node's expansion reads. */
static leat_status check_expanded_attributes(leat_config *config) {
    leat_config_dtype(config, "softmax_precision", LEAT_FLOAT32, LEAT_FLOATS);
    LEAT_TRY(expect_between(config, "qk_matmul_output_mode", 0, LEAT_SCORE_STAGE_COUNT - 1));
    LEAT_TRY(expect_between(config, "left_window_size", -1, INT64_MAX));
    return expect_between(config, "right_window_size", -1, INT64_MAX);
}

static leat_status configure(leat_config *config) {
    leat_attention_params *params = config->params;
    params->heads[LEAT_ATTENTION_Q].count = leat_config_int(config, "q_num_heads", 0);
    params->heads[LEAT_ATTENTION_K].count = leat_config_int(config, "kv_num_heads", 0);
    params->heads[LEAT_ATTENTION_V] = params->heads[LEAT_ATTENTION_K];
    params->has_scale = leat_config_has(config, "scale");
    params->scale = leat_config_float(config, "scale", 1);
    params->softcap = leat_config_float(config, "softcap", 0);
    params->is_causal = leat_config_int(config, "is_causal", 0) != 0;
    params->guard = LEAT_ZERO_IF_ALL_MASKED;
    params->fill = -INFINITY;
    params->broadcasts_keys = config->opset < PADDED_MASK_OPSET;
    return check_expanded_attributes(config);
}

/* ---- Shapes ---- */

leat_status leat_expect_heads(leat_inference *node, size_t input, int64_t count, leat_dim *depth) {
    leat_dim width = node->inputs[input]->dims[node->inputs[input]->rank - 1];
    if (count < 1 || (leat_dim_is_number(width) && width.number % count != 0))
        return LEAT_REFUSE(
            node, "input %zu has a width of %s; expected a multiple of its %" PRId64 " heads",
            input, leat_dim_phrase(width).chars, count);
    *depth = leat_dim_div(width, leat_dim_of(count));
    return LEAT_OK;
}

/* An operand's sizes as [batch, heads, length, depth], however it is laid out. */
static leat_status find_sizes(leat_inference *node, size_t input, leat_dim sizes[RANK]) {
    const leat_heads *heads = &((const leat_attention_params *)node->params)->heads[input];
    const leat_type *type = node->inputs[input];
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, input, RANK - 1, RANK));
    for (int axis = 0; axis < type->rank; axis++)
        sizes[axis] = type->dims[axis];
    if (type->rank == RANK)
        return LEAT_OK;

    sizes[HEADS] = leat_dim_of(heads->count);
    sizes[LENGTH] = type->dims[1];
    sizes[DEPTH] = leat_dim_of(heads->depth);
    return heads->depth > 0 ? LEAT_OK : leat_expect_heads(node, input, heads->count, &sizes[DEPTH]);
}

static leat_status expect_agreement(leat_inference *node, const leat_dim *q, const leat_dim *k,
                                    const leat_dim *v) {
    bool heads_divide =
        !leat_dim_is_number(q[HEADS]) || !leat_dim_is_number(k[HEADS]) ||
        (k[HEADS].number > 0 ? q[HEADS].number % k[HEADS].number == 0 : q[HEADS].number == 0);
    if (heads_divide && !leat_dim_differs(q[BATCH], k[BATCH]) &&
        !leat_dim_differs(q[BATCH], v[BATCH]) && !leat_dim_differs(k[HEADS], v[HEADS]) &&
        !leat_dim_differs(k[LENGTH], v[LENGTH]) && !leat_dim_differs(q[DEPTH], k[DEPTH]))
        return LEAT_OK;
    return LEAT_REFUSE(node, "queries of shape %s, keys of %s and values of %s do not go together",
                       leat_shape_phrase(node->inputs[LEAT_ATTENTION_Q]).chars,
                       leat_shape_phrase(node->inputs[LEAT_ATTENTION_K]).chars,
                       leat_shape_phrase(node->inputs[LEAT_ATTENTION_V]).chars);
}

static leat_status expect_mask(leat_inference *node, size_t input, const leat_type *scores) {
    const leat_attention_params *params = node->params;
    const leat_type *mask = leat_input_type(node, input);
    LEAT_TRY(leat_expect_rank(node, input, 0, RANK));

    for (int back = 1; mask && back <= mask->rank; back++) {
        leat_dim size = mask->dims[mask->rank - back];
        if (!leat_dim_differs(size, scores->dims[RANK - back]))
            continue;
        bool may_fit = back == 1 && !params->broadcasts_keys
                           ? !leat_dim_at_most(scores->dims[RANK - 1], size)
                           : !leat_dim_differs(size, leat_dim_of(1));
        if (!may_fit)
            return LEAT_REFUSE(node, "the mask has shape %s; expected one that broadcasts to %s",
                               leat_shape_phrase(mask).chars, leat_shape_phrase(scores).chars);
    }
    return LEAT_OK;
}

/* Puts a cache, if there is one, before the keys or the values. */
static leat_status add_past(leat_inference *node, size_t input, size_t past_input,
                            leat_type *present) {
    const leat_type *past = leat_input_type(node, past_input);
    if (!past)
        return LEAT_OK;

    leat_type expected = *present;
    expected.dims[LENGTH] = leat_dim_unknown();
    LEAT_TRY(leat_expect_same_dtype(node, past_input, input));
    LEAT_TRY(leat_expect_shape(node, past_input, &expected));
    present->dims[LENGTH] = leat_dim_add(past->dims[LENGTH], present->dims[LENGTH]);
    return LEAT_OK;
}

static leat_status add_caches(leat_inference *node, leat_type *k, leat_type *v) {
    bool has_past = leat_input_type(node, LEAT_PAST_KEYS);
    if (has_past != (leat_input_type(node, LEAT_PAST_VALUES) != NULL) ||
        (has_past && leat_input_type(node, LEAT_KEY_COUNTS)))
        return LEAT_REFUSE(node, "its caches do not go together; expected past keys with past "
                                 "values, or else counts of keys");

    LEAT_TRY(leat_expect_dtype(node, LEAT_KEY_COUNTS, LEAT_ONLY(LEAT_INT64)));
    LEAT_TRY(leat_expect_shape(node, LEAT_KEY_COUNTS,
                               &(leat_type){LEAT_INT64, 1, .dims = {k->dims[BATCH]}}));
    LEAT_TRY(add_past(node, LEAT_ATTENTION_K, LEAT_PAST_KEYS, k));
    return add_past(node, LEAT_ATTENTION_V, LEAT_PAST_VALUES, v);
}

static leat_type result_type(const leat_inference *node, const leat_dim *q, leat_dim depth) {
    const leat_type *queries = node->inputs[LEAT_ATTENTION_Q];
    if (((const leat_attention_params *)node->params)->is_fused)
        return (leat_type){queries->dtype, RANK, .dims = {q[BATCH], q[LENGTH], q[HEADS], depth}};
    if (queries->rank == RANK)
        return (leat_type){queries->dtype, RANK, .dims = {q[BATCH], q[HEADS], q[LENGTH], depth}};
    return (leat_type){queries->dtype, RANK - 1,
                       .dims = {q[BATCH], q[LENGTH], leat_dim_mul(q[HEADS], depth)}};
}

static leat_status shape(leat_inference *node) {
    const leat_attention_params *params = node->params;
    leat_dim q[RANK] = {0};
    leat_type k = {.dtype = node->inputs[LEAT_ATTENTION_Q]->dtype, .rank = RANK};
    leat_type v = {.dtype = node->inputs[LEAT_ATTENTION_V]->dtype, .rank = RANK};
    LEAT_TRY(find_sizes(node, LEAT_ATTENTION_Q, q));
    LEAT_TRY(find_sizes(node, LEAT_ATTENTION_K, k.dims));
    LEAT_TRY(find_sizes(node, LEAT_ATTENTION_V, v.dims));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_ATTENTION_K, LEAT_ATTENTION_Q));
    LEAT_TRY(expect_agreement(node, q, k.dims, v.dims));

    /* Only FusedAttention has a second mask, where ONNX's has past keys. */
    bool has_caches = !params->is_fused;
    if (has_caches)
        LEAT_TRY(add_caches(node, &k, &v));
    leat_type scores = {k.dtype, RANK, .dims = {q[BATCH], q[HEADS], q[LENGTH], k.dims[LENGTH]}};
    LEAT_TRY(expect_mask(node, LEAT_FIRST_MASK, &scores));
    if (!has_caches)
        LEAT_TRY(expect_mask(node, LEAT_SECOND_MASK, &scores));

    node->outputs[0] = result_type(node, q, v.dims[DEPTH]);
    leat_output_optional(node, LEAT_PRESENT_KEYS, k);
    leat_output_optional(node, LEAT_PRESENT_VALUES, v);
    leat_output_optional(node, LEAT_ATTENTION_SCORES, scores);
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    if (axis != BATCH || (input >= LEAT_FIRST_MASK && node->inputs[input]->rank < RANK))
        return LEAT_MIXES;

    for (size_t i = 0; i < node->input_count; i++) {
        const leat_type *type = node->inputs[i];
        bool is_shared = i >= LEAT_FIRST_MASK &&
                         (!type || type->rank < RANK || leat_dim_is(type->dims[BATCH], 1));
        if (!is_shared && !leat_dim_equal(type->dims[BATCH], node->outputs[0].dims[BATCH]))
            return LEAT_MIXES;
    }
    return BATCH;
}

#define ATTENTION                                                                                  \
    .min_inputs = LEAT_FIRST_MASK, .facts = LEAT_OP_PURE | LEAT_OP_FLUSHES,                        \
    .params_bytes = sizeof(leat_attention_params), .records = records,                             \
    .choose = leat_attention_choose, .tiles = leat_attention_tiles, .run = leat_attention_run

const leat_op leat_attention_ops[] = {
    {.name = "Attention",
     .since = 23,
     .max_inputs = LEAT_ONNX_ATTENTION_INPUT_COUNT,
     .max_outputs = LEAT_ATTENTION_OUTPUT_COUNT,
     .configure = configure,
     .shape = shape,
     ATTENTION},
    {.name = "FusedAttention",
     .domain = LEAT_OWN_DOMAIN,
     .max_inputs = LEAT_ATTENTION_INPUT_COUNT,
     .shape = shape,
     ATTENTION},
    {.name = "FlexAttention",
     .domain = LEAT_PREVIEW_DOMAIN,
     .min_inputs = LEAT_FIRST_MASK,
     .max_inputs = LEAT_FIRST_MASK,
     .params_bytes = sizeof(leat_attention_params),
     .configure = configure,
     .shape = shape},
    {"LinearAttention", .since = 27, .max_outputs = 3, .facts = LEAT_OP_PURE | LEAT_OP_FLUSHES,
     LEAT_COMPOSITE(leat_linear_attention_shape, 3, 6, LEAT_INT_SETTING("q_num_heads", 0),
                    LEAT_INT_SETTING("kv_num_heads", 0), LEAT_INT_SETTING("v_num_heads", 0),
                    LEAT_STRING_SETTING("update_rule", "gated_delta"),
                    LEAT_FLOAT_SETTING("scale", 0), LEAT_INT_SETTING("chunk_size", 0)),
     .records = leat_records_first_axis_of_all, .choose = leat_linear_attention_choose,
     .tiles = leat_linear_attention_tiles, .run = leat_linear_attention_run},
    {0},
};
