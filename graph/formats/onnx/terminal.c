/* The types that a graph declares for its inputs and outputs. */
#include "graph/formats/onnx/reader.h"

static const struct {
    uint32_t field;
    const char *name;
} other_types[] = {
    {ONNX_TYPE_SEQUENCE, "a sequence"},     {ONNX_TYPE_MAP, "a map"},
    {ONNX_TYPE_OPTIONAL, "an optional"},    {ONNX_TYPE_SPARSE, "a sparse tensor"},
    {ONNX_TYPE_OPAQUE, "an opaque object"},
};

/* What exporters call a size that they know nothing of. Two such need not be equal. */
static const char *const placeholders[] = {"", "?", "None", "-1", "*"};

/* Either may be undeclared. */
typedef struct declaration {
    leat_dtype dtype;
    leat_bytes shape;
} declaration;

static leat_bytes item_type(leat_bytes type, uint32_t container) {
    return leat_wire_bytes(leat_wire_bytes(type, container), ONNX_CONTAINER_ITEM_TYPE);
}

/* Takes a container off `*type`, if that is one. */
static bool unwrap(leat_bytes *type, uint32_t container) {
    bool is_one = leat_wire_has(*type, container);
    *type = is_one ? item_type(*type, container) : *type;
    return is_one;
}

static leat_status read_declaration(leat_onnx *onnx, leat_bytes info, declaration *declared) {
    leat_bytes type = leat_wire_bytes(info, ONNX_INFO_TYPE);
    bool is_optional = unwrap(&type, ONNX_TYPE_OPTIONAL);
    bool is_sequence = unwrap(&type, ONNX_TYPE_SEQUENCE);
    for (size_t i = 0; i < LEAT_COUNT_OF(other_types); i++)
        if (leat_wire_has(type, other_types[i].field))
            return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED, "it %s %s; expected a dense tensor",
                             is_optional || is_sequence ? "holds" : "is", other_types[i].name);

    leat_bytes tensor = leat_wire_bytes(type, ONNX_TYPE_TENSOR);
    *declared = (declaration){.shape = leat_wire_bytes(tensor, ONNX_TENSOR_TYPE_SHAPE)};
    int64_t dtype = leat_wire_int(tensor, ONNX_TENSOR_TYPE_DTYPE);
    if (dtype != 0)
        LEAT_TRY(leat_onnx_dtype(onnx, dtype, &declared->dtype));
    if (is_optional || is_sequence)
        *declared = (declaration){.dtype = is_optional ? LEAT_OPTIONAL : LEAT_SEQUENCE};
    return LEAT_OK;
}

static bool is_placeholder(leat_bytes symbol) {
    for (size_t i = 0; i < LEAT_COUNT_OF(placeholders); i++)
        if (leat_bytes_equal(symbol, placeholders[i]))
            return true;
    return false;
}

/* A size without a name is given one such as "?images.0". These end with a digit, so a name of the
 * file's that starts alike is kept apart from them by a prime. */
static leat_status read_dim(leat_onnx *onnx, leat_bytes message, const char *input, int axis,
                            leat_dim *dim) {
    *dim = leat_dim_of(leat_wire_int(message, ONNX_DIM_NUMBER));
    if (leat_wire_has(message, ONNX_DIM_NUMBER) && dim->number >= 0)
        return LEAT_OK;

    leat_bytes symbol = leat_wire_bytes(message, ONNX_DIM_SYMBOL);
    if (is_placeholder(symbol)) {
        *dim = leat_unnamed_dim(onnx->graph, input, axis);
        return LEAT_OK;
    }

    const char *given;
    LEAT_TRY(leat_onnx_keep(onnx, symbol, &given));
    leat_text text = {0};
    leat_text_append(&text, "%s%s", given, given[0] == '?' ? "'" : "");

    char *name;
    LEAT_TRY(leat_text_finish(&text, &name, onnx->error));
    *dim = leat_dim_symbol(&onnx->graph->algebra, name);
    leat_free(name);
    return LEAT_OK;
}

static leat_status read_shape(leat_onnx *onnx, leat_bytes shape, const char *input,
                              leat_type *type) {
    leat_bytes rest = shape, dim;
    for (; leat_wire_next(&rest, ONNX_SHAPE_DIM, &dim); type->rank++) {
        if (type->rank == LEAT_MAX_RANK)
            return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED, "it has rank %zu; the limit is %d",
                             leat_wire_count(shape, ONNX_SHAPE_DIM), LEAT_MAX_RANK);
        LEAT_TRY(read_dim(onnx, dim, input, type->rank, &type->dims[type->rank]));
    }
    return LEAT_OK;
}

leat_status leat_onnx_add_input(leat_onnx *onnx, leat_bytes info, const char *name,
                                leat_value **value) {
    declaration declared;
    LEAT_TRY(read_declaration(onnx, info, &declared));

    leat_type type = {0};
    if (leat_dtype_is_container(declared.dtype) ||
        (declared.dtype != LEAT_DTYPE_UNKNOWN && declared.shape.data)) {
        type.dtype = declared.dtype;
        LEAT_TRY(read_shape(onnx, declared.shape, name, &type));
    }
    return leat_graph_insert_input(onnx->graph, name, declared.dtype, &type, value, onnx->error);
}

/* Its shape is often wrong in files, and the operators' rules give it anyway. A sequence of maps is
 * what ZipMap declares, and comes out as the dense tensor that its node gives. */
leat_status leat_onnx_add_output(leat_onnx *onnx, leat_bytes info, const char *name,
                                 leat_value *value) {
    declaration declared = {0};
    leat_bytes item = item_type(leat_wire_bytes(info, ONNX_INFO_TYPE), ONNX_TYPE_SEQUENCE);
    if (!leat_wire_has(item, ONNX_TYPE_MAP))
        LEAT_TRY(read_declaration(onnx, info, &declared));
    return leat_graph_insert_output(onnx->graph, name, declared.dtype, value, onnx->error);
}

size_t leat_onnx_declared_rank(leat_bytes info) {
    leat_bytes tensor = leat_wire_bytes(leat_wire_bytes(info, ONNX_INFO_TYPE), ONNX_TYPE_TENSOR);
    return leat_wire_count(leat_wire_bytes(tensor, ONNX_TENSOR_TYPE_SHAPE), ONNX_SHAPE_DIM);
}
