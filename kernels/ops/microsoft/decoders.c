/* The operators that ONNX Runtime's tools write into decoders. All are expanded. */
#include "kernels/ops/microsoft/decoders.h"

#include "kernels/ops/microsoft/microsoft.h"

#include <inttypes.h>

/* ---- RotaryEmbedding ---- */

/* Tables of cosines and, in the next input, of sines, with a row for each position. */
static leat_status expect_tables(leat_inference *node, size_t cosines, leat_dim pairs) {
    leat_type table = {.rank = 2, .dims = {leat_dim_unknown(), pairs}};
    for (size_t input = cosines; input <= cosines + 1; input++) {
        if (!leat_input_type(node, input))
            return LEAT_REFUSE(node, "input %zu is left out, but is required to rotate", input);
        LEAT_TRY(leat_expect_same_dtype(node, input, 0));
        table.dtype = node->inputs[input]->dtype;
        LEAT_TRY(leat_expect_shape(node, input, &table));
    }
    return LEAT_OK;
}

static leat_status shape_rotary(leat_inference *node) {
    const leat_type *x = node->inputs[LEAT_ROTARY_X];
    int64_t turned = leat_rule_setting(node, "rotary_embedding_dim");
    LEAT_TRY(leat_expect_dtype(node, LEAT_ROTARY_X, LEAT_FLOATS & ~LEAT_ONLY(LEAT_FLOAT64)));
    LEAT_TRY(leat_expect_rank(node, LEAT_ROTARY_X, 3, 4));
    LEAT_TRY(leat_expect_dtype(node, LEAT_ROTARY_POSITIONS, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, LEAT_ROTARY_POSITIONS, 0, 2));
    if (node->inputs[LEAT_ROTARY_POSITIONS]->rank < 2)
        LEAT_TRY(leat_expect_scalar(node, LEAT_ROTARY_POSITIONS));
    LEAT_TRY(leat_expect_at_least(node, "rotary_embedding_dim", 0));
    LEAT_TRY(leat_expect_at_least(node, "num_heads", turned > 0 && x->rank == 3));

    leat_dim whole = x->rank == 4 ? x->dims[3] : leat_dim_unknown();
    LEAT_TRY(expect_tables(node, LEAT_ROTARY_COSINES,
                           leat_dim_div(turned ? leat_dim_of(turned) : whole, leat_dim_of(2))));
    leat_output_like(node, LEAT_ROTARY_X);
    return LEAT_OK;
}

/* ---- CausalConvWithState, as far as it is ONNX's ---- */

static leat_status shape_causal_conv(leat_inference *node) {
    if (leat_rule_setting(node, "ndim") != 1 || leat_rule_setting(node, "state_window") != 0 ||
        leat_rule_setting(node, "channels_last") != 0)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "only one spatial axis after the channels, and one state, are supported");
    return leat_shape_causal_conv(node);
}

/* ---- GroupQueryAttention ---- */

static leat_status refuse_unsupported(leat_config *config) {
    static const char *const plain_caches[] = {"NONE", "PER_TENSOR", "PER_CHANNEL", NULL};
    static const char *const idle[] = {"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon",
                                       "k_norm_epsilon", "qk_output"};
    for (size_t i = 0; i < LEAT_COUNT_OF(idle); i++) /* each is for an operand that is refused */
        leat_config_ignore(config, idle[i]);

    if (leat_config_word(config, "k_quant_type", plain_caches) != 0 ||
        leat_config_word(config, "v_quant_type", plain_caches) != 0)
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED, "a quantised cache is not supported");
    return LEAT_OK;
}

