#include "batch/record_batch.h"

#include "base/error.h"

#include <string.h>

leat_status leat_record_batch_init(leat_record_batch *batch, size_t port_count, leat_error *error) {
    *batch = (leat_record_batch){.columns = leat_alloc(port_count, sizeof *batch->columns)};
    batch->port_count = batch->columns ? port_count : 0;
    return batch->columns ? LEAT_OK : leat_out_of_memory(error);
}

void leat_record_batch_deinit(leat_record_batch *batch) {
    for (size_t i = 0; i < batch->port_count; i++)
        leat_free(batch->columns[i].bytes.chars);
    leat_free(batch->columns);
    leat_free(batch->groups.items);
    leat_free(batch->arrays.items);
    leat_free(batch->messages.chars);
    leat_store_deinit(&batch->store);
}

void leat_record_batch_clear(leat_record_batch *batch) {
    for (size_t i = 0; i < batch->port_count; i++) {
        leat_text_reset(&batch->columns[i].bytes);
        batch->columns[i].lent = NULL;
        batch->columns[i].claimed_bytes = 0;
    }
    leat_text_reset(&batch->messages);
    leat_store_deinit(&batch->store);
    batch->record_count = batch->groups.count = batch->arrays.count = 0;
}

static char *start_of(const leat_column *column) {
    return column->lent ? (char *)column->lent : column->bytes.chars;
}

/* ---- Groups ---- */

static bool continues_last(const leat_record_batch *batch, const leat_array *shapes, bool is_bare) {
    if (batch->groups.count == 0)
        return false;

    const leat_record_group *last = &batch->groups.items[batch->groups.count - 1];
    bool continues = last->status == LEAT_OK && last->is_bare == is_bare;
    for (size_t i = 0; continues && i < batch->port_count; i++)
        continues = leat_same_shape(
            &shapes[i], &batch->arrays.items[batch->arrays.count - batch->port_count + i].shape);
    return continues;
}

/* `shapes` may be NULL. */
static bool open_group(leat_record_batch *batch, leat_record_group group,
                       const leat_array *shapes) {
    if (!leat_reserve(&batch->arrays.items, &batch->arrays.capacity,
                      batch->arrays.count + batch->port_count, sizeof *batch->arrays.items) ||
        !LEAT_APPEND(batch->groups, group))
        return false;

    for (size_t i = 0; i < batch->port_count; i++)
        batch->arrays.items[batch->arrays.count++] = (struct leat_placed){
            shapes ? shapes[i] : (leat_array){0}, batch->columns[i].claimed_bytes};
    return true;
}

leat_status leat_record_batch_claim(leat_record_batch *batch, const leat_array *shapes,
                                    size_t count, bool is_bare, leat_error *error) {
    for (size_t i = 0; i < batch->port_count; i++) {
        leat_column *column = &batch->columns[i];
        if (column->bytes.failed || !leat_text_extend(&column->bytes, 0) || /* even if empty */
            !leat_store_keep(&batch->store, shapes[i].dtype,
                             start_of(column) + column->claimed_bytes, count * shapes[i].count))
            return leat_out_of_memory(error);
    }
    if (!continues_last(batch, shapes, is_bare) &&
        !open_group(batch, (leat_record_group){.is_bare = is_bare}, shapes))
        return leat_out_of_memory(error);

    for (size_t i = 0; i < batch->port_count; i++)
        batch->columns[i].claimed_bytes += count * leat_array_bytes(&shapes[i]);
    batch->groups.items[batch->groups.count - 1].count += count;
    batch->record_count += count;
    return LEAT_OK;
}

leat_status leat_record_batch_put(leat_record_batch *batch, const leat_array *arrays, bool is_bare,
                                  leat_error *error) {
    for (size_t i = 0; i < batch->port_count; i++) {
        /* Where a model declares no types, they may differ from record to record. */
        leat_column *column = &batch->columns[i];
        size_t gap_bytes = -column->claimed_bytes & (leat_dtype_size(arrays[i].dtype) - 1);
        if (leat_text_extend(&column->bytes, gap_bytes))
            column->claimed_bytes += gap_bytes;
        leat_text_add(&column->bytes, arrays[i].data, leat_array_bytes(&arrays[i]));
    }

    leat_status status = leat_record_batch_claim(batch, arrays, 1, is_bare, error);
    if (status != LEAT_OK)
        leat_record_batch_rewind(batch);
    return status;
}

