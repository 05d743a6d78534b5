/* The public way to build a graph. Each call checks all that it is given, and copies it. */
#include "base/options.h"
#include "graph/formats/read.h"
#include "graph/ir/constant.h"
#include "graph/ir/target.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#define REFUSE(graph, ...) LEAT_FAIL(&(graph)->failure, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

static leat_status check_open(leat_graph *graph) {
    LEAT_TRY(graph->failure.status);
    if (graph->is_sealed)
        return REFUSE(graph, "a sealed graph was changed; expected that before sealing");
    return LEAT_OK;
}

static leat_value_id id_of(leat_status status, const leat_value *value) {
    return status == LEAT_OK && value ? (leat_value_id)value->id : LEAT_NO_VALUE;
}

/* Points the pointer at `items_address` to the graph's own copy of the items. */
static leat_status keep(leat_graph *graph, void *items_address, size_t count, size_t item_bytes) {
    const void *items;
    memcpy(&items, items_address, sizeof items);
    if (!items && count > 0)
        return REFUSE(graph, "a list or string is NULL, but not empty");

    items = leat_region_copy(&graph->region, items, count, item_bytes);
    memcpy(items_address, &items, sizeof items);
    return items ? LEAT_OK : leat_out_of_memory(&graph->failure);
}

static leat_status keep_name(leat_graph *graph, const char **name) {
    if (!*name || !**name)
        return REFUSE(graph, "a name is NULL or empty, after value %zu", graph->values.count);
    return keep(graph, (void *)name, strlen(*name) + 1, 1);
}

static leat_status find_value(leat_graph *graph, leat_value_id id, leat_value **value) {
    if (id >= graph->values.count)
        return REFUSE(graph, "there is no value %" PRIu32 "; expected a number below %zu", id,
                      graph->values.count);
    *value = graph->values.items[id];
    return LEAT_OK;
}

/* ---- Inputs and weights ---- */

static leat_status describe_input(leat_graph *graph, const char *name, const int64_t *dims,
                                  const char *const *dim_names, leat_type *type) {
    if (leat_dtype_size(type->dtype) == 0 || type->rank < 0 || type->rank > LEAT_MAX_RANK ||
        (type->rank > 0 && !dims))
        return REFUSE(graph,
                      "input \"%s\" has element type %d and rank %d; expected a leat_dtype, and a "
                      "list of 0 to %d sizes",
                      name, (int)type->dtype, type->rank, LEAT_MAX_RANK);

    for (int axis = 0; axis < type->rank; axis++) {
        if (dims[axis] < LEAT_FREE_DIM)
            return REFUSE(graph, "input \"%s\" has a size of %" PRId64, name, dims[axis]);
        if (dims[axis] != LEAT_FREE_DIM)
            type->dims[axis] = leat_dim_of(dims[axis]);
        else if (dim_names && dim_names[axis] && dim_names[axis][0])
            type->dims[axis] = leat_dim_symbol(&graph->algebra, dim_names[axis]);
        else
            type->dims[axis] = leat_unnamed_dim(graph, name, axis);
    }
    return LEAT_OK;
}

static leat_status add_input(leat_graph *graph, const char *name, leat_type type,
                             const int64_t *dims, const char *const *dim_names,
                             leat_value **value) {
    leat_dtype dtype = type.dtype;
    LEAT_TRY(check_open(graph));
    LEAT_TRY(keep_name(graph, &name));

    bool may_be_untyped = dtype == LEAT_DTYPE_UNKNOWN || leat_dtype_size(dtype) > 0;
    if (type.rank == LEAT_UNKNOWN_RANK && may_be_untyped)
        type = (leat_type){0};
    else
        LEAT_TRY(describe_input(graph, name, dims, dim_names, &type));
    LEAT_TRY(leat_graph_insert_input(graph, name, dtype, &type, value, &graph->failure));
    return leat_graph_name_value(graph, *value, &graph->failure);
}

leat_value_id leat_graph_add_input(leat_graph *graph, const char *name, leat_dtype dtype, int rank,
                                   const int64_t *dims, const char *const *dim_names) {
    leat_value *value = NULL;
    leat_type type = {.dtype = dtype, .rank = rank};
    leat_status status = add_input(graph, name, type, dims, dim_names, &value);
    return id_of(status, value);
}

static leat_status add_weight(leat_graph *graph, const char *name, leat_tensor *tensor,
                              leat_value **value) {
    LEAT_TRY(check_open(graph));
    LEAT_TRY(keep_name(graph, &name));
    if (!tensor)
        return REFUSE(graph, "weight \"%s\" has no tensor", name);
    LEAT_TRY(leat_expect_host(tensor, "weight", name, &graph->failure));
    LEAT_TRY(leat_graph_insert_constant(graph, name, tensor, value, &graph->failure));
    return leat_graph_name_value(graph, *value, &graph->failure);
}

