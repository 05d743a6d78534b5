/* The weights go to the file as they are met, and the graph's records follow them. */
#include "graph/formats/pack/pack.h"
#include "graph/ir/constant.h"
#include "graph/ir/node.h"
#include "graph/ir/target.h"
#include "kernels/users.h"

#include <string.h>

typedef struct encoder {
    leat_pack_writer *writer;
    const leat_pack_contents *contents;
    leat_text *records; /* shared with the encoders of bodies */
    size_t *numbers;    /* by value: its number in the pack plus 1, or 0 while it has none */
    size_t value_count;
    leat_error *error;
} encoder;

/* ---- The file ---- */

static leat_status append(leat_pack_writer *writer, const void *bytes, size_t size_bytes,
                          leat_error *error) {
    LEAT_TRY(leat_file_write(writer->file, writer->header.size_bytes, bytes, size_bytes, error));
    XXH3_64bits_update(writer->checksum, bytes, size_bytes);
    writer->header.size_bytes += size_bytes;
    return LEAT_OK;
}

leat_status leat_pack_write_piece(void *writer, const void *bytes, size_t size_bytes,
                                  leat_error *error) {
    static const char zeros[LEAT_PACK_ALIGNMENT];
    LEAT_TRY(append(writer, bytes, size_bytes, error));
    return append(writer, zeros, -size_bytes % LEAT_PACK_ALIGNMENT, error);
}

static leat_status end_part(leat_pack_writer *writer, uint64_t *checksum, leat_error *error) {
    *checksum = XXH3_64bits_digest(writer->checksum);
    XXH3_64bits_reset(writer->checksum);
    return leat_file_write(writer->file, 0, &writer->header, sizeof writer->header, error);
}

leat_status leat_pack_end_image(leat_pack_writer *writer, uint64_t key, leat_error *error) {
    writer->header.image_key = key;
    return end_part(writer, &writer->header.image_checksum, error);
}

void leat_pack_writer_deinit(leat_pack_writer *writer) {
    XXH3_freeState(writer->checksum);
}

/* ---- Fields ---- */

static void put_number(encoder *out, uint64_t number) {
    leat_text_add(out->records, &number, sizeof number);
}

static void put_list(encoder *out, const void *items, size_t count, size_t item_bytes) {
    put_number(out, count);
    if (count > 0)
        leat_text_add(out->records, items, count * item_bytes);
}

static void put_string(encoder *out, const char *string) {
    if (string)
        put_list(out, string, strlen(string), 1);
    else
        put_number(out, LEAT_PACK_NONE);
}

static void put_shape(encoder *out, const leat_array *array) {
    put_number(out, array->dtype);
    put_list(out, array->dims, (size_t)array->rank, sizeof *array->dims);
}

static void put_strings(encoder *out, const char *const *strings, size_t count) {
    put_number(out, count);
    for (size_t i = 0; i < count; i++)
        put_string(out, strings[i]);
}

static void put_tensor(encoder *out, const leat_array *array) {
    put_shape(out, array);
    if (array->dtype == LEAT_STRING)
        put_strings(out, array->data, array->count);
    else
        put_list(out, array->data, leat_array_bytes(array), 1);
}

static void define(encoder *out, const leat_value *value) {
    bool is_named = leat_graph_lookup(out->contents->graph, value->name) == value;
    out->numbers[value->id] = ++out->value_count;
    put_string(out, value->name);
    put_number(out, (is_named ? LEAT_PACK_IS_NAMED : 0) | (value->is_list ? LEAT_PACK_IS_LIST : 0));
}

static void put_reference(encoder *out, const leat_value *value) {
    put_number(out, value ? out->numbers[value->id] - 1 : LEAT_PACK_NONE);
}

/* ---- Records ---- */

static void put_kernels(encoder *out, const leat_registry *registry) {
    if (!registry)
        return;
    put_kernels(out, registry->first);
    for (size_t i = 0; i < registry->kernels.count; i++) {
        const leat_user_kernel *kernel = registry->kernels.items[i];
        if (leat_registry_kernel_for(registry, &kernel->op) != kernel->source)
            continue;
        put_number(out, LEAT_PACK_KERNEL);
        put_string(out, kernel->target);
        put_string(out, kernel->source);
    }
}

static void put_input(encoder *out, const leat_terminal *input) {
    const leat_type *type = &input->value->type;
    put_number(out, LEAT_PACK_INPUT);
    put_string(out, input->name);
    put_number(out, input->dtype);
    put_number(out, type->dtype == LEAT_DTYPE_UNKNOWN ? LEAT_PACK_NONE : (uint64_t)type->rank);
    for (int axis = 0; axis < type->rank; axis++) {
        put_string(out, leat_dim_symbol_name(type->dims[axis]));
        put_number(out,
                   leat_dim_is_number(type->dims[axis]) ? (uint64_t)type->dims[axis].number : 0);
    }
    define(out, input->value);

    if (input->columns.count > 0) {
        put_number(out, LEAT_PACK_COLUMNS);
        put_strings(out, input->columns.items, input->columns.count);
    }
}

