#include "bench/sched/leat_support.h"

typedef struct built {
    leat_pool *pool;
    leat_taskgraph *tasks;
    closure *closures;
    size_t run_count;
    const leat_run_options *options;
} built;

static void *create(void *work, size_t worker_count) {
    dag *graph = work;
    built *made = bench_allocate(1, sizeof *made);
    made->closures = make_closures(graph);
    made->pool = make_pool(worker_count);
    check(leat_taskgraph_create(&made->tasks, &error));

    for (leat_task_id task = 0; task < graph->task_count; task++) {
        leat_taskgraph_add(made->tasks, NULL, call_closure, &made->closures[task]);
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
        check(leat_taskgraph_run(made->tasks, made->pool, made->options, &error));
    return LEAT_OK;
}

static void run(void *state, size_t setting, size_t run_count) {
    static const leat_run_options shared = {.size = sizeof shared, .always_shared = true};
    built *made = state;
    made->run_count = run_count;
    made->options = setting >= LEAT_SHARED_FROM_OUTSIDE ? &shared : NULL;
    if (setting == LEAT_FROM_OUTSIDE || setting == LEAT_SHARED_FROM_OUTSIDE)
        repeat(NULL, made, 0, 1);
    else if (setting != LEAT_STARTED)
        check(leat_parallel_for(made->pool, NULL, 1, repeat, made, NULL, &error));

    for (leat_run *started; setting == LEAT_STARTED && run_count-- > 0; leat_run_destroy(started)) {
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

const executor leat_executor = {"Leat", leat_version, LEAT_SETTING_COUNT, create, run, destroy};
