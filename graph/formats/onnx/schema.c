#include "graph/formats/onnx/schema.h"

#include "base/error.h"
#include "base/sizes.h"
#include "graph/formats/common/sniff.h"
#include "graph/ir/body.h"

#include <string.h>

/* ---- The schema ---- */

typedef struct field_rule field_rule;

/* `fields` ends with number 0. */
typedef struct message_rule {
    const char *name;
    const field_rule *fields;
} message_rule;

struct field_rule {
    uint32_t number;
    leat_wire_type type;
    bool repeats; /* then numbers may come packed */
    bool is_text; /* it becomes a C string */
    const message_rule *message;
};

// clang-format off
#define RULES(name, ...) {name, (const field_rule[]){__VA_ARGS__, {0}}}
#define NUMBER(field, wire_type) {.number = (field), .type = (wire_type)}
#define NUMBERS(field, wire_type) {.number = (field), .type = (wire_type), .repeats = true}
#define BYTES(field) {.number = (field), .type = LEAT_WIRE_BYTES}
#define TEXT(field) {.number = (field), .type = LEAT_WIRE_BYTES, .is_text = true}
#define ONE(field, rule) {.number = (field), .type = LEAT_WIRE_BYTES, .message = &(rule)}
#define MANY(field, rule) \
    {.number = (field), .type = LEAT_WIRE_BYTES, .message = &(rule), .repeats = true}

/* But for this one, each refers only to those above it, which bounds the depth of the check. */
static const message_rule graph_rule;

static const message_rule dim_rule = RULES("a dimension",
    NUMBER(ONNX_DIM_NUMBER, LEAT_WIRE_VARINT),
    TEXT(ONNX_DIM_SYMBOL));

static const message_rule shape_rule = RULES("a shape",
    MANY(ONNX_SHAPE_DIM, dim_rule));

static const message_rule tensor_type_rule = RULES("a tensor type",
    NUMBER(ONNX_TENSOR_TYPE_DTYPE, LEAT_WIRE_VARINT),
    ONE(ONNX_TENSOR_TYPE_SHAPE, shape_rule));

static const message_rule type_rule = RULES("a type",
    ONE(ONNX_TYPE_TENSOR, tensor_type_rule));

static const message_rule info_rule = RULES("an input or output",
    TEXT(ONNX_INFO_NAME),
    ONE(ONNX_INFO_TYPE, type_rule));

static const message_rule entry_rule = RULES("a reference to external data",
    TEXT(ONNX_ENTRY_KEY),
    TEXT(ONNX_ENTRY_VALUE));

static const message_rule tensor_rule = RULES("a tensor",
    NUMBERS(ONNX_TENSOR_DIMS, LEAT_WIRE_VARINT),
    NUMBER(ONNX_TENSOR_DTYPE, LEAT_WIRE_VARINT),
    NUMBERS(ONNX_TENSOR_FLOATS, LEAT_WIRE_FIXED32),
    NUMBERS(ONNX_TENSOR_INT32S, LEAT_WIRE_VARINT),
    BYTES(ONNX_TENSOR_STRINGS),
    NUMBERS(ONNX_TENSOR_INT64S, LEAT_WIRE_VARINT),
    TEXT(ONNX_TENSOR_NAME),
    BYTES(ONNX_TENSOR_RAW),
    NUMBERS(ONNX_TENSOR_DOUBLES, LEAT_WIRE_FIXED64),
    NUMBERS(ONNX_TENSOR_UINT64S, LEAT_WIRE_VARINT),
    MANY(ONNX_TENSOR_EXTERNAL_ENTRY, entry_rule),
    NUMBER(ONNX_TENSOR_IS_EXTERNAL, LEAT_WIRE_VARINT));

static const message_rule attribute_rule = RULES("an attribute",
    TEXT(ONNX_ATTRIBUTE_NAME),
    NUMBER(ONNX_ATTRIBUTE_FLOAT, LEAT_WIRE_FIXED32),
    NUMBER(ONNX_ATTRIBUTE_INT, LEAT_WIRE_VARINT),
    BYTES(ONNX_ATTRIBUTE_STRING),
    ONE(ONNX_ATTRIBUTE_TENSOR, tensor_rule),
    ONE(ONNX_ATTRIBUTE_GRAPH, graph_rule),
    NUMBERS(ONNX_ATTRIBUTE_FLOATS, LEAT_WIRE_FIXED32),
    NUMBERS(ONNX_ATTRIBUTE_INTS, LEAT_WIRE_VARINT),
    BYTES(ONNX_ATTRIBUTE_STRINGS),
    NUMBER(ONNX_ATTRIBUTE_KIND, LEAT_WIRE_VARINT),
    TEXT(ONNX_ATTRIBUTE_REFERENCE));

static const message_rule node_rule = RULES("a node",
    TEXT(ONNX_NODE_INPUT),
    TEXT(ONNX_NODE_OUTPUT),
    TEXT(ONNX_NODE_NAME),
    TEXT(ONNX_NODE_OPERATOR),
    MANY(ONNX_NODE_ATTRIBUTE, attribute_rule),
    TEXT(ONNX_NODE_DOMAIN),
    TEXT(ONNX_NODE_OVERLOAD));

static const message_rule graph_rule = RULES("the graph",
    MANY(ONNX_GRAPH_NODE, node_rule),
    MANY(ONNX_GRAPH_INITIALIZER, tensor_rule),
    MANY(ONNX_GRAPH_INPUT, info_rule),
    MANY(ONNX_GRAPH_OUTPUT, info_rule));

