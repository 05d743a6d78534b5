/* TVM's graph JSON: its nodes, their references to each other, and its outputs. */
#include "base/encoding.h"
#include "graph/formats/common/json.h"
#include "graph/formats/tvm/calls.h"
#include "graph/formats/tvm/tvm.h"

#include <stdlib.h>
#include <string.h>

enum {
    SNIFFED_BYTES = 1024
};

typedef struct reader {
    leat_graph *graph;
    leat_region scratch;
    size_t node_count;
    size_t *first_entries; /* of each node, and then the count of all */
    leat_tvm_entry *entries;
    leat_error *error;
} reader;

/* It is a JSON object, in any encoding. A safetensors file's length may look like the start of one.
 */
bool leat_is_tvm_graph(leat_bytes file) {
    if (file.size > 8 && memcmp(file.data + 4, "\0\0\0\0", 4) == 0)
        return false;

    static const char unseen[] = " \t\r\n\xef\xbb\xbf\xfe\xff"; /* and a null */
    for (size_t i = 0; i < file.size && i < SNIFFED_BYTES; i++)
        if (!memchr(unseen, file.data[i], sizeof unseen))
            return file.data[i] == '{';
    return false;
}

#define MALFORMED(state, ...) LEAT_FAIL((state)->error, LEAT_MALFORMED, __VA_ARGS__)

static leat_status read_entries(reader *state, const cJSON *root) {
    const cJSON *starts = leat_json_member(root, "node_row_ptr");
    state->first_entries =
        leat_region_alloc(&state->scratch, state->node_count + 1, sizeof(size_t));
    if (!state->first_entries)
        return leat_out_of_memory(state->error);

    const cJSON *start = cJSON_IsArray(starts) ? starts->child : NULL;
    for (size_t i = 0; i <= state->node_count; i++, start = start->next) {
        size_t *first = &state->first_entries[i];
        if (!start || !leat_json_whole(start, first) || (i ? *first <= first[-1] : *first != 0))
            return MALFORMED(state, "\"node_row_ptr\" is no list of %zu numbers that rise from 0",
                             state->node_count + 1);
    }

    const cJSON *attributes = leat_json_member(root, "attrs");
    const cJSON *shapes = cJSON_GetArrayItem(leat_json_member(attributes, "shape"), 1);
    size_t count = state->first_entries[state->node_count];
    state->entries =
        leat_region_alloc(&state->scratch, leat_min_size(count, (size_t)cJSON_GetArraySize(shapes)),
                          sizeof *state->entries);
    return state->entries ? leat_tvm_read_entries(attributes, state->entries, count, state->error)
                          : leat_out_of_memory(state->error);
}

/* A reference is a node, one of its outputs, and perhaps a version that nothing uses. */
static leat_status resolve(const reader *state, const cJSON *reference, size_t known_count,
                           leat_tvm_entry **entry) {
    size_t node, output;
    int length = cJSON_IsArray(reference) ? cJSON_GetArraySize(reference) : 0;
    if (length < 2 || length > 3 || !leat_json_whole(reference->child, &node) ||
        !leat_json_whole(reference->child->next, &output))
        return MALFORMED(state, "a reference is not [node, output] or [node, output, version]");
    if (node >= known_count ||
        output >= state->first_entries[node + 1] - state->first_entries[node])
        return MALFORMED(state, "there is no output %zu of a node %zu before it", output, node);

    *entry = &state->entries[state->first_entries[node] + output];
    return LEAT_OK;
}

/* ---- Nodes ---- */

static const char *string_at(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(leat_json_member(object, key));
}

