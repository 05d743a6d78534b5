#include "sched/pool/jam.h"

#include "base/clock.h"
#include "sched/pool/presence.h"

/* The pools that the calling thread is in, at one look. */
typedef struct survey {
    leat_pool *stalled;  /* one in which it holds a task; NULL if none is, or if any is at work */
    uint64_t take_count; /* of all their overflows, which moves if work was done between looks */
} survey;

static survey survey_pools(void) {
    const leat_worker *innermost = leat_current_worker();
    survey found = {0};
    for (const leat_worker *worker = innermost; worker; worker = worker->outer) {
        if (!leat_pool_is_idle(worker->pool))
            return (survey){0};

        bool holds_task = worker != innermost || worker->is_nested;
        if (holds_task && !found.stalled && leat_wake_is_stalled(worker->pool))
            found.stalled = worker->pool;
        found.take_count += leat_overflow_take_count(&worker->pool->overflow);
    }
    return found;
}

/* The clock is read first, so a verdict follows a try for a thread that was made after the pause.
 */
static leat_pool *find_jam(leat_sleeper *waiter) {
    uint64_t now_ns = leat_now_ns();
    survey found = survey_pools();
    if (!found.stalled) {
        waiter->stalled_since_ns = 0;
        return NULL;
    }

    if (waiter->stalled_since_ns == 0 || waiter->take_count != found.take_count) {
        waiter->stalled_since_ns = leat_now_ns();
        waiter->take_count = found.take_count;
    }
    bool is_jammed = now_ns >= waiter->stalled_since_ns + found.stalled->patience_ns ||
                     now_ns < atomic_load(&found.stalled->seating.jammed_until_ns);
    return is_jammed ? found.stalled : NULL;
}

bool leat_wait_is_hopeless(leat_pool *pool, leat_sleeper *waiter) {
    if (waiter->patience == LEAT_WAITS_ON)
        return false;
    if (waiter->patience == LEAT_GIVES_UP_IF_STALLED)
        return leat_wake_is_stalled(pool);

    leat_pool *jammed = find_jam(waiter);
    if (!jammed ||
        (waiter->patience == LEAT_HALTS_IF_JAMMED && !leat_alarms_are_set_within(waiter->scope)))
        return false;

    atomic_store(&jammed->seating.jammed_until_ns, leat_now_ns() + LEAT_JAM_LIFE_NS);
    return true;
}
