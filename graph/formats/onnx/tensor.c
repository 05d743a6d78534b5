/* TensorProto: its type, and the several ways in which it holds its elements. */
#include "graph/formats/onnx/reader.h"

#include "graph/ir/constant.h"

#include <inttypes.h>
#include <string.h>

/* By their numbers in TensorProto.DataType, which are also those of Leat's types. */
static const char *const dtype_names[] = {
    "undefined",      "float",      "uint8",          "int8",       "uint16",     "int16",
    "int32",          "int64",      "string",         "bool",       "float16",    "double",
    "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",   "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",       "float4e2m1",
    "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2",
};

const char *leat_onnx_dtype_name(int64_t number) {
    return dtype_names[(uint64_t)number < LEAT_COUNT_OF(dtype_names) ? number : 0];
}

leat_status leat_onnx_dtype(leat_onnx *onnx, int64_t number, leat_dtype *dtype) {
    if (number <= 0)
        return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "it has no element type");
    if (number >= (int64_t)LEAT_COUNT_OF(dtype_names))
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED, "element type %" PRId64 " is not supported",
                         number);
    if (leat_dtype_size((leat_dtype)number) == 0)
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED, "element type %s is not supported",
                         dtype_names[number]);

    *dtype = (leat_dtype)number;
    return LEAT_OK;
}

/* ---- Finding the elements ---- */

/* The field that lists the elements of a tensor without raw data. */
typedef struct listing {
    uint32_t field;
    leat_wire_type type;
} listing;

static listing listing_for(leat_dtype dtype) {
    switch (dtype) {
    case LEAT_FLOAT32:
        return (listing){ONNX_TENSOR_FLOATS, LEAT_WIRE_FIXED32};
    case LEAT_FLOAT64:
        return (listing){ONNX_TENSOR_DOUBLES, LEAT_WIRE_FIXED64};
    case LEAT_INT64:
        return (listing){ONNX_TENSOR_INT64S, LEAT_WIRE_VARINT};
    case LEAT_UINT32:
    case LEAT_UINT64:
        return (listing){ONNX_TENSOR_UINT64S, LEAT_WIRE_VARINT};
    default: /* the 16-bit floats too, as their bits, and nibbles in pairs */
        return (listing){ONNX_TENSOR_INT32S, LEAT_WIRE_VARINT};
    }
}

static size_t listed_count(const leat_array *array) {
    return leat_bytes_in_file(array) / leat_dtype_size(array->dtype);
}

/* A tensor whose elements are known to be there, as many as its shape asks for. */
typedef struct source {
    leat_bytes message;
    leat_array array;
    const leat_file *file; /* where they lie ready for use; NULL if they must be decoded */
    size_t offset;
} source;

static leat_status describe(leat_onnx *onnx, leat_bytes tensor, leat_array *array) {
    leat_dtype dtype;
    LEAT_TRY(leat_onnx_dtype(onnx, leat_wire_int(tensor, ONNX_TENSOR_DTYPE), &dtype));
    if (leat_wire_has(tensor, ONNX_TENSOR_SEGMENT))
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED, "it is a segment; expected a whole tensor");

    size_t rank = leat_wire_count_numbers(tensor, ONNX_TENSOR_DIMS, LEAT_WIRE_VARINT);
    if (rank > LEAT_MAX_RANK)
        return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED, "it has rank %zu; the limit is %d", rank,
                         LEAT_MAX_RANK);

    int64_t dims[LEAT_MAX_RANK] = {0};
    leat_wire_copy_numbers(tensor, ONNX_TENSOR_DIMS, LEAT_WIRE_VARINT, dims, rank, sizeof *dims);
    for (size_t axis = 0; axis < rank; axis++)
        if (dims[axis] < 0)
            return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "shape %s has a negative dimension",
                             leat_dims_phrase((int)rank, dims).chars);
    return leat_array_init(array, dtype, (int)rank, dims, onnx->error);
}

static leat_status check_amount(leat_onnx *onnx, const leat_array *array, size_t actual,
                                size_t expected, const char *unit) {
    if (actual == expected)
        return LEAT_OK;
    return LEAT_FAIL(onnx->error, LEAT_MALFORMED, "it has %zu %s; expected %zu for %s %s", actual,
                     unit, expected, leat_dtype_name(array->dtype),
                     leat_dims_phrase(array->rank, array->dims).chars);
}

