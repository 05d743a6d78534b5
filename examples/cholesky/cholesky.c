/* A tiled Cholesky factorisation, written as the serial loop nest. Each task declares the tiles
 * that it reads and writes, and the edges follow from that.
 *
 *     cholesky [TRACE.json]
 */
#include "tiles.h"

#include <leat/sched.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    TILE_COUNT = 12, /* along each side */
    TILE_SIDE = 64,
    STEP_COUNT = TILE_COUNT * (TILE_COUNT + 1) * (TILE_COUNT + 2) / 6
};

typedef struct step {
    size_t k, i, j;
} step;

static double matrix[TILE_COUNT][TILE_COUNT][TILE_SIDE * TILE_SIDE];
static step steps[STEP_COUNT];

/* The matrix is the run's argument, so one graph could factor many at once. */
static leat_status do_step(leat_task *task, void *context) {
    const step *at = context;
    if (!tile_step(leat_task_argument(task), TILE_COUNT, TILE_SIDE, at->k, at->i, at->j))
        return leat_task_fail(task, LEAT_INVALID_ARGUMENT, "tile %zu is not positive definite",
                              at->k);
    return LEAT_OK;
}

static void add_step(leat_taskgraph *graph, step *at) {
    const char *name = at->i == at->k ? "factor" : at->j == at->k ? "solve" : "update";
    leat_task_id task = leat_taskgraph_add(graph, name, do_step, at);
    leat_taskgraph_reads(graph, task, matrix[at->i][at->k]);
    leat_taskgraph_reads(graph, task, matrix[at->j][at->k]);
    leat_taskgraph_writes(graph, task, matrix[at->i][at->j]);

    /* All the rest waits for the next column. */
    if (at->j <= at->k + 1)
        leat_taskgraph_set_priority(graph, task, LEAT_PRIORITY_HIGH);
}

static leat_status build(leat_taskgraph *graph, leat_error *error) {
    step *next = steps;
    for (size_t k = 0; k < TILE_COUNT; k++) {
        for (size_t j = k; j < TILE_COUNT; j++) {
            for (size_t i = j; i < TILE_COUNT; i++) {
                *next = (step){k, i, j};
                add_step(graph, next++);
            }
        }
    }
    return leat_taskgraph_seal(graph, error);
}

static leat_status save(const leat_trace *trace, const char *path, leat_error *error) {
    char *json;
    leat_status status = leat_trace_json(trace, &json, error);
    if (status != LEAT_OK)
        return status;

    FILE *file = fopen(path, "w");
    bool is_written = file && fputs(json, file) >= 0;
    if ((file && fclose(file) != 0) || !is_written)
        status = leat_error_set(error, LEAT_IO_ERROR, "cannot write \"%s\"", path);
    leat_string_free(json);
    return status;
}

int main(int argc, char **argv) {
    leat_pool *pool = NULL;
    leat_taskgraph *graph = NULL;
    leat_run_options options = {.size = sizeof options, .argument = matrix};
    leat_error error;
    tile_fill(options.argument, TILE_COUNT, TILE_SIDE);

    leat_status status = leat_pool_create(NULL, &pool, &error);
    if (status == LEAT_OK)
        status = leat_taskgraph_create(&graph, &error);
    if (status == LEAT_OK)
        status = build(graph, &error);
    if (status == LEAT_OK && argc > 1)
        status = leat_trace_create(pool, NULL, &options.trace, &error);
    if (status == LEAT_OK)
        status = leat_taskgraph_run(graph, pool, &options, &error);
    if (status == LEAT_OK && argc > 1)
        status = save(options.trace, argv[1], &error);
    leat_trace_destroy(options.trace);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);

    if (status != LEAT_OK) {
        fprintf(stderr, "cholesky: %s\n", error.message);
        return EXIT_FAILURE;
    }
    printf("%d tasks factored a matrix of order %d, with %zu wrong elements\n", STEP_COUNT,
           TILE_COUNT * TILE_SIDE, tile_count_errors(options.argument, TILE_COUNT, TILE_SIDE));
    return EXIT_SUCCESS;
}
