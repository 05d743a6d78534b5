/* Which started runs last read and wrote each object, so that later ones can follow them.
 *
 * Only those who start runs touch it. It holds a reference to each run that it names, and lets go
 * of the ones that have ended whenever it would otherwise grow. */
#ifndef LEAT_SCHED_POOL_LEDGER_H
#define LEAT_SCHED_POOL_LEDGER_H

#include "base/lock.h"
#include "base/sizes.h"

#include <leat/sched.h>

#include <stdalign.h>

typedef struct leat_ledger {
    alignas(LEAT_CACHE_LINE) leat_lock lock;
    struct leat_ledger_entry *entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;
    leat_run *dropped; /* whose last reference it held; they are closed outside the lock */
} leat_ledger;

/* Forgets all objects without touching a run, and leaves the lock alone. */
void leat_ledger_reset(leat_ledger *ledger);

/* ---- Under the lock ---- */

/* Makes room for a run's reads and writes, and adds to `*count` the most runs that it will follow
 * for them. False when memory runs out. */
bool leat_ledger_try_prepare(leat_ledger *ledger, const leat_dependencies *uses, size_t *count);

typedef void leat_follow_fn(leat_run *run, leat_run *before);

/* Enters them, and calls `follow` for each of those runs. */
void leat_ledger_enter(leat_ledger *ledger, const leat_dependencies *uses, leat_run *run,
                       leat_follow_fn *follow);

/* Lets go of every run that has ended, so that no failure is passed on any longer. */
void leat_ledger_forget_ended(leat_ledger *ledger);

/* Releases the lock, and then calls `close` for each run whose last reference it has let go. */
void leat_ledger_unlock(leat_ledger *ledger, void (*close)(leat_run *run));

#endif
