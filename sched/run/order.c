#include "sched/run/order.h"

#include "sched/pool/presence.h"
#include "sched/run/started.h"

#include <sched.h>
#include <string.h>

/* ---- The gate. Its latch is held for a few instructions, and never on a run that is spent; so the
 * child of a fork, which leaves the parent's runs alone, cannot find one that is stuck. ---- */

static leat_weak_run weak(leat_run *run) {
    return (leat_weak_run){run, run->order.serial};
}

/* False if the run is spent. Otherwise it is not closed until the latch is released. */
static bool try_latch(leat_weak_run target) {
    _Atomic uint64_t *gate = &target.run->order.gate;
    leat_spin spin = {0};
    for (uint64_t seen = target.serial;
         !atomic_compare_exchange_weak(gate, &seen, target.serial | LEAT_ORDER_LATCHED);
         seen = target.serial) {
        if (leat_run_is_spent(target))
            return false;
        if (!leat_spin_again(&spin))
            sched_yield();
    }
    leat_take_over(gate);
    return true;
}

static void unlatch(leat_weak_run target, bool is_spent) {
    leat_hand_over(&target.run->order.gate);
    atomic_store_explicit(&target.run->order.gate, target.serial + (is_spent ? 2 : 0),
                          memory_order_release);
}

/* ---- Following ---- */

/* Under the latch. */
static bool try_add_follower(leat_order *order, leat_run *follower) {
    size_t count = order->follower_count;
    if (count == leat_max_size(order->follower_capacity, LEAT_FEW_FOLLOWERS)) {
        size_t capacity = 4 * count;
        leat_run **grown = capacity <= UINT32_MAX ? leat_alloc(capacity, sizeof *grown) : NULL;
        if (!grown)
            return false;

        memcpy(grown, leat_order_followers(order), count * sizeof *grown);
        if (order->follower_capacity > 0)
            leat_free(order->followers.many);
        order->followers.many = grown;
        order->follower_capacity = (uint32_t)capacity;
    }
    leat_order_followers(order)[order->follower_count++] = follower;
    return true;
}

/* `leader` has ended, and `run` has not started. */
static void inherit_result(leat_run *run, const leat_run *leader) {
    if (!(leat_run_state(leader) & LEAT_RUN_CAUSES) || !leat_run_halt(run, LEAT_RUN_FAILED))
        return;
    run->blamed = leat_run_origin(leader);
    leat_refcount_retain(&run->blamed->order.references);
}

static leat_weak_run *leaders_of(leat_run *run) {
    return run->has_many_leaders ? run->order.leaders.many : run->order.leaders.few;
}

/* A run ends before it takes its followers, under the latch; so it cannot miss this one. False when
 * memory runs out. */
static bool try_follow(leat_run *run, leat_weak_run leader) {
    if (leat_run_is_spent(leader) || !try_latch(leader))
        return true;

    bool has_room = true;
    if (!leat_run_has_ended(leader.run)) {
        has_room = try_add_follower(&leader.run->order, run);
        leaders_of(run)[run->order.leader_count] = leader;
        run->order.leader_count += has_room;
    } else if (leat_started_has_unreported_failure(leader.run)) {
        inherit_result(run, leader.run);
    }
    unlatch(leader, false);
    return has_room;
}

/* A handle passes its failure on even when that has been reported. */
static bool try_follow_handle(leat_run *run, leat_run *leader) {
    size_t count = run->order.leader_count;
    if (!leat_run_has_ended(leader) && !try_follow(run, weak(leader)))
        return false;
    if (run->order.leader_count == count)
        inherit_result(run, leader);
    return true;
}

leat_run *leat_order_next_leader(leat_run *run, size_t *index) {
    while (*index < run->order.leader_count) {
        leat_weak_run leader = leaders_of(run)[(*index)++];
        if (!try_latch(leader))
            continue;

        bool is_pending = !leat_run_has_ended(leader.run);
        if (is_pending)
            leat_refcount_retain(&leader.run->order.references);
        unlatch(leader, false);
        if (is_pending)
            return leader.run;
    }
    return NULL;
}

/* ---- Starting ---- */

