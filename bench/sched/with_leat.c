#include "bench/sched/executor.h"

#include <leat/sched.h>

#include <stdio.h>
#include <stdlib.h>

/* The second repeats a graph from inside a task, as the rivals may. The third is always
 * open to all workers, while a blocking run stays on its caller if that has proved quicker. */
enum {
    FROM_OUTSIDE,
    FROM_A_TASK,
    STARTED,
    SETTING_COUNT
};

/* What the rivals' lambdas capture. */
typedef struct closure {
    dag *graph;
    size_t task;
} closure;

typedef struct built {
    leat_pool *pool;
    leat_taskgraph *tasks;
    closure *closures;
    size_t run_count;
} built;

static leat_error error;

static void check(leat_status status) {
    if (status != LEAT_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static leat_status call(leat_task *task, void *context) {
    const closure *own = context;
    (void)task;
    dag_do(own->graph, own->task);
    return LEAT_OK;
}

static void *create(dag *graph, size_t worker_count) {
    built *made = bench_allocate(1, sizeof *made);
    leat_pool_options options = {.size = sizeof options, .threads = worker_count};
    made->closures = bench_allocate(graph->task_count, sizeof *made->closures);
    check(leat_pool_create(&options, &made->pool, &error));
    check(leat_taskgraph_create(&made->tasks, &error));

    for (leat_task_id task = 0; task < graph->task_count; task++) {
        made->closures[task] = (closure){graph, task};
        leat_taskgraph_add(made->tasks, NULL, call, &made->closures[task]);
        for (size_t i = 0; i < graph->tasks[task].predecessor_count; i++)
            leat_taskgraph_precede(made->tasks, graph->tasks[task].predecessors[i], task);
    }
    check(leat_taskgraph_seal(made->tasks, &error));
    return made;
}

static leat_status repeat(leat_task *task, void *state, size_t begin, size_t end) {
    const built *made = state;
    (void)task, (void)begin, (void)end;
    for (size_t i = 0; i < made->run_count; i++)
        check(leat_taskgraph_run(made->tasks, made->pool, NULL, &error));
    return LEAT_OK;
}

static void run(void *state, size_t setting, size_t run_count) {
    built *made = state;
    made->run_count = run_count;
    if (setting == FROM_OUTSIDE)
        repeat(NULL, made, 0, 1);
    else if (setting == FROM_A_TASK)
        check(leat_parallel_for(made->pool, NULL, 1, repeat, made, NULL, &error));

    for (leat_run *started; setting == STARTED && run_count-- > 0; leat_run_destroy(started)) {
        check(leat_taskgraph_start(made->tasks, made->pool, NULL, &started, &error));
        check(leat_run_wait(started, &error));
    }
}

static void destroy(void *state) {
    built *made = state;
    leat_taskgraph_destroy(made->tasks);
    leat_pool_destroy(made->pool);
    free(made->closures);
    free(made);
}

const executor leat_executor = {"Leat", leat_version, SETTING_COUNT, create, run, destroy};