static leat_status put_pairs(encoder *out, const leat_array *nibbles) {
    size_t size_bytes = leat_bytes_in_file(nibbles);
    uint8_t *pairs = leat_alloc_aligned(size_bytes);
    if (!pairs)
        return leat_out_of_memory(out->error);

    leat_pair_nibbles(nibbles->data, nibbles->count, pairs);
    leat_status status = leat_pack_write_piece(out->writer, pairs, size_bytes, out->error);
    leat_free(pairs);
    return status;
}

static leat_status put_elements(encoder *out, const leat_value *value, const leat_tensor *tensor) {
    leat_array array;
    LEAT_TRY(leat_array_of_type(&value->type, &array, out->error));
    array.data = tensor->array.data;
    if (leat_dtype_is_container(array.dtype))
        return LEAT_FAIL(out->error, LEAT_UNSUPPORTED,
                         "weight \"%s\" is of type %s, which no pack can hold", value->name,
                         leat_dtype_name(array.dtype));

    if (array.dtype == LEAT_STRING) {
        put_number(out, LEAT_PACK_STRINGS);
        put_tensor(out, &array);
        return LEAT_OK;
    }
    put_number(out, LEAT_PACK_WEIGHT);
    put_shape(out, &array);
    put_number(out, out->writer->header.size_bytes);
    if (leat_dtype_in(array.dtype, LEAT_NIBBLES))
        return put_pairs(out, &array);
    return leat_pack_write_piece(out->writer, array.data, leat_array_bytes(&array), out->error);
}

static leat_status put_weight(encoder *out, const leat_value *value) {
    leat_tensor *const *replaced = out->contents->weights;
    leat_tensor *tensor = replaced ? leat_tensor_retain(replaced[value->id]) : NULL;
    if (!tensor)
        LEAT_TRY(leat_constant_fetch(value, &tensor, out->error));

    leat_status status = put_elements(out, value, tensor);
    define(out, value);
    leat_tensor_release(tensor);
    return status;
}

static leat_status put_graph(const encoder *outer, const leat_pack_contents *contents);

static leat_status put_body(encoder *out, const leat_graph *body) {
    LEAT_TRY(put_graph(out, &(leat_pack_contents){body, body->inputs.items, body->outputs.items,
                                                  body->inputs.count,
                                                  .output_count = body->outputs.count}));
    put_number(out, body->capture_count);
    return LEAT_OK;
}

static leat_status put_attribute(encoder *out, const leat_attribute *attribute) {
    put_string(out, attribute->name);
    put_number(out, attribute->kind);
    switch (attribute->kind) {
    case LEAT_ATTRIBUTE_INT:
        put_number(out, (uint64_t)attribute->integer);
        break;
    case LEAT_ATTRIBUTE_FLOAT:
        leat_text_add(out->records, &attribute->real, sizeof attribute->real);
        break;
    case LEAT_ATTRIBUTE_STRING:
        put_string(out, attribute->string);
        break;
    case LEAT_ATTRIBUTE_INTS:
        put_list(out, attribute->ints.items, attribute->ints.count, sizeof(int64_t));
        break;
    case LEAT_ATTRIBUTE_FLOATS:
        put_list(out, attribute->floats.items, attribute->floats.count, sizeof(float));
        break;
    case LEAT_ATTRIBUTE_TENSOR:
        put_tensor(out, attribute->tensor);
        break;
    case LEAT_ATTRIBUTE_STRINGS:
        put_strings(out, attribute->strings.items, attribute->strings.count);
        break;
    case LEAT_ATTRIBUTE_GRAPH:
        return put_body(out, attribute->graph);
    case LEAT_ATTRIBUTE_OTHER:
        break;
    }
    return LEAT_OK;
}

static void put_spelling(encoder *out, const leat_node *node) {
    const leat_spelling *spelling = node->spelling;
    put_string(out, spelling ? spelling->target : NULL);
    if (!spelling)
        return;
    put_number(out, spelling->input_count);
    for (size_t i = 0; i < spelling->input_count; i++)
        put_string(out, spelling->input_names[i]);
    for (size_t i = 0; i < node->attribute_count; i++)
        put_string(out, spelling->literals[i]);
}

/* A node that asks only for a back end, such as "cuda", gets the model's device if that is of it.
 */
static const char *device_of(const leat_node *node, const char *general) {
    const char *own = node->wish.device;
    if (!own || !general)
        return own ? own : general;
    size_t length = strlen(own);
    return strncmp(own, general, length) == 0 && general[length] == ':' ? general : own;
}

static leat_status put_node(encoder *out, const leat_node *node) {
    leat_text target = {0};
    leat_append_target(&target, node);
    out->records->failed |= target.failed;
    put_number(out, LEAT_PACK_NODE);
    put_string(out, node->name);
    put_list(out, target.chars, target.length, 1);
    leat_free(target.chars);

    put_string(out, device_of(node, out->contents->device));
    put_number(out, (node->wish.device && node->wish.is_firm ? LEAT_PACK_IS_FIRM : 0) |
                        (node->op->facts & LEAT_OP_FOREIGN ? LEAT_PACK_IS_USERS : 0));
    put_number(out, node->input_count);
    for (size_t i = 0; i < node->input_count; i++)
        put_reference(out, node->inputs[i]);
    put_number(out, node->attribute_count);
    for (size_t i = 0; i < node->attribute_count; i++)
        LEAT_TRY(put_attribute(out, &node->attributes[i]));
    put_spelling(out, node);

    put_number(out, node->output_count);
    for (size_t i = 0; i < node->output_count; i++)
        define(out, node->outputs[i]);
    return LEAT_OK;
}