/* More than a run can have leaders. Its pending count has this in it until they are all known. */
#define LINKING ((size_t)UINT32_MAX)

static bool try_make_room_for_leaders(leat_run *run, size_t count) {
    if (count <= LEAT_FEW_LEADERS)
        return true;
    run->order.leaders.many =
        count < LINKING ? leat_alloc(count, sizeof *run->order.leaders.many) : NULL;
    run->has_many_leaders = run->order.leaders.many != NULL;
    return run->has_many_leaders;
}

/* Under the ledger's lock if the run uses objects, since others can then find it. */
static bool try_link(leat_run *run, const leat_dependencies *dependencies) {
    leat_ledger *ledger = &run->pool->ledger;
    size_t most_leaders = dependencies->after_count;
    if ((run->uses_objects && !leat_ledger_try_prepare(ledger, dependencies, &most_leaders)) ||
        !try_make_room_for_leaders(run, most_leaders))
        return false;

    for (size_t i = 0; i < dependencies->after_count; i++)
        if (dependencies->after[i] && !try_follow_handle(run, dependencies->after[i]))
            return false;
    return !run->uses_objects || leat_ledger_try_enter(ledger, dependencies, weak(run), try_follow);
}

/* For one of the calling thread's seat. */
static void count_run(_Atomic uint64_t *count) {
    leat_hand_over(count);
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                          memory_order_release);
}

static void begin(leat_run *run, const leat_dependencies *dependencies, bool has_handle) {
    leat_order *order = &run->order;
    run->keeper = LEAT_KEPT_BY_REFERENCES;
    run->has_handle = has_handle;
    atomic_store_explicit(&order->is_held, has_handle, memory_order_relaxed);
    run->uses_objects = dependencies->read_count > 0 || dependencies->write_count > 0;
    run->has_dependencies = run->uses_objects || dependencies->after_count > 0;
    order->serial = atomic_load_explicit(&order->gate, memory_order_relaxed);
    order->leader_count = 0;
    atomic_store_explicit(&order->pending_count, LINKING, memory_order_relaxed);
    atomic_store_explicit(&order->references, 1 + has_handle, memory_order_relaxed);

    leat_seat *seat = leat_current_seat(run->pool);
    if (seat)
        count_run(&seat->started_count);
    else
        atomic_fetch_add(&run->pool->started_count, 1);
}

/* Some leaders may count on it already, so it goes on, as a run that does nothing. */
static void disown(leat_run *run) {
    leat_run_make_empty(run);
    run->has_handle = false;
    atomic_store_explicit(&run->order.is_held, false, memory_order_relaxed);
    atomic_store_explicit(&run->order.references, 1, memory_order_relaxed);
}

bool leat_order_try_start(leat_run *run, const leat_dependencies *dependencies, leat_run **handle) {
    begin(run, dependencies, handle != NULL);
    if (run->uses_objects)
        leat_lock_acquire(&run->pool->ledger.lock);
    bool is_linked = try_link(run, dependencies);
    if (run->uses_objects)
        leat_lock_release(&run->pool->ledger.lock);

    if (!is_linked)
        disown(run);
    else if (handle)
        *handle = run;

    if (leat_refcount_release_held(&run->order.pending_count, LINKING - run->order.leader_count))
        leat_submit(leat_run_first_item(run));
    return is_linked;
}

/* ---- Failed runs that used objects ---- */

/* Under the ledger's lock. Marks the failures that some handle can still report. */
static void mark_audible(const leat_ledger *ledger) {
    for (leat_run *run = ledger->failed; run; run = run->next_failed)
        leat_run_origin(run)->order.can_be_heard = leat_run_origin(run)->order.is_held;
    for (leat_run *run = ledger->failed; run; run = run->next_failed)
        leat_run_origin(run)->order.can_be_heard |= run->order.is_held;
}

/* Under the ledger's lock. Gives a chain of those that are spent from now on: the reported ones,
 * and for the pool's wait those that only it can report. */
