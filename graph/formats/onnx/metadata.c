/* What a file says of itself, for leat_model_metadata. None of it changes a result, so a field that
 * is badly encoded counts as absent. */
#include "graph/formats/onnx/reader.h"

#include <leat/model.h>

#include <string.h>

static leat_status keep_text(leat_onnx *onnx, leat_bytes text, const char **string) {
    *string = "";
    return text.size > 0 ? leat_onnx_keep(onnx, text, string) : LEAT_OK;
}

static leat_status keep_field(leat_onnx *onnx, leat_bytes message, uint32_t field,
                              const char **string) {
    return keep_text(onnx, leat_wire_bytes(message, field), string);
}

/* ---- Types ---- */

/* Spells the start of a container, and leaves in `*type` what it holds. False if it is none. */
static bool open_container(leat_text *text, leat_bytes *type) {
    leat_bytes map = leat_wire_bytes(*type, ONNX_TYPE_MAP);
    if (map.data) {
        leat_text_append(text, "map(%s,",
                         leat_onnx_dtype_name(leat_wire_int(map, ONNX_MAP_KEY_DTYPE)));
        *type = leat_wire_bytes(map, ONNX_MAP_VALUE_TYPE);
        return true;
    }

    leat_bytes sequence = leat_wire_bytes(*type, ONNX_TYPE_SEQUENCE);
    leat_bytes container = sequence.data ? sequence : leat_wire_bytes(*type, ONNX_TYPE_OPTIONAL);
    if (!container.data)
        return false;
    leat_text_append(text, sequence.data ? "seq(" : "optional(");
    *type = leat_wire_bytes(container, ONNX_CONTAINER_ITEM_TYPE);
    return true;
}

static leat_status spell_type(leat_onnx *onnx, leat_bytes type, const char **spelling) {
    leat_text text = {0};
    size_t depth = 0;
    while (open_container(&text, &type))
        depth++;

    int64_t dtype = leat_wire_int(leat_wire_bytes(type, ONNX_TYPE_TENSOR), ONNX_TENSOR_TYPE_DTYPE);
    if (dtype != 0)
        leat_text_append(&text, "tensor(%s)", leat_onnx_dtype_name(dtype));
    for (; depth > 0; depth--)
        leat_text_append(&text, ")");

    char *chars;
    LEAT_TRY(leat_text_finish(&text, &chars, onnx->error));
    leat_status status =
        keep_text(onnx, (leat_bytes){(const uint8_t *)chars, strlen(chars)}, spelling);
    leat_free(chars);
    return status;
}

/* ---- Inputs and outputs ---- */

static leat_status read_axis(leat_onnx *onnx, leat_bytes dim, int axis,
                             leat_declaration *declared) {
    int64_t size = leat_wire_int(dim, ONNX_DIM_NUMBER);
    declared->dims[axis] = leat_wire_has(dim, ONNX_DIM_NUMBER) && size >= 0 ? size : LEAT_FREE_DIM;

    const char *name, *denotation;
    LEAT_TRY(keep_field(onnx, dim, ONNX_DIM_SYMBOL, &name));
    LEAT_TRY(keep_field(onnx, dim, ONNX_DIM_DENOTATION, &denotation));
    declared->dim_names[axis] = name[0] ? name : NULL;
    declared->denotations[axis] = denotation[0] ? denotation : NULL;
    return LEAT_OK;
}

static leat_status read_shape(leat_onnx *onnx, leat_bytes type, leat_declaration *declared) {
    leat_bytes optional = leat_wire_bytes(type, ONNX_TYPE_OPTIONAL);
    if (optional.data)
        type = leat_wire_bytes(optional, ONNX_CONTAINER_ITEM_TYPE);

    leat_bytes shape =
        leat_wire_bytes(leat_wire_bytes(type, ONNX_TYPE_TENSOR), ONNX_TENSOR_TYPE_SHAPE);
    size_t rank = leat_wire_count(shape, ONNX_SHAPE_DIM);
    declared->rank = shape.data && rank <= LEAT_MAX_RANK ? (int)rank : LEAT_UNKNOWN_RANK;

    leat_bytes dim;
    for (int axis = 0; axis < declared->rank && leat_wire_next(&shape, ONNX_SHAPE_DIM, &dim);
         axis++)
        LEAT_TRY(read_axis(onnx, dim, axis, declared));
    return LEAT_OK;
}

