/* Task graphs from the inside. */
#ifndef LEAT_SCHED_TASKGRAPH_H
#define LEAT_SCHED_TASKGRAPH_H

#include "base/error.h"
#include "base/list.h"
#include "base/region.h"
#include "base/text.h"

#include <leat/sched.h>

typedef enum leat_task_kind {
    LEAT_TASK_PLAIN,
    LEAT_TASK_RANGE
} leat_task_kind;

/* A task as it was declared. */
typedef struct leat_task_spec {
    union {
        leat_task_fn *plain;
        leat_range_fn *range;
    } function;
    void *context;
    uint32_t first_successor, successor_count; /* in the graph's array, once it is sealed */
    leat_task_kind kind;
    uint32_t range_index; /* among the graph's range tasks */
    leat_count_fn *count;
    const char *name; /* or NULL */
    leat_task_id id;  /* the builder's number for it */
} leat_task_spec;

typedef struct leat_task_edge {
    leat_task_id before, after;
} leat_task_edge;

typedef struct leat_successor {
    uint32_t task;
    uint32_t predecessor_count; /* kept here so that only a task that is ready is looked at */
} leat_successor;

struct leat_taskgraph {
    /* Sealing sorts the tasks so that every edge points forward. From then on a task is known by
     * its position, and running them first to last is a valid order. */
    leat_task_spec *tasks;
    size_t task_count;
    size_t range_count;

    /* Made by sealing. */
    bool is_sealed;
    leat_successor *successors;
    uint32_t *roots; /* the tasks without predecessors */
    size_t root_count;
    _Atomic(struct leat_run *) *runs; /* a list, busy or kept for reuse; all that ever changes */

    /* The builder's. */
    size_t task_capacity;
    LEAT_LIST_OF(leat_task_edge) edges;
    leat_region region;
    leat_error failure; /* the first; its status is LEAT_OK if there is none */
};

/* How messages call a task: its name in quotes, or else its number. */
leat_phrase leat_task_label(const leat_task_spec *spec);

/* Sorts the tasks and makes the successor arrays, or fails with the names on a cycle. */
leat_status leat_taskgraph_link(leat_taskgraph *graph, leat_error *error);

/* LEAT_OK, or the builder's first failure, which is copied to `error`. */
leat_status leat_taskgraph_failure(const leat_taskgraph *graph, leat_error *error);

#endif
