/* Causal attention for some of its queries. The kernel would take them for the first ones, so they
 * get a mask of the keys that each could see from where it was. */
#include "graph/passes/emit.h"
#include "graph/passes/simplify/rows.h"
#include "kernels/ops/attention/attention.h"
#include "kernels/ops/attention/axes.h"

static leat_dim length_of(const leat_node *node, size_t operand) {
    const leat_type *type = &node->inputs[operand]->type;
    return type->dims[type->rank - 2];
}

static bool is_bool(const leat_value *mask) {
    return leat_type_of(mask)->dtype == LEAT_BOOL;
}

bool leat_is_causal(const leat_node *node) {
    return (leat_node_is(node, "FusedAttention") || leat_node_is(node, "Attention")) &&
           ((const leat_attention_params *)node->params)->is_causal;
}

/* Only FusedAttention has room for a mask beside a bias, so the output must be laid out as its is.
 * The kernel takes one bool mask, so a given one must have all the keys, to be merged. */
bool leat_can_mask_causal(const leat_node *node) {
    const leat_attention_params *params = node->params;
    const leat_value *mask = leat_node_input(node, LEAT_FIRST_MASK);
    if (!params->is_fused && node->outputs[0]->type.rank == RANK)
        return false;
    return !is_bool(mask) ||
           (mask->type.rank > 0 && leat_dim_equal(mask->type.dims[mask->type.rank - 1],
                                                  length_of(node, LEAT_ATTENTION_K)));
}

static leat_value *emit_positions(leat_editor *editor, leat_dim count) {
    leat_type size = {LEAT_INT64, 1, {leat_dim_of(1)}, .elements = &count};
    return leat_emit_positions(editor, leat_emit_known(editor, &size));
}

/* Of shape [selected queries, keys]. */
static leat_value *emit_visible(leat_editor *editor, const leat_selection *selection,
                                const leat_node *node) {
    leat_value *keys = emit_positions(editor, length_of(node, LEAT_ATTENTION_K));
    leat_value *queries = emit_positions(editor, length_of(node, LEAT_ATTENTION_Q));
    queries = leat_emit_selected(editor, selection, queries, 0);
    return LEAT_APPLY(editor, "LessOrEqual", keys, leat_emit_column(editor, queries, 1));
}

leat_value *leat_emit_causal(leat_editor *editor, const leat_selection *selection,
                             const leat_node *node, leat_value *const *inputs) {
    leat_value *operands[LEAT_ATTENTION_INPUT_COUNT] = {0};
    for (size_t i = 0; i < node->input_count; i++)
        operands[i] = inputs[i];

    leat_value *visible = emit_visible(editor, selection, node);
    if (is_bool(operands[LEAT_FIRST_MASK]))
        operands[LEAT_FIRST_MASK] = LEAT_APPLY(editor, "And", operands[LEAT_FIRST_MASK], visible);
    else
        operands[LEAT_SECOND_MASK] = visible;

    leat_attention_params params = *(const leat_attention_params *)node->params;
    bool was_fused = params.is_fused;
    params.is_causal = false;
    params.is_fused = true;
    leat_value *y =
        leat_emit_with(editor, "FusedAttention", operands, LEAT_ATTENTION_INPUT_COUNT, &params);
    return was_fused ? y : leat_emit_as_selected(editor, selection, y, node->outputs[0]->type, 1);
}