static leat_status configure_grouped(leat_config *config) {
    leat_grouped_params *params = config->params;
    int64_t window = leat_config_int(config, "local_window_size", -1);
    *params = (leat_grouped_params){
        .query_heads = leat_config_int(config, "num_heads", 0),
        .key_heads = leat_config_int(config, "kv_num_heads", 0),
        .scale = leat_config_float(config, "scale", 0),
        .softcap = leat_config_float(config, "softcap", 0),
        .window = window > 0 ? window : 0,
        .is_causal = leat_config_int(config, "causal", 1) != 0,
        .is_rotary = leat_config_int(config, "do_rotary", 0) == 1,
        .is_interleaved = leat_config_int(config, "rotary_interleaved", 0) == 1,
        .is_smooth = leat_config_int(config, "smooth_softmax", 0) == 1,
        .caches_window = leat_config_int(config, "sliding_window_cache", 0) == 1,
    };
    LEAT_TRY(refuse_unsupported(config));

    if (params->key_heads < 1 || params->query_heads < 1 || params->query_heads > INT32_MAX ||
        params->query_heads % params->key_heads != 0)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "num_heads is %" PRId64 " and kv_num_heads is %" PRId64
                         "; expected a positive multiple of the second",
                         params->query_heads, params->key_heads);
    if (window == 0 || (window > 0 ? !params->is_causal : params->caches_window))
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "local_window_size is %" PRId64 "; expected %s", window,
                         params->is_causal ? "at least 1" : "-1, since it is not causal");
    return LEAT_OK;
}

static leat_status refuse_operands(leat_inference *node) {
    const leat_grouped_params *params = node->params;
    const char *what = NULL;
    for (size_t input = LEAT_GROUPED_KEY_SCALE; input <= LEAT_GROUPED_KEY_NORM; input++)
        if (leat_input_type(node, input))
            what = input < LEAT_GROUPED_QUERY_NORM ? "a quantised cache" : "a norm of its own";
    if (node->output_count > LEAT_ATTENTION_SCORES)
        what = "the output of scores";
    if (params->caches_window && leat_input_type(node, LEAT_GROUPED_SCORE_BIAS))
        what = "a bias beside a sliding cache";
    return what ? LEAT_FAIL(node->error, LEAT_UNSUPPORTED, "%s is not supported", what) : LEAT_OK;
}

static leat_status expect_together(leat_inference *node, size_t first, bool are_required) {
    bool has_first = leat_input_type(node, first), has_second = leat_input_type(node, first + 1);
    if (has_first == has_second && (has_first || !are_required))
        return LEAT_OK;
    return LEAT_REFUSE(node, "input %zu is left out, but is required", first + has_first);
}

static leat_status expect_new_rows(leat_inference *node, leat_dim *depth) {
    const leat_grouped_params *params = node->params;
    const leat_type *q = node->inputs[LEAT_ATTENTION_Q];
    bool is_packed = !leat_input_type(node, LEAT_ATTENTION_K);
    LEAT_TRY(expect_together(node, LEAT_ATTENTION_K, false));
    LEAT_TRY(leat_expect_dtype(node, LEAT_ATTENTION_Q, LEAT_FLOATS & ~LEAT_ONLY(LEAT_FLOAT64)));
    LEAT_TRY(leat_expect_rank(node, LEAT_ATTENTION_Q, 3, 3));
    LEAT_TRY(leat_expect_heads(node, LEAT_ATTENTION_Q,
                               params->query_heads + (is_packed ? 2 * params->key_heads : 0),
                               depth));

    leat_type rows = *q;
    rows.dims[2] = leat_dim_mul(*depth, leat_dim_of(params->key_heads));
    for (size_t input = LEAT_ATTENTION_K; input <= LEAT_ATTENTION_V; input++) {
        LEAT_TRY(leat_expect_same_dtype(node, input, LEAT_ATTENTION_Q));
        LEAT_TRY(leat_expect_shape(node, input, &rows));
    }
    return LEAT_OK;
}

static leat_status expect_counts(leat_inference *node, size_t input) {
    const leat_type *counts = leat_input_type(node, input);
    leat_dim batch = node->inputs[LEAT_ATTENTION_Q]->dims[0];
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_INDICES));
    if (counts && leat_dim_differs(leat_type_count(counts), batch))
        return LEAT_REFUSE(node, "input %zu has shape %s; expected one item for each of %s records",
                           input, leat_shape_phrase(counts).chars, leat_dim_phrase(batch).chars);
    return LEAT_OK;
}

static leat_status expect_extras(leat_inference *node) {
    const leat_grouped_params *params = node->params;
    const leat_type *q = node->inputs[LEAT_ATTENTION_Q];
    if (params->is_rotary)
        LEAT_TRY(expect_tables(node, LEAT_GROUPED_COSINES, leat_dim_unknown()));
    LEAT_TRY(leat_expect_dtype(node, LEAT_GROUPED_POSITIONS, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, LEAT_GROUPED_POSITIONS, 2, 2));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_GROUPED_SCORE_BIAS, LEAT_ATTENTION_Q));
    LEAT_TRY(leat_expect_rank(node, LEAT_GROUPED_SCORE_BIAS, 4, 4));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_GROUPED_SINKS, LEAT_ATTENTION_Q));
    return leat_expect_shape(node, LEAT_GROUPED_SINKS,
                             &(leat_type){q->dtype, 1, .dims = {leat_dim_of(params->query_heads)}});
}

