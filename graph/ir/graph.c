#include "graph/ir/graph.h"

#include "base/options.h"
#include "graph/ir/body.h"
#include "graph/ir/node.h"
#include "graph/tuning.h"
#include "kernels/users.h"

#include <string.h>

leat_status leat_check_memory_mode(leat_memory_mode mode, leat_error *error) {
    if ((unsigned)mode > LEAT_MEMORY_DYNAMIC)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "there is no memory mode %d", (int)mode);
    return LEAT_OK;
}

leat_status leat_graph_create(const leat_graph_options *options, leat_graph **graph,
                              leat_error *error) {
    *graph = NULL;
    leat_graph_options given;
    LEAT_TRY(leat_options_read(&given, sizeof given, options, error));
    LEAT_TRY(leat_check_memory_mode(given.memory_mode, error));

    *graph = leat_alloc(1, sizeof **graph);
    if (!*graph)
        return leat_out_of_memory(error);
    atomic_init(&(*graph)->references, 1);
    (*graph)->registry = leat_registry_retain(given.registry);
    (*graph)->memory_mode = given.memory_mode ? given.memory_mode : LEAT_MEMORY_PLANNED;
    return LEAT_OK;
}

leat_graph *leat_graph_retain(leat_graph *graph) {
    leat_refcount_retain(&graph->references);
    return graph;
}

leat_status leat_graph_check(const leat_graph *graph, leat_error *error) {
    if (graph->failure.status != LEAT_OK && error)
        *error = graph->failure;
    LEAT_TRY(graph->failure.status);
    if (!graph->is_sealed)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the graph is not sealed; call leat_graph_seal first");
    return LEAT_OK;
}

void leat_graph_destroy(leat_graph *graph) {
    if (!graph || !leat_refcount_release(&graph->references))
        return;
    for (size_t i = 0; i < graph->values.count; i++)
        leat_tensor_release(graph->values.items[i]->tensor);
    for (size_t i = 0; i < graph->files.count; i++)
        leat_file_close(graph->files.items[i]);
    for (size_t i = 0; i < graph->bodies.count; i++)
        leat_graph_destroy(graph->bodies.items[i]);

    leat_free(graph->bodies.items);
    leat_free(graph->values.items);
    leat_free(graph->inputs.items);
    leat_free(graph->outputs.items);
    leat_free(graph->files.items);
    leat_free(graph->warnings.items);
    leat_table_deinit(&graph->names);
    leat_table_deinit(&graph->stand_ins);
    leat_registry_destroy(graph->registry);
    leat_algebra_deinit(&graph->algebra);
    leat_region_deinit(&graph->region);
    leat_free(graph);
}

leat_status leat_graph_adopt_file(leat_graph *graph, leat_file *file, leat_error *error) {
    if (LEAT_APPEND(graph->files, file))
        return LEAT_OK;
    leat_file_close(file);
    return leat_out_of_memory(error);
}

leat_status leat_graph_warn(leat_graph *graph, leat_error *error, const char *format, ...) {
    leat_error warning;
    va_list arguments;
    va_start(arguments, format);
    leat_error_set_list(&warning, LEAT_OK, format, arguments);
    va_end(arguments);

    const char *line = leat_region_string(&graph->region, warning.message, strlen(warning.message));
    return line && LEAT_APPEND(graph->warnings, line) ? LEAT_OK : leat_out_of_memory(error);
}

/* ---- Values ---- */

