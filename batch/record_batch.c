#include "batch/record_batch.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

leat_status leat_parcel_init(leat_parcel *parcel, size_t port_count, leat_error *error) {
    *parcel = (leat_parcel){.columns = leat_alloc(port_count, sizeof *parcel->columns)};
    parcel->port_count = parcel->columns ? port_count : 0;
    return parcel->columns ? LEAT_OK : leat_out_of_memory(error);
}

void leat_parcel_deinit(leat_parcel *parcel) {
    for (size_t i = 0; i < parcel->port_count; i++)
        leat_free(parcel->columns[i].bytes.chars);
    leat_free(parcel->columns);
    leat_free(parcel->groups.items);
    leat_free(parcel->arrays.items);
    leat_free(parcel->messages.chars);
    leat_store_deinit(&parcel->store);
}

void leat_parcel_clear(leat_parcel *parcel) {
    for (size_t i = 0; i < parcel->port_count; i++) {
        leat_text_reset(&parcel->columns[i].bytes);
        parcel->columns[i].claimed_bytes = 0;
    }
    leat_text_reset(&parcel->messages);
    leat_store_deinit(&parcel->store);
    parcel->record_count = parcel->groups.count = parcel->arrays.count = 0;
}

/* ---- Groups ---- */

static bool continues_last(const leat_parcel *parcel, const leat_array *shapes, bool is_bare) {
    if (parcel->groups.count == 0)
        return false;

    const leat_group *last = &parcel->groups.items[parcel->groups.count - 1];
    bool continues = last->status == LEAT_OK && last->is_bare == is_bare;
    for (size_t i = 0; continues && i < parcel->port_count; i++)
        continues = leat_same_shape(
            &shapes[i], &parcel->arrays.items[parcel->arrays.count - parcel->port_count + i].shape);
    return continues;
}

/* `shapes` may be NULL. */
static bool open_group(leat_parcel *parcel, leat_group group, const leat_array *shapes) {
    if (!leat_reserve(&parcel->arrays.items, &parcel->arrays.capacity,
                      parcel->arrays.count + parcel->port_count, sizeof *parcel->arrays.items) ||
        !LEAT_APPEND(parcel->groups, group))
        return false;

    for (size_t i = 0; i < parcel->port_count; i++)
        parcel->arrays.items[parcel->arrays.count++] = (struct leat_placed){
            shapes ? shapes[i] : (leat_array){0}, parcel->columns[i].claimed_bytes};
    return true;
}

leat_status leat_parcel_claim(leat_parcel *parcel, const leat_array *shapes, size_t count,
                              bool is_bare, leat_error *error) {
    for (size_t i = 0; i < parcel->port_count; i++) {
        leat_column *column = &parcel->columns[i];
        if (column->bytes.failed || !leat_text_extend(&column->bytes, 0) || /* even if empty */
            !leat_store_keep(&parcel->store, shapes[i].dtype,
                             column->bytes.chars + column->claimed_bytes, count * shapes[i].count))
            return leat_out_of_memory(error);
    }
    if (!continues_last(parcel, shapes, is_bare) &&
        !open_group(parcel, (leat_group){.is_bare = is_bare}, shapes))
        return leat_out_of_memory(error);

    for (size_t i = 0; i < parcel->port_count; i++)
        parcel->columns[i].claimed_bytes += count * leat_array_bytes(&shapes[i]);
    parcel->groups.items[parcel->groups.count - 1].count += count;
    parcel->record_count += count;
    return LEAT_OK;
}

leat_status leat_parcel_put(leat_parcel *parcel, const leat_array *arrays, bool is_bare,
                            leat_error *error) {
    for (size_t i = 0; i < parcel->port_count; i++) {
        /* Where a model declares no types, they may differ from record to record. */
        leat_column *column = &parcel->columns[i];
        size_t gap_bytes = -column->claimed_bytes & (leat_dtype_size(arrays[i].dtype) - 1);
        if (leat_text_extend(&column->bytes, gap_bytes))
            column->claimed_bytes += gap_bytes;
        leat_text_add(&column->bytes, arrays[i].data, leat_array_bytes(&arrays[i]));
    }

    leat_status status = leat_parcel_claim(parcel, arrays, 1, is_bare, error);
    if (status != LEAT_OK)
        leat_parcel_rewind(parcel);
    return status;
}