/* A cache that is longer than the total is a buffer with room to spare, and keeps its length. */
static leat_status find_present(leat_inference *node, leat_dim depth, leat_type *cache) {
    const leat_grouped_params *params = node->params;
    const leat_type *q = node->inputs[LEAT_ATTENTION_Q];
    const leat_type *past = leat_input_type(node, LEAT_GROUPED_PAST_KEYS);
    *cache = (leat_type){
        q->dtype, 4,
        .dims = {q->dims[0], leat_dim_of(params->key_heads), leat_dim_unknown(), depth}};
    LEAT_TRY(expect_together(node, LEAT_GROUPED_PAST_KEYS, params->caches_window));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_GROUPED_PAST_KEYS, LEAT_ATTENTION_Q));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_GROUPED_PAST_VALUES, LEAT_ATTENTION_Q));
    LEAT_TRY(leat_expect_shape(node, LEAT_GROUPED_PAST_KEYS, cache));
    LEAT_TRY(leat_expect_shape(node, LEAT_GROUPED_PAST_VALUES, past ? past : cache));

    leat_dim total, capacity = past ? past->dims[2] : leat_dim_of(0);
    LEAT_TRY(leat_expect_integer(node, LEAT_GROUPED_TOTAL_LENGTH, "the total length", 0, &total));
    cache->dims[2] = params->caches_window ? capacity : leat_dim_max(capacity, total);
    return LEAT_OK;
}

static leat_status shape_grouped(leat_inference *node) {
    const leat_grouped_params *params = node->params;
    leat_dim depth;
    leat_type cache;
    LEAT_TRY(refuse_operands(node));
    LEAT_TRY(expect_new_rows(node, &depth));
    LEAT_TRY(expect_together(node, LEAT_GROUPED_LAST_POSITIONS, true));
    LEAT_TRY(expect_counts(node, LEAT_GROUPED_LAST_POSITIONS));
    LEAT_TRY(expect_counts(node, LEAT_GROUPED_QUERY_COUNTS));
    LEAT_TRY(expect_extras(node));
    LEAT_TRY(find_present(node, depth, &cache));

    leat_output_like(node, LEAT_ATTENTION_Q);
    node->outputs[0].dims[2] = leat_dim_mul(depth, leat_dim_of(params->query_heads));
    leat_output_optional(node, LEAT_PRESENT_KEYS, cache);
    leat_output_optional(node, LEAT_PRESENT_VALUES, cache);
    return LEAT_OK;
}

const leat_op leat_microsoft_decoder_ops[] = {
    {"RotaryEmbedding",
     LEAT_MICROSOFT(shape_rotary, LEAT_ROTARY_INPUT_COUNT, LEAT_ROTARY_INPUT_COUNT,
                    LEAT_INT_SETTING("interleaved", 0), LEAT_INT_SETTING("num_heads", 0),
                    LEAT_INT_SETTING("rotary_embedding_dim", 0),
                    LEAT_INT_SETTING("is_packed_batching", 0), LEAT_FLOAT_SETTING("scale", 1))},
    {"CausalConvWithState", .max_outputs = 2,
     LEAT_MICROSOFT(shape_causal_conv, 2, 4, LEAT_STRING_SETTING("activation", "none"),
                    LEAT_INT_SETTING("dilation", 1), LEAT_INT_SETTING("ndim", 1),
                    LEAT_INT_SETTING("state_window", 0), LEAT_INT_SETTING("channels_last", 0))},
    {.name = "GroupQueryAttention",
     .domain = LEAT_MICROSOFT_DOMAIN,
     .min_inputs = 1,
     .max_inputs = LEAT_GROUPED_INPUT_COUNT,
     .max_outputs = LEAT_ATTENTION_OUTPUT_COUNT,
     .params_bytes = sizeof(leat_grouped_params),
     .configure = configure_grouped,
     .shape = shape_grouped},
    {0},
};
