/* Leat with its defaults: one blocking call for each run. */
#include "bench/sched/executor.h"

#include <leat/sched.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct built {
    dag *graph;
    leat_pool *pool;
    leat_taskgraph *tasks;
} built;

static leat_error error;

static void check(leat_status status) {
    if (status != LEAT_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static leat_status call(leat_task *task, void *context) {
    dag *graph = leat_task_argument(task);
    graph->work(graph, (size_t)((dag_task *)context - graph->tasks));
    return LEAT_OK;
}

static void *create(dag *graph, size_t worker_count) {
    built *made = bench_allocate(1, sizeof *made);
    leat_pool_options options = {.size = sizeof options, .threads = worker_count};
    made->graph = graph;
    check(leat_pool_create(&options, &made->pool, &error));
    check(leat_taskgraph_create(&made->tasks, &error));

    for (dag_task *each = graph->tasks; each < graph->tasks + graph->task_count; each++) {
        leat_task_id task = leat_taskgraph_add(made->tasks, NULL, call, each);
        for (size_t i = 0; i < each->predecessor_count; i++)
            leat_taskgraph_precede(made->tasks, each->predecessors[i], task);
    }
    check(leat_taskgraph_seal(made->tasks, &error));
    return made;
}

static void run(void *state, size_t setting, size_t run_count) {
    built *made = state;
    leat_run_options options = {.size = sizeof options, .argument = made->graph};
    (void)setting;
    while (run_count-- > 0)
        check(leat_taskgraph_run(made->tasks, made->pool, &options, &error));
}

static void destroy(void *state) {
    built *made = state;
    leat_taskgraph_destroy(made->tasks);
    leat_pool_destroy(made->pool);
    free(made);
}

const executor leat_executor = {"Leat", leat_version, 1, create, run, destroy};
