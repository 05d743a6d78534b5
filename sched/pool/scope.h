/* A scope: some work that a thread can wait for. Every item belongs to one.
 *
 * Scopes form a tree, in which each ends before its parent can. A waiter takes only the work of its
 * own branch. A scope's memory belongs to the pool and only ever holds scopes, so a thief may
 * follow the parents of an item that it has not yet won, though that scope has ended meanwhile. */
#ifndef LEAT_SCHED_POOL_SCOPE_H
#define LEAT_SCHED_POOL_SCOPE_H

#include "base/handover.h"
#include "sched/pool/overflow.h"
#include "sched/pool/spares.h"

typedef enum leat_scope_kind {
    LEAT_SCOPE_GRAPH, /* a run whose items are positions in a table of tasks */
    LEAT_SCOPE_CALL,  /* a run of one plain task, whose item is a call */
    LEAT_SCOPE_GROUP, /* children, whose items are calls */
    LEAT_SCOPE_POOL   /* the parent of all started runs; it has no items, and never ends */
} leat_scope_kind;

/* The bits of a scope's state. Runs and groups have more, from LEAT_SCOPE_OWN_BIT up. */
enum {
    LEAT_SCOPE_ENDED = 1 << 0, /* publishes all that its tasks wrote */
    LEAT_SCOPE_HAS_SLEEPER = 1 << 1,
    LEAT_SCOPE_OWN_BIT = 1 << 2
};

/* A task that needs no table. */
typedef struct leat_plain_call {
    struct leat_plain_call *next; /* in its scope's backlog */
    leat_task_fn *function;
    void *context;
    const char *name; /* or NULL */
} leat_plain_call;

struct leat_scope {
    leat_spare spare;
    atomic_uint state;
    uint8_t kind;
    uint8_t tier;
    uint8_t urgency;    /* of its calls */
    bool is_past_hints; /* its items go to no node; see LEAT_DEEPEST_HINT */
    leat_run *run; /* itself, or the one whose tasks spawned these children; NULL for the pool's */

    /* Atomic for the sake of thieves; see leat_scope_is_within. */
    _Atomic(leat_scope *) parent;
    _Atomic(leat_scope *) root; /* the run at the top of its family; maybe itself */
    atomic_size_t depth;        /* more than its parent's */

    /* Written under the overflow's lock. Each count is of its own backlogs and of the scopes just
     * below it that have any, so that a change seldom has to go far up. */
    atomic_uint backlog_counts[LEAT_URGENCY_COUNT];
    atomic_uint graft_count; /* on a root: how often a scope of the family got a new parent */
    leat_backlog backlog;
};

static inline leat_scope *leat_scope_parent(const leat_scope *scope) {
    return atomic_load_explicit(&scope->parent, memory_order_acquire);
}

static inline leat_scope *leat_scope_root(const leat_scope *scope) {
    return atomic_load_explicit(&scope->root, memory_order_relaxed);
}

static inline size_t leat_scope_depth(const leat_scope *scope) {
    return atomic_load_explicit(&scope->depth, memory_order_acquire);
}

/* `parent` may be NULL. */
static inline void leat_scope_attach(leat_scope *scope, leat_scope *parent, leat_scope *root) {
    atomic_store_explicit(&scope->parent, parent, memory_order_release);
    atomic_store_explicit(&scope->root, root, memory_order_relaxed);
    atomic_store_explicit(&scope->depth, parent ? leat_scope_depth(parent) + 1 : 0,
                          memory_order_release);
}

/* Whether `scope` is `whole` or lies below it. If either has ended, the answer means nothing. */
bool leat_scope_is_within(const leat_scope *scope, const leat_scope *whole);

static inline bool leat_scope_has_backlog(const leat_scope *scope, int urgency) {
    return atomic_load(&scope->backlog_counts[urgency]) > 0;
}

static inline bool leat_scope_has_backlog_from(const leat_scope *scope, int least_tier) {
    for (int urgency = leat_urgency(least_tier, LEAT_PRIORITY_LOW); urgency < LEAT_URGENCY_COUNT;
         urgency++)
        if (leat_scope_has_backlog(scope, urgency))
            return true;
    return false;
}

static inline bool leat_scope_has_ended(const leat_scope *scope) {
    if (!(atomic_load(&scope->state) & LEAT_SCOPE_ENDED))
        return false;
    leat_take_over(&scope->state);
    return true;
}

#endif
