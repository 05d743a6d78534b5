/* Nodes that compute what an earlier one has, as where an exporter writes a mask out for each
 * layer. A node is known by a key of its operator, attributes and inputs. */
#include "graph/passes/passes.h"

#include <string.h>

#define ADD(key, field) leat_text_add(key, &(field), sizeof(field))

/* Exporters write a small constant anew for each use, so those go by their elements. */
static void add_input(leat_text *key, const leat_value *value) {
    const leat_type *type = value ? &value->type : NULL;
    bool is_spelt =
        value && (value->kind == LEAT_VALUE_FORMULA || (leat_is_constant(value) && type->data)) &&
        leat_dtype_in(type->dtype, LEAT_NUMBERS) && leat_type_count(type).number <= LEAT_MAX_RANK;
    const leat_value *itself = is_spelt ? NULL : value;
    ADD(key, is_spelt);
    ADD(key, itself);
    if (!is_spelt)
        return;

    size_t count = leat_static_count(type);
    ADD(key, value->kind);
    ADD(key, type->dtype);
    ADD(key, type->rank);
    leat_text_add(key, type->dims, (size_t)type->rank * sizeof *type->dims);
    if (leat_is_constant(value))
        leat_text_add(key, type->data, count * leat_dtype_size(type->dtype));
    else
        leat_text_add(key, type->elements, count * sizeof *type->elements);
}

/* False for a kind that is not compared. */
static bool try_add_attribute(leat_text *key, const leat_attribute *attribute) {
    leat_text_add(key, attribute->name, strlen(attribute->name) + 1);
    if (attribute->kind == LEAT_ATTRIBUTE_INT) {
        ADD(key, attribute->integer);
    } else if (attribute->kind == LEAT_ATTRIBUTE_INTS && attribute->ints.count > 0) {
        ADD(key, attribute->ints.count);
        leat_text_add(key, attribute->ints.items, attribute->ints.count * sizeof(int64_t));
    } else {
        return false;
    }
    return true;
}

/* Only where the attributes say all that the params do, which for other domains they may not. */
static bool try_make_key(leat_text *key, const leat_node *node) {
    if ((node->op->facts & (LEAT_OP_PURE | LEAT_OP_FOREIGN)) != LEAT_OP_PURE ||
        (node->op->domain && node->op->params_bytes > 0) || node->has_own_params ||
        node->output_count > 1)
        return false;

    ADD(key, node->op);
    ADD(key, node->opset);
    ADD(key, node->input_count);
    for (size_t i = 0; i < node->input_count; i++)
        add_input(key, node->inputs[i]);
    for (size_t i = 0; i < node->attribute_count; i++)
        if (!try_add_attribute(key, &node->attributes[i]))
            return false;
    return true;
}

static bool look_up_or_note(leat_editor *editor, const leat_text *key, leat_value *output) {
    leat_value *earlier = leat_table_find(&editor->notes, key->chars, key->length);
    if (earlier && earlier->use_count > 0) { /* else it has been pruned since */
        leat_replace(editor, output, earlier);
        return true;
    }
    const void *kept = leat_region_copy(&editor->graph->region, key->chars, key->length, 1);
    return kept && leat_table_put(&editor->notes, kept, key->length, output);
}

void leat_merge_repeats(leat_editor *editor, const leat_node *node) {
    leat_text key = {0};
    if (try_make_key(&key, node) &&
        (key.failed || !look_up_or_note(editor, &key, node->outputs[0])))
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
    leat_free(key.chars);
}
