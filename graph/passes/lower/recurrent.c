#include "graph/passes/lower/recurrent.h"

#include "graph/passes/emit.h"
#include "kernels/ops/recurrent/recurrent.h"
#include "kernels/registry.h"

static bool can_pack(const leat_node *node, const leat_op *op) {
    const leat_type *types[LEAT_QUANTIZED_RECURRENT_INPUT_COUNT] = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i] || !leat_inputs_include(op->packed_inputs, i))
            continue;
        if (!leat_is_constant(node->inputs[i]))
            return false;
        types[i] = &node->inputs[i]->type;
    }
    return leat_recurrent_can_pack(node->params, types);
}

void leat_lower_recurrent(leat_editor *editor, const leat_node *node, const char *packed_name) {
    leat_node_spec spec = {leat_find_op(LEAT_OWN_DOMAIN, packed_name, LEAT_NEWEST_OPSET),
                           LEAT_NEWEST_OPSET,
                           node->name,
                           node->inputs,
                           node->input_count,
                           .output_count = node->output_count,
                           .params = node->params};
    if (!can_pack(node, spec.op))
        return;
    while (spec.output_count > 1 && node->outputs[spec.output_count - 1]->use_count == 0)
        spec.output_count--;

    const leat_node *packed = leat_emit_node(editor, &spec);
    for (size_t i = 0; packed && i < packed->output_count; i++) {
        leat_value *result = packed->outputs[i];
        if (i > 0 && !((const leat_recurrent_params *)node->params)->batch_first)
            result = LEAT_APPLY(editor, "Squeeze", result, leat_emit_int(editor, 0));
        leat_replace(editor, node->outputs[i], result);
    }
}