static leat_run *prune_failed(leat_ledger *ledger, bool is_for_wait) {
    leat_run *spent = NULL;
    for (leat_run **place = &ledger->failed, *run; (run = *place);) {
        if (leat_started_has_unreported_failure(run) &&
            (!is_for_wait || leat_run_origin(run)->order.can_be_heard)) {
            place = &run->next_failed;
            continue;
        }

        try_latch(weak(run));
        unlatch(weak(run), true);
        *place = run->next_failed;
        run->next_failed = spent;
        spent = run;
        ledger->failed_count--;
    }
    ledger->most_failed_count = 2 * ledger->failed_count;
    return spent;
}

static void release_chain(leat_run *run) {
    for (leat_run *next; run; run = next) {
        next = run->next_failed;
        leat_started_release(run);
    }
}

/* Takes over the run's own reference. */
static void keep_failed(leat_run *run) {
    leat_ledger *ledger = &run->pool->ledger;
    leat_lock_acquire(&ledger->lock);
    run->next_failed = ledger->failed;
    ledger->failed = run;
    bool is_due = ++ledger->failed_count > ledger->most_failed_count;
    leat_run *spent = is_due ? prune_failed(ledger, false) : NULL;
    leat_lock_release(&ledger->lock);
    release_chain(spent);
}

/* Another thread may have started a run since. */
void leat_order_forget_failures(leat_pool *pool) {
    leat_lock_acquire(&pool->ledger.lock);
    mark_audible(&pool->ledger);
    leat_run *spent = prune_failed(&pool->ledger, true);
    if (!pool->ledger.failed && leat_pool_is_drained(pool))
        leat_ledger_clear(&pool->ledger);
    leat_lock_release(&pool->ledger.lock);
    release_chain(spent);
}

/* ---- Ending ---- */

/* Of a run in progress. The gate's line is needed anyway, and the serial number's is not. */
static leat_weak_run weak_by_gate(leat_run *run) {
    uint64_t gate = atomic_load_explicit(&run->order.gate, memory_order_relaxed);
    return (leat_weak_run){run, gate & ~(uint64_t)LEAT_ORDER_LATCHED};
}

size_t leat_order_prefetch_followers(leat_run *run) {
    if (!run->has_handle && !run->uses_objects)
        return 0;

    leat_weak_run self = weak_by_gate(run);
    try_latch(self);
    size_t count = run->order.follower_count;
    for (size_t i = 0; i < leat_min_size(count, LEAT_PREFETCHED_FOLLOWERS); i++)
        leat_run_prefetch(leat_order_followers(&run->order)[i]);
    unlatch(self, false);
    return count;
}

/* As in a graph, the first that is ready is kept and the others are published. */
static leat_run *release_followers(leat_run *run, leat_seat *seat) {
    leat_run **followers = leat_order_followers(&run->order), *kept = NULL;
    size_t count = run->order.follower_count;

    for (size_t i = 0, fetched = 0; i < count; i++) {
        while (fetched < count && fetched < i + LEAT_PREFETCHED_FOLLOWERS)
            leat_run_prefetch(followers[fetched++]);

        inherit_result(followers[i], run);
        if (!leat_refcount_release_held(&followers[i]->order.pending_count, 1))
            continue;

        if (kept)
            leat_queues_publish(seat, leat_run_first_item(followers[i]));
        else
            kept = followers[i];
    }
    leat_order_forget_followers(&run->order);
    return kept;
}

/* It has ended before its followers start, so that they can read its result without waiting. */
leat_run *leat_order_end(leat_run *run) {
    leat_seat *seat = leat_current_seat(run->pool);
    if (run->has_callback && !run->has_handle)
        leat_started_mark_failure(run, LEAT_RUN_EXCUSED);
    leat_scope_end(run->pool, &run->scope, LEAT_RUN_SETTLED);

    leat_weak_run self = weak_by_gate(run);
    bool passes_failure_on = run->uses_objects && leat_started_has_unreported_failure(run);
    try_latch(self);
    unlatch(self, !passes_failure_on);

    leat_run *follower = release_followers(run, seat);
    if (passes_failure_on)
        keep_failed(run);
    else
        leat_started_release(run);
    count_run(&seat->ended_count);
    return follower;
}