leat_status leat_graph_insert_value(leat_graph *graph, leat_value_kind kind, const char *name,
                                    leat_value **value, leat_error *error) {
    leat_value blank = {.kind = kind, .name = name, .id = graph->values.count};
    *value = leat_region_copy(&graph->region, &blank, 1, sizeof blank);
    return *value && LEAT_APPEND(graph->values, *value) ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_graph_name_value(leat_graph *graph, leat_value *value, leat_error *error) {
    if (leat_graph_lookup(graph, value->name))
        return LEAT_FAIL(error, LEAT_MALFORMED, "\"%s\" is defined twice", value->name);
    return leat_table_put(&graph->names, value->name, strlen(value->name), value)
               ? LEAT_OK
               : leat_out_of_memory(error);
}

leat_value *leat_graph_lookup(const leat_graph *graph, const char *name) {
    return name ? leat_table_find(&graph->names, name, strlen(name)) : NULL;
}

leat_dim leat_unnamed_dim(leat_graph *graph, const char *input, int axis) {
    char *name;
    leat_text text = {0};
    leat_text_append(&text, "?%s.%d", input, axis);
    graph->algebra.out_of_memory |= leat_text_finish(&text, &name, NULL) != LEAT_OK;

    leat_dim symbol = name ? leat_dim_symbol(&graph->algebra, name) : leat_dim_unknown();
    leat_free(name);
    return symbol;
}

leat_status leat_graph_insert_input(leat_graph *graph, const char *name, leat_dtype dtype,
                                    const leat_type *type, leat_value **value, leat_error *error) {
    LEAT_TRY(leat_graph_insert_value(graph, LEAT_VALUE_INPUT, name, value, error));
    (*value)->type = *type;
    (*value)->declared_dtype = dtype;

    leat_terminal input = {name, dtype, .value = *value};
    return !graph->algebra.out_of_memory && LEAT_APPEND(graph->inputs, input)
               ? LEAT_OK
               : leat_out_of_memory(error);
}

leat_status leat_graph_insert_output(leat_graph *graph, const char *name, leat_dtype dtype,
                                     leat_value *value, leat_error *error) {
    leat_terminal output = {name, dtype, .value = value};
    if (!LEAT_APPEND(graph->outputs, output))
        return leat_out_of_memory(error);
    value->use_count++;
    return LEAT_OK;
}

/* ---- Nodes ---- */

static leat_status check_arity(const leat_node *node, leat_error *error) {
    const leat_op *op = node->op;
    if (node->input_count < (size_t)op->min_inputs || node->input_count > (size_t)op->max_inputs) {
        bool few = node->input_count < (size_t)op->min_inputs;
        return LEAT_FAIL(error, LEAT_MALFORMED, "it has %zu inputs; expected at %s %d",
                         node->input_count, few ? "least" : "most",
                         few ? op->min_inputs : op->max_inputs);
    }

    bool needs_all =
        op->max_inputs == LEAT_ANY_COUNT && !(op->facts & (LEAT_OP_STAND_IN | LEAT_OP_CONTROL));
    size_t required = needs_all ? node->input_count : (size_t)op->min_inputs;
    for (size_t i = 0; i < required; i++)
        if (!node->inputs[i])
            return LEAT_FAIL(error, LEAT_MALFORMED, "input %zu is left out, but is required", i);

    for (size_t i = 0; i < node->input_count && !(op->facts & LEAT_OP_STAND_IN); i++)
        if (node->inputs[i] && node->inputs[i]->is_list)
            return LEAT_FAIL(error, LEAT_MALFORMED, "input \"%s\" is a list; expected a tensor",
                             node->inputs[i]->name);

    int most = op->max_outputs ? op->max_outputs : 1;
    if (node->output_count == 0 || node->output_count > (size_t)most)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it has %zu outputs; expected 1 to %d",
                         node->output_count, most);
    return LEAT_OK;
}

static leat_status configure(leat_graph *graph, leat_node *node, leat_error *error) {
    LEAT_TRY(check_arity(node, error));
    leat_config config = {
        .op = node->op,
        .opset = node->opset,
        .params = node->params,
        .error = error,
        .attributes = node->attributes,
        .attribute_count = node->attribute_count,
        .region = &graph->region,
    };
    LEAT_TRY(leat_configure(&config));
    return leat_node_is_control(node) ? leat_check_bodies(node, error) : LEAT_OK;
}

static void link_before(leat_graph *graph, leat_node *node, leat_node *next) {
    node->next = next;
    node->previous = next ? next->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(next ? &next->previous : &graph->last) = node;
    graph->node_count++;
}

static leat_node *make_node(leat_region *region, const leat_node_spec *spec) {
    size_t input_count = spec->input_count;
    while (input_count > 0 && !spec->inputs[input_count - 1])
        input_count--;

    leat_node node = {
        .op = spec->op,
        .opset = spec->opset,
        .name = spec->name,
        .attributes = leat_region_copy(region, spec->attributes, spec->attribute_count,
                                       sizeof *spec->attributes),
        .attribute_count = spec->attribute_count,
        .params = leat_region_alloc(region, 1, spec->op->params_bytes),
        .inputs = leat_region_copy(region, spec->inputs, input_count, sizeof *spec->inputs),
        .input_count = input_count,
        .outputs = leat_region_alloc(region, spec->output_count, sizeof *node.outputs),
        .output_count = spec->output_count,
    };
    bool whole = node.attributes && node.params && node.inputs && node.outputs;
    return whole ? leat_region_copy(region, &node, 1, sizeof node) : NULL;
}

