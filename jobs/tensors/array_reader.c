#include "jobs/tensors/array_reader.h"

#include "base/error.h"
#include "base/sizes.h"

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

/* ---- Records that do not lie end to end. The file has the array as [outer, records, inner]. ----
 */

static bool lie_end_to_end(const leat_array_read *read) {
    const leat_array *record = &read->record;
    return record->count == 0 ||
           (read->array->layout.column_major ? record->count == 1
                                             : leat_array_span(record, 0, read->axis) == 1);
}

static size_t array_length(const leat_array_read *read) {
    return (size_t)read->array->layout.array.dims[read->axis];
}

static size_t inner_bytes(const leat_array_read *read) {
    return stride_of(&read->record, read->array->layout.column_major, read->axis) *
           leat_dtype_size(read->record.dtype);
}

/* That many records from `first` on, in the file's order of elements. */
static leat_status read_window(leat_tape *tape, const leat_array_read *read, size_t first,
                               size_t count, char *window, leat_error *error) {
    size_t record_bytes = leat_array_bytes(&read->record), length = array_length(read);
    if (count == length)
        return leat_tape_read(tape, read->array->offset, window, count * record_bytes, error);

    size_t inner = inner_bytes(read);
    for (size_t outer = 0; outer < record_bytes / inner; outer++)
        LEAT_TRY(leat_tape_read(tape, read->array->offset + (outer * length + first) * inner,
                                window + outer * count * inner, count * inner, error));
    return LEAT_OK;
}

/* Copies the read's record `index` from a window of that many, in which it is at `place`. */
static void take_record(const leat_array_read *read, size_t index, char *window, size_t count,
                        size_t place) {
    leat_array record = read->record, whole = with_length(record, read->axis, count);
    record.data = (char *)record.data + index * leat_array_bytes(&record);
    whole.data = window + place * inner_bytes(read);
    copy_strided(&record, &whole, read->array->layout.column_major);
}

static size_t window_capacity(const leat_array_read *read) {
    return leat_max_size(LEAT_STRIDED_WINDOW_BYTES / leat_array_bytes(&read->record), 1);
}

static leat_status read_ahead(leat_array_reader *reader, const leat_array_read *read, size_t first,
                              leat_error *error) {
    reader->window_first = first;
    reader->window_count = leat_min_size(array_length(read) - first, window_capacity(read));
    leat_text_reset(&reader->window);
    char *window =
        leat_text_extend(&reader->window, reader->window_count * leat_array_bytes(&read->record));
    return window ? read_window(&reader->tape, read, first, reader->window_count, window, error)
                  : leat_out_of_memory(error);
}

static leat_status read_by_window(leat_array_reader *reader, const leat_array_read *read,
                                  leat_error *error) {
    for (size_t i = 0, next = read->first; i < read->count; i++, next++) {
        if (next >= reader->window_first + reader->window_count)
            LEAT_TRY(read_ahead(reader, read, next, error));
        take_record(read, i, reader->window.chars, reader->window_count,
                    next - reader->window_first);
    }
    return LEAT_OK;
}

static leat_status read_strided(leat_array_read *read, leat_error *error) {
    char *window = leat_alloc_aligned(read->count * leat_array_bytes(&read->record));
    leat_status status =
        window ? read_window(&read->tape, read, read->first, read->count, window, error)
               : leat_out_of_memory(error);
    for (size_t i = 0; status == LEAT_OK && i < read->count; i++)
        take_record(read, i, window, read->count, i);
    leat_free(window);
    return status;
}

/* ---- Reading records ---- */

static size_t offset_of(const leat_array_read *read) {
    return read->array->offset + read->first * leat_array_bytes(&read->record);
}

static size_t size_of(const leat_array_read *read) {
    return read->count * leat_array_bytes(&read->record);
}

/* What is compressed is read at once. So are records that would take many short reads, and those of
 * a shard that is met while too many others are open. */
static leat_status claim(leat_array_reader *reader, leat_array_read *read, leat_error *error) {
    leat_tape *tape = &reader->tape;
    atomic_size_t *lent_count = &reader->lent_counts[reader->shard % LEAT_MOST_LENT_SHARDS];
    bool is_plain = lie_end_to_end(read);
    if (!tape->source) {
        reader->may_lend = false;
        LEAT_TRY(leat_tape_open(tape, read->array,
                                !is_plain && array_length(read) > window_capacity(read), error));
    }
    reader->may_lend |= tape->file && atomic_load_explicit(lent_count, memory_order_relaxed) == 0;

    if (is_plain && !reader->may_lend)
        return leat_tape_read(tape, offset_of(read), read->record.data, size_of(read), error);
    if (!is_plain && (!reader->may_lend || tape->checksum ||
                      read->count * inner_bytes(read) < LEAT_LEAST_STRIDED_READ_BYTES))
        return read_by_window(reader, read, error);

    atomic_fetch_add_explicit(lent_count, 1, memory_order_relaxed);
    read->lent_count = lent_count;
    return leat_tape_lend(tape, offset_of(read), size_of(read), &read->tape, error);
}

leat_status leat_array_reader_claim(leat_array_reader *reader, size_t count, void *into,
                                    leat_array_read *read, leat_error *error) {
    leat_array record;
    leat_array_reader_peek(reader, &record);
    record.data = into;
    *read = (leat_array_read){&reader->arrays.items[reader->shard], record, reader->axis,
                              reader->next, .count = count};
    reader->next += count;
    return leat_blame_source(read->array->source, claim(reader, read, error), error);
}

leat_status leat_array_read_finish(leat_array_read *read, leat_error *error) {
    leat_status status = LEAT_OK;
    if (read->tape.source && lie_end_to_end(read))
        status =
            leat_tape_read(&read->tape, offset_of(read), read->record.data, size_of(read), error);
    else if (read->tape.source)
        status = read_strided(read, error);
    leat_tape_close(&read->tape);
    if (read->lent_count)
        atomic_fetch_sub_explicit(read->lent_count, 1, memory_order_relaxed);

    LEAT_TRY(leat_blame_source(read->array->source, status, error));
    make_native(&read->array->layout, read->record.data, read->count * read->record.count);
    return LEAT_OK;
}

leat_status leat_array_reader_check_rest(leat_array_reader *reader, leat_error *error) {
    leat_tape *tape = &reader->tape;
    if (!tape->member)
        return LEAT_OK;
    return leat_blame_source(tape->source, leat_tape_read(tape, tape->size_bytes, NULL, 0, error),
                             error);
}
