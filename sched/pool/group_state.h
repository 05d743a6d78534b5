/* Children and their groups, as the pool sees them.
 *
 * A child is a small record and one share of its group. The task that spawns it counts in a plain
 * field of its own, and so does whoever runs it while waiting for the group; only a child that is
 * stolen costs an atomic write. */
#ifndef LEAT_SCHED_POOL_GROUP_STATE_H
#define LEAT_SCHED_POOL_GROUP_STATE_H

#include "sched/pool/run_state.h"
#include "sched/pool/seat.h"

enum {
    /* Its task has returned and left it a share of the parent scope. Nobody waits for it, and its
     * parent no longer changes. */
    LEAT_GROUP_ORPHANED = LEAT_SCOPE_OWN_BIT
};

/* In a group's `share_count` for as long as some of its shares are counted in `own_count`. */
#define LEAT_GROUP_OPEN (SIZE_MAX / 2)

/* What is to be done for a task in a graph once the children that it left have ended. `seat` is the
 * calling thread's. */
typedef void leat_sequel_fn(leat_run *run, uint32_t position, leat_seat *seat);

struct leat_task_group {
    leat_scope scope;
    const leat_task *owner; /* NULL if the group has a run of its own */
    size_t own_count;       /* the owner's; it may wrap below 0 */
    leat_refcount share_count;
    atomic_int failure; /* a child's status, or LEAT_OK; the shares order the accesses */

    /* Of an orphan whose task is in a graph. The second may be NULL. */
    uint32_t position;
    leat_sequel_fn *sequel;

    atomic_size_t ancestry; /* at least the number of groups above it; a hint */
};

static inline leat_status leat_group_failure(const leat_task_group *group) {
    return atomic_load_explicit(&group->failure, memory_order_relaxed);
}

/* For the holder of a share. Keeps the first. */
static inline void leat_group_note_failure(leat_task_group *group, leat_status status) {
    int none = LEAT_OK;
    if (leat_group_failure(group) == LEAT_OK)
        atomic_compare_exchange_strong(&group->failure, &none, leat_as_failure(status));
}

typedef struct leat_child {
    union {
        leat_spare spare;
        leat_plain_call call;
    };
    leat_drop_fn *drop; /* or NULL */
    void *box;          /* a closure that did not fit, or NULL */
    alignas(max_align_t) char closure[LEAT_CHILD_CLOSURE_BYTES];
} leat_child;

#endif
