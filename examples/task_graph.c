/* A graph of two tasks: the workers share the tiles of "square", and then one of them runs "sum".
 * It needs only libleat_sched. */
#include <leat/sched.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SQUARE_COUNT = 1000
};

typedef struct sum_of_squares {
    uint64_t squares[SQUARE_COUNT];
    uint64_t total;
} sum_of_squares;

static leat_status count_squares(leat_task *task, void *context, size_t *tile_count) {
    (void)task;
    (void)context;
    *tile_count = SQUARE_COUNT;
    return LEAT_OK;
}

static leat_status square(leat_task *task, void *context, size_t begin, size_t end) {
    (void)task;
    sum_of_squares *work = context;
    for (size_t i = begin; i < end; i++)
        work->squares[i] = (i + 1) * (i + 1);
    return LEAT_OK;
}

static leat_status sum(leat_task *task, void *context) {
    (void)task;
    sum_of_squares *work = context;
    for (size_t i = 0; i < SQUARE_COUNT; i++)
        work->total += work->squares[i];
    return LEAT_OK;
}

/* A builder keeps its first failure, so only sealing needs a check. */
static leat_status build(leat_taskgraph *graph, sum_of_squares *work, leat_error *error) {
    leat_task_id first = leat_taskgraph_add_range(graph, "square", count_squares, square, work);
    leat_task_id second = leat_taskgraph_add(graph, "sum", sum, work);
    leat_taskgraph_precede(graph, first, second);
    return leat_taskgraph_seal(graph, error);
}

int main(void) {
    sum_of_squares work = {0};
    leat_pool *pool = NULL;
    leat_taskgraph *graph = NULL;
    leat_error error;

    leat_status status = leat_pool_create(NULL, &pool, &error);
    if (status == LEAT_OK)
        status = leat_taskgraph_create(&graph, &error);
    if (status == LEAT_OK)
        status = build(graph, &work, &error);
    if (status == LEAT_OK)
        status = leat_taskgraph_run(graph, pool, NULL, &error);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);

    if (status != LEAT_OK) {
        fprintf(stderr, "task_graph: %s\n", error.message);
        return EXIT_FAILURE;
    }
    printf("the first %d squares add up to %" PRIu64 "\n", SQUARE_COUNT, work.total);
    return EXIT_SUCCESS;
}
