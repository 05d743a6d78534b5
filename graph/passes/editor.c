#include "graph/passes/editor.h"

#include "graph/passes/prune.h"
#include "kernels/registry.h"

bool leat_edit_ok(leat_editor *editor, leat_status status) {
    if (editor->status == LEAT_OK)
        editor->status = status;
    return editor->status == LEAT_OK;
}

/* ---- Sweeps ---- */

/* The uses are counted over at once, but a user's pointer moves only when the sweep reaches it. */
void leat_replace(leat_editor *editor, leat_value *output, leat_value *value) {
    if (!value || editor->status != LEAT_OK)
        return;
    output->replacement = value;
    value->use_count += output->use_count;
    output->use_count = 0;
}

static leat_value *successor(leat_value *value) {
    while (value->replacement)
        value = value->replacement;
    return value;
}

static void follow_replacements(leat_node *node) {
    for (leat_value **input = node->inputs; input < node->inputs + node->input_count; input++) {
        if (!*input || !(*input)->replacement)
            continue;
        if (!leat_type_same_knowledge(&(*input)->type, &successor(*input)->type))
            node->revision = 0;
        *input = successor(*input);
    }
}

static void visit(leat_editor *editor, leat_node *node, const leat_rules *all) {
    editor->node = node;
    follow_replacements(node);
    leat_edit_ok(editor, leat_node_refresh(editor->graph, node, editor->error));

    leat_rule *const *rules = node->place == LEAT_HOST ? all->on_host : all->on_device;
    for (; *rules && editor->status == LEAT_OK; rules++) {
        (*rules)(editor, node);
        if (leat_prune_node(editor->graph, node))
            return;
    }
}

leat_status leat_sweep(leat_graph *graph, const leat_rules *rules,
                       const leat_sweep_options *options, leat_error *error) {
    leat_editor editor = {
        graph,         options->cpu, options->spare_bytes, options->precision, options->fold_bytes,
        .error = error};
    for (leat_node *node = graph->first, *next; node && editor.status == LEAT_OK; node = next) {
        next = node->next;
        visit(&editor, node, rules);
        next = editor.resume ? editor.resume : next;
        editor.resume = NULL;
    }

    for (size_t i = 0; i < graph->outputs.count; i++)
        graph->outputs.items[i].value = successor(graph->outputs.items[i].value);
    leat_table_deinit(&editor.notes);
    return editor.status;
}

/* ---- Nodes ---- */

leat_attribute leat_int_attribute(const char *name, int64_t integer) {
    return (leat_attribute){name, LEAT_ATTRIBUTE_INT, .integer = integer};
}

leat_node *leat_emit_node(leat_editor *editor, const leat_node_spec *spec) {
    leat_node *node;
    if (editor->status == LEAT_OK &&
        leat_edit_ok(editor, leat_graph_insert_node(editor->graph, spec, editor->node, &node,
                                                    editor->error))) {
        node->wish = editor->node->wish;
        node->place = editor->node->place;
        return node;
    }
    return NULL;
}

static leat_value *add_node(leat_editor *editor, const leat_node_spec *spec, bool has_own_params) {
    leat_node *node = leat_emit_node(editor, spec);
    if (node)
        node->has_own_params = has_own_params;
    return node ? node->outputs[0] : NULL;
}

static const leat_op *find_op(const char *name) {
    const leat_op *op = leat_find_op(LEAT_OWN_DOMAIN, name, LEAT_NEWEST_OPSET);
    op = op ? op : leat_find_op("", name, LEAT_NEWEST_OPSET);
    return op ? op : leat_find_op(LEAT_PUBLIC_DOMAIN, name, LEAT_NEWEST_OPSET);
}

leat_value *leat_emit(leat_editor *editor, const char *op_name, leat_value *const *inputs,
                      size_t input_count, const leat_attribute *attributes,
                      size_t attribute_count) {
    return add_node(editor,
                    &(leat_node_spec){find_op(op_name), LEAT_NEWEST_OPSET, editor->node->name,
                                      inputs, input_count, attributes, attribute_count,
                                      .output_count = 1},
                    false);
}

