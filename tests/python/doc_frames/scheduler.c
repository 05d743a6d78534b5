/* What the fragments of docs/reference/scheduler.md take for granted: a pool, a graph and some
 * tasks. */
#include <leat/openmp.h>
#include <leat/sched.h>

#include <stdio.h>

static leat_status step(leat_task *task, void *context) {
    return LEAT_OK;
}

static leat_status read_block(leat_task *task, void *context, size_t index, size_t slot) {
    return index < 3 ? LEAT_OK : LEAT_END;
}

static leat_status pass_block(leat_task *task, void *context, size_t index, size_t slot) {
    return LEAT_OK;
}

static leat_status my_function(leat_pool *pool, void *graph, leat_error *error) {
    return leat_taskgraph_run(*(leat_taskgraph **)graph, pool, NULL, error);
}

static void show_progress(const int *job) {
}

int main(void) {
    leat_stage_fn *pack_block = pass_block, *write_block = pass_block;
    FILE *input = stdin, *output = stdout;
    int job = 0;
    leat_status status;
    leat_error error = {0};

    leat_pool *pool;
    leat_taskgraph *graph, *stream = NULL;
    leat_pool_create(NULL, &pool, &error);
    leat_taskgraph_create(&graph, &error);
    leat_taskgraph_add(graph, "step", step, NULL);
    leat_taskgraph_seal(graph, &error);
    leat_taskgraph *state = graph;

#include "example.c"

    if (stream)
        leat_taskgraph_run(stream, pool, NULL, &error);
    fputs(error.message, stderr);
    return error.status != LEAT_OK;
}