static leat_status read_call(reader *state, const cJSON *node, size_t index,
                             leat_tvm_call_node *call) {
    const cJSON *attributes =
        leat_json_member(node, leat_json_member(node, "attrs") ? "attrs" : "attr");
    const cJSON *inputs = leat_json_member(node, "inputs");
    const char *flattens = string_at(attributes, "flatten_data");
    call->function = string_at(attributes, "func_name");
    if (!call->function || !call->function[0] || !flattens || !cJSON_IsArray(inputs))
        return MALFORMED(state,
                         "expected \"inputs\", and strings for \"func_name\" and \"flatten_data\"");
    call->flattens = strtol(flattens, NULL, 10) != 0;

    call->inputs = leat_region_alloc(&state->scratch, (size_t)cJSON_GetArraySize(inputs),
                                     sizeof *call->inputs);
    if (!call->inputs)
        return leat_out_of_memory(state->error);
    for (const cJSON *input = inputs->child; input; input = input->next)
        LEAT_TRY(resolve(state, input, index, &call->inputs[call->input_count++]));
    return LEAT_OK;
}

static leat_status read_node(reader *state, const cJSON *node, size_t index) {
    const char *op = string_at(node, "op");
    leat_tvm_call_node call = {.name = string_at(node, "name"),
                               .outputs = &state->entries[state->first_entries[index]],
                               .output_count =
                                   state->first_entries[index + 1] - state->first_entries[index]};
    if (!op || !call.name || !call.name[0])
        return MALFORMED(state, "expected strings for \"op\" and \"name\"");
    if (strcmp(op, "null") == 0 && call.output_count == 1)
        return leat_tvm_add_input(state->graph, call.name, call.outputs, state->error);
    if (strcmp(op, "tvm_op") != 0)
        return MALFORMED(
            state, "its \"op\" is \"%s\"; expected \"tvm_op\", or \"null\" with one output", op);

    LEAT_TRY(read_call(state, node, index, &call));
    return leat_tvm_add_call(state->graph, &call, state->error);
}

static leat_status read_root(reader *state, const cJSON *root) {
    const cJSON *nodes = leat_json_member(root, "nodes"), *heads = leat_json_member(root, "heads");
    if (!cJSON_IsArray(nodes) || !cJSON_IsArray(heads))
        return MALFORMED(state,
                         "it is JSON without \"nodes\" and \"heads\"; expected an ONNX model, or a "
                         "graph of TVM's");
    state->node_count = (size_t)cJSON_GetArraySize(nodes);
    LEAT_TRY(read_entries(state, root));

    size_t index = 0;
    for (const cJSON *node = nodes->child; node; node = node->next, index++) {
        leat_status status = read_node(state, node, index);
        if (status != LEAT_OK)
            leat_error_prefix(state->error, "node %zu", index);
        LEAT_TRY(status);
    }

    for (const cJSON *head = heads->child; head; head = head->next) {
        leat_tvm_entry *entry;
        leat_status status = resolve(state, head, state->node_count, &entry);
        if (status != LEAT_OK)
            leat_error_prefix(state->error, "\"heads\"");
        LEAT_TRY(status);
        LEAT_TRY(leat_graph_insert_output(state->graph, entry->value->name, entry->array.dtype,
                                          entry->value, state->error));
    }
    return LEAT_OK;
}

static leat_status refuse_json(const char *text, const char *fault, leat_error *error) {
    LEAT_TRY(leat_json_check_depth(text, fault, error));
    size_t line = 1;
    for (const char *at = text; at < fault; at++)
        line += *at == '\n';
    return LEAT_FAIL(error, LEAT_MALFORMED, "it starts as JSON, but is %s at line %zu",
                     *fault ? "not valid" : "not valid, or cut short,", line);
}

leat_status leat_read_tvm_graph(leat_graph *graph, leat_bytes json, leat_error *error) {
    char *text;
    const char *end = NULL;
    LEAT_TRY(leat_decode_text(json.data, json.size, &text, error));
    cJSON *root;
    leat_status status = leat_json_read_tree(text, &root, &end, error);

    reader state = {graph, .error = error};
    if (status == LEAT_OK)
        status = root ? read_root(&state, root) : refuse_json(text, end, error);
    leat_region_deinit(&state.scratch);
    cJSON_Delete(root);
    leat_free(text);
    return status;
}
