/* The memory of runs: made on demand, reused, and freed only with the pool. See run_state.h. */
#ifndef LEAT_SCHED_POOL_SPARES_H
#define LEAT_SCHED_POOL_SPARES_H

#include "base/lock.h"

#include <leat/sched.h>

typedef struct leat_spare_list {
    leat_run *first;
    size_t count;
} leat_spare_list;

/* A pool's; each seat also has a list of its own, which needs no lock. */
typedef struct leat_spares {
    leat_lock lock;
    leat_spare_list list;
    leat_run *made;
} leat_spares;

struct leat_seat;

/* `seat` is the calling thread's in that pool, or NULL. The first gives NULL when memory runs out.
 */
leat_run *leat_spares_take(leat_pool *pool, struct leat_seat *seat);
void leat_spares_give(leat_run *run, struct leat_seat *seat);

void leat_spares_deinit(leat_spares *spares);

#endif