/* The graph has those that the file lists, in order, but for initializers and repeats. */
static leat_status read_declarations(leat_onnx *onnx, leat_bytes graph, uint32_t field,
                                     const leat_terminal *terminals, size_t count,
                                     const leat_declaration **declarations) {
    leat_declaration *all = leat_region_alloc(&onnx->graph->region, count, sizeof *all);
    if (!all)
        return leat_out_of_memory(onnx->error);

    for (size_t i = 0; i < count; i++) {
        leat_bytes info, type = {0};
        for (bool is_found = false; !is_found && leat_wire_next(&graph, field, &info);) {
            is_found = leat_bytes_equal(leat_wire_bytes(info, ONNX_INFO_NAME), terminals[i].name);
            type = leat_wire_bytes(info, ONNX_INFO_TYPE);
        }
        all[i].name = terminals[i].name;
        LEAT_TRY(spell_type(onnx, type, &all[i].type));
        LEAT_TRY(read_shape(onnx, type, &all[i]));
    }
    *declarations = all;
    return LEAT_OK;
}

/* ---- The model ---- */

static leat_status read_entries(leat_onnx *onnx, leat_bytes model, leat_metadata *metadata) {
    size_t count = leat_wire_count(model, ONNX_MODEL_ENTRY);
    leat_metadata_entry *entries = leat_region_alloc(&onnx->graph->region, count, sizeof *entries);
    if (!entries)
        return leat_out_of_memory(onnx->error);

    metadata->entries = entries;
    leat_bytes pair;
    while (metadata->entry_count < count && leat_wire_next(&model, ONNX_MODEL_ENTRY, &pair)) {
        leat_metadata_entry *entry = &entries[metadata->entry_count++];
        leat_bytes value = leat_wire_bytes(pair, ONNX_ENTRY_VALUE);
        entry->value_bytes = value.size;
        LEAT_TRY(keep_field(onnx, pair, ONNX_ENTRY_KEY, &entry->key));
        LEAT_TRY(keep_text(onnx, value, &entry->value));
    }
    return LEAT_OK;
}

leat_status leat_onnx_read_metadata(leat_onnx *onnx, leat_bytes model) {
    leat_graph *graph = onnx->graph;
    leat_metadata *metadata = leat_region_alloc(&graph->region, 1, sizeof *metadata);
    if (!metadata)
        return leat_out_of_memory(onnx->error);

    leat_bytes body = leat_wire_bytes(model, ONNX_MODEL_GRAPH);
    LEAT_TRY(keep_field(onnx, model, ONNX_MODEL_PRODUCER, &metadata->producer_name));
    LEAT_TRY(keep_field(onnx, model, ONNX_MODEL_DOMAIN, &metadata->domain));
    LEAT_TRY(keep_field(onnx, model, ONNX_MODEL_DESCRIPTION, &metadata->description));
    LEAT_TRY(keep_field(onnx, body, ONNX_GRAPH_NAME, &metadata->graph_name));
    LEAT_TRY(keep_field(onnx, body, ONNX_GRAPH_DESCRIPTION, &metadata->graph_description));
    metadata->version = leat_wire_int(model, ONNX_MODEL_VERSION);
    metadata->has_version = leat_wire_has(model, ONNX_MODEL_VERSION);
    LEAT_TRY(read_entries(onnx, model, metadata));

    metadata->input_count = graph->inputs.count;
    metadata->output_count = graph->outputs.count;
    LEAT_TRY(read_declarations(onnx, body, ONNX_GRAPH_INPUT, graph->inputs.items,
                               graph->inputs.count, &metadata->inputs));
    LEAT_TRY(read_declarations(onnx, body, ONNX_GRAPH_OUTPUT, graph->outputs.items,
                               graph->outputs.count, &metadata->outputs));
    graph->metadata = metadata;
    return LEAT_OK;
}
