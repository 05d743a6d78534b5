#include "sched/run/worker.h"

#include "base/clock.h"
#include "base/stack.h"
#include "sched/pool/staff.h"
#include "sched/run/execute.h"
#include "sched/run/search.h"
#include "sched/run/task.h"

/* ---- Giving way ---- */

static bool has_spare_workers(leat_seating *seating) {
    return atomic_load(&seating->vacant_count) > 0 || atomic_load(&seating->searching_count) > 0;
}

/* Staff can do any work, so they give way to a caller that is as urgent as they are; a waiter does
 * only to a higher tier. A task that wants this very seat back may get it sooner, from a worker
 * that is not tied to it. */
static bool is_seat_wanted(const leat_worker *worker, int tier) {
    bool can_move = !worker->is_nested && atomic_load(&worker->pool->seating.vacant_count) > 0;
    return leat_seat_is_claimed(worker->seat, can_move ? 0 : tier + worker->is_nested) ||
           leat_seat_is_requested(worker->seat, worker->awaited ? tier + 1 : tier);
}

/* A waiter also lends its seat to a higher tier's work that nobody else is free for. */
bool leat_worker_is_outranked(leat_worker *worker, int urgency) {
    int tier = leat_tier_of(urgency) > worker->tier ? leat_tier_of(urgency) : worker->tier;
    worker->is_leaving = worker->is_leaving || is_seat_wanted(worker, tier);
    if (worker->is_leaving)
        return true;

    int top_urgency = leat_queues_top_urgency(worker->pool, urgency);
    worker->is_leaving = worker->awaited && leat_tier_of(top_urgency) > tier &&
                         !has_spare_workers(&worker->pool->seating);
    return top_urgency > urgency;
}

/* `thread` is NULL for a waiter. With nothing to do, a worker gives way to any seeker. */
static bool has_reason_to_stop(leat_worker *worker, const leat_thread *thread) {
    if (thread ? leat_staff_is_dismissed(thread) : leat_wait_is_over(worker->pool, worker->awaited))
        return true;
    if (atomic_load_explicit(&worker->pool->alerts, memory_order_relaxed) & LEAT_ALERT_SEEKERS)
        worker->is_leaving =
            leat_seat_is_claimed(worker->seat, 0) || leat_seat_is_requested(worker->seat, 0);
    return worker->is_leaving;
}

/* It looks before it gives way, so that whoever is given a seat does one task at least. */
static bool spin_to_find(leat_worker *worker, const leat_thread *thread, leat_item *item) {
    leat_spin spin = {.yields = worker->pool->is_crowded};
    while (!leat_try_find_work(worker->seat, worker->awaited, item)) {
        if (has_reason_to_stop(worker, thread))
            return false;
        if (!leat_spin_again(&spin)) {
            leat_seat_count(worker->seat, LEAT_COUNTER_SLEEPS, 1);
            return false;
        }
    }
    return true;
}

/* ---- Staff ---- */

/* Works until there is nothing to do or the seat is wanted. Starts out counted as searching. */
static void serve_seated(leat_worker *worker, const leat_thread *thread) {
    leat_seat *seat = worker->seat;
    atomic_size_t *searching_count = &worker->pool->seating.searching_count;
    worker->is_leaving = false;

    for (leat_item item; spin_to_find(worker, thread, &item);) {
        leat_seat_set_busy(seat, true);
        atomic_fetch_sub(searching_count, 1);
        leat_wake_recheck(worker->pool, seat->place);

        do
            leat_execute(worker, item);
        while (!worker->is_leaving && leat_try_find_work(seat, NULL, &item));
        if (worker->is_leaving)
            return;

        atomic_fetch_add(searching_count, 1);
        leat_seat_set_busy(seat, false);
        leat_wake_if_drained(worker->pool);
    }
    atomic_fetch_sub(searching_count, 1);
}

static void serve(leat_thread *thread) {
    leat_worker worker = {.pool = thread->seat->pool,
                          .seat = thread->seat,
                          .stack_mark = UINTPTR_MAX,
                          .fork_generation = leat_fork_generation()};
    leat_innermost_worker = &worker;
    while (leat_staff_sleep(thread)) {
        worker.is_seated = true;
        serve_seated(&worker, thread);
        worker.is_seated = false;
        if (!leat_seat_rest(thread))
            break;
    }
    leat_innermost_worker = NULL;
}

leat_status leat_pool_create(const leat_pool_options *options, leat_pool **pool,
                             leat_error *error) {
    return leat_pool_create_serving(options, serve, pool, error);
}

/* ---- Lending seats ---- */

static void stand_up(leat_worker *worker) {
    if (!worker->is_seated)
        return;

    /* What it waits for may depend on a task that it would have come to later. */
    for (leat_solo *solo = worker->solo; solo && !solo->is_opened; solo = solo->outer)
        leat_execute_open(worker, solo);

    /* The borrower's tasks and the lender's do not end in stack order, so they cannot share one. */
    leat_seat *seat = worker->seat;
    if (seat->scratch.used_bytes > 0) {
        worker->kept = seat->scratch;
        seat->scratch = (leat_scratch){0};
    }
    worker->is_seated = false;
    leat_seat_leave(seat);
}

