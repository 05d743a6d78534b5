/* What Leat's entrants in C share. The program ends on any failure. */
#ifndef LEAT_BENCH_SCHED_LEAT_SUPPORT_H
#define LEAT_BENCH_SCHED_LEAT_SUPPORT_H

#include "bench/sched/executor.h"

#include <leat/sched.h>

#include <stdio.h>
#include <stdlib.h>

static leat_error error;

static inline void check(leat_status status) {
    if (status != LEAT_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static inline leat_pool *make_pool(size_t worker_count) {
    leat_pool_options options = {.size = sizeof options, .threads = worker_count};
    leat_pool *pool;
    check(leat_pool_create(&options, &pool, &error));
    return pool;
}

/* What the rivals' lambdas capture. */
typedef struct closure {
    dag *graph;
    size_t task;
} closure;

static inline closure *make_closures(dag *graph) {
    closure *closures = bench_allocate(graph->task_count, sizeof *closures);
    for (size_t task = 0; task < graph->task_count; task++)
        closures[task] = (closure){graph, task};
    return closures;
}

static inline leat_status call_closure(leat_task *task, void *context) {
    const closure *own = context;
    (void)task;
    dag_do(own->graph, own->task);
    return LEAT_OK;
}

#endif