leat_value_id leat_graph_add_weight(leat_graph *graph, const char *name, leat_tensor *tensor) {
    leat_value *value = NULL;
    leat_status status = add_weight(graph, name, tensor, &value);
    return id_of(status, value);
}

void leat_graph_bind_weight(leat_graph *graph, const char *name, leat_tensor *tensor) {
    if (check_open(graph) != LEAT_OK)
        return;

    leat_value *value = leat_graph_lookup(graph, name);
    if (!value || value->kind == LEAT_VALUE_RESULT)
        (void)REFUSE(graph, "the graph has no input or weight \"%s\"", name ? name : "");
    else if (!tensor)
        (void)REFUSE(graph, "weight \"%s\" has no tensor", name);
    else if (leat_expect_host(tensor, "weight", name, &graph->failure) == LEAT_OK &&
             leat_check_weight(value, &tensor->array, &graph->failure) == LEAT_OK)
        leat_constant_set(graph, value, tensor);
}

void leat_graph_bind_weights_from(leat_graph *graph, const char *path) {
    if (check_open(graph) != LEAT_OK)
        return;
    if (path)
        leat_read_weights(graph, path, &graph->failure);
    else
        (void)REFUSE(graph, "the path of the weights is NULL");
}

/* ---- Nodes ---- */

static leat_status keep_string(leat_graph *graph, const char **string) {
    return keep(graph, (void *)string, *string ? strlen(*string) + 1 : 1, 1);
}

/* `strings` is the graph's copy of the list already. */
static leat_status keep_strings(leat_graph *graph, const void *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        LEAT_TRY(keep_string(graph, (const char **)strings + i));
    return LEAT_OK;
}

static leat_status keep_tensor(leat_graph *graph, leat_attribute *attribute) {
    const leat_array *given = attribute->tensor;
    leat_array own;
    if (!given || leat_dtype_is_container(given->dtype))
        return REFUSE(graph, "attribute \"%s\" has no tensor", attribute->name);
    LEAT_TRY(leat_array_init(&own, given->dtype, given->rank, given->dims, &graph->failure));

    own.data = given->data;
    LEAT_TRY(keep(graph, &own.data, leat_array_bytes(&own), 1));
    LEAT_TRY(keep_strings(graph, own.data, own.dtype == LEAT_STRING ? own.count : 0));
    attribute->tensor = &own;
    return keep(graph, &attribute->tensor, 1, sizeof own);
}

static leat_status keep_attribute(leat_graph *graph, leat_attribute *attribute) {
    LEAT_TRY(keep_name(graph, &attribute->name));
    switch (attribute->kind) {
    case LEAT_ATTRIBUTE_INT:
    case LEAT_ATTRIBUTE_FLOAT:
        return LEAT_OK;
    case LEAT_ATTRIBUTE_STRING:
        return keep_string(graph, &attribute->string);
    case LEAT_ATTRIBUTE_STRINGS:
        LEAT_TRY(keep(graph, &attribute->strings.items, attribute->strings.count, sizeof(char *)));
        return keep_strings(graph, attribute->strings.items, attribute->strings.count);
    case LEAT_ATTRIBUTE_INTS:
        return keep(graph, &attribute->ints.items, attribute->ints.count, sizeof(int64_t));
    case LEAT_ATTRIBUTE_FLOATS:
        return keep(graph, &attribute->floats.items, attribute->floats.count, sizeof(float));
    case LEAT_ATTRIBUTE_TENSOR:
        return keep_tensor(graph, attribute);
    default:
        return REFUSE(graph, "attribute \"%s\" is of kind %d; expected a leat_attribute_kind",
                      attribute->name, (int)attribute->kind);
    }
}

static leat_status read_operands(leat_graph *graph, const leat_value_id *ids,
                                 leat_node_spec *spec) {
    leat_value **inputs = leat_region_alloc(&graph->region, spec->input_count, sizeof *inputs);
    if (!inputs)
        return leat_out_of_memory(&graph->failure);
    if (!ids && spec->input_count > 0)
        return REFUSE(graph, "the list of inputs is NULL, but not empty");

    spec->inputs = inputs;
    for (size_t i = 0; i < spec->input_count; i++)
        if (ids[i] != LEAT_NO_VALUE)
            LEAT_TRY(find_value(graph, ids[i], &inputs[i]));

    LEAT_TRY(keep(graph, &spec->attributes, spec->attribute_count, sizeof *spec->attributes));
    for (size_t i = 0; i < spec->attribute_count; i++)
        LEAT_TRY(keep_attribute(graph, (leat_attribute *)&spec->attributes[i]));
    return LEAT_OK;
}

static leat_status name_outputs(leat_graph *graph, leat_node *node, const char *const *more_names) {
    node->outputs[0]->is_list = leat_node_stands_for(node, "prim.ListPack");
    for (size_t i = 0; i < node->output_count; i++) {
        if (i > 0) {
            const char *name = more_names ? more_names[i - 1] : NULL;
            LEAT_TRY(keep_name(graph, &name));
            node->outputs[i]->name = name;
        }
        LEAT_TRY(leat_graph_name_value(graph, node->outputs[i], &graph->failure));
    }
    return LEAT_OK;
}

