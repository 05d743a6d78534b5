/* A run, as its pool sees it: one execution of a graph or of a lone task, which may halt early.
 *
 * Runs form families. A part (a child, an inner graph, a blocking run in a task) ends before its
 * parent can. A run's memory belongs to the pool and only ever holds runs, so a thief may follow
 * the parents of an item that it has not yet won, though that run has ended meanwhile. */
#ifndef LEAT_SCHED_POOL_RUN_STATE_H
#define LEAT_SCHED_POOL_RUN_STATE_H

#include "sched/graph/tally.h"
#include "sched/pool/overflow.h"

/* The bits of a run's state. */
enum {
    LEAT_RUN_WATCHED = 1 << 0, /* it is polled or has a trace, or has been opened to others in the
                                  middle of a task */
    LEAT_RUN_HALTED = 1 << 1,  /* no more tasks are called */

    /* Why it will not succeed: only the first cause is kept. */
    LEAT_RUN_FAILED = 1 << 2,
    LEAT_RUN_CANCELLED = 1 << 3,
    LEAT_RUN_TIMED_OUT = 1 << 4,
    LEAT_RUN_CAUSES = LEAT_RUN_FAILED | LEAT_RUN_CANCELLED | LEAT_RUN_TIMED_OUT,

    LEAT_RUN_PART_HALTED = 1 << 5, /* on a root: until then, no part need look at its parents */
    LEAT_RUN_SETTLED = 1 << 6,     /* no cause can be added */
    LEAT_RUN_ENDED = 1 << 7        /* sequentially consistent; publishes all that the tasks wrote */
};

/* The table and the tally of a run that has no graph. */
typedef struct leat_lone_task {
    leat_progress progress;
    leat_task_spec spec;
    leat_task_note note;
    leat_backlog_link link;
    atomic_bool is_doomed;
    leat_tally tally;
} leat_lone_task;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by writer */
struct leat_run {
    /* Read for every task, and rarely written. */
    atomic_uint state;
    int tier;
    leat_run *root; /* of its family; maybe itself */
    leat_task_table tasks;
    leat_tally *tally;
    bool is_routed; /* its tasks differ in priority, or have nodes */

    /* Fixed while it lasts. The first two are atomic for the sake of thieves, and relaxed. */
    _Atomic(leat_run *) parent;
    atomic_uint depth;
    leat_run *polled; /* the nearest of itself and its parents to have a token or a deadline */
    bool is_spawned;  /* a child, or a group of them: its failure is its parent's */
    bool is_detached; /* nobody has a handle, so it closes itself */
    unsigned fork_generation;
    leat_pool *pool;
    const leat_taskgraph *graph; /* or NULL */
    leat_run_options options;    /* with what it inherits */
    uint64_t deadline_ns;

    /* Written by whoever set LEAT_RUN_FAILED. The error is kept for reuse, and may be NULL. */
    leat_status failure_status;
    leat_error *failure;

    leat_run *next_spare, *next_made;

    /* Tasks that have not finished, invited workers who have not come and gone, and children.
     * Whoever holds one of these shares may touch the run; each worker returns its own in a batch.
     */
    alignas(LEAT_CACHE_LINE) atomic_size_t share_count;

    leat_lone_task lone;

    /* Written under the overflow's lock. The counts are of its own backlogs and its parts'. */
    atomic_uint backlog_counts[LEAT_URGENCY_COUNT];
    leat_backlog backlogs[];
};

static inline leat_run *leat_run_parent(const leat_run *run) {
    return atomic_load_explicit(&run->parent, memory_order_relaxed);
}

static inline unsigned leat_run_depth(const leat_run *run) {
    return atomic_load_explicit(&run->depth, memory_order_relaxed);
}

/* Whether `run` is `whole` or a part of it. If either has ended, the answer means nothing. */
static inline bool leat_run_is_within(const leat_run *run, const leat_run *whole) {
    if (run == whole)
        return true;
    unsigned least_depth = leat_run_depth(whole);
    for (unsigned depth = leat_run_depth(run); run && depth > least_depth; depth--)
        run = leat_run_parent(run);
    return run == whole;
}

/* If so, a task needs nothing but to be called. */
static inline bool leat_run_is_quiet(const leat_run *run) {
    return (atomic_load_explicit(&run->state, memory_order_relaxed) |
            atomic_load_explicit(&run->root->state, memory_order_relaxed)) == 0;
}

static inline bool leat_run_has_backlog(const leat_run *run, int urgency) {
    return atomic_load(&run->backlog_counts[urgency]) > 0;
}

static inline bool leat_run_has_backlog_from(const leat_run *run, int least_tier) {
    for (int urgency = leat_urgency(least_tier, LEAT_PRIORITY_LOW); urgency < LEAT_URGENCY_COUNT;
         urgency++)
        if (leat_run_has_backlog(run, urgency))
            return true;
    return false;
}

static inline bool leat_run_has_ended(const leat_run *run) {
    return atomic_load(&run->state) & LEAT_RUN_ENDED;
}

/* ---- For the holder of a share ---- */

/* Keeps the first cause, and is true if this is it. `note` names the task, unless it is NULL. */
bool leat_run_fail(leat_run *run, const leat_task_note *note, leat_status status,
                   const char *message);

/* Looks at the run, its token and its deadline, and then at those of its parents. */
bool leat_run_is_halted(leat_run *run);

#endif
