#include "sched/run/started.h"

#include "sched/pool/pool_state.h"

void leat_started_note_report(leat_run *run) {
    if (leat_run_state(run) & LEAT_RUN_CAUSES)
        atomic_fetch_or(&leat_run_origin(run)->scope.state, LEAT_RUN_REPORTED);
}

bool leat_started_has_unreported_failure(const leat_run *run) {
    return leat_run_state(run) & LEAT_RUN_CAUSES &&
           !(leat_run_state(leat_run_origin(run)) & LEAT_RUN_REPORTED);
}

/* The pool keeps one failure that would otherwise be lost without a word. */
static bool try_keep_unreported(leat_run *run) {
    leat_run *none = NULL;
    leat_hand_over(&run->pool->unreported);
    return atomic_compare_exchange_strong(&run->pool->unreported, &none, run);
}

void leat_started_release(leat_run *run) {
    if (!run || !leat_refcount_release_held(&run->order.references, 1))
        return;

    if (run->has_many_leaders) {
        leat_free(run->order.leaders.many);
        run->has_many_leaders = false;
    }

    leat_run *blamed = leat_run_state(run) & LEAT_RUN_CAUSES ? run->blamed : NULL;
    if (blamed)
        run->blamed = NULL;
    else if (leat_started_has_unreported_failure(run) && try_keep_unreported(run))
        return;
    leat_run_close(run);
    leat_started_release(blamed);
}

leat_status leat_started_take_unreported(leat_pool *pool, leat_cause *cause, leat_error *error) {
    leat_run *run = atomic_exchange(&pool->unreported, NULL);
    if (!run)
        return LEAT_OK;

    leat_take_over(&pool->unreported);
    leat_status status = leat_run_result(run, cause, error);
    leat_run_close(run);
    return status;
}
