/* Scores, scale, bias, softmax, product. A mask is an input like any other, however it was made. */
#include "graph/passes/fuse/heads.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "kernels/ops/attention/axes.h"
#include "kernels/ops/common/fused.h"

#include <string.h>

enum {
    SINGLE_AXIS_OPSET = 13 /* of Softmax, whose default axis was 1 before */
};

typedef struct found_attention {
    leat_attention_params params;
    leat_value *inputs[LEAT_ATTENTION_INPUT_COUNT]; /* the bias is the first mask */
    leat_value *earlier_bias;                       /* added just before that; or NULL */
} found_attention;

/* ---- Matching, from the end back ---- */

static bool is_last_softmax(const leat_value *value) {
    const leat_node *node = leat_made_by(value, "Softmax");
    int64_t axis = node ? leat_node_int(node, "axis", node->opset < SINGLE_AXIS_OPSET ? 1 : -1) : 0;
    return node && (axis == -1 || axis == value->type.rank - 1);
}

/* The scores of softmax(scores), or of where(isnan(that), 0, that). Nothing else may use it. */
static leat_value *match_weights(const leat_value *value, found_attention *found) {
    const leat_node *guard = leat_made_by(value, "Where");
    float fill;
    if (value->use_count > 1)
        return NULL;
    if (guard) {
        value = guard->inputs[2];
        found->params.guard = LEAT_ZERO_FOR_NAN;
        if (leat_match_unary(guard->inputs[0], "IsNaN") != value ||
            guard->inputs[0]->use_count > 1 || value->use_count > 2 ||
            !leat_match_scalar(guard->inputs[1], &fill) || fill != 0 ||
            value->type.rank != guard->outputs[0]->type.rank)
            return NULL;
    }
    return is_last_softmax(value) ? value->producer->inputs[0] : NULL;
}

static bool match_product(const leat_value *value, found_attention *found) {
    float factor, scale = 1;
    for (const leat_value *x; value->use_count == 1 && (x = leat_match_factor(value, &factor));
         value = x)
        scale *= factor;

    const leat_node *product = leat_made_by(value, "MatMul");
    if (!product || value->use_count > 1)
        return false;
    found->params.scale = scale;
    found->inputs[LEAT_ATTENTION_Q] = product->inputs[0];
    found->inputs[LEAT_ATTENTION_K] = product->inputs[1];
    return true;
}

static bool match_scores(const leat_value *value, found_attention *found);

static bool match_operand(const leat_value *value, size_t input, found_attention trial,
                          found_attention *found) {
    const leat_value *scores = value->producer->inputs[input];
    if (!leat_type_same_shape(&scores->type, &value->type) || !match_scores(scores, &trial))
        return false;
    *found = trial;
    return true;
}

static bool match_scores(const leat_value *value, found_attention *found) {
    const leat_node *node = value->use_count == 1 ? value->producer : NULL;
    for (size_t side = 0; node && side < 2; side++) {
        found_attention trial = *found;
        leat_value **bias =
            found->inputs[LEAT_FIRST_MASK] ? &trial.earlier_bias : &trial.inputs[LEAT_FIRST_MASK];
        if (leat_node_is(node, "Add") && !*bias && !found->params.fills_before_bias) {
            *bias = node->inputs[1 - side];
            if (match_operand(value, side, trial, found))
                return true;
        }
        if (leat_node_is(node, "Where") && !found->inputs[LEAT_SECOND_MASK] &&
            leat_match_scalar(node->inputs[2 - side], &trial.params.fill)) {
            trial.inputs[LEAT_SECOND_MASK] = node->inputs[0];
            trial.params.fills_where_true = side == 1;
            trial.params.fills_before_bias = found->inputs[LEAT_FIRST_MASK] != NULL;
            if (match_operand(value, 1 + side, trial, found))
                return true;
        }
    }
    return match_product(value, found);
}

