#include "graph/ir/constant.h"

#include "graph/tuning.h"

#include <xxhash.h>

enum {
    WIDENED_AT_ONCE = 8 << 10 /* elements, which wait on the stack */
};

leat_status leat_graph_insert_constant(leat_graph *graph, const char *name, leat_tensor *tensor,
                                       leat_value **value, leat_error *error) {
    LEAT_TRY(leat_graph_insert_value(graph, LEAT_VALUE_CONSTANT, name, value, error));
    (*value)->tensor = leat_tensor_retain(tensor);
    (*value)->type = leat_type_of_array(&tensor->array);
    return LEAT_OK;
}

void leat_constant_set(leat_graph *graph, leat_value *value, leat_tensor *tensor) {
    leat_tensor_retain(tensor);
    leat_tensor_release(value->tensor);
    value->kind = LEAT_VALUE_CONSTANT;
    value->tensor = tensor;
    value->stored = NULL;
    graph->image = (leat_image){0};
    value->type = leat_type_of_array(&tensor->array);
    value->revision = ++graph->clock;
}

void leat_constant_share(leat_graph *graph, leat_value *value, const leat_value *original) {
    leat_tensor_release(value->tensor);
    value->kind = LEAT_VALUE_CONSTANT;
    value->tensor = leat_tensor_retain(original->tensor);
    value->stored = original->stored;
    value->type = original->type;
    value->type.elements = NULL;
    value->revision = ++graph->clock;
}

static leat_status set_stored(leat_graph *graph, leat_value *value, const leat_array *array,
                              const leat_stored *place, leat_error *error) {
    leat_stored *stored = leat_region_copy(&graph->region, place, 1, sizeof *place);
    if (!stored)
        return leat_out_of_memory(error);

    value->kind = LEAT_VALUE_CONSTANT;
    value->stored = stored;
    graph->image = (leat_image){0};
    value->type = leat_type_of_array(array);
    value->revision = ++graph->clock;
    leat_constant_drop(value);
    return leat_array_bytes(array) <= LEAT_SMALL_CONSTANT_BYTES ? leat_constant_load(value, error)
                                                                : LEAT_OK;
}

leat_status leat_constant_set_stored(leat_graph *graph, leat_value *value, const leat_array *array,
                                     const leat_file *file, size_t offset, leat_error *error) {
    return set_stored(graph, value, array, &(leat_stored){file, .offset = offset}, error);
}

leat_status leat_graph_insert_stored(leat_graph *graph, const char *name, const leat_array *array,
                                     const leat_file *file, size_t offset, leat_value **value,
                                     leat_error *error) {
    LEAT_TRY(leat_graph_insert_value(graph, LEAT_VALUE_CONSTANT, name, value, error));
    return leat_constant_set_stored(graph, *value, array, file, offset, error);
}

leat_status leat_graph_insert_widened(leat_graph *graph, const char *name, const leat_array *array,
                                      const leat_file *file, size_t offset, leat_value **value,
                                      leat_error *error) {
    leat_stored place = {file, .offset = offset};
    leat_array wide = *array;
    if (array->dtype != LEAT_FLOAT32) {
        place.narrow_dtype = array->dtype;
        wide.dtype = LEAT_FLOAT32;
    }
    LEAT_TRY(leat_graph_insert_value(graph, LEAT_VALUE_CONSTANT, name, value, error));
    return set_stored(graph, *value, &wide, &place, error);
}

leat_status leat_check_weight(const leat_value *value, const leat_array *array, leat_error *error) {
    const leat_type *type = &value->type;
    leat_dtype dtype = type->dtype != LEAT_DTYPE_UNKNOWN ? type->dtype : value->declared_dtype;
    if (dtype != LEAT_DTYPE_UNKNOWN && array->dtype != dtype)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "weight \"%s\" is %s; expected %s",
                         value->name, leat_dtype_name(array->dtype), leat_dtype_name(dtype));

    bool fits = type->dtype == LEAT_DTYPE_UNKNOWN || type->rank == array->rank;
    for (int axis = 0; fits && axis < type->rank; axis++)
        fits =
            !leat_dim_is_number(type->dims[axis]) || type->dims[axis].number == array->dims[axis];
    if (!fits)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "weight \"%s\" has shape %s; expected %s",
                         value->name, leat_dims_phrase(array->rank, array->dims).chars,
                         leat_shape_phrase(type).chars);
    return LEAT_OK;
}

leat_status leat_stored_read(const leat_stored *stored, size_t offset, void *into,
                             size_t size_bytes, leat_error *error) {
    if (stored->narrow_dtype == LEAT_DTYPE_UNKNOWN)
        return leat_file_read(stored->file, stored->offset + offset, into, size_bytes, error);

    uint16_t halves[WIDENED_AT_ONCE];
    const size_t first = offset / sizeof(float), total = size_bytes / sizeof(float);
    for (size_t done = 0; done < total; done += WIDENED_AT_ONCE) {
        size_t count = leat_min_size(total - done, WIDENED_AT_ONCE);
        LEAT_TRY(leat_file_read(stored->file, stored->offset + (first + done) * sizeof *halves,
                                halves, count * sizeof *halves, error));
        leat_convert(LEAT_FLOAT32, (float *)into + done, stored->narrow_dtype, halves, count);
    }
    return LEAT_OK;
}

