#include "sched/pool/run_state.h"

#include "base/alloc.h"
#include "base/clock.h"

/* Adds `cause` if it is the first, and `effect` in any case. Gives the state from before. */
static unsigned add_cause(leat_run *run, unsigned cause, unsigned effect) {
    unsigned state = atomic_load(&run->state);
    while (!(state & LEAT_RUN_SETTLED)) {
        unsigned wanted = state | effect | (state & LEAT_RUN_CAUSES ? 0 : cause);
        if (wanted == state || atomic_compare_exchange_weak(&run->state, &state, wanted))
            break;
    }

    if (effect & ~state & LEAT_RUN_HALTED && run->root != run)
        atomic_fetch_or(&run->root->state, LEAT_RUN_PART_HALTED);
    return state;
}

bool leat_run_fail(leat_run *run, const leat_task_note *note, leat_status status,
                   const char *message) {
    unsigned effect = run->options.keep_going ? 0 : LEAT_RUN_HALTED;
    leat_run_is_halted(run); /* a token or a deadline may have come first, unnoticed */
    if (add_cause(run, LEAT_RUN_FAILED, effect) & LEAT_RUN_CAUSES)
        return false;

    /* A failure must not be mistaken for one of the results that are none. */
    bool is_failure =
        status != LEAT_OK && status != LEAT_PENDING && status != LEAT_END && status != LEAT_FULL;
    run->failure_status = is_failure ? status : LEAT_FAILED;
    if (!run->failure)
        run->failure = leat_alloc(1, sizeof *run->failure);

    leat_error_set(run->failure, run->failure_status, "%s",
                   message ? message : leat_status_name(status));
    if (note)
        leat_error_prefix(run->failure, "task %s", leat_task_label(note).chars);
    return true;
}

bool leat_run_cancel(leat_run *run) {
    return !(add_cause(run, LEAT_RUN_CANCELLED, LEAT_RUN_HALTED) & LEAT_RUN_SETTLED);
}

/* Why a run halts on its own account, as its parts are to report it; or 0. */
static unsigned own_cause(const leat_run *run) {
    unsigned state = atomic_load_explicit(&run->state, memory_order_relaxed);
    if (state & LEAT_RUN_HALTED)
        return state & LEAT_RUN_TIMED_OUT ? LEAT_RUN_TIMED_OUT : LEAT_RUN_CANCELLED;
    if (run->options.cancel_token && leat_cancel_token_is_cancelled(run->options.cancel_token))
        return LEAT_RUN_CANCELLED;
    return run->deadline_ns != LEAT_NEVER && leat_now_ns() > run->deadline_ns ? LEAT_RUN_TIMED_OUT
                                                                              : 0;
}

/* It looks at no more parents than it must, so that a deep recursion stays linear. */
static bool may_be_halted(const leat_run *run) {
    unsigned states = atomic_load_explicit(&run->state, memory_order_relaxed) |
                      atomic_load_explicit(&run->root->state, memory_order_relaxed);
    if (states & (LEAT_RUN_HALTED | LEAT_RUN_PART_HALTED))
        return true;

    for (const leat_run *polled = run->polled; polled;) {
        if (own_cause(polled) != 0)
            return true;
        const leat_run *parent = leat_run_parent(polled);
        polled = parent ? parent->polled : NULL;
    }
    return false;
}

bool leat_run_is_halted(leat_run *run) {
    if (!may_be_halted(run))
        return false;

    for (leat_run *origin = run; origin; origin = leat_run_parent(origin)) {
        unsigned cause = own_cause(origin);
        if (cause == 0)
            continue;

        add_cause(origin, cause, LEAT_RUN_HALTED);
        for (; run != origin; run = leat_run_parent(run))
            add_cause(run, cause, LEAT_RUN_HALTED);
        return true;
    }
    return false;
}
