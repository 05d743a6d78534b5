#include "sched/run/started.h"

#include "sched/pool/pool_state.h"

void leat_started_mark_failure(leat_run *run, unsigned bit) {
    if (leat_run_state(run) & LEAT_RUN_CAUSES)
        atomic_fetch_or(&leat_run_origin(run)->scope.state, bit);
}

bool leat_started_has_unreported_failure(const leat_run *run) {
    return leat_run_state(run) & LEAT_RUN_CAUSES &&
           !(leat_run_state(leat_run_origin(run)) & LEAT_RUN_REPORTED);
}

static bool has_failed(const leat_run *run) {
    return leat_run_state(run) & LEAT_RUN_FAILED;
}

/* The pool keeps the first result that would otherwise be lost without a word, and a task's failure
 * before a cancel or a deadline. Gives the run that it does not keep, or NULL. */
static leat_run *offer_to_pool(leat_run *run) {
    leat_ledger *ledger = &run->pool->ledger;
    leat_lock_acquire(&ledger->lock);
    leat_run *earlier = ledger->unreported;
    bool is_kept = !earlier || has_failed(run) > has_failed(earlier);
    if (is_kept)
        ledger->unreported = run;
    leat_lock_release(&ledger->lock);
    return is_kept ? earlier : run;
}

void leat_started_release(leat_run *run) {
    if (!run || !leat_refcount_release_held(&run->order.references, 1))
        return;

    if (run->has_many_leaders) {
        leat_free(run->order.leaders.many);
        run->has_many_leaders = false;
    }

    unsigned state = leat_run_state(run);
    leat_run *blamed = state & LEAT_RUN_CAUSES ? run->blamed : NULL;
    if (blamed)
        run->blamed = NULL;
    else if (state & LEAT_RUN_CAUSES && !(state & (LEAT_RUN_REPORTED | LEAT_RUN_EXCUSED)))
        run = offer_to_pool(run);

    if (run)
        leat_run_close(run);
    leat_started_release(blamed);
}

leat_status leat_started_take_unreported(leat_pool *pool, leat_cause *cause, leat_error *error) {
    leat_lock_acquire(&pool->ledger.lock);
    leat_run *run = pool->ledger.unreported;
    pool->ledger.unreported = NULL;
    leat_lock_release(&pool->ledger.lock);
    if (!run)
        return LEAT_OK;

    leat_status status = leat_run_result(run, cause, error);
    leat_run_close(run);
    return status;
}
