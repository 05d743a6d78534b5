/* The life of a group of children: its counting, its failure, and the ways in which it ends. */
#ifndef LEAT_SCHED_RUN_GROUP_H
#define LEAT_SCHED_RUN_GROUP_H

#include "sched/pool/group_state.h"
#include "sched/run/task.h"
#include "sched/run/worker.h"

/* For an empty group, which then counts from nothing. */
static inline void leat_group_reset(leat_task_group *group) {
    group->own_count = 0;
    atomic_store_explicit(&group->share_count, LEAT_GROUP_OPEN, memory_order_relaxed);
    atomic_store_explicit(&group->scope.state, 0, memory_order_relaxed);
}

static inline size_t leat_scope_ancestry(const leat_scope *scope) {
    const leat_task_group *group = (const leat_task_group *)scope;
    return scope->kind == LEAT_SCOPE_GROUP
               ? atomic_load_explicit(&group->ancestry, memory_order_relaxed)
               : 0;
}

/* Below `parent`, for children of that urgency. `seat` is the calling thread's, and may be NULL, as
 * may `owner`. NULL when memory runs out. */
static inline leat_task_group *leat_group_open(leat_scope *parent, const leat_task *owner,
                                               int urgency, leat_seat *seat) {
    leat_task_group *group = leat_record_take(parent->run->pool, seat, LEAT_RECORD_GROUP);
    if (!group)
        return NULL;

    group->scope.kind = LEAT_SCOPE_GROUP;
    group->scope.tier = parent->tier;
    group->scope.urgency = (uint8_t)urgency;
    group->scope.is_past_hints = parent->run->is_routed && leat_is_past_hints(parent);
    group->scope.run = parent->run;
    leat_scope_attach(&group->scope, parent, leat_scope_root(parent));
    leat_group_reset(group);

    group->owner = owner;
    atomic_store_explicit(&group->failure, LEAT_OK, memory_order_relaxed);
    atomic_store_explicit(&group->ancestry, leat_scope_ancestry(parent) + 1, memory_order_relaxed);
    return group;
}

static inline void leat_group_close(leat_task_group *group, leat_seat *seat) {
    leat_record_give(group->scope.run->pool, seat, LEAT_RECORD_GROUP, group);
}

/* For its owner or its waiter. If so, the caller sees all that the children wrote. */
static inline bool leat_group_is_empty(leat_task_group *group) {
    size_t share_count = atomic_load_explicit(&group->share_count, memory_order_acquire);
    if (share_count + group->own_count != LEAT_GROUP_OPEN)
        return false;
    leat_take_over(&group->share_count);
    return true;
}

/* For a child that was not run by the group's waiter, on a seated worker. It may end the group, and
 * so the task that left it, and so on up. */
void leat_group_return_share(leat_task_group *group, leat_seat *seat);

/* Works on anything below the group, or sleeps, until it is empty. */
void leat_group_await(leat_task_group *group);

/* Of an empty group: LEAT_OK unless a child has failed or the run has halted. */
leat_status leat_group_result(const leat_task_group *group);

/* Leaves it a share of its parent, for its task has returned. Both may be over at once. */
void leat_group_orphan(leat_task_group *group, leat_seat *seat);

#endif