static leat_status add_node(leat_graph *graph, leat_node_spec spec, const char *target,
                            const leat_value_id *inputs, const leat_node_options *options,
                            leat_node **node) {
    leat_node_options given;
    LEAT_TRY(check_open(graph));
    LEAT_TRY(leat_options_read(&given, sizeof given, options, &graph->failure));
    LEAT_TRY(keep_name(graph, &spec.name));
    if (!target || !*target)
        return REFUSE(graph, "node \"%s\" names no operator", spec.name);

    spec.attributes = given.attributes;
    spec.attribute_count = given.attribute_count;
    spec.output_count = leat_saturating_add(1, given.more_output_count);
    if (read_operands(graph, inputs, &spec) != LEAT_OK)
        leat_error_prefix(&graph->failure, "node \"%s\"", spec.name);
    LEAT_TRY(graph->failure.status);

    LEAT_TRY(leat_resolve_target(graph, target, &spec, &graph->failure));
    LEAT_TRY(leat_graph_insert_node(graph, &spec, NULL, node, &graph->failure));
    return name_outputs(graph, *node, given.more_outputs);
}

leat_value_id leat_graph_add_node(leat_graph *graph, const char *name, const char *op,
                                  const leat_value_id *inputs, size_t input_count,
                                  const leat_node_options *options) {
    leat_node *node = NULL;
    leat_node_spec spec = {.name = name, .input_count = input_count};
    leat_status status = add_node(graph, spec, op, inputs, options, &node);
    return id_of(status, node ? node->outputs[0] : NULL);
}

void leat_graph_add_output(leat_graph *graph, leat_value_id id) {
    leat_value *value;
    if (check_open(graph) == LEAT_OK && find_value(graph, id, &value) == LEAT_OK)
        leat_graph_insert_output(graph, value->name, value->type.dtype, value, &graph->failure);
}

/* ---- Placing ---- */

static bool is_named(const leat_node *node, const char *text, bool is_pattern) {
    for (size_t i = 0; i <= node->output_count; i++) {
        const char *name = i < node->output_count ? node->outputs[i]->name : node->name;
        if ((is_pattern ? fnmatch(text, name, 0) : strcmp(text, name)) == 0)
            return true;
    }
    return false;
}

static bool try_place(leat_graph *graph, const char *nodes, leat_wish wish) {
    bool has_found = false;
    LEAT_FOR_EACH_NODE (node, graph) {
        if (is_named(node, nodes, !wish.is_firm)) {
            node->wish = wish;
            has_found = true;
        }
    }
    return has_found;
}

void leat_graph_place(leat_graph *graph, const char *nodes, const char *device) {
    if (check_open(graph) != LEAT_OK || keep_name(graph, &device) != LEAT_OK)
        return;
    if (!nodes || (!try_place(graph, nodes, (leat_wish){device, .is_firm = true}) &&
                   !try_place(graph, nodes, (leat_wish){device, .is_firm = false})))
        (void)REFUSE(graph, "no node is named \"%s\", or matches that, to be placed on %s",
                     nodes ? nodes : "", device);
}

/* ---- Sealing ---- */

leat_status leat_graph_seal(leat_graph *graph, leat_error *error) {
    if (!graph->is_sealed) {
        size_t kept_count = 0;
        for (size_t i = 0; i < graph->inputs.count; i++)
            if (graph->inputs.items[i].value->kind == LEAT_VALUE_INPUT)
                graph->inputs.items[kept_count++] = graph->inputs.items[i];
        graph->inputs.count = kept_count;
        graph->is_sealed = true;
    }
    return leat_graph_check(graph, error);
}

/* ---- Looking ---- */

size_t leat_graph_value_count(const leat_graph *graph) {
    return graph->values.count;
}

leat_value_id leat_graph_find(const leat_graph *graph, const char *name) {
    const leat_value *value = leat_graph_lookup(graph, name);
    return value ? (leat_value_id)value->id : LEAT_NO_VALUE;
}

const char *leat_graph_value_name(const leat_graph *graph, leat_value_id value) {
    return value < graph->values.count ? graph->values.items[value]->name : NULL;
}

size_t leat_graph_input_count(const leat_graph *graph) {
    return graph->inputs.count;
}

leat_value_id leat_graph_input(const leat_graph *graph, size_t index) {
    return index < graph->inputs.count ? (leat_value_id)graph->inputs.items[index].value->id
                                       : LEAT_NO_VALUE;
}

size_t leat_graph_output_count(const leat_graph *graph) {
    return graph->outputs.count;
}

leat_value_id leat_graph_output(const leat_graph *graph, size_t index) {
    return index < graph->outputs.count ? (leat_value_id)graph->outputs.items[index].value->id
                                        : LEAT_NO_VALUE;
}
