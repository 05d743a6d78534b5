/* A device's arena is planned, so it takes no node whose shapes may depend on data. A view stays
 * with its input. Weights get no copy: they go up once, when the program is loaded. */
#include "graph/passes/place.h"

#include "devices/device.h"
#include "graph/ir/constant.h"
#include "kernels/registry.h"

#include <string.h>

typedef struct value_state {
    leat_value *copies[LEAT_MOST_PLACES];
    bool may_be_late;
} value_state;

typedef struct placer {
    leat_graph *graph;
    leat_device *device;
    const leat_registry *registry;
    leat_query query;
    value_state *values; /* by id, of those that there were at the start */
    leat_error *error;
} placer;

/* ---- Copies ---- */

/* A trace shows the name. `role` is "copy", "input" or "output". */
static const char *name_copy(placer *state, const char *role, const char *name, size_t to) {
    leat_phrase phrase = {0};
    leat_phrase_append(&phrase, "%s %.180s to %s", role, name,
                       to == LEAT_HOST ? "cpu" : state->graph->devices[to]->name);
    return leat_region_string(&state->graph->region, phrase.chars, strlen(phrase.chars));
}

/* Between the host and a device, before `next`. */
static leat_status add_copy(placer *state, leat_value *from, size_t to, const char *name,
                            leat_node *next, leat_value **copy) {
    leat_node *node;
    const leat_op *op =
        leat_find_op(LEAT_OWN_DOMAIN, to ? "Upload" : "Download", LEAT_NEWEST_OPSET);
    leat_node_spec spec = {op, LEAT_NEWEST_OPSET, name, &from, 1, .output_count = 1};
    if (!name)
        return leat_out_of_memory(state->error);

    LEAT_TRY(leat_graph_insert_node(state->graph, &spec, next, &node, state->error));
    node->place = to ? to : leat_value_place(from);
    *copy = node->outputs[0];
    return LEAT_OK;
}

/* The value as it is at a place. From one device to another it goes through the host. */
static leat_status find_copy(placer *state, leat_value *value, size_t place, leat_node *next,
                             leat_value **found) {
    *found = value;
    if (leat_is_constant(value) || leat_value_place(value) == place)
        return LEAT_OK;

    leat_value **copy = &state->values[value->id].copies[place], *from = value;
    const char *role = !next ? "output" : value->kind == LEAT_VALUE_INPUT ? "input" : "copy";
    if (!*copy && place != LEAT_HOST)
        LEAT_TRY(find_copy(state, value, LEAT_HOST, next, &from));
    if (!*copy)
        LEAT_TRY(
            add_copy(state, from, place, name_copy(state, role, value->name, place), next, copy));
    *found = *copy;
    return LEAT_OK;
}

/* Points one use of a value, by `next` or else as an output, at its copy. */
static leat_status bring(placer *state, leat_value **use, size_t place, leat_node *next) {
    leat_value *value = *use;
    LEAT_TRY(find_copy(state, value, place, next, use));
    (*use)->use_count++;
    value->use_count--;
    return LEAT_OK;
}

/* ---- Nodes ---- */

static leat_status find_place(placer *state, leat_device *device, size_t *place) {
    leat_device **devices = state->graph->devices;
    for (*place = 1; *place < LEAT_MOST_PLACES; ++*place) {
        if (!devices[*place] || devices[*place] == device) {
            devices[*place] = device;
            return LEAT_OK;
        }
    }
    return LEAT_FAIL(state->error, LEAT_UNSUPPORTED, "the graph is on more than %d accelerators",
                     LEAT_MOST_PLACES - 1);
}

/* NULL for the host. */
static leat_status find_wanted(const placer *state, const leat_node *node, leat_device **device) {
    const char *name = node->wish.device;
    *device = state->device;
    if (name && !(*device && leat_names_backend_of(name, *device)))
        LEAT_TRY(leat_device_find(name, device, state->error));
    *device = *device && leat_is_accelerator(*device) ? *device : NULL;
    return LEAT_OK;
}

static bool note_lateness(placer *state, const leat_node *node) {
    bool may_be_late = false;
    for (size_t i = 0; i < node->input_count; i++)
        may_be_late |= node->inputs[i] && state->values[node->inputs[i]->id].may_be_late;
    for (size_t i = 0; i < node->output_count; i++)
        may_be_late |= !leat_type_is_known(&node->outputs[i]->type);
    for (size_t i = 0; i < node->output_count; i++)
        state->values[node->outputs[i]->id].may_be_late = may_be_late;
    return may_be_late;
}

static bool has_pointers(const leat_node *node) {
    bool has = leat_dtype_is_indirect(node->outputs[0]->type.dtype);
    for (size_t i = 0; i < node->input_count; i++)
        has |= node->inputs[i] && leat_dtype_is_indirect(node->inputs[i]->type.dtype);
    return has;
}

/* `host_inputs` receives those that the node reads on the host, wherever it is. */
static leat_status choose_place(placer *state, leat_node *node, uint32_t *host_inputs) {
    bool may_be_late = note_lateness(state, node);
    if (node->op->facts & LEAT_OP_VIEW) {
        node->place = may_be_late ? LEAT_HOST : leat_value_place(node->inputs[0]);
        *host_inputs = ~LEAT_INPUT(0);
        return LEAT_OK;
    }

    leat_device *device;
    leat_gpu_kernel kernel;
    LEAT_TRY(find_wanted(state, node, &device));
    if (device && !may_be_late && !has_pointers(node)) {
        LEAT_TRY(leat_query_open(&state->query, node, state->error));
        leat_gpu_node seen = leat_gpu_node_of(&state->query);
        if (leat_gpu_find(state->registry, &seen, &kernel)) {
            *host_inputs = kernel.op->host_inputs;
            return find_place(state, device, &node->place);
        }
    }

    bool is_only_a_kernel = node->op->facts & LEAT_OP_FOREIGN && !node->op->run;
    if (device && (node->wish.is_firm || is_only_a_kernel))
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED, "it cannot run on %s: %s", device->name,
                         may_be_late
                             ? "its shapes depend on data"
                             : "no kernel takes this operator with these types and attributes");
    if (is_only_a_kernel)
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "it has only a device kernel; expected it to be placed on an accelerator");
    return LEAT_OK;
}

static leat_status place_all(placer *state) {
    leat_graph *graph = state->graph;
    LEAT_FOR_EACH_NODE (node, graph) {
        uint32_t host_inputs = 0;
        LEAT_TRY(leat_node_blame(node, choose_place(state, node, &host_inputs), state->error));
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                LEAT_TRY(bring(state, &node->inputs[i],
                               leat_inputs_include(host_inputs, i) ? LEAT_HOST : node->place,
                               node));
    }
    for (size_t i = 0; i < graph->outputs.count; i++)
        LEAT_TRY(bring(state, &graph->outputs.items[i].value, LEAT_HOST, NULL));

    if (graph->devices[1] && graph->memory_mode == LEAT_MEMORY_DYNAMIC)
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "a device's memory is planned; expected another mode than dynamic");
    return LEAT_OK;
}

leat_status leat_place(leat_graph *graph, leat_device *device, const leat_registry *registry,
                       leat_error *error) {
    placer state = {graph, device, registry, .error = error};
    state.values = leat_alloc(graph->values.count, sizeof *state.values);
    leat_status status = state.values ? place_all(&state) : leat_out_of_memory(error);
    leat_query_deinit(&state.query);
    leat_free(state.values);
    return status;
}
