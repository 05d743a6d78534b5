/* AttributeProto, and the Constant node, which is no more than its one attribute. */
#include "graph/formats/onnx/reader.h"

#include "graph/ir/constant.h"

#include <string.h>

/* The values of ONNX_ATTRIBUTE_KIND. */
enum {
    KIND_FLOAT = 1,
    KIND_INT = 2,
    KIND_STRING = 3,
    KIND_TENSOR = 4,
    KIND_GRAPH = 5,
    KIND_FLOATS = 6,
    KIND_INTS = 7,
    KIND_STRINGS = 8,
};

/* The numbers are put in the graph's region. NULL when memory runs out. */
static void *keep_numbers(leat_onnx *onnx, leat_bytes message, uint32_t field, leat_wire_type type,
                          size_t item_bytes, size_t *count) {
    *count = leat_wire_count_numbers(message, field, type);
    void *items = leat_region_alloc(&onnx->graph->region, *count, item_bytes);
    if (items)
        leat_wire_copy_numbers(message, field, type, items, *count, item_bytes);
    return items;
}

static leat_status read_string(leat_onnx *onnx, leat_bytes text, leat_attribute *attribute) {
    LEAT_TRY(leat_onnx_keep(onnx, text, &attribute->string));
    bool is_binary = strlen(attribute->string) < text.size;
    attribute->kind = is_binary ? LEAT_ATTRIBUTE_OTHER : LEAT_ATTRIBUTE_STRING;
    return LEAT_OK;
}

static leat_status read_strings(leat_onnx *onnx, leat_bytes message, leat_attribute *attribute) {
    size_t count = leat_wire_count(message, ONNX_ATTRIBUTE_STRINGS);
    const char **items = leat_region_alloc(&onnx->graph->region, count, sizeof *items);
    attribute->kind = LEAT_ATTRIBUTE_STRINGS;
    attribute->strings = (leat_strings){items, count};
    return items ? leat_onnx_read_strings(onnx, message, ONNX_ATTRIBUTE_STRINGS, items, count)
                 : leat_out_of_memory(onnx->error);
}

static leat_status read_value(leat_onnx *onnx, leat_bytes message, leat_attribute *attribute) {
    switch (leat_wire_int(message, ONNX_ATTRIBUTE_KIND)) {
    case KIND_FLOAT:
        attribute->kind = LEAT_ATTRIBUTE_FLOAT;
        attribute->real = leat_wire_float(message, ONNX_ATTRIBUTE_FLOAT);
        return LEAT_OK;

    case KIND_INT:
        attribute->kind = LEAT_ATTRIBUTE_INT;
        attribute->integer = leat_wire_int(message, ONNX_ATTRIBUTE_INT);
        return LEAT_OK;

    case KIND_STRING:
        return read_string(onnx, leat_wire_bytes(message, ONNX_ATTRIBUTE_STRING), attribute);

    case KIND_STRINGS:
        return read_strings(onnx, message, attribute);

    case KIND_TENSOR:
        attribute->kind = LEAT_ATTRIBUTE_TENSOR;
        return leat_onnx_read_array(onnx, leat_wire_bytes(message, ONNX_ATTRIBUTE_TENSOR),
                                    &attribute->tensor);

    case KIND_FLOATS:
        attribute->kind = LEAT_ATTRIBUTE_FLOATS;
        attribute->floats.items =
            keep_numbers(onnx, message, ONNX_ATTRIBUTE_FLOATS, LEAT_WIRE_FIXED32, sizeof(float),
                         &attribute->floats.count);
        return attribute->floats.items ? LEAT_OK : leat_out_of_memory(onnx->error);

    case KIND_INTS:
        attribute->kind = LEAT_ATTRIBUTE_INTS;
        attribute->ints.items = keep_numbers(onnx, message, ONNX_ATTRIBUTE_INTS, LEAT_WIRE_VARINT,
                                             sizeof(int64_t), &attribute->ints.count);
        return attribute->ints.items ? LEAT_OK : leat_out_of_memory(onnx->error);

    default:
        attribute->kind = LEAT_ATTRIBUTE_OTHER;
        return LEAT_OK;
    }
}

/* A graph that a call passes in would have to see the caller's names. */
static leat_status read_graph(leat_onnx *onnx, const leat_onnx_node *holder,
                              const leat_onnx_attribute *given, leat_attribute *attribute) {
    if (given->is_passed)
        return LEAT_FAIL(
            onnx->error, LEAT_UNSUPPORTED,
            "it is a graph that is passed to a function; expected one written in place");
    attribute->kind = LEAT_ATTRIBUTE_GRAPH;
    return leat_onnx_read_body(onnx, holder, leat_wire_bytes(given->value, ONNX_ATTRIBUTE_GRAPH),
                               &attribute->graph);
}