leat_status leat_record_batch_fail(leat_record_batch *batch, size_t count, const leat_error *cause,
                                   leat_error *error) {
    leat_record_group group = {count, .status = cause->status, .message = batch->messages.length};
    batch->messages.failed = false;
    leat_text_add(&batch->messages, cause->message, strlen(cause->message) + 1);
    if (batch->messages.failed || !open_group(batch, group, NULL))
        return leat_out_of_memory(error);
    batch->record_count += count;
    return LEAT_OK;
}

/* Gives `sifted` the records from `begin` to `end` of one of the batch's groups. */
static leat_status keep_part(leat_record_batch *sifted, const leat_record_batch *batch,
                             size_t group, size_t begin, size_t end, leat_error *error) {
    leat_record_group part = batch->groups.items[group];
    part.count = end - begin;
    if (part.count == 0)
        return LEAT_OK;
    if (!open_group(sifted, part, NULL))
        return leat_out_of_memory(error);

    struct leat_placed *arrays = sifted->arrays.items + sifted->arrays.count - batch->port_count;
    for (size_t i = 0; i < batch->port_count; i++) {
        arrays[i] = batch->arrays.items[group * batch->port_count + i];
        arrays[i].offset += begin * leat_array_bytes(&arrays[i].shape);
    }
    sifted->record_count += part.count;
    return LEAT_OK;
}

static leat_status sift_group(leat_record_batch *sifted, const leat_record_batch *batch,
                              size_t group, leat_judge_fn *judge, void *context,
                              leat_error *error) {
    const leat_record_group *own = &batch->groups.items[group];
    size_t first_record = sifted->record_count, begin = 0;
    for (size_t i = 0; own->status == LEAT_OK && i < own->count; i++) {
        leat_error cause;
        if (judge(context, group, i, first_record + i, &cause) == LEAT_OK)
            continue;
        LEAT_TRY(keep_part(sifted, batch, group, begin, i, error));
        LEAT_TRY(leat_record_batch_fail(sifted, 1, &cause, error));
        begin = i + 1;
    }
    return keep_part(sifted, batch, group, begin, own->count, error);
}

/* Only the groups are made anew; no record's bytes move. */
leat_status leat_record_batch_sift(leat_record_batch *batch, leat_judge_fn *judge, void *context,
                                   leat_error *error) {
    leat_record_batch sifted = {batch->port_count, batch->columns, .messages = batch->messages,
                                .store = batch->store};
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < batch->groups.count; i++)
        status = sift_group(&sifted, batch, i, judge, context, error);

    leat_free(batch->groups.items);
    leat_free(batch->arrays.items);
    *batch = sifted;
    return status;
}

void leat_record_batch_rewind(leat_record_batch *batch) {
    for (size_t i = 0; i < batch->port_count; i++) {
        batch->columns[i].bytes.length =
            batch->columns[i].lent ? 0 : batch->columns[i].claimed_bytes;
        batch->columns[i].bytes.failed = false;
    }
}

void leat_record_batch_pass(leat_record_batch *batch, const leat_array *shapes) {
    for (size_t i = 0; i < batch->port_count; i++)
        batch->columns[i].claimed_bytes += leat_array_bytes(&shapes[i]);
}

leat_array leat_record_batch_array(const leat_record_batch *batch, size_t group, size_t record,
                                   size_t port) {
    const struct leat_placed *placed = &batch->arrays.items[group * batch->port_count + port];
    leat_array array = placed->shape;
    array.data =
        start_of(&batch->columns[port]) + placed->offset + record * leat_array_bytes(&array);
    return array;
}

size_t leat_record_batch_bytes(const leat_record_batch *batch) {
    size_t total = leat_store_bytes(&batch->store);
    for (size_t i = 0; i < batch->port_count; i++)
        total += batch->columns[i].bytes.length;
    return total;
}
