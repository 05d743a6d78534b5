/* Work that is found as it runs, through leat/sched.h. */
#include "bench/sched/leat_support.h"

/* ---- Submitted tasks: from outside the pool, or from a task of it ---- */

typedef struct submitter {
    dag *graph;
    leat_pool *pool;
    closure *closures;
    leat_run **runs;
} submitter;

static void *create_submitter(void *work, size_t worker_count) {
    dag *graph = work;
    submitter *made = bench_allocate(1, sizeof *made);
    *made = (submitter){graph, make_pool(worker_count), make_closures(graph),
                        bench_allocate(graph->task_count, sizeof *made->runs)};
    return made;
}

static void destroy_submitter(void *state) {
    submitter *made = state;
    leat_pool_destroy(made->pool);
    free(made->runs);
    free(made->closures);
    free(made);
}

static leat_status submit_by_handles(leat_task *unused, void *state, size_t begin, size_t end) {
    const submitter *made = state;
    const dag_task *tasks = made->graph->tasks;
    (void)unused, (void)begin, (void)end;

    for (size_t task = 0; task < made->graph->task_count; task++) {
        const dag_task *each = &tasks[task];
        leat_run *after[DAG_MOST_PREDECESSORS];
        for (size_t i = 0; i < each->predecessor_count; i++)
            after[i] = made->runs[each->predecessors[i]];

        leat_dependencies dependencies = {sizeof dependencies, after,
                                          .after_count = each->predecessor_count};
        check(leat_pool_submit_after(made->pool, NULL, call_closure, &made->closures[task],
                                     &dependencies, NULL,
                                     each->last_use > 0 ? &made->runs[task] : NULL, &error));
        for (size_t i = 0; i < each->predecessor_count; i++)
            if (tasks[each->predecessors[i]].last_use == task)
                leat_run_release(after[i]);
    }
    return LEAT_OK;
}

static const void *tile_at(const dag *graph, size_t i, size_t j) {
    return &graph->tiles[(i * graph->tile_count + j) * graph->tile_side * graph->tile_side];
}

static leat_status submit_by_tiles(leat_task *unused, void *state, size_t begin, size_t end) {
    const submitter *made = state;
    const dag *graph = made->graph;
    (void)unused, (void)begin, (void)end;

    for (size_t task = 0; task < graph->task_count; task++) {
        struct dag_step at = graph->steps[task];
        const void *written = tile_at(graph, at.i, at.j);
        const void *read[] = {tile_at(graph, at.i, at.k), tile_at(graph, at.j, at.k)};
        leat_dependencies uses = {sizeof uses, .reads = read, .read_count = 2, .writes = &written,
                                  .write_count = 1};
        check(leat_pool_submit_after(made->pool, NULL, call_closure, &made->closures[task], &uses,
                                     NULL, NULL, &error));
    }
    return LEAT_OK;
}

static void submit_with(leat_range_fn *submit_all, submitter *made, bool is_in_a_task,
                        size_t run_count) {
    while (run_count-- > 0) {
        check(is_in_a_task ? leat_parallel_for(made->pool, NULL, 1, submit_all, made, NULL, &error)
                           : submit_all(NULL, made, 0, 1));
        check(leat_pool_wait(made->pool, NULL, &error));
    }
}

static void run_by_handles(void *state, size_t setting, size_t run_count) {
    submit_with(submit_by_handles, state, setting, run_count);
}

static void run_by_tiles(void *state, size_t setting, size_t run_count) {
    submit_with(submit_by_tiles, state, setting, run_count);
}

const executor leat_submitter = {"Leat",           leat_version,   2,
                                 create_submitter, run_by_handles, destroy_submitter};
const executor leat_tile_submitter = {"Leat",           leat_version, 2,
                                      create_submitter, run_by_tiles, destroy_submitter};

/* ---- Fibonacci, with both halves spawned ---- */

typedef struct spawner {
    puzzle *work;
    leat_pool *pool;
} spawner;

/* The context is a number, and becomes its Fibonacci number. */
static leat_status fibonacci(leat_task *task, void *context) {
    uint64_t *number = context;
    if (*number < 2)
        return LEAT_OK;

    uint64_t parts[] = {*number - 1, *number - 2};
    leat_task_spawn(task, NULL, fibonacci, &parts[0]);
    leat_task_spawn(task, NULL, fibonacci, &parts[1]);
    leat_status status = leat_task_await_children(task);
    *number = parts[0] + parts[1];
    return status;
}

static leat_status begin_fibonacci(leat_task *task, void *number, size_t begin, size_t end) {
    (void)begin, (void)end;
    return fibonacci(task, number);
}

static void *create_spawner(void *work, size_t worker_count) {
    spawner *made = bench_allocate(1, sizeof *made);
    *made = (spawner){work, make_pool(worker_count)};
    return made;
}

static void run_spawner(void *state, size_t setting, size_t run_count) {
    const spawner *made = state;
    (void)setting;
    while (run_count-- > 0) {
        made->work->answer = made->work->size;
        check(leat_parallel_for(made->pool, NULL, 1, begin_fibonacci, &made->work->answer, NULL,
                                &error));
    }
}

static void destroy_spawner(void *state) {
    leat_pool_destroy(((spawner *)state)->pool);
    free(state);
}

const executor leat_spawner = {"Leat",         leat_version, 1,
                               create_spawner, run_spawner,  destroy_spawner};
