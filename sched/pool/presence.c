#include "sched/pool/presence.h"

#include "sched/pool/pool.h"

_Thread_local leat_worker *leat_innermost_worker;

bool leat_thread_is_worker(void) {
    return leat_current_worker() != NULL;
}

/* Once the item is out its run may end, and the pool's owner may then destroy the pool. */
void leat_submit(leat_item item) {
    leat_pool *pool = item.scope->run->pool;
    leat_seat *seat = leat_current_seat(pool);
    if (seat) {
        leat_queues_publish(seat, item);
        return;
    }

    atomic_fetch_add(&pool->visitor_count, 1);
    leat_queues_publish(NULL, item);
    leat_pool_end_visit(pool);
}
