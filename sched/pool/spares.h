/* The memory of runs, groups and children: made on demand, reused, and freed only with the pool.
 *
 * Each seat has lists of its own, which need no lock. Records are often taken on one seat and given
 * back on another, so they pass through the pool in whole batches. */
#ifndef LEAT_SCHED_POOL_SPARES_H
#define LEAT_SCHED_POOL_SPARES_H

#include "base/lock.h"
#include "base/sizes.h"
#include "sched/tuning.h"

#include <stdalign.h>

typedef enum leat_record_kind {
    LEAT_RECORD_RUN,
    LEAT_RECORD_GROUP,
    LEAT_RECORD_CHILD,
    LEAT_RECORD_KIND_COUNT
} leat_record_kind;

/* The start of every record. The rest is zero at first, and is kept from one use to the next. */
typedef struct leat_spare {
    struct leat_spare *next, *next_batch;
} leat_spare;

typedef struct leat_spare_list {
    leat_spare *first;
    size_t count;
    leat_spare *batch; /* a whole one in reserve, or NULL */
} leat_spare_list;

/* A pool's records of one kind. */
typedef struct leat_spares {
    alignas(LEAT_CACHE_LINE) leat_lock lock;
    size_t record_bytes;
    leat_spare *batches;
    leat_spare_list common; /* for threads without a seat */
    struct leat_slab *slabs;
} leat_spares;

void leat_spares_init(leat_spares *spares, size_t record_bytes);

/* Accepts zeroed spares. */
void leat_spares_deinit(leat_spares *spares);

/* Calls `visit` on every record that was made, in use or not. No other thread may be using them. */
void leat_spares_visit(leat_spares *spares, void (*visit)(void *record));

/* The records that have been made, for tests. */
size_t leat_spares_count(leat_spares *spares);

__attribute__((noinline)) void *leat_spares_take_slowly(leat_spares *spares, leat_spare_list *own);
__attribute__((noinline)) void leat_spares_give_slowly(leat_spares *spares, leat_spare_list *own,
                                                       leat_spare *record);

static inline void *leat_spare_list_pop(leat_spare_list *list) {
    leat_spare *record = list->first;
    list->first = record->next;
    list->count--;
    return record;
}

static inline void leat_spare_list_push(leat_spare_list *list, leat_spare *record) {
    record->next = list->first;
    list->first = record;
    list->count++;
}

/* `own` is of the calling thread's seat, or NULL. The first gives NULL when memory runs out. */
static inline void *leat_spares_take(leat_spares *spares, leat_spare_list *own) {
    return own && own->first ? leat_spare_list_pop(own) : leat_spares_take_slowly(spares, own);
}

static inline void leat_spares_give(leat_spares *spares, leat_spare_list *own, void *record) {
    if (own && own->count < LEAT_RECORDS_PER_BATCH)
        leat_spare_list_push(own, record);
    else
        leat_spares_give_slowly(spares, own, record);
}

#endif
