/* The checksum has passed, so a fault here means a file that Leat did not write. It is refused all
 * the same: nothing is trusted. */
#include "graph/formats/pack/records.h"

#include "graph/formats/common/cursor.h"
#include "graph/ir/body.h"
#include "graph/ir/constant.h"
#include "graph/ir/target.h"
#include "kernels/users.h"

/* Like its reading, it remembers a fault, and gives something harmless meanwhile. */
typedef struct decoder {
    leat_graph *graph;
    const leat_file *file;
    size_t weights_end;
    leat_reading in;
    int nesting; /* of the graph, which may be a body */
    bool has_own_registry, is_out_of_memory;
    leat_error *error;
} decoder;

static leat_status check(const decoder *state) {
    if (state->is_out_of_memory)
        return leat_out_of_memory(state->error);
    return state->in.is_cut
               ? LEAT_FAIL(state->error, LEAT_MALFORMED, "the pack's graph is not valid")
               : LEAT_OK;
}

static bool expect(decoder *state, bool condition) {
    state->in.is_cut |= !condition;
    return !state->in.is_cut;
}

/* ---- Fields. What they point to is in the graph's region. ---- */

static void *kept(decoder *state, void *memory) {
    state->is_out_of_memory |= !memory;
    expect(state, memory != NULL);
    return memory;
}

/* Room for a list whose items take a number each, at least. Its count is 0 after a fault. */
static void *take_room(decoder *state, size_t *count, size_t item_bytes) {
    *count = leat_take_count(&state->in, sizeof(uint64_t));
    void *items = kept(state, leat_region_alloc(&state->graph->region, *count, item_bytes));
    *count = items ? *count : 0;
    return items;
}

static void *take_list(decoder *state, size_t *count, size_t item_bytes) {
    *count = leat_take_count(&state->in, item_bytes);
    leat_bytes bytes = leat_take_bytes(&state->in, *count * item_bytes);
    return kept(state, leat_region_copy(&state->graph->region, bytes.data, bytes.size, 1));
}

static bool try_take_none(decoder *state) {
    leat_reading ahead = state->in;
    if (leat_take_number(&ahead) != LEAT_PACK_NONE)
        return false;
    state->in = ahead;
    return true;
}

static const char *take_string(decoder *state) {
    leat_bytes bytes = leat_take_string(&state->in);
    const char *string = kept(
        state, leat_region_string(&state->graph->region, (const char *)bytes.data, bytes.size));
    return string ? string : "";
}

static const char *take_optional_string(decoder *state) {
    return try_take_none(state) ? NULL : take_string(state);
}