leat_status leat_parcel_fail(leat_parcel *parcel, size_t count, const leat_error *cause,
                             leat_error *error) {
    leat_group group = {count, .status = cause->status, .message = parcel->messages.length};
    parcel->messages.failed = false;
    leat_text_add(&parcel->messages, cause->message, strlen(cause->message) + 1);
    if (parcel->messages.failed || !open_group(parcel, group, NULL))
        return leat_out_of_memory(error);
    parcel->record_count += count;
    return LEAT_OK;
}

/* Gives `sifted` the records from `begin` to `end` of one of the parcel's groups. */
static leat_status keep_part(leat_parcel *sifted, const leat_parcel *parcel, size_t group,
                             size_t begin, size_t end, leat_error *error) {
    leat_group part = parcel->groups.items[group];
    part.count = end - begin;
    if (part.count == 0)
        return LEAT_OK;
    if (!open_group(sifted, part, NULL))
        return leat_out_of_memory(error);

    struct leat_placed *arrays = sifted->arrays.items + sifted->arrays.count - parcel->port_count;
    for (size_t i = 0; i < parcel->port_count; i++) {
        arrays[i] = parcel->arrays.items[group * parcel->port_count + i];
        arrays[i].offset += begin * leat_array_bytes(&arrays[i].shape);
    }
    sifted->record_count += part.count;
    return LEAT_OK;
}

static leat_status sift_group(leat_parcel *sifted, const leat_parcel *parcel, size_t group,
                              leat_judge_fn *judge, void *context, leat_error *error) {
    const leat_group *own = &parcel->groups.items[group];
    size_t first_record = sifted->record_count, begin = 0;
    for (size_t i = 0; own->status == LEAT_OK && i < own->count; i++) {
        leat_error cause;
        if (judge(context, group, i, first_record + i, &cause) == LEAT_OK)
            continue;
        LEAT_TRY(keep_part(sifted, parcel, group, begin, i, error));
        LEAT_TRY(leat_parcel_fail(sifted, 1, &cause, error));
        begin = i + 1;
    }
    return keep_part(sifted, parcel, group, begin, own->count, error);
}

/* Only the groups are made anew; no record's bytes move. */
leat_status leat_parcel_sift(leat_parcel *parcel, leat_judge_fn *judge, void *context,
                             leat_error *error) {
    leat_parcel sifted = {parcel->port_count, parcel->columns, .messages = parcel->messages,
                          .store = parcel->store};
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < parcel->groups.count; i++)
        status = sift_group(&sifted, parcel, i, judge, context, error);

    leat_free(parcel->groups.items);
    leat_free(parcel->arrays.items);
    *parcel = sifted;
    return status;
}

void leat_parcel_rewind(leat_parcel *parcel) {
    for (size_t i = 0; i < parcel->port_count; i++) {
        parcel->columns[i].bytes.length = parcel->columns[i].claimed_bytes;
        parcel->columns[i].bytes.failed = false;
    }
}

void leat_parcel_pass(leat_parcel *parcel, const leat_array *shapes) {
    for (size_t i = 0; i < parcel->port_count; i++)
        parcel->columns[i].claimed_bytes += leat_array_bytes(&shapes[i]);
}

leat_array leat_parcel_array(const leat_parcel *parcel, size_t group, size_t record, size_t port) {
    const struct leat_placed *placed = &parcel->arrays.items[group * parcel->port_count + port];
    leat_array array = placed->shape;
    array.data =
        parcel->columns[port].bytes.chars + placed->offset + record * leat_array_bytes(&array);
    return array;
}

size_t leat_parcel_bytes(const leat_parcel *parcel) {
    size_t total = leat_store_bytes(&parcel->store);
    for (size_t i = 0; i < parcel->port_count; i++)
        total += parcel->columns[i].bytes.length;
    return total;
}
