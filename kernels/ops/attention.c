/* The rules of Attention and FusedAttention. */
#include "kernels/ops/attention.h"

#include "kernels/registry.h"
#include "kernels/rules.h"

#include <inttypes.h>
#include <math.h>

enum {
    BATCH,
    HEADS,
    LENGTH,
    DEPTH,
    RANK,

    /* From this opset on, a mask with too few keys is padded, not broadcast. */
    PADDED_MASK_OPSET = 24,
    MOST_ONNX_INPUTS = 7,
    MOST_ONNX_OUTPUTS = 4,
};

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
    leat_config_ignore(config, "qk_matmul_output_mode"); /* of an output that is refused */

    int64_t precision = leat_config_int(config, "softmax_precision", LEAT_FLOAT32);
    if (precision != LEAT_FLOAT32 || leat_config_int(config, "left_window_size", -1) != -1 ||
        leat_config_int(config, "right_window_size", -1) != -1)
        return LEAT_FAIL(config->error, LEAT_UNSUPPORTED,
                         "sliding windows, and a softmax in another type, are not supported");
    return LEAT_OK;
}

/* ---- Shapes ---- */

/* An operand's sizes as [batch, heads, length, depth], however it is laid out. */
static leat_status find_sizes(leat_inference *node, size_t input, leat_dim sizes[RANK]) {
    const leat_heads *heads = &((const leat_attention_params *)node->params)->heads[input];
    const leat_type *type = node->inputs[input];
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_ONLY(LEAT_FLOAT32)));
    LEAT_TRY(leat_expect_rank(node, input, RANK - 1, RANK));
    for (int axis = 0; axis < type->rank; axis++)
        sizes[axis] = type->dims[axis];
    if (type->rank == RANK)
        return LEAT_OK;

    leat_dim width = type->dims[2], count = leat_dim_of(heads->count);
    if (heads->count < 1 ||
        (heads->depth == 0 && leat_dim_is_number(width) && width.number % heads->count != 0))
        return LEAT_REFUSE(
            node, "input %zu has a width of %s; expected a multiple of its %" PRId64 " heads",
            input, leat_dim_phrase(width).chars, heads->count);
    sizes[HEADS] = count;
    sizes[LENGTH] = type->dims[1];
    sizes[DEPTH] = heads->depth > 0 ? leat_dim_of(heads->depth) : leat_dim_div(width, count);
    return LEAT_OK;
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
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_ONLY(LEAT_FLOAT32) | LEAT_ONLY(LEAT_BOOL)));
    LEAT_TRY(leat_expect_rank(node, input, 0, RANK));

    for (int back = 1; mask && back <= mask->rank; back++) {
        leat_dim size = mask->dims[mask->rank - back];
        if (!leat_dim_differs(size, scores->dims[RANK - back]))
            continue;
        if (back == 1 && !params->broadcasts_keys)
            return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                             "a mask with fewer keys than the scores is not supported");
        if (leat_dim_differs(size, leat_dim_of(1)))
            return LEAT_REFUSE(node, "the mask has shape %s; expected one that broadcasts to %s",
                               leat_shape_phrase(mask).chars, leat_shape_phrase(scores).chars);
    }
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    const leat_attention_params *params = node->params;
    leat_dim q[RANK] = {0}, k[RANK] = {0}, v[RANK] = {0};
    LEAT_TRY(find_sizes(node, LEAT_ATTENTION_Q, q));
    LEAT_TRY(find_sizes(node, LEAT_ATTENTION_K, k));
    LEAT_TRY(find_sizes(node, LEAT_ATTENTION_V, v));
    LEAT_TRY(expect_agreement(node, q, k, v));

    leat_type scores = {LEAT_FLOAT32, RANK, .dims = {q[BATCH], q[HEADS], q[LENGTH], k[LENGTH]}};
    LEAT_TRY(expect_mask(node, LEAT_FIRST_MASK, &scores));
    LEAT_TRY(expect_mask(node, LEAT_SECOND_MASK, &scores));

    leat_type *y = &node->outputs[0];
    if (params->is_fused)
        *y = (leat_type){LEAT_FLOAT32, RANK, .dims = {q[BATCH], q[LENGTH], q[HEADS], v[DEPTH]}};
    else if (node->inputs[LEAT_ATTENTION_Q]->rank == RANK)
        *y = (leat_type){LEAT_FLOAT32, RANK, .dims = {q[BATCH], q[HEADS], q[LENGTH], v[DEPTH]}};
    else
        *y = (leat_type){LEAT_FLOAT32, RANK - 1,
                         .dims = {q[BATCH], q[LENGTH], leat_dim_mul(q[HEADS], v[DEPTH])}};
    return LEAT_OK;
}

static leat_status onnx_shape(leat_inference *node) {
    if (node->input_count > LEAT_SECOND_MASK || node->output_count > 1)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "caches of keys and values, and outputs but the first, are not supported");
    if (node->inputs[LEAT_ATTENTION_Q]->dtype != LEAT_FLOAT32)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "its inputs are %s; only float32 is supported",
                         leat_dtype_name(node->inputs[LEAT_ATTENTION_Q]->dtype));
    return shape(node);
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
    .min_inputs = LEAT_FIRST_MASK, .facts = LEAT_OP_PURE,                                          \
    .params_bytes = sizeof(leat_attention_params), .records = records,                             \
    .choose = leat_attention_choose, .tiles = leat_attention_tiles, .run = leat_attention_run

const leat_op leat_attention_ops[] = {
    {.name = "Attention",
     .since = 23,
     .max_inputs = MOST_ONNX_INPUTS,
     .max_outputs = MOST_ONNX_OUTPUTS,
     .configure = configure,
     .shape = onnx_shape,
     ATTENTION},
    {.name = "FusedAttention",
     .domain = LEAT_OWN_DOMAIN,
     .max_inputs = LEAT_ATTENTION_INPUT_COUNT,
     .shape = shape,
     ATTENTION},
    {0},
};