/* No operand may be broadcast over another's batch or heads. */
static bool go_together(const found_attention *found, const leat_type *output) {
    bool agree =
        output->dtype == LEAT_FLOAT32 && (output->rank == RANK || output->rank == RANK - 1);
    for (size_t i = 0; agree && i < LEAT_FIRST_MASK; i++) {
        const leat_type *type = &found->inputs[i]->type;
        agree = leat_type_is_known(type) && type->rank == output->rank;
        for (int axis = 0; agree && axis < output->rank - 2; axis++)
            agree = leat_dim_equal(type->dims[axis], output->dims[axis]);
    }
    for (size_t i = LEAT_FIRST_MASK; agree && i < LEAT_ATTENTION_INPUT_COUNT; i++)
        agree = !found->inputs[i] || leat_type_is_known(&found->inputs[i]->type);
    return agree && (!found->earlier_bias || leat_type_is_known(&found->earlier_bias->type));
}

/* ---- Rewriting ---- */

static leat_value *emit_attention(leat_editor *editor, found_attention *found,
                                  bool keys_are_turned) {
    const leat_type *output = &editor->node->outputs[0]->type;
    leat_attention_params *params = &found->params;
    params->is_fused = true;
    for (size_t i = 0; i < LEAT_FIRST_MASK; i++)
        found->inputs[i] = leat_emit_heads(
            editor, found->inputs[i], i == LEAT_ATTENTION_K && keys_are_turned, &params->heads[i],
            i != LEAT_ATTENTION_V && params->has_scale ? &params->scale : NULL);

    /* Scores of three axes have one head. */
    for (size_t i = LEAT_FIRST_MASK; i < LEAT_ATTENTION_INPUT_COUNT && output->rank < RANK; i++) {
        const leat_type *type = found->inputs[i] ? &found->inputs[i]->type : NULL;
        if (type && type->rank == output->rank)
            found->inputs[i] = leat_emit_reshape(
                editor, found->inputs[i],
                (leat_dim[]){type->dims[0], leat_dim_of(1), type->dims[1], type->dims[2]}, RANK);
    }

    leat_value *fused =
        leat_emit_with(editor, "FusedAttention", found->inputs, LEAT_ATTENTION_INPUT_COUNT, params);
    return output->rank < RANK ? leat_emit_reshape(editor, fused, output->dims, output->rank)
                               : leat_emit_transpose(editor, fused, (int64_t[]){0, 2, 1, 3}, RANK);
}

static leat_value *fuse_spelt_out(leat_editor *editor, const leat_node *node) {
    found_attention found = {{.has_scale = true, .broadcasts_keys = true},
                             .inputs = {[LEAT_ATTENTION_V] = node->inputs[1]}};
    const leat_value *scores = match_weights(node->inputs[0], &found);
    if (!scores || !match_scores(scores, &found) || !go_together(&found, &node->outputs[0]->type))
        return NULL;

    leat_value **bias = &found.inputs[LEAT_FIRST_MASK];
    if (found.earlier_bias)
        *bias =
            leat_emit(editor, "Add", LEAT_VALUES(found.earlier_bias, *bias), LEAT_NO_ATTRIBUTES);
    return emit_attention(editor, &found, true);
}

/* ONNX's own operator only has its transposes to lose. */
static leat_value *fuse_operator(leat_editor *editor, const leat_node *node) {
    found_attention found = {.params = *(const leat_attention_params *)node->params};
    memcpy(found.inputs, node->inputs,
           leat_min_size(node->input_count, LEAT_SECOND_MASK) * sizeof *node->inputs);
    for (size_t i = 0; i < LEAT_FIRST_MASK; i++)
        if (node->inputs[i]->type.rank != RANK || !leat_type_is_known(&node->inputs[i]->type))
            return NULL;
    return leat_type_is_known(&node->outputs[0]->type) ? emit_attention(editor, &found, false)
                                                       : NULL;
}

