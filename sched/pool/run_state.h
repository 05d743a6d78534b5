/* A run, as its pool sees it: one execution of a graph or of a lone task, which may halt early.
 *
 * Runs form families. A part (an inner graph, or a blocking run in a task) ends before its parent
 * can, and halts with it. Children are no runs: they share the state of their task's. */
#ifndef LEAT_SCHED_POOL_RUN_STATE_H
#define LEAT_SCHED_POOL_RUN_STATE_H

#include "sched/graph/tally.h"
#include "sched/pool/order_state.h"
#include "sched/pool/scope.h"

/* The bits of a run's state, beside a scope's. */
enum {
    /* It is polled or has a trace, or has been opened to others in the middle of a task. */
    LEAT_RUN_WATCHED = LEAT_SCOPE_OWN_BIT,
    LEAT_RUN_HALTED = LEAT_SCOPE_OWN_BIT << 1,      /* no more tasks are called */
    LEAT_RUN_PART_HALTED = LEAT_SCOPE_OWN_BIT << 2, /* on a root: some part has, at some time */

    /* Why it will not succeed: only the first cause is kept. */
    LEAT_RUN_FAILED = LEAT_SCOPE_OWN_BIT << 3,
    LEAT_RUN_CANCELLED = LEAT_SCOPE_OWN_BIT << 4,
    LEAT_RUN_TIMED_OUT = LEAT_SCOPE_OWN_BIT << 5,
    LEAT_RUN_TOO_DEEP = LEAT_SCOPE_OWN_BIT << 6,
    LEAT_RUN_STALLED = LEAT_SCOPE_OWN_BIT << 7,
    LEAT_RUN_CAUSES = LEAT_RUN_FAILED | LEAT_RUN_CANCELLED | LEAT_RUN_TIMED_OUT |
                      LEAT_RUN_TOO_DEEP | LEAT_RUN_STALLED,

    LEAT_RUN_SETTLED = LEAT_SCOPE_OWN_BIT << 8, /* no cause can be added */

    /* Of a started run that did not succeed. With either, leat_pool_wait need not tell of it. */
    LEAT_RUN_REPORTED = LEAT_SCOPE_OWN_BIT
                        << 9, /* by a wait or a poll, so objects pass it on no more */
    LEAT_RUN_EXCUSED = LEAT_SCOPE_OWN_BIT
                       << 10 /* its handle cancelled it, or its callback was told */
};

/* Who gives a run's memory back. */
typedef enum leat_run_keeper {
    LEAT_KEPT_BY_CALLER,    /* a blocking run, or the run of a group */
    LEAT_KEPT_BY_ITSELF,    /* an inner graph, which nobody waits for */
    LEAT_KEPT_BY_REFERENCES /* a started run */
} leat_run_keeper;

typedef struct leat_failure {
    leat_error error;
    leat_cause cause;
} leat_failure;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by writer */
struct leat_run {
    leat_scope scope;

    /* Fixed while it lasts. The worker that runs a lone task reads one cache line of these. */
    leat_pool *pool;
    uint8_t keeper;
    bool is_routed;    /* its tasks differ in priority, or have nodes */
    bool has_callback; /* in its options */
    bool has_handle;   /* it was started with one */
    bool has_many_backlogs;
    bool has_many_leaders;
    bool uses_objects;
    bool has_dependencies;
    union {
        leat_plain_call call;
        struct {
            leat_task_table tasks;
            leat_tally *tally;
            const leat_taskgraph *graph; /* or NULL */
        };
        leat_run *next_failed; /* once it has ended, in the ledger */
    };
    leat_run *parent;
    leat_run *with_token; /* the nearest of itself and its parents to bring one, or NULL */
    uint32_t level;       /* the number of its parents */
    unsigned fork_generation;
    uint64_t deadline_ns;     /* the earliest of its own and its parents' */
    leat_run_options options; /* with what it inherits */

    /* Tasks that have not finished, and invited workers who have not come and gone. Whoever holds
     * one of these shares may touch the run; each worker returns its own in a batch. */
    leat_refcount share_count;