static leat_strings take_strings(decoder *state) {
    size_t count;
    const char **items = take_room(state, &count, sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = take_string(state);
    return (leat_strings){items, count};
}

static leat_dtype take_dtype(decoder *state) {
    uint64_t number = leat_take_number(&state->in);
    bool is_dtype = number == 0 || (number <= INT8_MAX && leat_dtype_size((leat_dtype)number) > 0);
    return expect(state, is_dtype) ? (leat_dtype)number : LEAT_DTYPE_UNKNOWN;
}

static leat_array take_shape(decoder *state) {
    size_t rank;
    leat_array array = {0};
    leat_dtype dtype = take_dtype(state);
    const int64_t *dims = take_list(state, &rank, sizeof *dims);
    if (expect(state, rank <= LEAT_MAX_RANK && !leat_dtype_is_container(dtype)))
        expect(state, leat_array_init(&array, dtype, (int)rank, dims, NULL) == LEAT_OK);
    return array;
}

/* Values are numbered as the graph numbers them. */
static leat_value *take_reference(decoder *state) {
    uint64_t number = leat_take_number(&state->in);
    return expect(state, number < state->graph->values.count) ? state->graph->values.items[number]
                                                              : NULL;
}

static leat_status define(decoder *state, leat_value *value) {
    value->name = take_string(state);
    uint64_t flags = leat_take_number(&state->in);
    value->is_list = flags & LEAT_PACK_IS_LIST;
    expect(state, !value->is_list || value->producer);
    LEAT_TRY(check(state));
    return flags & LEAT_PACK_IS_NAMED ? leat_graph_name_value(state->graph, value, state->error)
                                      : LEAT_OK;
}

/* ---- Records ---- */

/* They go in a registry behind the user's, which others share. */
static leat_status read_kernel(decoder *state) {
    const char *target = take_string(state), *source = take_string(state);
    expect(state, state->nesting == 0);
    LEAT_TRY(check(state));
    if (!state->has_own_registry) {
        leat_registry *own;
        LEAT_TRY(leat_registry_create(&own, state->error));
        own->first = state->graph->registry;
        state->graph->registry = own;
        state->has_own_registry = true;
    }
    return leat_registry_add_kernel(state->graph->registry, target, source, state->error);
}

static leat_status read_input(decoder *state) {
    const char *name = take_string(state);
    leat_dtype dtype = take_dtype(state);
    leat_type type = {0};
    if (!try_take_none(state)) {
        uint64_t rank = leat_take_number(&state->in);
        if (expect(state, dtype != LEAT_DTYPE_UNKNOWN && rank <= LEAT_MAX_RANK))
            type = (leat_type){.dtype = dtype, .rank = (int)rank};
    }
    for (int axis = 0; axis < type.rank; axis++) {
        const char *symbol = take_optional_string(state);
        int64_t size = (int64_t)leat_take_number(&state->in);
        expect(state, size >= 0 && (!symbol || symbol[0]));
        type.dims[axis] =
            symbol ? leat_dim_symbol(&state->graph->algebra, symbol) : leat_dim_of(size);
    }

    leat_value *value;
    LEAT_TRY(check(state));
    LEAT_TRY(leat_graph_insert_input(state->graph, name, dtype, &type, &value, state->error));
    return define(state, value);
}

static leat_status read_columns(decoder *state) {
    leat_strings columns = take_strings(state);
    if (expect(state, state->graph->inputs.count > 0))
        state->graph->inputs.items[state->graph->inputs.count - 1].columns = columns;
    return check(state);
}

static leat_status read_weight(decoder *state) {
    leat_array array = take_shape(state);
    uint64_t offset = leat_take_number(&state->in);
    expect(state, array.dtype != LEAT_STRING);
    expect(state, offset % LEAT_PACK_ALIGNMENT == 0 && offset <= state->weights_end &&
                      leat_bytes_in_file(&array) <= state->weights_end - offset);
    LEAT_TRY(check(state));

    leat_value *value;
    LEAT_TRY(leat_graph_insert_stored(state->graph, "", &array, state->file, offset, &value,
                                      state->error));
    value->stored->is_mapped = array.dtype != LEAT_BOOL; /* reading makes each byte 0 or 1 */
    return define(state, value);
}

static const leat_array *take_tensor(decoder *state) {
    size_t size_bytes;
    leat_array array = take_shape(state);
    if (array.dtype == LEAT_STRING) {
        leat_strings strings = take_strings(state);
        array.data = (void *)strings.items;
        size_bytes = strings.count * sizeof *strings.items;
    } else {
        array.data = take_list(state, &size_bytes, 1);
    }
    if (expect(state, size_bytes == leat_array_bytes(&array)) && array.dtype == LEAT_BOOL)
        leat_convert(LEAT_BOOL, array.data, LEAT_UINT8, array.data, array.count);
    return kept(state, leat_region_copy(&state->graph->region, &array, 1, sizeof array));
}

static leat_status read_strings(decoder *state) {
    const leat_array *array = take_tensor(state);
    expect(state, array && array->dtype == LEAT_STRING);
    LEAT_TRY(check(state));

    leat_tensor *tensor;
    leat_value *value;
    LEAT_TRY(leat_tensor_of_array(array, &tensor, state->error));
    leat_status status = leat_graph_insert_constant(state->graph, "", tensor, &value, state->error);
    leat_tensor_release(tensor);
    return status == LEAT_OK ? define(state, value) : status;
}

static leat_status read_records(decoder *state);

static leat_status read_body(decoder *state, const leat_graph **result) {
    leat_graph *outer = state->graph, *body;
    LEAT_TRY(check(state));
    LEAT_TRY(leat_graph_add_body(outer, state->nesting + 1, &body, state->error));

    *result = state->graph = body;
    state->nesting++;
    LEAT_TRY(read_records(state));
    state->nesting--;
    state->graph = outer;

    body->capture_count = leat_take_number(&state->in);
    expect(state, body->capture_count <= body->inputs.count && body->outputs.count > 0);
    return check(state);
}

static leat_status take_attribute(decoder *state, leat_attribute *attribute) {
    attribute->name = take_string(state);
    uint64_t kind = leat_take_number(&state->in);
    attribute->kind = expect(state, kind <= LEAT_ATTRIBUTE_GRAPH) ? kind : LEAT_ATTRIBUTE_OTHER;

    leat_bytes real;
    switch (attribute->kind) {
    case LEAT_ATTRIBUTE_INT:
        attribute->integer = (int64_t)leat_take_number(&state->in);
        break;
    case LEAT_ATTRIBUTE_FLOAT:
        real = leat_take_bytes(&state->in, sizeof attribute->real);
        memcpy(&attribute->real, real.data, real.size);
        break;
    case LEAT_ATTRIBUTE_STRING:
        attribute->string = take_string(state);
        break;
    case LEAT_ATTRIBUTE_INTS:
        attribute->ints.items = take_list(state, &attribute->ints.count, sizeof(int64_t));
        break;
    case LEAT_ATTRIBUTE_FLOATS:
        attribute->floats.items = take_list(state, &attribute->floats.count, sizeof(float));
        break;
    case LEAT_ATTRIBUTE_TENSOR:
        attribute->tensor = take_tensor(state);
        break;
    case LEAT_ATTRIBUTE_STRINGS:
        attribute->strings = take_strings(state);
        break;
    case LEAT_ATTRIBUTE_GRAPH:
        return read_body(state, &attribute->graph);
    case LEAT_ATTRIBUTE_OTHER:
        break;
    }
    return LEAT_OK;
}

static const leat_spelling *take_spelling(decoder *state, const leat_node_spec *spec) {
    leat_spelling spelling = {.target = take_optional_string(state)};
    if (!spelling.target)
        return NULL;

    spelling.input_names = take_room(state, &spelling.input_count, sizeof(char *));
    expect(state, spelling.input_count >= spec->input_count);
    for (size_t i = 0; i < spelling.input_count; i++)
        spelling.input_names[i] = take_string(state);

    spelling.literals = kept(
        state, leat_region_alloc(&state->graph->region, spec->attribute_count, sizeof(char *)));
    for (size_t i = 0; spelling.literals && i < spec->attribute_count; i++)
        spelling.literals[i] = take_string(state);
    return kept(state, leat_region_copy(&state->graph->region, &spelling, 1, sizeof spelling));
}

static leat_status take_operands(decoder *state, leat_node_spec *spec) {
    leat_value **inputs = take_room(state, &spec->input_count, sizeof *inputs);
    for (size_t i = 0; i < spec->input_count; i++)
        inputs[i] = try_take_none(state) ? NULL : take_reference(state);
    spec->inputs = inputs;

    leat_attribute *attributes = take_room(state, &spec->attribute_count, sizeof *attributes);
    for (size_t i = 0; i < spec->attribute_count; i++)
        LEAT_TRY(take_attribute(state, &attributes[i]));
    spec->attributes = attributes;
    return LEAT_OK;
}

static leat_status read_node(decoder *state) {
    leat_node_spec spec = {.name = take_string(state)};
    const char *target = take_string(state);
    leat_wish wish = {.device = take_optional_string(state)};
    uint64_t flags = leat_take_number(&state->in);
    wish.is_firm = flags & LEAT_PACK_IS_FIRM;
    LEAT_TRY(take_operands(state, &spec));
    const leat_spelling *spelling = take_spelling(state, &spec);
    spec.output_count = leat_take_count(&state->in, sizeof(uint64_t));
    LEAT_TRY(check(state));

    leat_node *node;
    LEAT_TRY(leat_resolve_target(state->graph, target, &spec, state->error));
    if (state->nesting > 0 && spec.op->facts & LEAT_OP_STAND_IN) /* it could never be lowered */
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "a subgraph has the unsupported operator %s", target);
    if (flags & LEAT_PACK_IS_USERS && !(spec.op->facts & (LEAT_OP_FOREIGN | LEAT_OP_STAND_IN)))
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "node \"%s\" was packed with a plugin's %s in place of Leat's own; name "
                         "that plugin again",
                         spec.name, target);
    LEAT_TRY(leat_graph_insert_node(state->graph, &spec, NULL, &node, state->error));
    node->wish = wish;
    node->spelling = spelling;
    for (size_t i = 0; i < node->output_count; i++)
        LEAT_TRY(define(state, node->outputs[i]));
    return LEAT_OK;
}

