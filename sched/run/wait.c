#include "sched/run/wait.h"

#include "base/clock.h"
#include "base/list.h"
#include "sched/run/order.h"
#include "sched/run/started.h"
#include "sched/run/task.h"
#include "sched/run/worker.h"

#include <math.h>

static leat_status refuse_own_run(leat_error *error) {
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "a task waits for its own run, or for one that follows it, which could never "
                     "end");
}

static leat_status give_up(leat_error *error) {
    return LEAT_FAIL(error, LEAT_FAILED, "%s", leat_stall_message);
}

/* The root of the calling task's family in that pool, or NULL. */
static const leat_run *own_run(const leat_pool *pool) {
    const leat_task *task = leat_task_in(pool);
    return task ? leat_run_root(task->run) : NULL;
}

/* ---- One run ---- */

static leat_status await_alone(leat_run *run, leat_wait_terms terms, leat_error *error) {
    if (run == own_run(run->pool))
        return refuse_own_run(error);
    if (!leat_run_has_ended(run) &&
        !leat_worker_visit(run->pool, &run->scope, leat_worker_await, terms))
        return give_up(error);
    return LEAT_OK;
}

/* A run on the way from the awaited one to those that it follows. */
typedef struct step {
    leat_run *run;
    size_t next_leader;
} step;

typedef LEAT_LIST_OF(step) path;

/* Goes to a leader that follows no run in progress, and gives its reference; or NULL once `*at` is
 * the run that the path began with, and follows none. Without memory, it stops short. */
static leat_run *next_ready_leader(path *behind, step *at) {
    for (leat_run *leader; (leader = leat_order_next_leader(at->run, &at->next_leader));) {
        if (!LEAT_APPEND(*behind, *at))
            return leader;
        *at = (step){leader, 0};
    }
    if (behind->count == 0)
        return NULL;

    leat_run *ready = at->run;
    *at = behind->items[--behind->count];
    return ready;
}

static leat_status await_leaders(leat_run *run, bool may_give_up, leat_error *error) {
    leat_wait_terms terms = {may_give_up, .lacks_handle = true};
    path behind = {0};
    step at = {run, 0};
    leat_status status = LEAT_OK;
    for (leat_run *leader; status == LEAT_OK && (leader = next_ready_leader(&behind, &at));) {
        status = await_alone(leader, terms, error);
        leat_started_release(leader);
    }

    for (; behind.count > 0; at = behind.items[--behind.count])
        leat_started_release(at.run);
    leat_free(behind.items);
    return status;
}

/* The pool's own threads will see to the runs that this one follows. A waiter helps with those only
 * where that saves a thread, or where there may be none. */
static leat_status await_run(leat_run *run, bool may_give_up, leat_error *error) {
    if (leat_run_has_ended(run) || run->fork_generation != leat_fork_generation())
        return LEAT_OK;
    if (run->pool->is_hosted || leat_worker_in(run->pool))
        LEAT_TRY(await_leaders(run, may_give_up, error));
    return await_alone(run, (leat_wait_terms){.may_give_up = may_give_up}, error);
}

bool leat_run_ends_within(leat_run *run, double seconds) {
    if (leat_run_has_ended(run) || run->fork_generation != leat_fork_generation())
        return true;

    leat_wake_after_trouble(run->pool);
    leat_alarms_look(run->pool);
    if (seconds > 0)
        leat_watch(run, leat_ns_from_now(seconds));
    return leat_run_has_ended(run);
}

leat_status leat_run_wait_for(leat_run *run, double seconds, leat_error *error) {
    if (isnan(seconds))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the time to wait is NaN; expected seconds");
    if (!leat_run_ends_within(run, seconds))
        return LEAT_FAIL(error, LEAT_PENDING, "the run has not ended yet");
    if (!leat_run_has_ended(run))
        return LEAT_FAIL(error, LEAT_FAILED,
                         "the run goes on in the parent of this forked process");

    leat_started_mark_failure(run, LEAT_RUN_REPORTED);
    return leat_run_result(run, NULL, error);
}

leat_status leat_run_poll(leat_run *run, leat_error *error) {
    return leat_run_wait_for(run, 0, error);
}

leat_status leat_run_wait(leat_run *run, leat_error *error) {
    LEAT_TRY(await_run(run, true, error));
    return leat_run_poll(run, error);
}

/* A stall is this wait's doing, and its caller gets no result; so that is left to the pool's wait.
 */
void leat_run_wait_to_end(leat_run *run) {
    if (await_run(run, false, NULL) == LEAT_OK && leat_run_has_ended(run) &&
        !(leat_run_state(leat_run_origin(run)) & LEAT_RUN_STALLED))
        leat_started_mark_failure(run, LEAT_RUN_REPORTED);
}

void leat_run_release(leat_run *run) {
    if (!run)
        return;
    atomic_store_explicit(&run->order.is_held, false, memory_order_relaxed);
    if (run->pool->is_closed)
        leat_pool_forget_handle(run->pool);
    else
        leat_started_release(run);
}

void leat_run_destroy(leat_run *run) {
    if (run)
        leat_run_wait_to_end(run);
    leat_run_release(run);
}

leat_cause leat_run_cause(const leat_run *run) {
    const leat_failure *failure = leat_run_has_ended(run) ? leat_run_origin(run)->failure : NULL;
    return failure ? failure->cause : (leat_cause){0};
}

/* ---- All of them ---- */

leat_status leat_pool_wait(leat_pool *pool, leat_cause *cause, leat_error *error) {
    if (cause)
        *cause = (leat_cause){0};
    const leat_run *own = own_run(pool);
    if (own && leat_scope_parent(&own->scope) == &pool->started)
        return refuse_own_run(error);

    leat_pool_recover(pool);
    if (!leat_pool_is_drained(pool) && !leat_worker_visit(pool, &pool->started, leat_worker_await,
                                                          (leat_wait_terms){.may_give_up = true}))
        return give_up(error);
    leat_order_forget_failures(pool);
    return leat_started_take_unreported(pool, cause, error);
}
