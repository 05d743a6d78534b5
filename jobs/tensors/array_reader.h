/* One input's arrays, from all its shards, read as a row of records. For one thread at a time. */
#ifndef LEAT_JOBS_TENSORS_ARRAY_READER_H
#define LEAT_JOBS_TENSORS_ARRAY_READER_H

#include "jobs/tensors/stored.h"
#include "jobs/tuning.h"

/* A zeroed one has no arrays. */
typedef struct leat_array_reader {
    LEAT_LIST_OF(leat_stored_array) arrays;
    int axis; /* along which records lie */

    size_t shard, next; /* the array that is being read, and the record within it */
    leat_tape tape;
    leat_text window; /* records read ahead, in the file's order of elements */
    size_t window_first, window_count;

    /* Unfinished reads, which keep their files open, by shard modulo the size. Relaxed. */
    atomic_size_t lent_counts[LEAT_MOST_LENT_SHARDS];
    bool may_lend; /* the tape */
} leat_array_reader;

void leat_array_reader_deinit(leat_array_reader *reader);

size_t leat_array_reader_count(const leat_array_reader *reader);
void leat_array_reader_skip(leat_array_reader *reader, size_t count);

/* The next record's shape, with a size of 1 on the axis, and how many in a row come from its array.
 * At the end that is 0, and the shape is the last array's. */
size_t leat_array_reader_peek(leat_array_reader *reader, leat_array *shape);

/* Records that have been claimed. Any one thread may then finish reading them. */
typedef struct leat_array_read {
    const leat_stored_array *array;
    leat_array record; /* the shape of each, and where the first goes */
    int axis;
    size_t first, count; /* within the array */
    leat_tape tape;      /* closed if they had to be read in their turn; close it in any case */
    atomic_size_t *lent_count; /* that it is in, or NULL */
} leat_array_read;

/* Elements come row-major and in this machine's byte order. The first claims no more records than
 * leat_array_reader_peek allows; the last reads a whole array. */
leat_status leat_array_reader_claim(leat_array_reader *reader, size_t count, void *into,
                                    leat_array_read *read, leat_error *error);
leat_status leat_array_read_finish(leat_array_read *read, leat_error *error);
leat_status leat_read_array(const leat_stored_array *array, void *into, leat_error *error);

/* After the last read. An array in a .npz file has one checksum, so its rest must be read too. */
leat_status leat_array_reader_check_rest(leat_array_reader *reader, leat_error *error);

#endif
