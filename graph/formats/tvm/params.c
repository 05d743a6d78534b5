/* TVM's tensors: in a .params file, or inside a library along with their graph. */
#include "graph/formats/common/cursor.h"
#include "graph/formats/common/matching.h"
#include "graph/formats/tvm/tvm.h"
#include "graph/ir/constant.h"
#include "kernels/tvm/tvm.h"

#include <elf.h>

#define LIST_MAGIC UINT64_C(0xF7E58D4F05049CB7)
#define TENSOR_MAGIC UINT64_C(0xDD5E40F096B4A13F)

typedef struct reader {
    leat_graph *graph;
    const char *path;
    const leat_file *file; /* that the bytes are mapped from; NULL if they are to be copied */
    leat_reading in;
    leat_error *error;
} reader;

bool leat_is_tvm_params(leat_bytes file) {
    return file.size > 0 && leat_take_number(&(leat_reading){.rest = file}) == LIST_MAGIC;
}

bool leat_is_shared_library(leat_bytes file) {
    return file.size >= SELFMAG && memcmp(file.data, ELFMAG, SELFMAG) == 0;
}

static leat_status refuse_if_cut(const reader *state) {
    return state->in.is_cut ? LEAT_FAIL(state->error, LEAT_MALFORMED, "it is truncated") : LEAT_OK;
}

/* ---- Tensors ---- */

static leat_status read_dtype(reader *state, leat_dtype *dtype) {
    leat_tvm_dtype given;
    uint32_t bits = (uint32_t)leat_take_sized(&state->in, sizeof given);
    memcpy(&given, &bits, sizeof given);
    LEAT_TRY(refuse_if_cut(state));

    for (*dtype = LEAT_FLOAT32; *dtype <= LEAT_BFLOAT16; ++*dtype) {
        leat_tvm_dtype own = leat_tvm_dtype_of(*dtype);
        if (leat_dtype_in(*dtype, LEAT_NUMBERS | LEAT_ONLY(LEAT_BOOL)) &&
            memcmp(&own, &given, sizeof own) == 0)
            return LEAT_OK;
    }
    return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                     "its element type (code %d, %d bits, %d lanes) is not supported", given.code,
                     given.bits, given.lanes);
}

/* Its data is not aligned. */
static leat_status read_tensor(reader *state, leat_array *array) {
    leat_reading *in = &state->in;
    if (leat_take_number(in) != TENSOR_MAGIC && !in->is_cut)
        return LEAT_FAIL(state->error, LEAT_MALFORMED, "it does not start as a tensor does");
    leat_take_bytes(in, sizeof(uint64_t) + 2 * sizeof(int32_t)); /* reserved, and a device */

    leat_dtype dtype;
    int64_t dims[LEAT_MAX_RANK] = {0};
    int rank = (int)(int32_t)leat_take_sized(in, sizeof(int32_t));
    LEAT_TRY(read_dtype(state, &dtype));
    for (int axis = 0; axis < rank && axis < LEAT_MAX_RANK; axis++)
        dims[axis] = (int64_t)leat_take_number(in);
    LEAT_TRY(leat_array_init(array, dtype, rank, dims, state->error));

    leat_bytes data = leat_take_string(in);
    LEAT_TRY(refuse_if_cut(state));
    array->data = (void *)data.data;
    if (data.size != leat_array_bytes(array))
        return LEAT_FAIL(state->error, LEAT_MALFORMED, "it has %zu bytes; expected %zu, for %s %s",
                         data.size, leat_array_bytes(array), leat_dtype_name(dtype),
                         leat_dims_phrase(rank, dims).chars);
    return LEAT_OK;
}

static leat_status bind(reader *state, leat_value *value, leat_array array) {
    const uint8_t *data = array.data;
    array.data = NULL;
    LEAT_TRY(leat_check_weight(value, &array, state->error));
    if (state->file)
        return leat_constant_set_stored(state->graph, value, &array, state->file,
                                        (size_t)(data - state->file->bytes), state->error);

    leat_tensor *tensor;
    LEAT_TRY(leat_tensor_create(array.dtype, array.rank, array.dims, &tensor, state->error));
    memcpy(tensor->array.data, data, leat_array_bytes(&array));
    leat_constant_set(state->graph, value, tensor);
    leat_tensor_release(tensor);
    return LEAT_OK;
}

/* ---- Lists: all the names, and then the tensors ---- */

static leat_reading take_names(leat_reading *in, size_t *count) {
    *count = leat_take_count(in, sizeof(uint64_t));
    leat_reading names = *in;
    for (size_t i = 0; i < *count; i++)
        leat_take_string(in);
    return names;
}

static leat_status bind_list(reader *state, leat_reading names, size_t count,
                             uint64_t tensor_count) {
    LEAT_TRY(refuse_if_cut(state));
    if (count != tensor_count)
        return LEAT_FAIL(state->error, LEAT_MALFORMED, "its counts of names and of tensors differ");

    leat_matching matching = leat_matching_of(state->graph);
    for (size_t i = 0; i < count; i++) {
        leat_array array;
        leat_bytes name = leat_take_string(&names);
        leat_value *value = leat_table_find(&state->graph->names, name.data, name.size);
        bool is_wanted = value && value->kind != LEAT_VALUE_RESULT;
        leat_matching_add(&matching, name, is_wanted ? value : NULL);

        leat_status status = read_tensor(state, &array);
        if (status == LEAT_OK && is_wanted)
            status = bind(state, value, array);
        if (status != LEAT_OK)
            leat_error_prefix(state->error, "tensor \"%s\"", leat_bytes_phrase(name).chars);
        LEAT_TRY(status);
    }
    return leat_matching_finish(&matching, state->path, state->error);
}

leat_status leat_bind_tvm_params(leat_graph *graph, const leat_file *file, leat_error *error) {
    reader state = {
        graph, file->path, file, {.rest = {file->bytes, file->size_bytes}}, .error = error};
    leat_take_bytes(&state.in, 2 * sizeof(uint64_t)); /* the magic number, and one reserved */

    size_t count;
    leat_reading names = take_names(&state.in, &count);
    return bind_list(&state, names, count, leat_take_number(&state.in));
}

/* The modules have no lengths, so none can be skipped; but the one with the graph comes first. */
leat_status leat_read_tvm_library(leat_graph *graph, const char *path, leat_error *error) {
    reader state = {graph, path, .error = error};
    state.in.rest.data = leat_tvm_modules(graph->registry, path, &state.in.rest.size);
    if (!state.in.rest.data)
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "it is a shared library; expected one with a TVM graph inside, which is also "
            "named as the TVM library, since loading it runs its code");

    leat_take_bytes(&state.in, 2 * sizeof(uint64_t)); /* their size and their count */
    leat_bytes kind = leat_take_string(&state.in);
    if (!leat_bytes_equal(kind, "GraphExecutorFactory") &&
        !leat_bytes_equal(kind, "GraphRuntimeFactory"))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "its first module is \"%s\"; expected a graph executor's",
                         leat_bytes_phrase(kind).chars);

    leat_bytes json = leat_take_string(&state.in);
    LEAT_TRY(refuse_if_cut(&state));
    LEAT_TRY(leat_read_tvm_graph(graph, json, error));

    size_t count;
    uint64_t tensor_count = leat_take_number(&state.in);
    leat_reading names = take_names(&state.in, &count);
    return bind_list(&state, names, count, tensor_count);
}
