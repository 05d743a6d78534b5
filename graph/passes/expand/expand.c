/* Composite operators, written in terms of simpler ones. This comes before the fusions, which then
 * find in them what they find in any graph. */
#include "graph/passes/expand/expand.h"

#include "graph/passes/passes.h"
#include "kernels/ops/attention/attention.h"
#include "kernels/ops/microsoft/microsoft.h"

#include <string.h>

static const struct {
    const char *domain;
    const leat_expansion *expansions;
} families[] = {
    {"", leat_function_expansions},
    {"", leat_random_expansions},
    {"", leat_einsum_expansions},
    {"", leat_decoder_expansions},
    {"", leat_attention_expansions},
    {"", leat_quantize_expansions},
    {"", leat_recurrent_expansions},
    {LEAT_PREVIEW_DOMAIN, leat_preview_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_microsoft_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_microsoft_attention_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_microsoft_decoder_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_microsoft_quantize_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_microsoft_recurrent_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_qlinear_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_few_bits_expansions},
    {LEAT_MICROSOFT_DOMAIN, leat_quantize_expansions}, /* for its twins of two of ONNX's */
};

const leat_expansion *leat_find_expansion(const leat_node *node) {
    const char *domain = node->op->domain ? node->op->domain : "";
    for (size_t i = 0; i < LEAT_COUNT_OF(families); i++) {
        if (strcmp(families[i].domain, domain) != 0)
            continue;
        for (const leat_expansion *each = families[i].expansions; each->name; each++)
            if (leat_node_is(node, each->name))
                return each;
    }
    return NULL;
}

bool leat_is_wanted(const leat_editor *editor, size_t output) {
    return output < editor->node->output_count && editor->node->outputs[output]->use_count > 0;
}

/* The simpler operators broadcast, so an input that is too large shows only in what they give. */
static leat_status expect_fit(const leat_value *value, const leat_value *output,
                              leat_error *error) {
    if (!value || !value->type.dtype || !leat_shapes_differ(&value->type, &output->type))
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "its inputs broadcast to a result of shape %s; expected %s",
                     leat_shape_phrase(&value->type).chars, leat_shape_phrase(&output->type).chars);
}

void leat_give(leat_editor *editor, size_t output, leat_value *value) {
    if (editor->status != LEAT_OK || !leat_is_wanted(editor, output))
        return;
    leat_value *replaced = editor->node->outputs[output];
    leat_status status = expect_fit(value, replaced, editor->error);
    leat_edit_ok(editor, leat_node_blame(editor->node, status, editor->error));
    leat_replace(editor, replaced, leat_emit_cast(editor, value, replaced->type.dtype));
}

leat_value *leat_decline(leat_editor *editor, const char *format, ...) {
    if (editor->status != LEAT_OK)
        return NULL;

    va_list arguments;
    va_start(arguments, format);
    leat_error_set_list(editor->error, LEAT_UNSUPPORTED, format, arguments);
    va_end(arguments);
    leat_edit_ok(editor, leat_node_blame(editor->node, LEAT_UNSUPPORTED, editor->error));
    return NULL;
}

static bool widen_inputs(leat_editor *editor, leat_node *node) {
    node->inputs = leat_region_copy(&editor->graph->region, node->inputs, node->input_count,
                                    sizeof *node->inputs);
    if (!node->inputs)
        return leat_edit_ok(editor, leat_out_of_memory(editor->error));

    for (size_t i = 0; i < node->input_count; i++)
        if (leat_is_half(node->inputs[i]))
            node->inputs[i] = leat_emit_cast(editor, node->inputs[i], LEAT_FLOAT32);
    return editor->status == LEAT_OK;
}

bool leat_node_is_quantized(const leat_node *node) {
    const leat_expansion *found = leat_find_expansion(node);
    return found && found->waits;
}

static bool lacks_a_rank(const leat_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->type.dtype == LEAT_DTYPE_UNKNOWN)
            return true;
    return false;
}

void leat_expand_rest(leat_editor *editor, const leat_node *node) {
    const leat_expansion *found = leat_find_expansion(node);
    if (!found || (found->is_needed && !found->is_needed(node)))
        return;

    leat_node copy = *node;
    if (lacks_a_rank(node))
        leat_defer(editor, node);
    else if (node->outputs[0]->type.dtype == LEAT_DTYPE_UNKNOWN)
        leat_decline(editor, "the rank of its result depends on data; expected a fixed one");
    else if (found->keeps_halves || widen_inputs(editor, &copy))
        leat_give(editor, 0, found->expand(editor, &copy));
}

void leat_expand(leat_editor *editor, const leat_node *node) {
    const leat_expansion *found = leat_find_expansion(node);
    if (found && (lacks_a_rank(node) || !(found->waits && found->waits(node))))
        leat_expand_rest(editor, node);
}