/* Accepts NULL. */
static void sit_down(leat_worker *worker, leat_seat *seat) {
    if (!seat)
        return;
    if (worker->kept.used_bytes > 0) {
        leat_scratch_deinit(&seat->scratch);
        seat->scratch = worker->kept;
        worker->kept = (leat_scratch){0};
    }
    worker->seat = seat;
    worker->is_seated = true;
    worker->is_leaving = false;
}

/* What the thread waits for may need a seat in any of the pools that it is in. */
void leat_worker_lend_seats(leat_worker *worker) {
    for (; worker; worker = worker->outer)
        stand_up(worker);
}

static void ensure_seated(leat_worker *worker, leat_sleeper *seeker) {
    sit_down(worker, leat_seat_try_take(worker->pool, seeker->own));
    if (!worker->is_seated) {
        leat_worker_lend_seats(worker);
        sit_down(worker, leat_seat_take(worker->pool, seeker));
    }
}

static int tier_of_task(const leat_worker *worker) {
    int tier = worker->task ? worker->task->scope->tier : 0;
    return tier > worker->tier ? tier : worker->tier;
}

void leat_worker_return_to_seat(leat_worker *worker) {
    if (worker && !worker->is_seated)
        ensure_seated(worker, &(leat_sleeper){.own = worker->seat, .tier = tier_of_task(worker)});
}

/* ---- Stack ---- */

bool leat_worker_is_short_of_stack(leat_worker *worker) {
    if (leat_worker_is_shallow(worker))
        return false;

    leat_stack stack = leat_thread_stack();
    size_t reserve_bytes =
        leat_max_size(stack.size_bytes / LEAT_STACK_RESERVE_SHARE, LEAT_LEAST_STACK_RESERVE_BYTES);
    size_t kept_bytes = stack.size_bytes / 2;
    if (worker->is_cornered)
        kept_bytes = leat_min_size(kept_bytes / 2, reserve_bytes);

    worker->stack_mark = stack.lowest + kept_bytes;
    return leat_stack_position() - stack.lowest < kept_bytes;
}

/* For a deep waiter that no other thread relieves. False if it has no more stack to use. */
static bool try_go_deeper(leat_worker *worker) {
    worker->is_cornered = true;
    worker->is_deep = leat_worker_is_short_of_stack(worker);
    return !worker->is_deep;
}

/* ---- Waiters ---- */

static leat_seat *own_seat(const leat_worker *worker) {
    return worker->is_nested ? worker->seat : NULL;
}

/* A thread that waits for all the started runs of a pool that pins its threads helps only on the
 * seat of its own CPU, and only until it first sleeps. Woken, it would often be put on the CPU of
 * the thread that woke it, and the two would share that for milliseconds while another is idle. */
static bool defers_to_staff(const leat_worker *worker) {
    return worker->awaited->kind == LEAT_SCOPE_POOL && !worker->is_nested && worker->pool->pins &&
           atomic_load_explicit(&worker->pool->has_staff, memory_order_relaxed);
}

void leat_worker_sit(leat_worker *worker) {
    if (worker->is_seated)
        return;
    leat_sleeper seeker = {worker->awaited, own_seat(worker), .tier = worker->tier};
    ensure_seated(worker, &seeker);
    worker->tier = seeker.tier;
}

static leat_patience patience_of(const leat_worker *worker, leat_wait_terms terms) {
    if (worker->is_deep)
        return LEAT_GIVES_UP_IF_STALLED;
    if (!worker->is_nested && !worker->outer)
        return LEAT_WAITS_ON; /* it holds no task, so it keeps no pool from its work */
    return terms.may_give_up ? LEAT_GIVES_UP_IF_JAMMED : LEAT_HALTS_IF_JAMMED;
}

/* False if it gives up. Enlisted first, it is the one who gets its seat back if work comes
 * meanwhile; and a recheck follows the enlisting, whether or not there is a seat to leave. */
static bool sleep_until_needed(leat_worker *worker, leat_wait_terms terms) {
    leat_sleeper waiter = {worker->awaited,
                           own_seat(worker),
                           worker->tier,
                           .only_watches = worker->is_deep || defers_to_staff(worker),
                           .lacks_handle = terms.lacks_handle,
                           .patience = patience_of(worker, terms)};
    if (worker->awaited->run && !waiter.lacks_handle)
        leat_alarms_look_at_family(worker->awaited->run);

    leat_waiter_enlist(worker->pool, &waiter);
    if (!worker->is_seated)
        leat_wake_recheck(worker->pool, waiter.near);

    leat_worker_lend_seats(worker);
    sit_down(worker, leat_sleep(worker->pool, &waiter, LEAT_NEVER));
    worker->tier = waiter.tier;
    return !waiter.has_given_up;
}

