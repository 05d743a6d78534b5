#include "jobs/npy.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "jobs/format.h"
#include "jobs/npy_header.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    MAGIC_BYTES = sizeof LEAT_NPY_MAGIC - 1,
    NEWEST_VERSION = 3,
    LONGEST_DICT_BYTES = 1 << 20,
};

/* ---- The header ---- */

static size_t bytes_left(const leat_source *source) {
    return source->size_bytes - source->offset;
}

static leat_status take(leat_source *source, void *into, size_t size_bytes, leat_error *error) {
    if (size_bytes > bytes_left(source))
        return LEAT_FAIL(error, LEAT_MALFORMED, "it is truncated: it ends inside its header");
    LEAT_TRY(source->read(source, into, size_bytes, error));
    source->offset += size_bytes;
    return LEAT_OK;
}

static leat_status read_dict_size(leat_source *source, size_t *size_bytes, leat_error *error) {
    struct {
        char magic[MAGIC_BYTES];
        uint8_t major, minor;
    } start;
    LEAT_TRY(take(source, &start, sizeof start, error));
    if (memcmp(start.magic, LEAT_NPY_MAGIC, MAGIC_BYTES) != 0)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it does not start as a .npy file does");
    if (start.major < 1 || start.major > NEWEST_VERSION || start.minor != 0)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "it is .npy version %d.%d; expected 1.0 to %d.0",
                         start.major, start.minor, NEWEST_VERSION);

    uint8_t length[sizeof(uint32_t)] = {0}; /* little-endian */
    LEAT_TRY(take(source, length, start.major == 1 ? sizeof(uint16_t) : sizeof length, error));
    *size_bytes = 0;
    for (size_t i = sizeof length; i-- > 0;)
        *size_bytes = *size_bytes << 8 | length[i];

    if (*size_bytes > LONGEST_DICT_BYTES)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its header claims %zu bytes; expected at most %d",
                         *size_bytes, LONGEST_DICT_BYTES);
    return LEAT_OK;
}

static leat_status read_layout(leat_source *source, leat_npy_layout *layout, leat_error *error) {
    size_t dict_bytes;
    LEAT_TRY(read_dict_size(source, &dict_bytes, error));
    char *dict = leat_alloc(dict_bytes + 1, 1);
    if (!dict)
        return leat_out_of_memory(error);

    leat_status status = take(source, dict, dict_bytes, error);
    if (status == LEAT_OK)
        status = leat_npy_parse_dict(dict, layout, error);
    leat_free(dict);
    return status;
}

/* NumPy ignores bytes after the array. They are most often more arrays, whose records would be
 * lost in silence. */
static leat_status check_size(const leat_array *array, size_t found_bytes, leat_error *error) {
    size_t needed_bytes = leat_array_bytes(array);
    if (found_bytes == needed_bytes)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED, "%s: it has %zu bytes of data; expected %zu for %s %s",
                     found_bytes < needed_bytes ? "it is truncated" : "more follows its array",
                     found_bytes, needed_bytes, leat_dtype_name(array->dtype),
                     leat_dims_phrase(array->rank, array->dims).chars);
}

/* ---- The elements ---- */

static void swap_byte_order(const leat_array *array) {
    size_t item_bytes = leat_dtype_size(array->dtype);
    uint8_t *item = array->data;

    for (size_t i = 0; i < array->count; i++, item += item_bytes) {
        for (size_t low = 0, high = item_bytes - 1; low < high; low++, high--) {
            uint8_t byte = item[low];
            item[low] = item[high];
            item[high] = byte;
        }
    }
}

/* NumPy takes any byte but 0 as true; kernels rely on 1. */
static void normalise_bools(const leat_array *array) {
    uint8_t *bools = array->data;
    for (size_t i = 0; i < array->count; i++)
        bools[i] = bools[i] != 0;
}