leat_status leat_graph_insert_node(leat_graph *graph, const leat_node_spec *spec, leat_node *next,
                                   leat_node **added, leat_error *error) {
    if (graph->node_count >= LEAT_MOST_NODES)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "the graph is past the limit of %d nodes",
                         LEAT_MOST_NODES);
    leat_node *node = make_node(&graph->region, spec);
    if (!node)
        return leat_out_of_memory(error);
    leat_error own;
    if (spec->params)
        memcpy(node->params, spec->params, node->op->params_bytes);
    else
        LEAT_TRY(
            leat_node_report(node, configure(graph, node, leat_error_clear(&own)), &own, error));

    for (size_t i = 0; i < node->output_count; i++) {
        LEAT_TRY(leat_graph_insert_value(graph, LEAT_VALUE_RESULT, node->name, &node->outputs[i],
                                         error));
        node->outputs[i]->producer = node;
    }
    LEAT_TRY(leat_node_refresh(graph, node, error));

    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            node->inputs[i]->use_count++;
    link_before(graph, node, next);
    *added = node;
    return LEAT_OK;
}

/* ---- Copying ---- */

/* The same values, in `copy`. */
static leat_value **counterparts(leat_graph *copy, leat_value *const *values, size_t count) {
    leat_value **found = leat_region_alloc(&copy->region, count, sizeof *found);
    for (size_t i = 0; found && i < count; i++)
        found[i] = values[i] ? copy->values.items[values[i]->id] : NULL;
    return found;
}

static bool copy_node(leat_graph *copy, const leat_node *original) {
    leat_node *node = leat_region_copy(&copy->region, original, 1, sizeof *original);
    if (!node)
        return false;

    node->inputs = counterparts(copy, original->inputs, node->input_count);
    node->outputs = counterparts(copy, original->outputs, node->output_count);
    if (!node->inputs || !node->outputs)
        return false;

    for (size_t i = 0; i < node->output_count; i++)
        copy->values.items[original->outputs[i]->id]->producer = node;
    link_before(copy, node, NULL);
    return true;
}

static leat_terminal counterpart(const leat_graph *copy, leat_terminal terminal) {
    terminal.value = copy->values.items[terminal.value->id];
    return terminal;
}

/* With an algebra of its own, a copy can be edited while other threads edit theirs. */
bool leat_graph_import_type(leat_graph *copy, leat_type *type) {
    for (int axis = 0; axis < type->rank; axis++)
        type->dims[axis] = leat_dim_import(&copy->algebra, type->dims[axis]);
    if (!type->elements)
        return true;

    size_t count = leat_static_count(type);
    leat_dim *elements = leat_region_alloc(&copy->region, count, sizeof *elements);
    for (size_t i = 0; elements && i < count; i++)
        elements[i] = leat_dim_import(&copy->algebra, type->elements[i]);
    type->elements = elements;
    return elements != NULL;
}

static bool copy_contents(leat_graph *copy, const leat_graph *original) {
    copy->memory_mode = original->memory_mode;
    copy->clock = original->clock;
    copy->capture_count = original->capture_count;
    copy->most_folded_bytes = original->most_folded_bytes;

    for (size_t i = 0; i < original->values.count; i++) {
        leat_value *value =
            leat_region_copy(&copy->region, original->values.items[i], 1, sizeof *value);
        if (!value || !LEAT_APPEND(copy->values, value))
            return false;
        leat_tensor_retain(value->tensor);
        if (!leat_graph_import_type(copy, &value->type))
            return false;
    }
    LEAT_FOR_EACH_NODE (node, original)
        if (!copy_node(copy, node))
            return false;

    for (size_t i = 0; i < original->inputs.count; i++)
        if (!LEAT_APPEND(copy->inputs, counterpart(copy, original->inputs.items[i])))
            return false;
    for (size_t i = 0; i < original->outputs.count; i++)
        if (!LEAT_APPEND(copy->outputs, counterpart(copy, original->outputs.items[i])))
            return false;
    return !copy->algebra.out_of_memory;
}

leat_status leat_graph_copy(const leat_graph *original, leat_graph **copy, leat_error *error) {
    LEAT_TRY(leat_graph_create(NULL, copy, error));
    if (copy_contents(*copy, original))
        return LEAT_OK;

    leat_graph_destroy(*copy);
    *copy = NULL;
    return leat_out_of_memory(error);
}