/* False if no other thread takes the work, or if too many have left theirs already: an endless
 * recursion must fail before it has taken all memory. */
static bool try_leave_to_others(leat_worker *worker, leat_wait_terms terms) {
    atomic_size_t *deep_count = &worker->pool->seating.deep_count;
    bool is_relieved = atomic_fetch_add(deep_count, 1) < LEAT_MOST_DEEP_THREADS &&
                       sleep_until_needed(worker, terms);
    atomic_fetch_sub(deep_count, 1);
    return is_relieved;
}

/* For want of work, of a seat or of stack. False if it gives up. The tasks of a halted run are only
 * skipped, which needs no stack. */
static bool pause_work(leat_worker *worker, leat_wait_terms terms) {
    bool goes_on = worker->is_deep ? try_leave_to_others(worker, terms) || try_go_deeper(worker)
                                   : sleep_until_needed(worker, terms);
    if (goes_on || terms.may_give_up)
        return goes_on;

    leat_run_halt(worker->awaited->run, worker->is_deep ? LEAT_RUN_TOO_DEEP : LEAT_RUN_STALLED);
    leat_alarms_look_at_family(worker->awaited->run);
    worker->is_deep = false;
    return true;
}

bool leat_worker_await(leat_worker *worker, leat_wait_terms terms) {
    leat_seat *own = defers_to_staff(worker) ? leat_seat_of_caller(worker->pool) : own_seat(worker);
    if (!worker->is_seated)
        sit_down(worker, leat_seat_try_take(worker->pool, own));

    bool was_woken = false, goes_on = true;
    while (goes_on && !leat_scope_has_ended(worker->awaited)) {
        leat_item item;
        bool can_work = worker->is_seated && !worker->is_leaving && !worker->is_deep;
        if (can_work && spin_to_find(worker, NULL, &item)) {
            if (was_woken) /* it may have been woken in place of one who would do more */
                leat_wake_recheck(worker->pool, worker->seat->place);
            was_woken = false;
            leat_execute(worker, item);
        } else if (leat_wait_is_over(worker->pool, worker->awaited)) {
            break;
        } else {
            goes_on = pause_work(worker, terms);
            was_woken = worker->is_seated;
        }
    }
    if (was_woken)
        leat_wake_recheck(worker->pool, worker->seat->place);
    return goes_on || leat_wait_is_over(worker->pool, worker->awaited);
}

void leat_watch(leat_run *run, uint64_t deadline_ns) {
    leat_sleeper waiter = {.scope = &run->scope, .only_watches = true};
    leat_alarms_look_at_family(run);
    leat_waiter_enlist(run->pool, &waiter);
    leat_sleep(run->pool, &waiter, deadline_ns);
}

/* ---- Visits ---- */

static bool visit_on_same_seat(leat_worker *worker, leat_scope *scope, leat_visit_fn *visit,
                               leat_wait_terms terms) {
    leat_scope *awaited = worker->awaited;
    int tier = worker->tier;
    bool was_nested = worker->is_nested, was_deep = worker->is_deep;
    bool was_cornered = worker->is_cornered;

    worker->tier = scope->tier > tier_of_task(worker) ? scope->tier : tier_of_task(worker);
    worker->awaited = scope;
    worker->is_nested = true;
    worker->is_deep = leat_worker_is_short_of_stack(worker);
    worker->wait_count++;
    bool has_ended = visit(worker, terms);

    worker->wait_count--;
    worker->awaited = awaited;
    worker->tier = tier;
    worker->is_nested = was_nested;
    worker->is_deep = was_deep;
    if (worker->is_cornered != was_cornered)
        worker->stack_mark = UINTPTR_MAX;
    worker->is_cornered = was_cornered;
    return has_ended;
}

static bool visit_as_new_worker(leat_pool *pool, leat_worker *outer, leat_scope *scope,
                                leat_visit_fn *visit, leat_wait_terms terms) {
    leat_worker worker = {.pool = pool,
                          .outer = outer,
                          .awaited = scope,
                          .tier = scope->tier,
                          .stack_mark = leat_stack_position() - LEAT_SHALLOW_STACK_BYTES,
                          .fork_generation = leat_fork_generation()};
    if (outer) {
        worker.stack_mark = outer->stack_mark;
        worker.is_cornered = outer->is_cornered;
        worker.is_deep = leat_worker_is_short_of_stack(&worker);
    }

    leat_innermost_worker = &worker;
    bool has_ended = visit(&worker, terms);
    leat_innermost_worker = outer;
    stand_up(&worker);
    return has_ended;
}

bool leat_worker_visit(leat_pool *pool, leat_scope *scope, leat_visit_fn *visit,
                       leat_wait_terms terms) {
    leat_worker *caller = leat_current_worker();
    bool has_ended = caller && caller->pool == pool
                         ? visit_on_same_seat(caller, scope, visit, terms)
                         : visit_as_new_worker(pool, caller, scope, visit, terms);
    leat_worker_return_to_seat(caller);
    return has_ended;
}