/* It has not if it needs an input that the chosen outputs do not. */
static bool has_its_inputs(const encoder *out, const leat_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !out->numbers[node->inputs[i]->id])
            return false;
    return true;
}

/* What is found out about a value before the weights are written. */
typedef struct fate {
    bool is_lost; /* it needs an input that is left out */
    bool has_lost_reader, has_kept_reader;
} fate;

static void follow_node(const leat_node *node, fate *fates) {
    bool is_lost = false;
    for (size_t i = 0; i < node->input_count; i++)
        is_lost |= node->inputs[i] && fates[node->inputs[i]->id].is_lost;

    for (size_t i = 0; i < node->input_count; i++) {
        if (!node->inputs[i])
            continue;
        fates[node->inputs[i]->id].has_lost_reader |= is_lost;
        fates[node->inputs[i]->id].has_kept_reader |= !is_lost;
    }
    for (size_t i = 0; i < node->output_count; i++)
        fates[node->outputs[i]->id].is_lost = is_lost;
}

/* All but those that are read only by nodes which are left out. The inputs have been written. */
static leat_status put_weights(encoder *out, fate *fates) {
    const leat_pack_contents *contents = out->contents;
    const leat_graph *graph = contents->graph;
    for (size_t id = 0; id < graph->values.count; id++)
        fates[id].is_lost = graph->values.items[id]->kind == LEAT_VALUE_INPUT && !out->numbers[id];
    LEAT_FOR_EACH_NODE (node, graph)
        follow_node(node, fates);
    for (size_t i = 0; i < contents->output_count; i++)
        fates[contents->outputs[i].value->id].has_kept_reader = true;

    for (size_t id = 0; id < graph->values.count; id++)
        if (leat_is_constant(graph->values.items[id]) &&
            (fates[id].has_kept_reader || !fates[id].has_lost_reader))
            LEAT_TRY(put_weight(out, graph->values.items[id]));
    return LEAT_OK;
}

static leat_status put_records(encoder *out) {
    const leat_pack_contents *contents = out->contents;
    const leat_graph *graph = contents->graph;
    for (size_t i = 0; i < contents->input_count; i++)
        put_input(out, &contents->inputs[i]);

    fate *fates = leat_alloc(graph->values.count, sizeof *fates);
    leat_status status = fates ? put_weights(out, fates) : leat_out_of_memory(out->error);
    leat_free(fates);
    LEAT_TRY(status);

    LEAT_FOR_EACH_NODE (node, graph)
        if (has_its_inputs(out, node))
            LEAT_TRY(put_node(out, node));

    for (size_t i = 0; i < contents->output_count; i++) {
        put_number(out, LEAT_PACK_OUTPUT);
        put_string(out, contents->outputs[i].name);
        put_number(out, contents->outputs[i].dtype);
        put_reference(out, contents->outputs[i].value);
    }
    put_number(out, LEAT_PACK_END);
    return LEAT_OK;
}

/* Each graph numbers its values from 0. */
static leat_status put_graph(const encoder *outer, const leat_pack_contents *contents) {
    encoder out = {outer->writer, contents, outer->records, .error = outer->error};
    out.numbers = leat_alloc(contents->graph->values.count, sizeof *out.numbers);
    leat_status status = out.numbers ? put_records(&out) : leat_out_of_memory(out.error);
    leat_free(out.numbers);
    return status;
}

static leat_status put_source(encoder *out) {
    put_kernels(out, out->contents->graph->registry);
    LEAT_TRY(put_graph(out, out->contents));
    if (out->records->failed)
        return leat_out_of_memory(out->error);

    out->writer->header.graph_offset = out->writer->header.size_bytes;
    return leat_pack_write_piece(out->writer, out->records->chars, out->records->length,
                                 out->error);
}

leat_status leat_pack_write_source(leat_pack_writer *writer, const leat_pack_contents *contents,
                                   leat_error *error) {
    writer->header =
        (leat_pack_header){LEAT_PACK_MAGIC, LEAT_PACK_VERSION, .size_bytes = LEAT_PACK_ALIGNMENT};
    writer->checksum = XXH3_createState();
    leat_text records = {0};
    encoder out = {writer, contents, &records, .error = error};

    bool is_ready = writer->checksum && XXH3_64bits_reset(writer->checksum) == XXH_OK;
    leat_status status = is_ready ? put_source(&out) : leat_out_of_memory(error);
    leat_free(records.chars);
    LEAT_TRY(status);

    writer->header.image_offset = writer->header.size_bytes;
    return end_part(writer, &writer->header.source_checksum, error);
}
