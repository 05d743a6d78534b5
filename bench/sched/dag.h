/* The graphs of the scheduler's benchmark, in a form that every executor can be given. */
#ifndef LEAT_BENCH_SCHED_DAG_H
#define LEAT_BENCH_SCHED_DAG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    DAG_MOST_PREDECESSORS = 3
};

typedef struct dag dag;

typedef void dag_work_fn(dag *graph, size_t task);

/* A task's predecessors differ from each other, and come before it. */
typedef struct dag_task {
    uint32_t predecessors[DAG_MOST_PREDECESSORS];
    uint32_t predecessor_count;
    uint32_t last_use; /* its last successor, or 0 */
} dag_task;

struct dag {
    dag_task *tasks;
    size_t task_count;
    dag_work_fn *work; /* NULL for empty tasks */

    size_t spin_count; /* for timed tasks */
    uint32_t *depths;  /* for a check */

    /* Of a Cholesky factorisation. */
    double *tiles;
    size_t tile_count, tile_side;
    struct dag_step {
        size_t k, i, j;
    } * steps;
};

/* What every executor's task does. */
static inline void dag_do(dag *graph, size_t task) {
    if (graph->work)
        graph->work(graph, task);
}

/* Each has about `size` tasks, which do nothing. The program ends if memory runs out. */
dag dag_chain(size_t size);
dag dag_tree(size_t size);
dag dag_wavefront(size_t size);
dag dag_random_layers(size_t size);
dag dag_diamond(size_t size); /* always 4 */

/* Each task follows its own and its two neighbours' of the step before. */
dag dag_stencil(size_t width, size_t step_count);

/* Its tasks do the work. Call the second before each run, and the third after it. */
dag dag_cholesky(size_t tile_count, size_t tile_side);
void dag_cholesky_fill(dag *graph);
bool dag_cholesky_is_right(const dag *graph);

void dag_free(dag *graph);

/* Makes each task compute for about that long, touching no memory. */
void dag_set_task_time(dag *graph, double seconds);

/* Makes each task note its depth, which comes out right only if tasks run in order. The second says
 * whether it did, and makes the tasks empty again. */
void dag_begin_check(dag *graph);
bool dag_end_check(dag *graph);

/* Zero-filled; the program ends if memory runs out. */
void *bench_allocate(size_t count, size_t item_bytes);

#ifdef __cplusplus
}
#endif

#endif