static void copy_from_column_major(const leat_array *array, const uint8_t *columns) {
    size_t item_bytes = leat_dtype_size(array->dtype);
    size_t strides[LEAT_MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++)
        strides[axis] = leat_array_span(array, 0, axis);

    int64_t position[LEAT_MAX_RANK] = {0};
    size_t from = 0;
    for (size_t to = 0; to < array->count; to++) {
        memcpy((uint8_t *)array->data + to * item_bytes, columns + from * item_bytes, item_bytes);
        for (int axis = array->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++position[axis] < array->dims[axis])
                break;
            from -= strides[axis] * (size_t)array->dims[axis];
            position[axis] = 0;
        }
    }
}

static leat_status read_column_major(leat_source *source, const leat_array *array,
                                     leat_error *error) {
    uint8_t *columns = leat_alloc_aligned(leat_array_bytes(array));
    if (!columns)
        return leat_out_of_memory(error);

    leat_status status = take(source, columns, leat_array_bytes(array), error);
    if (status == LEAT_OK)
        copy_from_column_major(array, columns);
    leat_free(columns);
    return status;
}

static leat_status read_elements(leat_source *source, const leat_npy_layout *layout,
                                 const leat_array *array, leat_error *error) {
    if (layout->column_major)
        LEAT_TRY(read_column_major(source, array, error));
    else
        LEAT_TRY(take(source, array->data, leat_array_bytes(array), error));

    if (layout->swapped)
        swap_byte_order(array);
    if (array->dtype == LEAT_BOOL)
        normalise_bools(array);
    return LEAT_OK;
}

leat_status leat_npy_read(leat_source *source, leat_tensor **tensor, leat_error *error) {
    *tensor = NULL;
    leat_npy_layout layout;
    LEAT_TRY(read_layout(source, &layout, error));
    LEAT_TRY(check_size(&layout.array, bytes_left(source), error));
    LEAT_TRY(leat_tensor_create(layout.array.dtype, layout.array.rank, layout.array.dims, tensor,
                                error));

    leat_status status = read_elements(source, &layout, &(*tensor)->array, error);
    if (status != LEAT_OK) {
        leat_tensor_release(*tensor);
        *tensor = NULL;
    }
    return status;
}

/* ---- Files ---- */

static leat_status read_file_bytes(const leat_source *source, void *into, size_t size_bytes,
                                   leat_error *error) {
    return leat_file_read(source->context, source->offset, into, size_bytes, error);
}

static leat_status read_file(const leat_file *file, const leat_picker *picker, leat_bundle *tensors,
                             leat_error *error) {
    const char *name = picker->pick(picker->context, "", 1);
    if (!name)
        return LEAT_OK;

    leat_source source = {read_file_bytes, (void *)file, 0, file->size_bytes};
    leat_tensor *tensor;
    LEAT_TRY(leat_npy_read(&source, &tensor, error));

    leat_status status = leat_bundle_add(tensors, name, tensor, error);
    leat_tensor_release(tensor);
    return status;
}

static bool put(FILE *stream, const void *bytes, size_t size_bytes) {
    return fwrite(bytes, 1, size_bytes, stream) == size_bytes;
}

static leat_status write_file(const leat_draft *draft, const leat_bundle *tensors,
                              leat_error *error) {
    const leat_array *array = &leat_bundle_tensors(tensors)->tensor->array;
    leat_npy_header header = leat_npy_make_header(array);

    FILE *stream = fopen(draft->path, "we");
    if (!stream)
        return leat_draft_error(draft, errno, error);

    int failure = 0;
    if (!put(stream, header.bytes, header.size_bytes) ||
        !put(stream, array->data, leat_array_bytes(array)))
        failure = errno;
    if (fclose(stream) != 0 && !failure)
        failure = errno;
    return failure ? leat_draft_error(draft, failure, error) : LEAT_OK;
}

const leat_format leat_npy_format = {
    .extension = ".npy",
    .magic = LEAT_NPY_MAGIC,
    .has_names = false,
    .check_dtype = leat_npy_check_dtype,
    .read = read_file,
    .write = write_file,
};
