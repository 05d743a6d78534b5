/* What a run keeps for each task. A graph stores the tallies of its ended runs for reuse, and a run
 * leaves the counters as it found them, so starting one costs nothing per task. */
#ifndef LEAT_SCHED_GRAPH_TALLY_H
#define LEAT_SCHED_GRAPH_TALLY_H

#include "base/lock.h"
#include "base/refcount.h"
#include "sched/graph/item.h"
#include "sched/graph/pace.h"
#include "sched/graph/taskgraph.h"

#include <stdalign.h>
#include <sys/queue.h>

/* Invitations publish it to helpers. */
typedef struct leat_range {
    size_t tile_count;              /* until it is counted, the last run's */
    bool is_counted;                /* but not yet started */
    atomic_size_t call_limit;       /* the most tiles in a worker's first call, or 0; a hint */
    atomic_size_t next_tile;        /* may overshoot the count */
    leat_refcount unfinished_count; /* carries the tiles' writes to the last helper */
} leat_range;

struct leat_completion {
    leat_item item;              /* that tells the pool of it */
    leat_refcount pending_count; /* the task's function, children, callback and alarm */
    uint64_t begin_ns, end_ns;   /* for a trace */

    /* Of the one who sets the alarm and the callback, the second to come clears it. */
    leat_stop_fn *on_stop; /* or NULL */
    void *stop_context;
    atomic_bool has_one_come;
    bool has_alarm; /* this and the next are under the lock of the pool's alarms */
    TAILQ_ENTRY(leat_completion) alarm;

    union {
        struct { /* of an inner graph */
            leat_run *inner;
            size_t lap_count;
        };
        TAILQ_ENTRY(leat_completion) turn; /* under the lock of the semaphore that it waits for */
    };
    bool is_queued; /* likewise */
    bool repeats;   /* the task starts again once it has finished */
};

typedef TAILQ_HEAD(leat_completions, leat_completion) leat_completions;

/* What a run has of a semaphore. The edges order the accesses. */
typedef struct leat_holding {
    atomic_size_t unit_count;
    atomic_size_t skipped_count; /* acquires that took none, because the run had halted */
} leat_holding;

/* Of a task that is more than one call, of a stream's slot, or of a semaphore. */
typedef union leat_progress {
    alignas(LEAT_CACHE_LINE) leat_range range;
    leat_completion completion;
    size_t item_count; /* that the slot has held, the present one included */
    leat_holding holding;
} leat_progress;

/* A task's place in its run's backlog, while it waits in the pool's overflow. */
typedef struct leat_backlog_link {
    uint32_t next;
    uint32_t invited_count; /* the sum of the invitations to one task, which share its link */
} leat_backlog_link;

typedef struct leat_tally {
    /* By task. */
    atomic_uint *arrivals;  /* its finished predecessors, if it has several */
    atomic_bool *is_doomed; /* it depends on one that failed; the edges order the accesses */
    leat_backlog_link *links;

    leat_progress *progress;
    struct leat_tally *next_spare, *next_made;
} leat_tally;

typedef struct leat_tally_store {
    _Atomic(leat_tally *) handy; /* a spare that needs no lock; passed on by exchanges */
    leat_lock lock;
    leat_tally *spare, *made;
    alignas(LEAT_CACHE_LINE) leat_pace pace;
} leat_tally_store;

leat_status leat_tally_store_create(leat_tally_store **store, leat_error *error);

/* Accepts NULL. */
void leat_tally_store_destroy(leat_tally_store *store);

/* Any thread. The first gives NULL when memory runs out. */
leat_tally *leat_tally_lease(const leat_taskgraph *graph);
void leat_tally_return(const leat_taskgraph *graph, leat_tally *tally);

#endif
