/* Task graphs from the inside. */
#ifndef LEAT_SCHED_GRAPH_TASKGRAPH_H
#define LEAT_SCHED_GRAPH_TASKGRAPH_H

#include "base/error.h"
#include "base/list.h"
#include "base/region.h"
#include "base/text.h"

#include <leat/sched.h>

/* Tasks and edges are counted in 32 bits, and one number is LEAT_NO_TASK. */
#define LEAT_MOST_ITEMS (UINT32_MAX - 1)

enum {
    LEAT_ENTRY_TASK = 0,
    LEAT_NO_NODE = UINT16_MAX
};

typedef enum leat_task_kind {
    LEAT_TASK_PLAIN,
    LEAT_TASK_RANGE,
    LEAT_TASK_ASYNC,
    LEAT_TASK_ACQUIRE, /* these two are added by sealing; their context is a semaphore */
    LEAT_TASK_RELEASE,
    LEAT_TASK_SOURCE, /* of a stream */
    LEAT_TASK_STAGE,
    LEAT_TASK_ENTRY /* does nothing, and precedes all others: one item starts any run */
} leat_task_kind;

/* What every run reads of a task, in half a cache line. */
typedef struct leat_task_spec {
    union {
        leat_task_fn *plain;
        leat_range_fn *range;
        leat_async_fn *async;
        leat_stage_fn *stage;
    } function;
    void *context;
    uint32_t first_successor, successor_count; /* in the graph's array, once it is sealed */
    uint32_t progress_index;                   /* in a tally; for a stream, the slot */
    uint16_t node;                             /* or LEAT_NO_NODE */
    int8_t priority;
    uint8_t kind;
} leat_task_spec;

/* The rest. */
typedef struct leat_task_note {
    const char *name; /* or NULL */
    union {
        leat_count_fn *count; /* of a range */
        struct {              /* of an inner graph */
            const leat_taskgraph *inner;
            leat_condition_fn *condition; /* or NULL */
        };
        uint32_t holding_index; /* the progress that counts the run's units of a semaphore */
    };
    leat_task_id id; /* the builder's number for it */
    bool is_serial;  /* as a stage */
} leat_task_note;

typedef struct leat_successor {
    uint32_t task;
    uint32_t predecessor_count; /* kept here so that only a task that is ready is looked at */
} leat_successor;

/* Tasks by position. Sealing sorts them so that every edge points forward, a stream's aside, and
 * running them first to last is a valid order. */
typedef struct leat_task_table {
    leat_task_spec *specs;
    leat_task_note *notes;
    leat_successor *successors;
    size_t count;
} leat_task_table;

typedef struct leat_task_edge {
    leat_task_id before, after;
} leat_task_edge;

typedef struct leat_task_access {
    uintptr_t object;
    leat_task_id task;
    bool writes;
} leat_task_access;

typedef struct leat_semaphore_use {
    leat_semaphore *semaphore;
    leat_task_id task;
    bool acquires;
    uint32_t holding_index;
} leat_semaphore_use;

struct leat_taskgraph {
    leat_task_table tasks;
    size_t progress_count;
    size_t slot_count;  /* of a stream; otherwise 0 */
    size_t stage_count; /* of a sealed stream */
    bool has_async_tasks;
    bool is_routed; /* some task has a priority or a node */
    bool is_sealed;
    LEAT_LIST_OF(leat_semaphore_use) semaphores; /* once it is sealed, one use of each */
    struct leat_tally_store *tallies;            /* all that changes once it is sealed */

    /* The builder's. */
    size_t spec_capacity, note_capacity;
    LEAT_LIST_OF(leat_task_edge) edges;
    LEAT_LIST_OF(leat_task_access) accesses;
    leat_region region;
    leat_error failure; /* the first; its status is LEAT_OK if there is none */
};

/* The function of a join. */
leat_task_fn leat_do_nothing;

/* How messages call a task: its name in quotes, or else its number. */
leat_phrase leat_task_label(const leat_task_note *note);

/* LEAT_OK for a graph that is sealed and whole. */
leat_status leat_taskgraph_check(const leat_taskgraph *graph, leat_error *error);

/* For the builder and the steps of sealing; a failure is kept in the graph. */
leat_task_id leat_taskgraph_append(leat_taskgraph *graph, leat_task_spec spec, leat_task_note note);

/* For the builder. `flaw` says what is wrong with the caller's arguments, or is NULL. */
leat_task_id leat_taskgraph_add_checked(leat_taskgraph *graph, leat_task_spec spec,
                                        leat_task_note note, const char *flaw);

/* The steps of sealing. The first turns accesses into edges, the second uses of semaphores into
 * tasks, and the third edges into a sorted table, unless they form a cycle. For a stream, the
 * fourth does instead. */
void leat_taskgraph_infer_edges(leat_taskgraph *graph);
void leat_taskgraph_add_guards(leat_taskgraph *graph);
leat_status leat_taskgraph_link(leat_taskgraph *graph, leat_error *error);
leat_status leat_stream_unroll(leat_taskgraph *graph, leat_error *error);

/* For those steps: makes a zeroed table, or frees one, whole or half made. */
leat_status leat_task_table_init(leat_task_table *table, size_t task_count, size_t edge_count,
                                 leat_error *error);
void leat_task_table_deinit(leat_task_table *table);

#endif