static leat_status read_checked(leat_stored *stored, const leat_array *into, leat_error *error) {
    size_t size_bytes = leat_bytes_in_file(into);
    LEAT_TRY(leat_stored_read(stored, 0, into->data, size_bytes, error));

    /* The first reading has only the file's date to go by. */
    uint64_t checksum = XXH3_64bits(into->data, size_bytes) | 1;
    uint64_t known = atomic_load_explicit(&stored->checksum, memory_order_relaxed);
    if (known == 0 && leat_file_is_unchanged(stored->file))
        atomic_store_explicit(&stored->checksum, known = checksum, memory_order_relaxed);
    if (checksum != known)
        return LEAT_FAIL(error, LEAT_IO_ERROR, "\"%s\" has been overwritten since it was loaded",
                         stored->file->path);

    leat_settle_from_file(into);
    return LEAT_OK;
}

static void close_file(void *file) {
    leat_file_close(file);
}

static leat_status borrow_mapped(const leat_stored *stored, leat_array array, leat_tensor **tensor,
                                 leat_error *error) {
    array.data = (void *)(stored->file->bytes + stored->offset);
    LEAT_TRY(leat_tensor_adopt(&array, close_file, (void *)stored->file, tensor, error));
    leat_file_retain(stored->file);
    return LEAT_OK;
}

leat_status leat_constant_map(leat_graph *graph, leat_value *value, const leat_file *file,
                              size_t offset, leat_error *error) {
    if (leat_dtype_in(value->type.dtype, LEAT_NIBBLES))
        return LEAT_OK;

    leat_stored stored = {file, offset, .is_mapped = true};
    bool was_loaded = value->tensor != NULL;
    leat_stored *kept = leat_region_copy(&graph->region, &stored, 1, sizeof stored);
    if (!kept)
        return leat_out_of_memory(error);

    value->stored = kept;
    leat_constant_drop(value);
    return was_loaded ? leat_constant_load(value, error) : LEAT_OK;
}

leat_status leat_constant_read(const leat_value *value, const leat_array *into, leat_error *error) {
    leat_status status = read_checked(value->stored, into, error);
    if (status != LEAT_OK)
        leat_error_prefix(error, "weight \"%s\"", value->name);
    return status;
}

leat_status leat_constant_fetch(const leat_value *value, leat_tensor **tensor, leat_error *error) {
    *tensor = leat_tensor_retain(value->tensor);
    if (*tensor)
        return LEAT_OK;

    leat_array array;
    LEAT_TRY(leat_array_of_type(&value->type, &array, error));
    if (!leat_constant_needs_reading(value))
        return borrow_mapped(value->stored, array, tensor, error);
    LEAT_TRY(leat_tensor_create(array.dtype, array.rank, array.dims, tensor, error));

    leat_status status = leat_constant_read(value, &(*tensor)->array, error);
    if (status != LEAT_OK) {
        leat_tensor_release(*tensor);
        *tensor = NULL;
    }
    return status;
}

static bool is_unread(const leat_value *value) {
    return leat_is_constant(value) && value->stored &&
           atomic_load_explicit(&value->stored->checksum, memory_order_relaxed) == 0;
}

leat_status leat_constants_note(const leat_graph *graph, leat_error *error) {
    for (size_t id = 0; id < graph->values.count; id++) {
        leat_tensor *tensor = NULL;
        if (is_unread(graph->values.items[id]))
            LEAT_TRY(leat_constant_fetch(graph->values.items[id], &tensor, error));
        leat_tensor_release(tensor);
    }
    for (size_t i = 0; i < graph->bodies.count; i++)
        LEAT_TRY(leat_constants_note(graph->bodies.items[i], error));
    return LEAT_OK;
}

leat_status leat_constant_load(leat_value *value, leat_error *error) {
    if (!value->tensor)
        LEAT_TRY(leat_constant_fetch(value, &value->tensor, error));
    value->type.data = leat_tensor_data(value->tensor);
    return LEAT_OK;
}

static leat_status insert_paired(leat_graph *graph, const leat_value *nibbles, int64_t size_bytes,
                                 leat_value **pairs, leat_error *error) {
    leat_tensor *tensor;
    LEAT_TRY(leat_tensor_create(LEAT_UINT8, 1, &size_bytes, &tensor, error));
    leat_pair_nibbles(nibbles->tensor->array.data, nibbles->tensor->array.count,
                      tensor->array.data);
    leat_status status = leat_graph_insert_constant(graph, nibbles->name, tensor, pairs, error);
    leat_tensor_release(tensor);
    return status;
}

leat_status leat_graph_insert_pairs(leat_graph *graph, const leat_value *nibbles,
                                    leat_value **pairs, leat_error *error) {
    int64_t size_bytes = (leat_type_count(&nibbles->type).number + 1) / 2;
    if (!nibbles->stored)
        return insert_paired(graph, nibbles, size_bytes, pairs, error);

    LEAT_TRY(leat_graph_insert_value(graph, LEAT_VALUE_CONSTANT, nibbles->name, pairs, error));
    (*pairs)->stored = nibbles->stored;
    (*pairs)->type = (leat_type){LEAT_UINT8, 1, .dims = {leat_dim_of(size_bytes)}};
    return size_bytes <= LEAT_SMALL_CONSTANT_BYTES ? leat_constant_load(*pairs, error) : LEAT_OK;
}

void leat_constant_drop(leat_value *value) {
    leat_tensor_release(value->tensor);
    value->tensor = NULL;
    value->type.data = NULL;
}
