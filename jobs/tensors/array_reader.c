#include "jobs/tensors/array_reader.h"

#include "base/error.h"
#include "base/sizes.h"
#include "jobs/tuning.h"

#include <string.h>

/* ---- Elements ---- */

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

static void make_native(const leat_npy_layout *layout, void *elements, size_t count) {
    leat_array array = {elements, count, .dtype = layout->array.dtype};
    if (layout->swapped)
        swap_byte_order(&array);
    if (array.dtype == LEAT_BOOL)
        normalise_bools(&array);
}

/* In elements, for an array of that shape. */
static size_t stride_of(const leat_array *shape, bool is_column_major, int axis) {
    return is_column_major ? leat_array_span(shape, 0, axis)
                           : leat_array_span(shape, axis + 1, shape->rank);
}

/* Fills `part` from the elements that start at `whole->data`, which are laid out for `whole`. */
static void copy_strided(const leat_array *part, const leat_array *whole, bool is_column_major) {
    size_t item_bytes = leat_dtype_size(part->dtype);
    size_t strides[LEAT_MAX_RANK] = {0};
    for (int axis = 0; axis < part->rank; axis++)
        strides[axis] = stride_of(whole, is_column_major, axis);

    int64_t position[LEAT_MAX_RANK] = {0};
    size_t from = 0;
    for (size_t to = 0; to < part->count; to++) {
        memcpy((char *)part->data + to * item_bytes, (char *)whole->data + from * item_bytes,
               item_bytes);
        for (int axis = part->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++position[axis] < part->dims[axis])
                break;
            from -= strides[axis] * (size_t)part->dims[axis];
            position[axis] = 0;
        }
    }
}

/* ---- Whole arrays ---- */

static leat_status read_whole(leat_tape *tape, const leat_stored_array *array, void *into,
                              leat_error *error) {
    leat_array target = array->layout.array, stored = target;
    size_t size_bytes = leat_array_bytes(&target);
    LEAT_TRY(leat_tape_open(tape, array, false, error));
    if (!array->layout.column_major)
        return leat_tape_read(tape, array->offset, into, size_bytes, error);

    target.data = into;
    stored.data = leat_alloc_aligned(size_bytes);
    leat_status status = stored.data
                             ? leat_tape_read(tape, array->offset, stored.data, size_bytes, error)
                             : leat_out_of_memory(error);
    if (status == LEAT_OK)
        copy_strided(&target, &stored, true);
    leat_free(stored.data);
    return status;
}

leat_status leat_read_array(const leat_stored_array *array, void *into, leat_error *error) {
    leat_tape tape;
    leat_status status = read_whole(&tape, array, into, error);
    leat_tape_close(&tape);
    if (status == LEAT_OK)
        make_native(&array->layout, into, array->layout.array.count);
    return leat_blame_source(array->source, status, error);
}

/* ---- Moving along ---- */

static size_t length_of(const leat_array_reader *reader, size_t shard) {
    return (size_t)reader->arrays.items[shard].layout.array.dims[reader->axis];
}

static leat_array with_length(leat_array shape, int axis, size_t length) {
    shape.dims[axis] = (int64_t)length;
    shape.count = leat_array_span(&shape, 0, shape.rank);
    return shape;
}

void leat_array_reader_deinit(leat_array_reader *reader) {
    leat_tape_close(&reader->tape);
    leat_free(reader->window.chars);
    leat_free(reader->arrays.items);
}

size_t leat_array_reader_count(const leat_array_reader *reader) {
    size_t total = 0;
    for (size_t i = 0; i < reader->arrays.count; i++)
        total = leat_saturating_add(total, length_of(reader, i));
    return total;
}

void leat_array_reader_skip(leat_array_reader *reader, size_t count) {
    reader->next += count;
    while (reader->shard + 1 < reader->arrays.count &&
           reader->next >= length_of(reader, reader->shard)) {
        reader->next -= length_of(reader, reader->shard++);
        reader->window_first = reader->window_count = 0;
        leat_tape_close(&reader->tape);
    }
}