static leat_status locate(leat_onnx *onnx, leat_bytes tensor, source *found) {
    *found = (source){.message = tensor};
    const leat_array *array = &found->array;
    LEAT_TRY(describe(onnx, tensor, &found->array));
    if (array->dtype == LEAT_STRING)
        return check_amount(onnx, array, leat_wire_count(tensor, ONNX_TENSOR_STRINGS), array->count,
                            "elements");
    if (leat_wire_int(tensor, ONNX_TENSOR_IS_EXTERNAL))
        return leat_onnx_locate_external(onnx, tensor, leat_bytes_in_file(array), &found->file,
                                         &found->offset);

    /* Floats that are packed in one field are as good as raw. */
    listing list = listing_for(array->dtype);
    leat_bytes raw = leat_wire_bytes(tensor, ONNX_TENSOR_RAW);
    if (raw.size == 0 && list.type != LEAT_WIRE_VARINT && leat_wire_count(tensor, list.field) == 1)
        raw = leat_wire_bytes(tensor, list.field);

    if (raw.size == 0)
        return check_amount(onnx, array, leat_wire_count_numbers(tensor, list.field, list.type),
                            listed_count(array),
                            leat_dtype_in(array->dtype, LEAT_NIBBLES) ? "pairs" : "elements");

    found->file = onnx->file;
    found->offset = (size_t)(raw.data - onnx->file->bytes);
    return check_amount(onnx, array, raw.size, leat_bytes_in_file(array), "bytes of data");
}

/* ---- Reading them ---- */

leat_status leat_onnx_read_strings(leat_onnx *onnx, leat_bytes message, uint32_t field,
                                   const char **strings, size_t count) {
    for (size_t i = 0; i < count; i++) {
        leat_bytes text = {0};
        leat_wire_next(&message, field, &text);
        LEAT_TRY(leat_onnx_keep(onnx, text, &strings[i]));
        if (strlen(strings[i]) < text.size || !leat_is_utf8(strings[i]))
            return LEAT_FAIL(onnx->error, LEAT_UNSUPPORTED,
                             "string %zu is binary; expected UTF-8 without a zero byte", i);
    }
    return LEAT_OK;
}

static leat_status read_elements(leat_onnx *onnx, const source *from, void *data) {
    const leat_array *array = &from->array;
    if (array->dtype == LEAT_STRING)
        return leat_onnx_read_strings(onnx, from->message, ONNX_TENSOR_STRINGS, data, array->count);

    listing list = listing_for(array->dtype);
    if (from->file)
        LEAT_TRY(
            leat_file_read(from->file, from->offset, data, leat_bytes_in_file(array), onnx->error));
    else
        leat_wire_copy_numbers(from->message, list.field, list.type, data, listed_count(array),
                               leat_dtype_size(array->dtype));

    leat_settle_from_file(&(leat_array){data, array->count, .dtype = array->dtype});
    return LEAT_OK;
}

leat_status leat_onnx_add_tensor(leat_onnx *onnx, leat_bytes tensor, const char *name,
                                 leat_value **value) {
    source from;
    LEAT_TRY(locate(onnx, tensor, &from));
    if (from.file)
        return leat_graph_insert_stored(onnx->graph, name, &from.array, from.file, from.offset,
                                        value, onnx->error);

    leat_tensor *decoded;
    LEAT_TRY(leat_tensor_create(from.array.dtype, from.array.rank, from.array.dims, &decoded,
                                onnx->error));
    leat_status status = read_elements(onnx, &from, decoded->array.data);
    if (status == LEAT_OK)
        status = leat_tensor_own(decoded, onnx->error);
    if (status == LEAT_OK)
        status = leat_graph_insert_constant(onnx->graph, name, decoded, value, onnx->error);
    leat_tensor_release(decoded);
    return status;
}

leat_status leat_onnx_read_array(leat_onnx *onnx, leat_bytes tensor, const leat_array **array) {
    source from;
    LEAT_TRY(locate(onnx, tensor, &from));

    leat_region *region = &onnx->graph->region;
    from.array.data = leat_region_alloc(region, leat_array_bytes(&from.array), 1);
    *array = leat_region_copy(region, &from.array, 1, sizeof from.array);
    if (!from.array.data || !*array)
        return leat_out_of_memory(onnx->error);
    return read_elements(onnx, &from, from.array.data);
}