void leat_fuse_attention(leat_editor *editor, const leat_node *node) {
    if (leat_node_is(node, "MatMul"))
        leat_replace(editor, node->outputs[0], fuse_spelt_out(editor, node));
    else if (leat_node_is(node, "Attention"))
        leat_replace(editor, node->outputs[0], fuse_operator(editor, node));
}

/* ---- The products before it ---- */

/* A Dense of its own for this operand, as wide as whole panels. */
static const leat_node *match_part(const leat_editor *editor, const leat_value *value) {
    const leat_node *node = leat_made_by(value, "Dense");
    bool is_plain = node && value->use_count == 1 && value->type.rank == RANK - 1 &&
                    !leat_node_input(node, LEAT_PRODUCT_RESIDUAL) &&
                    ((const leat_epilogue *)node->params)->activation.kind == LEAT_IDENTITY;
    return is_plain && (size_t)value->type.dims[2].number % editor->cpu->f32->panel_columns == 0
               ? node
               : NULL;
}

static bool are_siblings(const leat_node *a, const leat_node *b) {
    int64_t axis = a ? leat_node_int(a, "transB", 0) != 0 : 0;
    return a && b && a->inputs[LEAT_PRODUCT_X] == b->inputs[LEAT_PRODUCT_X] &&
           axis == (leat_node_int(b, "transB", 0) != 0) &&
           leat_dim_equal(a->inputs[LEAT_PRODUCT_WEIGHTS]->type.dims[axis],
                          b->inputs[LEAT_PRODUCT_WEIGHTS]->type.dims[axis]);
}

/* Keys and values come from one place, and often the queries too. */
void leat_join_products(leat_editor *editor, const leat_node *node) {
    if (!leat_node_is(node, "FusedAttention") && !leat_node_is(node, "Attention"))
        return;
    const leat_node *parts[LEAT_FIRST_MASK];
    for (size_t i = 0; i < LEAT_FIRST_MASK; i++)
        parts[i] = match_part(editor, node->inputs[i]);
    if (!are_siblings(parts[LEAT_ATTENTION_K], parts[LEAT_ATTENTION_V]) || node->output_count > 1)
        return;

    size_t first = are_siblings(parts[LEAT_ATTENTION_Q], parts[LEAT_ATTENTION_K])
                       ? LEAT_ATTENTION_Q
                       : LEAT_ATTENTION_K;
    leat_attention_params params = *(const leat_attention_params *)node->params;
    leat_value *operands[1 + LEAT_FIRST_MASK * LEAT_JOINED_PART_INPUTS] = {
        parts[first]->inputs[LEAT_PRODUCT_X]};
    leat_value **next = operands + 1;
    for (size_t i = first, column = 0; i < LEAT_FIRST_MASK; i++) {
        leat_heads *heads = &params.heads[i];
        int64_t width = node->inputs[i]->type.dims[2].number;
        heads->depth = heads->depth > 0 ? heads->depth : width / heads->count;
        heads->offset += (int64_t)column;
        column += (size_t)width;
        for (size_t k = 0; k < LEAT_JOINED_PART_INPUTS; k++)
            *next++ = leat_node_input(parts[i], LEAT_PRODUCT_WEIGHTS + k);
    }

    leat_value *inputs[LEAT_ATTENTION_INPUT_COUNT] = {0};
    leat_value *joined = leat_emit_with(editor, "JoinedDense", operands, (size_t)(next - operands),
                                        parts[first]->params);
    for (size_t i = 0; i < LEAT_ATTENTION_INPUT_COUNT; i++)
        inputs[i] = i >= first && i < LEAT_FIRST_MASK ? joined : leat_node_input(node, i);
    leat_replace(
        editor, node->outputs[0],
        leat_emit_with(editor, node->op->name, inputs, LEAT_ATTENTION_INPUT_COUNT, &params));
}