static leat_status read_output(decoder *state) {
    const char *name = take_string(state);
    leat_dtype dtype = take_dtype(state);
    leat_value *value = take_reference(state);
    LEAT_TRY(check(state));
    return leat_graph_insert_output(state->graph, name, dtype, value, state->error);
}

static leat_status read_records(decoder *state) {
    static leat_status (*const readers[])(decoder *) = {
        [LEAT_PACK_KERNEL] = read_kernel,   [LEAT_PACK_INPUT] = read_input,
        [LEAT_PACK_WEIGHT] = read_weight,   [LEAT_PACK_NODE] = read_node,
        [LEAT_PACK_OUTPUT] = read_output,   [LEAT_PACK_STRINGS] = read_strings,
        [LEAT_PACK_COLUMNS] = read_columns,
    };
    uint64_t kind;
    while ((kind = leat_take_number(&state->in)) != LEAT_PACK_END &&
           expect(state, kind < LEAT_COUNT_OF(readers)))
        LEAT_TRY(readers[kind](state));
    return check(state);
}

leat_status leat_pack_read_records(leat_graph *graph, const leat_file *file,
                                   const leat_pack_header *header, leat_error *error) {
    leat_bytes records = {file->bytes + header->graph_offset,
                          header->image_offset - header->graph_offset};
    decoder state = {graph, file, header->graph_offset, {.rest = records}, .error = error};
    return read_records(&state);
}