static const message_rule import_rule = RULES("an opset import",
    TEXT(ONNX_IMPORT_DOMAIN),
    NUMBER(ONNX_IMPORT_VERSION, LEAT_WIRE_VARINT));

static const message_rule function_rule = RULES("a function",
    TEXT(ONNX_FUNCTION_NAME),
    TEXT(ONNX_FUNCTION_INPUT),
    TEXT(ONNX_FUNCTION_OUTPUT),
    MANY(ONNX_FUNCTION_NODE, node_rule),
    MANY(ONNX_FUNCTION_IMPORT, import_rule),
    TEXT(ONNX_FUNCTION_DOMAIN),
    MANY(ONNX_FUNCTION_DEFAULT, attribute_rule),
    TEXT(ONNX_FUNCTION_OVERLOAD));

static const message_rule model_rule = RULES("the model",
    NUMBER(ONNX_MODEL_IR_VERSION, LEAT_WIRE_VARINT),
    BYTES(ONNX_MODEL_PRODUCER),
    ONE(ONNX_MODEL_GRAPH, graph_rule),
    MANY(ONNX_MODEL_IMPORT, import_rule),
    MANY(ONNX_MODEL_FUNCTION, function_rule));
// clang-format on

/* ---- Checking ---- */

enum {
    FIRST_IR_WITH_IMPORTS = 3,
    IR_VERSION_KEY = ONNX_MODEL_IR_VERSION << 3 | LEAT_WIRE_VARINT,
};

static const field_rule *find_rule(const message_rule *message, uint32_t number) {
    for (const field_rule *rule = message->fields; rule->number; rule++)
        if (rule->number == number)
            return rule;
    return NULL;
}

/* What is wrong with the field, or NULL. `seen` has a bit for each rule that has been applied. */
static const char *find_fault(const field_rule *rule, const leat_wire_field *field,
                              uint32_t *seen) {
    bool is_again = *seen >> rule->number & 1;
    *seen |= (uint32_t)1 << rule->number;

    if (field->type != rule->type) {
        bool is_packed = rule->repeats && field->type == LEAT_WIRE_BYTES;
        return is_packed && leat_wire_is_packed(field->bytes, rule->type) ? NULL
                                                                          : "a misencoded field";
    }
    if (rule->is_text && memchr(field->bytes.data, '\0', field->bytes.size))
        return "a name with a zero byte";
    if (rule->message && !rule->repeats && is_again)
        return "a second copy of a field";
    return NULL;
}

/* `nesting` counts the subgraphs that the message is in. */
static leat_status check_message(leat_bytes file, leat_bytes rest, const message_rule *message,
                                 int nesting, leat_error *error) {
    LEAT_TRY(leat_check_nesting(nesting, error));

    for (uint32_t seen = 0; rest.size > 0;) {
        size_t offset = (size_t)(rest.data - file.data);
        leat_wire_field field;
        leat_wire_result result = leat_wire_read(&rest, &field);
        if (result == LEAT_WIRE_CUT && message == &model_rule)
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "the file is truncated: it has %zu bytes; expected at least %zu",
                             file.size, leat_saturating_add(file.size, field.bytes.size));

        const field_rule *rule = find_rule(message, field.number);
        const char *fault = result != LEAT_WIRE_OK ? "an unreadable field"
                            : rule                 ? find_fault(rule, &field, &seen)
                                                   : NULL;
        if (fault)
            return LEAT_FAIL(error, LEAT_MALFORMED,
                             "the file is damaged, or not an ONNX model: %s has %s at byte %zu",
                             message->name, fault, offset);
        if (rule && rule->message)
            LEAT_TRY(check_message(
                file, field.bytes, rule->message,
                nesting + (message == &attribute_rule && rule->message == &graph_rule), error));
    }
    return LEAT_OK;
}

bool leat_onnx_predates_imports(leat_bytes model) {
    return !leat_wire_has(model, ONNX_MODEL_IMPORT) &&
           leat_wire_int(model, ONNX_MODEL_IR_VERSION) < FIRST_IR_WITH_IMPORTS;
}

/* A file that is cut between two fields shows it only by what it lacks. */
static leat_status check_complete(leat_bytes file, leat_error *error) {
    if (!leat_wire_has(file, ONNX_MODEL_GRAPH))
        return LEAT_FAIL(
            error, LEAT_MALFORMED,
            "the file is truncated: it ends after %zu bytes; expected a graph to follow",
            file.size);
    if (!leat_wire_has(file, ONNX_MODEL_IMPORT) && !leat_onnx_predates_imports(file))
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "the file imports no opset: it is truncated after %zu bytes, or was "
                         "written without one; expected at least one import",
                         file.size);
    return LEAT_OK;
}

leat_status leat_onnx_check(leat_bytes file, leat_error *error) {
    leat_status status = check_message(file, file, &model_rule, 0, error);
    if (status == LEAT_OK)
        status = check_complete(file, error);
    if (status != LEAT_MALFORMED)
        return status;

    const char *guess = leat_sniff(file);
    if (guess)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it looks like %s; expected an ONNX model", guess);

    /* Writers put the IR version first. Without it the file was never a model, cut or damaged. */
    if (file.data[0] != IR_VERSION_KEY)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "it is a file of another kind; expected an ONNX model, or a text graph");
    return LEAT_MALFORMED;
}
