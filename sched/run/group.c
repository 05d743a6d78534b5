#include "sched/run/group.h"

static leat_task_group *parent_group(const leat_task_group *group) {
    leat_scope *parent = leat_scope_parent(&group->scope);
    return parent->kind == LEAT_SCOPE_GROUP ? (leat_task_group *)parent : NULL;
}

static bool is_orphan(const leat_task_group *group) {
    if (!(atomic_load_explicit(&group->scope.state, memory_order_acquire) & LEAT_GROUP_ORPHANED))
        return false;
    leat_take_over(&group->scope.state);
    return true;
}

/* Moves the owner's count into the shared one, so that the last child knows that it is the last.
 * False if none is left. */
static bool try_share_count(leat_task_group *group) {
    return !leat_refcount_release_many(&group->share_count, LEAT_GROUP_OPEN - group->own_count);
}

/* ---- Ending ---- */

/* For an orphan whose task is one of the run's own. */
static void end_first_generation(leat_task_group *group, leat_seat *seat) {
    leat_run *run = group->scope.run;
    if (run->scope.kind == LEAT_SCOPE_GRAPH) {
        if (leat_group_failure(group) != LEAT_OK)
            leat_task_doom(run, group->position);
        if (group->sequel)
            group->sequel(run, group->position, seat);
    }
    leat_group_close(group, seat);
    leat_run_return_shares(run, 1);
}

/* For the holder of its last share. */
static void end(leat_task_group *group, leat_seat *seat) {
    while (is_orphan(group)) {
        leat_task_group *parent = parent_group(group);
        if (!parent) {
            end_first_generation(group, seat);
            return;
        }

        leat_status failure = leat_group_failure(group);
        leat_group_close(group, seat);
        if (failure != LEAT_OK)
            leat_group_note_failure(parent, failure);
        if (!leat_refcount_release(&parent->share_count))
            return;
        group = parent;
    }
    leat_scope_end(seat->pool, &group->scope, 0);
}

void leat_group_return_share(leat_task_group *group, leat_seat *seat) {
    if (leat_refcount_release(&group->share_count))
        end(group, seat);
}

/* ---- Waiting ---- */

__attribute__((noinline)) void leat_group_await(leat_task_group *group) {
    if (try_share_count(group))
        leat_worker_visit(group->scope.run->pool, &group->scope, leat_worker_await,
                          (leat_wait_terms){0});
    leat_group_reset(group);
}

leat_status leat_group_result(const leat_task_group *group) {
    leat_run *run = group->scope.run;
    if (leat_group_failure(group) != LEAT_OK || !leat_run_is_halted(run))
        return leat_group_failure(group);

    /* A failure elsewhere in the run has only stopped these children. */
    const char *message;
    return leat_run_state(run) & LEAT_RUN_FAILED ? LEAT_CANCELLED : leat_run_outcome(run, &message);
}

/* ---- Orphans ---- */

/* Hangs the group above the orphans that it descends from, which can then end. Without this, a
 * chain of tasks that each spawn the next would keep a group for every link. */
static void graft(leat_task_group *group, leat_seat *seat) {
    leat_task_group *parent = parent_group(group), *heir = parent;
    while (is_orphan(heir) && parent_group(heir))
        heir = parent_group(heir);

    atomic_store_explicit(&group->ancestry, leat_scope_ancestry(&heir->scope) + 1,
                          memory_order_relaxed);
    if (heir == parent)
        return;

    leat_refcount_retain(&heir->share_count);
    leat_overflow_graft(&seat->pool->overflow, &group->scope, &heir->scope);
    leat_group_return_share(parent, seat);
}

void leat_group_orphan(leat_task_group *group, leat_seat *seat) {
    if (leat_scope_ancestry(&group->scope) > LEAT_GENERATIONS_PER_GRAFT)
        graft(group, seat);

    /* Nobody sleeps for it, so nobody else writes its state. */
    leat_hand_over(&group->scope.state);
    atomic_store_explicit(&group->scope.state, LEAT_GROUP_ORPHANED, memory_order_release);
    if (!try_share_count(group))
        end(group, seat);
}
