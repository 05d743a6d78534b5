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

/* For a stall that began then. */
static unsigned count_halvings(leat_jam *jam, uint64_t since_ns) {
    bool follows_last = since_ns < atomic_load(&jam->time_ns) + LEAT_JAM_LIFE_NS;
    return follows_last ? atomic_load(&jam->halving_count) : 0;
}

/* A waiter that only tries again, and has freed no thread, halves nothing. */
static void note_giving_up(leat_pool *pool, uint64_t since_ns) {
    const unsigned most_halvings = 63;
    leat_jam *jam = &pool->jam;
    uint64_t take_count = leat_overflow_take_count(&pool->overflow);
    unsigned count = count_halvings(jam, since_ns);
    count += atomic_exchange(&jam->take_count, take_count) != take_count && count < most_halvings;

    atomic_store(&jam->halving_count, count);
    atomic_store(&jam->time_ns, leat_now_ns());
}

/* The clock is read before the survey, so the try for a thread comes after the whole wait. */
static leat_pool *find_jam(leat_sleeper *waiter) {
    uint64_t now_ns = leat_now_ns();
    survey found = survey_pools();
    if (!found.stalled) {
        waiter->stalled_since_ns = 0;
        return NULL;
    }

    if (waiter->stalled_since_ns == 0 || waiter->take_count != found.take_count) {
        waiter->stalled_since_ns = now_ns = leat_now_ns();
        waiter->take_count = found.take_count;
    }
    unsigned halving_count = count_halvings(&found.stalled->jam, waiter->stalled_since_ns);
    uint64_t patience_ns = found.stalled->patience_ns >> halving_count;
    return now_ns - waiter->stalled_since_ns >= patience_ns ? found.stalled : NULL;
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

    note_giving_up(jammed, waiter->stalled_since_ns);
    return true;
}
