#include "graph/edit/splice.h"

#include "graph/ir/constant.h"
#include "graph/ir/target.h"

#include <string.h>

static bool has_failed(const leat_splice *splice) {
    return splice->graph->failure.status != LEAT_OK;
}

/* ---- Names ---- */

static leat_status copy_name(leat_graph *graph, const char *text, const char **name) {
    *name = leat_region_string(&graph->region, text, strlen(text));
    return *name ? LEAT_OK : leat_out_of_memory(&graph->failure);
}

/* Such as "pool/MatMul_412", for the value with that number. */
static leat_status make_name(const leat_splice *splice, const char *op, size_t id,
                             const char **name) {
    leat_phrase text = {0};
    leat_phrase_append(&text, "%s/%.*s_%zu", splice->label, (int)strcspn(op, "."), op, id);
    return copy_name(splice->graph, text.chars, name);
}

/* ---- Nodes ---- */

static leat_status add_node(leat_splice *splice, const char *op, leat_node_spec spec,
                            leat_node **node) {
    leat_graph *graph = splice->graph;
    LEAT_TRY(graph->failure.status);
    LEAT_TRY(make_name(splice, op, graph->values.count, &spec.name));
    LEAT_TRY(leat_resolve_target(graph, op, &spec, &graph->failure));
    return leat_graph_insert_node(graph, &spec, splice->next, node, &graph->failure);
}

leat_value *leat_splice_node(leat_splice *splice, const char *op, leat_value *a, leat_value *b,
                             const leat_attribute *attribute) {
    leat_value *inputs[] = {a, b};
    leat_node_spec spec = {
        .inputs = inputs,
        .input_count = b ? 2 : 1,
        .attributes = attribute,
        .attribute_count = attribute != NULL,
        .output_count = 1,
    };
    leat_node *node;
    return add_node(splice, op, spec, &node) == LEAT_OK ? node->outputs[0] : a;
}

leat_value *leat_splice_where(leat_splice *splice, leat_value *condition, leat_value *a,
                              leat_value *b) {
    leat_value *inputs[] = {condition, a, b};
    leat_node_spec spec = {
        .inputs = inputs, .input_count = LEAT_COUNT_OF(inputs), .output_count = 1};
    leat_node *node;
    return add_node(splice, "Where", spec, &node) == LEAT_OK ? node->outputs[0] : a;
}

leat_value *leat_splice_slice(leat_splice *splice, leat_value *value, int64_t axis, int64_t start,
                              int64_t end) {
    leat_graph *graph = splice->graph;
    const int64_t given[] = {axis, start, end};
    const int64_t *kept =
        leat_region_copy(&graph->region, given, LEAT_COUNT_OF(given), sizeof *given);
    if (!kept) {
        if (!has_failed(splice))
            (void)leat_out_of_memory(&graph->failure);
        return value;
    }

    const leat_attribute attributes[] = {
        {"axes", LEAT_ATTRIBUTE_INTS, .ints = {.items = &kept[0], .count = 1}},
        {"starts", LEAT_ATTRIBUTE_INTS, .ints = {.items = &kept[1], .count = 1}},
        {"ends", LEAT_ATTRIBUTE_INTS, .ints = {.items = &kept[2], .count = 1}},
    };
    leat_node_spec spec = {
        .inputs = &value,
        .input_count = 1,
        .attributes = attributes,
        .attribute_count = LEAT_COUNT_OF(attributes),
        .output_count = 1,
    };
    leat_node *node;
    return add_node(splice, "Slice.9", spec, &node) == LEAT_OK ? node->outputs[0] : value;
}

leat_value *leat_splice_top(leat_splice *splice, leat_value *value, int64_t k,
                            leat_value **indices) {
    leat_node_spec spec = {
        .inputs = &value,
        .input_count = 1,
        .attributes = &(leat_attribute){"k", LEAT_ATTRIBUTE_INT, .integer = k},
        .attribute_count = 1,
        .output_count = 2,
    };
    leat_node *node;
    *indices = NULL;
    if (add_node(splice, "TopK.9", spec, &node) != LEAT_OK)
        return value;
    *indices = node->outputs[1];
    return node->outputs[0];
}