leat_value *leat_emit_with(leat_editor *editor, const char *op_name, leat_value *const *inputs,
                           size_t input_count, const void *params) {
    return add_node(editor,
                    &(leat_node_spec){find_op(op_name), LEAT_NEWEST_OPSET, editor->node->name,
                                      inputs, input_count, .output_count = 1, .params = params},
                    true);
}

leat_value *leat_emit_like(leat_editor *editor, const leat_node *model, leat_value *const *inputs,
                           size_t input_count) {
    return add_node(editor,
                    &(leat_node_spec){model->op, model->opset, model->name, inputs, input_count,
                                      model->attributes, model->attribute_count, 1, model->params},
                    model->has_own_params);
}

/* A copy that lasts as long as the graph. */
static const void *keep(leat_editor *editor, const void *items, size_t count, size_t item_bytes) {
    const void *copy = leat_region_copy(&editor->graph->region, items, count, item_bytes);
    if (!copy)
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
    return copy;
}

leat_value *leat_emit_transpose(leat_editor *editor, leat_value *x, const int64_t *perm, int rank) {
    leat_ints kept = {keep(editor, perm, (size_t)rank, sizeof *perm), (size_t)rank};
    return leat_emit(editor, "Transpose", LEAT_VALUES(x),
                     LEAT_ATTRIBUTES({"perm", LEAT_ATTRIBUTE_INTS, .ints = kept}));
}

leat_value *leat_emit_reshape(leat_editor *editor, leat_value *x, const leat_dim *dims, int rank) {
    leat_type list = {LEAT_INT64, 1, {leat_dim_of(rank)}, .elements = dims};
    leat_value *shape = leat_emit_known(editor, &list);
    return leat_emit(editor, "Reshape", LEAT_VALUES(x, shape),
                     LEAT_ATTRIBUTES(leat_int_attribute("allowzero", 1)));
}

/* ---- Constants ---- */

leat_value *leat_emit_constant(leat_editor *editor, const leat_type *type) {
    leat_array array;
    leat_tensor *tensor = NULL;
    leat_value *value = NULL;
    if (editor->status == LEAT_OK &&
        leat_edit_ok(editor, leat_array_of_type(type, &array, editor->error)) &&
        leat_edit_ok(editor, leat_tensor_create(array.dtype, array.rank, array.dims, &tensor,
                                                editor->error)))
        leat_edit_ok(editor, leat_graph_insert_constant(editor->graph, editor->node->name, tensor,
                                                        &value, editor->error));
    leat_tensor_release(tensor);
    return editor->status == LEAT_OK ? value : NULL;
}

static leat_value *add_formula(leat_editor *editor, const leat_type *type, size_t count) {
    leat_value *value;
    const leat_dim *elements = keep(editor, type->elements, count, sizeof *elements);
    if (editor->status != LEAT_OK ||
        !leat_edit_ok(editor, leat_graph_insert_value(editor->graph, LEAT_VALUE_FORMULA,
                                                      editor->node->name, &value, editor->error)))
        return NULL;

    value->type = *type;
    value->type.elements = elements;
    return value;
}

leat_value *leat_emit_known(leat_editor *editor, const leat_type *type) {
    size_t count = leat_static_count(type);
    for (size_t i = 0; i < count; i++)
        if (!leat_dim_is_number(type->elements[i]))
            return add_formula(editor, type, count);

    leat_value *value = leat_emit_constant(editor, type);
    for (size_t i = 0; value && i < count; i++)
        leat_store_int64(type->dtype, value->tensor->array.data, i, type->elements[i].number);
    return value;
}

leat_value *leat_emit_vector(leat_editor *editor, size_t count, float fill, float **elements) {
    leat_type type = {.dtype = LEAT_FLOAT32, .rank = 1, .dims = {leat_dim_of((int64_t)count)}};
    leat_value *value = leat_emit_constant(editor, &type);

    *elements = value ? value->tensor->array.data : NULL;
    for (size_t i = 0; value && i < count; i++)
        (*elements)[i] = fill;
    return value;
}

const float *leat_constant_floats(leat_editor *editor, leat_value *value) {
    if (editor->status != LEAT_OK || !leat_is_constant(value) || value->type.dtype != LEAT_FLOAT32)
        return NULL;
    return leat_edit_ok(editor, leat_constant_load(value, editor->error)) ? value->type.data : NULL;
}
