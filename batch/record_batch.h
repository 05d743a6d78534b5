/* The one form of records in memory, on their way to or from a model. Each input or output has a
 * column, in which its records lie end to end. Neighbours of equal shapes form a group. A batch
 * either owns its columns, or borrows a caller's arrays as they lie. For one thread at a time. */
#ifndef LEAT_BATCH_RECORD_BATCH_H
#define LEAT_BATCH_RECORD_BATCH_H

#include "base/list.h"
#include "base/text.h"
#include "devices/tensor.h"

typedef struct leat_record_group {
    size_t count;
    bool is_bare;       /* its records came without a batch axis, so their outputs have none */
    leat_status status; /* records that have failed have no arrays */
    size_t message;     /* an offset into the messages */
} leat_record_group;

typedef struct leat_column {
    leat_text bytes;
    const char *lent;     /* in place of those until the batch is cleared; or NULL */
    size_t claimed_bytes; /* by groups; the rest are for the next */
} leat_column;

typedef struct leat_record_batch {
    size_t port_count;
    leat_column *columns;       /* if it owns them; or else: */
    const leat_array *borrowed; /* by port: its only group lies along their record axes */
    size_t record_count;
    LEAT_LIST_OF(leat_record_group) groups;
    LEAT_LIST_OF(struct leat_placed {
        leat_array shape;
        size_t offset;
    })
    arrays; /* by group and port */
    leat_text messages;
    leat_store store; /* what the elements point to */
} leat_record_batch;

/* Deinit accepts a zeroed batch. Clearing keeps its memory. */
leat_status leat_record_batch_init(leat_record_batch *batch, size_t port_count, leat_error *error);
void leat_record_batch_deinit(leat_record_batch *batch);
void leat_record_batch_clear(leat_record_batch *batch);

/* The result is only to be read, and needs no deinit. */
static inline leat_record_batch
leat_record_batch_borrow(const leat_array *arrays, size_t port_count, leat_record_group *group) {
    return (leat_record_batch){port_count, .borrowed = arrays, .record_count = group->count,
                               .groups = {group, .count = 1}};
}

/* Claims the next bytes of each column for `count` records with these shapes. A zeroed shape claims
 * none, and what elements point to is copied. It fails if a column ran out of memory. */
leat_status leat_record_batch_claim(leat_record_batch *batch, const leat_array *shapes,
                                    size_t count, bool is_bare, leat_error *error);

/* Copies one record in, and claims it. */
leat_status leat_record_batch_put(leat_record_batch *batch, const leat_array *arrays, bool is_bare,
                                  leat_error *error);

/* Adds records that have failed. They take no bytes. */
leat_status leat_record_batch_fail(leat_record_batch *batch, size_t count, const leat_error *cause,
                                   leat_error *error);

/* Asks `judge` about each good record in turn, and fails those to which it objects. `index` is the
 * record's within its group. */
typedef leat_status leat_judge_fn(void *context, size_t group, size_t index, size_t record,
                                  leat_error *cause);
leat_status leat_record_batch_sift(leat_record_batch *batch, leat_judge_fn *judge, void *context,
                                   leat_error *error);

/* These get rid of the unclaimed bytes of a record that has failed: all, or those for its shapes.
 */
void leat_record_batch_rewind(leat_record_batch *batch);
void leat_record_batch_pass(leat_record_batch *batch, const leat_array *shapes);

/* Of one of an owned group's records; the others follow it. Its data lasts until the batch changes.
 */
leat_array leat_record_batch_array(const leat_record_batch *batch, size_t group, size_t record,
                                   size_t port);

static inline const char *leat_record_batch_message(const leat_record_batch *batch,
                                                    const leat_record_group *group) {
    return batch->messages.chars + group->message;
}

/* Of all columns, and what they point to. */
size_t leat_record_batch_bytes(const leat_record_batch *batch);

#endif