leat_value *leat_splice_cast(leat_splice *splice, leat_value *value, leat_dtype dtype) {
    leat_attribute to = {"to", LEAT_ATTRIBUTE_INT, .integer = dtype};
    return value->type.dtype == dtype ? value : leat_splice_node(splice, "Cast", value, NULL, &to);
}

leat_value *leat_splice_cast_like(leat_splice *splice, leat_value *value, leat_value *like) {
    if (like->type.dtype == LEAT_DTYPE_UNKNOWN)
        return leat_splice_node(splice, "CastLike", value, like, NULL);
    return leat_splice_cast(splice, value, like->type.dtype);
}

/* ---- Constants ---- */

static leat_value *add_constant(leat_splice *splice, leat_dtype dtype, const void *elements,
                                size_t count) {
    leat_graph *graph = splice->graph;
    const int64_t dims[] = {(int64_t)count, 1, 1};
    int rank = count > 1 ? (int)LEAT_COUNT_OF(dims) : 0;
    const char *name;
    leat_tensor *tensor;
    if (has_failed(splice) ||
        make_name(splice, "Constant", graph->values.count, &name) != LEAT_OK ||
        leat_tensor_create(dtype, rank, dims, &tensor, &graph->failure) != LEAT_OK)
        return NULL;

    leat_value *value;
    memcpy(leat_tensor_data(tensor), elements, count * leat_dtype_size(dtype));
    leat_status status = leat_graph_insert_constant(graph, name, tensor, &value, &graph->failure);
    leat_tensor_release(tensor);
    return status == LEAT_OK ? value : NULL;
}

leat_value *leat_splice_numbers(leat_splice *splice, const float *numbers, size_t count,
                                leat_value *like) {
    leat_value *value = add_constant(splice, LEAT_FLOAT32, numbers, count);
    return value ? leat_splice_cast_like(splice, value, like) : like;
}

leat_value *leat_splice_index(leat_splice *splice, int64_t index) {
    return add_constant(splice, LEAT_INT64, &index, 1);
}

leat_value *leat_splice_stored(leat_splice *splice, const leat_array *array, const leat_file *file,
                               size_t offset) {
    leat_graph *graph = splice->graph;
    const char *name;
    leat_value *value;
    if (has_failed(splice) ||
        make_name(splice, "Constant", graph->values.count, &name) != LEAT_OK ||
        leat_graph_insert_stored(graph, name, array, file, offset, &value, &graph->failure) !=
            LEAT_OK)
        return NULL;
    return value;
}

/* ---- Outputs ---- */

/* An input or a weight keeps its name as well, since that is how it is given. */
static leat_status take_name(leat_splice *splice, const char *name, leat_value *value) {
    leat_graph *graph = splice->graph;
    leat_value *owner = leat_graph_lookup(graph, name);
    value->name = name;
    if (!owner || owner->kind != LEAT_VALUE_RESULT)
        return LEAT_OK;

    LEAT_TRY(make_name(splice, "Before", owner->id, &owner->name));
    return leat_table_put(&graph->names, name, strlen(name), value)
               ? LEAT_OK
               : leat_out_of_memory(&graph->failure);
}

void leat_splice_replace_output(leat_splice *splice, const char *name, leat_value *value) {
    leat_graph *graph = splice->graph;
    if (has_failed(splice) || take_name(splice, name, value) != LEAT_OK)
        return;

    for (size_t i = 0; i < graph->outputs.count; i++) { /* a model may list one value twice */
        leat_terminal *output = &graph->outputs.items[i];
        if (strcmp(output->name, name) != 0)
            continue;
        output->value->use_count--;
        value->use_count++;
        *output = (leat_terminal){name, value->type.dtype, .value = value};
    }
}

void leat_splice_add_output(leat_splice *splice, size_t position, const char *name,
                            leat_value *value) {
    leat_graph *graph = splice->graph;
    leat_error *error = &graph->failure;
    if (has_failed(splice) || copy_name(graph, name, &value->name) != LEAT_OK ||
        leat_graph_name_value(graph, value, error) != LEAT_OK ||
        leat_graph_insert_output(graph, value->name, value->type.dtype, value, error) != LEAT_OK)
        return;

    leat_terminal *place = &graph->outputs.items[position];
    leat_terminal added = graph->outputs.items[graph->outputs.count - 1];
    memmove(place + 1, place, (graph->outputs.count - 1 - position) * sizeof *place);
    *place = added;
}