    /* Written by whoever set LEAT_RUN_FAILED. The record is kept for reuse, and may be NULL. */
    leat_status failure_status;
    leat_failure *failure;
    leat_run *blamed; /* a reference to the leader whose failure skipped it, or NULL */

    /* For a graph whose tasks go to several queues of the overflow; kept for reuse. */
    leat_backlog *backlogs;

    /* On a root. The first is the count of its halted parts that have not been closed, above the
     * least of their levels. The second is written under the lock of the pool's alarms. */
    _Atomic uint64_t halted_parts;
    _Atomic(leat_completion *) first_alarm;

    leat_order order; /* of a started run */
};

static inline leat_run *leat_run_root(const leat_run *run) {
    return (leat_run *)leat_scope_root(&run->scope);
}

static inline leat_progress *leat_run_progress(const leat_run *run, uint32_t position) {
    return &run->tally->progress[run->tasks.specs[position].progress_index];
}

/* What a worker reads of a started run, which may have been made long ago or on another core. */
static inline void leat_run_prefetch(const leat_run *run) {
    __builtin_prefetch(&run->scope.state, 1);
    __builtin_prefetch(&run->pool);
    __builtin_prefetch(&run->order, 1);
}

/* If so, the caller sees all that it wrote. */
static inline bool leat_run_is_spent(leat_weak_run weak) {
    uint64_t gate = atomic_load_explicit(&weak.run->order.gate, memory_order_acquire);
    if ((gate & ~(uint64_t)LEAT_ORDER_LATCHED) == weak.serial)
        return false;
    leat_take_over(&weak.run->order.gate);
    return true;
}

static inline unsigned leat_run_state(const leat_run *run) {
    return atomic_load_explicit(&run->scope.state, memory_order_relaxed);
}

/* If so, a task needs nothing but to be called. */
static inline bool leat_run_is_quiet(const leat_run *run) {
    return !((leat_run_state(run) | leat_run_state(leat_run_root(run))) &
             (LEAT_RUN_WATCHED | LEAT_RUN_HALTED | LEAT_RUN_PART_HALTED | LEAT_RUN_CAUSES));
}

static inline bool leat_run_has_ended(const leat_run *run) {
    return leat_scope_has_ended(&run->scope);
}

/* A failure must not be mistaken for one of the results that are none. */
static inline leat_status leat_as_failure(leat_status status) {
    bool is_failure =
        status != LEAT_OK && status != LEAT_PENDING && status != LEAT_END && status != LEAT_FULL;
    return is_failure ? status : LEAT_FAILED;
}

/* ---- For the holder of a share ---- */

/* Keeps the first cause, and is true if this is it. `note` names the task, unless it is NULL. */
bool leat_run_fail(leat_run *run, const leat_task_note *note, leat_status status,
                   const char *message);

/* Follows leat_run_fail, and takes its result. */
void leat_run_keep_cause(leat_run *run, bool is_first, leat_cause cause);

/* leat_run_fail with the failure of a part that has ended, which is moved and not copied. */
void leat_run_adopt_failure(leat_run *run, const leat_task_note *note, leat_run *part);

/* ---- For that holder, or one who waits for the run ---- */

/* True if `cause` is the first. */
bool leat_run_halt(leat_run *run, unsigned cause);

/* Looks at the run and its family, its tokens and its deadline. */
bool leat_run_is_halted(leat_run *run);

/* The same, or whether some part of its family has halted and not been closed. */
bool leat_run_family_may_be_halted(leat_run *run);

/* ---- For its keeper, once it has ended ---- */

/* The run whose result it has: itself, or the one that it blames. */
static inline leat_run *leat_run_origin(const leat_run *run) {
    return run->blamed ? run->blamed : (leat_run *)run;
}

/* Of LEAT_RUN_STALLED, and of a wait that gives up. */
extern const char leat_stall_message[];

/* `*message` is borrowed, and NULL on success. */
leat_status leat_run_outcome(const leat_run *run, const char **message);

/* Undoes what halting and failing have left, before its memory is reused. */
void leat_run_forget_trouble(leat_run *run);

/* Frees what a record of this kind keeps, when the pool goes. */
void leat_run_clear(void *record);

#endif
