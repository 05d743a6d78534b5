/* Which started runs last read and wrote each object, so that later ones can follow them.
 *
 * Only those who start runs touch it, and runs that fail. It refers to runs weakly, and forgets the
 * spent ones whenever it would otherwise grow. */
#ifndef LEAT_SCHED_POOL_LEDGER_H
#define LEAT_SCHED_POOL_LEDGER_H

#include "base/lock.h"
#include "sched/pool/order_state.h"

typedef struct leat_ledger {
    alignas(LEAT_CACHE_LINE) leat_lock lock;
    struct leat_ledger_entry *entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;

    /* A reference to each run that used objects and failed, so that they pass its failure on. */
    leat_run *failed;
    size_t failed_count, most_failed_count;

    leat_run *unreported; /* a failed run that nobody holds, for leat_pool_wait; or NULL */
} leat_ledger;

/* ---- Under the lock, or where no other thread can be ---- */

/* Forgets all objects. */
void leat_ledger_clear(leat_ledger *ledger);

/* Makes room for a run's reads and writes, and adds to `*count` the most runs that it must follow
 * for them. False when memory runs out. */
bool leat_ledger_try_prepare(leat_ledger *ledger, const leat_dependencies *uses, size_t *count);

typedef bool leat_follow_fn(leat_run *run, leat_weak_run leader);

/* Calls `follow` for each of those runs, and then enters the uses. False, with nothing entered, if
 * one of the calls is. */
bool leat_ledger_try_enter(leat_ledger *ledger, const leat_dependencies *uses, leat_weak_run run,
                           leat_follow_fn *follow);

#endif