size_t leat_array_reader_peek(leat_array_reader *reader, leat_array *shape) {
    leat_array_reader_skip(reader, 0);
    *shape = with_length(reader->arrays.items[reader->shard].layout.array, reader->axis, 1);
    return length_of(reader, reader->shard) - reader->next;
}

/* ---- Reading records ---- */

/* The file has the array as [outer, records, inner]. */
static leat_status fill_window(leat_array_reader *reader, const leat_array *record,
                               size_t inner_bytes, leat_error *error) {
    const leat_stored_array *array = &reader->arrays.items[reader->shard];
    size_t length = length_of(reader, reader->shard), record_bytes = leat_array_bytes(record);
    size_t most = leat_max_size(LEAT_STRIDED_WINDOW_BYTES / record_bytes, 1);
    if (!reader->tape.source)
        LEAT_TRY(leat_tape_open(&reader->tape, array, length > most, error));

    reader->window_first = reader->next;
    reader->window_count = leat_min_size(length - reader->next, most);
    leat_text_reset(&reader->window);
    char *window = leat_text_extend(&reader->window, reader->window_count * record_bytes);
    if (!window)
        return leat_out_of_memory(error);
    if (reader->window_count == length)
        return leat_tape_read(&reader->tape, array->offset, window, reader->window.length, error);

    size_t stretch_bytes = reader->window_count * inner_bytes;
    for (size_t outer = 0; outer < record_bytes / inner_bytes; outer++)
        LEAT_TRY(leat_tape_read(&reader->tape,
                                array->offset + (outer * length + reader->next) * inner_bytes,
                                window + outer * stretch_bytes, stretch_bytes, error));
    return LEAT_OK;
}

static leat_status read_strided(leat_array_reader *reader, leat_array record, size_t count,
                                leat_error *error) {
    bool is_column_major = reader->arrays.items[reader->shard].layout.column_major;
    size_t inner_bytes =
        stride_of(&record, is_column_major, reader->axis) * leat_dtype_size(record.dtype);

    for (size_t end = reader->next + count; reader->next < end; reader->next++) {
        if (reader->next >= reader->window_first + reader->window_count)
            LEAT_TRY(fill_window(reader, &record, inner_bytes, error));
        leat_array window = with_length(record, reader->axis, reader->window_count);
        window.data = reader->window.chars + (reader->next - reader->window_first) * inner_bytes;
        copy_strided(&record, &window, is_column_major);
        record.data = (char *)record.data + leat_array_bytes(&record);
    }
    return LEAT_OK;
}

static leat_status read_records(leat_array_reader *reader, const leat_array *record, size_t count,
                                leat_error *error) {
    const leat_stored_array *array = &reader->arrays.items[reader->shard];
    bool lie_end_to_end = array->layout.column_major
                              ? record->count == 1
                              : leat_array_span(record, 0, reader->axis) == 1;
    if (!lie_end_to_end && record->count > 0)
        return read_strided(reader, *record, count, error);

    if (!reader->tape.source)
        LEAT_TRY(leat_tape_open(&reader->tape, array, false, error));
    size_t record_bytes = leat_array_bytes(record), first = reader->next;
    reader->next += count;
    return leat_tape_read(&reader->tape, array->offset + first * record_bytes, record->data,
                          count * record_bytes, error);
}

leat_status leat_array_reader_read(leat_array_reader *reader, size_t count, void *into,
                                   leat_error *error) {
    leat_array record;
    leat_array_reader_peek(reader, &record);
    record.data = into;

    const leat_stored_array *array = &reader->arrays.items[reader->shard];
    LEAT_TRY(leat_blame_source(array->source, read_records(reader, &record, count, error), error));
    make_native(&array->layout, into, count * record.count);
    return LEAT_OK;
}

leat_status leat_array_reader_check_rest(leat_array_reader *reader, leat_error *error) {
    leat_tape *tape = &reader->tape;
    if (!tape->member)
        return LEAT_OK;
    return leat_blame_source(tape->source, leat_tape_read(tape, tape->size_bytes, NULL, 0, error),
                             error);
}