/* `holder` is NULL unless the node has bodies. */
static leat_status read_attribute(leat_onnx *onnx, const leat_onnx_node *holder,
                                  const leat_onnx_attribute *given, leat_attribute *attribute) {
    LEAT_TRY(leat_onnx_keep(onnx, given->name, &attribute->name));
    leat_status status = holder && leat_wire_int(given->value, ONNX_ATTRIBUTE_KIND) == KIND_GRAPH
                             ? read_graph(onnx, holder, given, attribute)
                             : read_value(onnx, given->value, attribute);
    return leat_onnx_blame(onnx, status, "attribute", attribute->name);
}

leat_status leat_onnx_read_attributes(leat_onnx *onnx, const leat_onnx_node *node,
                                      leat_node_spec *spec) {
    size_t most = leat_wire_count(node->message, ONNX_NODE_ATTRIBUTE);
    leat_attribute *attributes = leat_region_alloc(&onnx->scratch, most, sizeof *attributes);
    if (!attributes)
        return leat_out_of_memory(onnx->error);
    spec->attributes = attributes;

    const leat_onnx_node *holder = spec->op->facts & LEAT_OP_CONTROL ? node : NULL;
    leat_bytes rest = node->message;
    leat_onnx_attribute given;
    while (spec->attribute_count < most && leat_onnx_next_attribute(onnx, &rest, &given))
        LEAT_TRY(read_attribute(onnx, holder, &given, &attributes[spec->attribute_count++]));
    return LEAT_OK;
}

/* ---- Constant nodes ---- */

static bool has_form(const leat_attribute *attribute, const char *name, leat_attribute_kind kind) {
    return attribute->kind == kind && strcmp(attribute->name, name) == 0;
}

static leat_array scalar_of(leat_dtype dtype, const void *element) {
    return (leat_array){(void *)element, 1, .dtype = dtype};
}

static leat_array vector_of(leat_dtype dtype, const void *elements, size_t count) {
    return (leat_array){(void *)elements, count, dtype, 1, {(int64_t)count}};
}

/* Over the attribute's numbers or strings; zeroed for any other attribute. */
static leat_array array_of_literal(const leat_attribute *attribute) {
    if (has_form(attribute, "value_int", LEAT_ATTRIBUTE_INT))
        return scalar_of(LEAT_INT64, &attribute->integer);
    if (has_form(attribute, "value_float", LEAT_ATTRIBUTE_FLOAT))
        return scalar_of(LEAT_FLOAT32, &attribute->real);
    if (has_form(attribute, "value_string", LEAT_ATTRIBUTE_STRING))
        return scalar_of(LEAT_STRING, &attribute->string);

    if (has_form(attribute, "value_ints", LEAT_ATTRIBUTE_INTS))
        return vector_of(LEAT_INT64, attribute->ints.items, attribute->ints.count);
    if (has_form(attribute, "value_floats", LEAT_ATTRIBUTE_FLOATS))
        return vector_of(LEAT_FLOAT32, attribute->floats.items, attribute->floats.count);
    if (has_form(attribute, "value_strings", LEAT_ATTRIBUTE_STRINGS))
        return vector_of(LEAT_STRING, attribute->strings.items, attribute->strings.count);
    return (leat_array){0};
}

static leat_status add_literal(leat_onnx *onnx, const leat_onnx_attribute *given, const char *name,
                               leat_value **value) {
    leat_attribute attribute;
    LEAT_TRY(read_attribute(onnx, NULL, given, &attribute));
    leat_array array = array_of_literal(&attribute);
    if (!array.data)
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED,
                         "attribute \"%s\" is not supported; expected a dense tensor, numbers or "
                         "strings",
                         attribute.name);

    leat_tensor *tensor;
    LEAT_TRY(leat_tensor_of_array(&array, &tensor, onnx->error));
    leat_status status = leat_graph_insert_constant(onnx->graph, name, tensor, value, onnx->error);
    leat_tensor_release(tensor);
    return status;
}

leat_status leat_onnx_add_constant(leat_onnx *onnx, leat_bytes node, const char *name,
                                   leat_value **value) {
    leat_onnx_attribute given;
    size_t count = 0;
    for (leat_onnx_attribute next; leat_onnx_next_attribute(onnx, &node, &next); count++)
        given = next;
    if (count != 1)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "it has %zu attributes; expected 1", count);

    /* A tensor may be a weight, so it is not read as other attributes are, but left in its file. */
    leat_bytes tensor = leat_wire_bytes(given.value, ONNX_ATTRIBUTE_TENSOR);
    if (tensor.data && leat_bytes_equal(given.name, "value"))
        return leat_onnx_add_tensor(onnx, tensor, name, value);
    return add_literal(onnx, &given, name, value);
}
