/* OpenMP cannot keep a graph, so its tasks are made anew in each run. It does keep its parallel
 * region open from one run to the next. */
#include "bench/sched/executor.h"

#include <stdlib.h>

typedef struct built {
    dag *graph;
    int worker_count;
} built;

static const char *version(void) {
    return "(the compiler's runtime)";
}

static void *create(void *graph, size_t worker_count) {
    built *made = bench_allocate(1, sizeof *made);
    *made = (built){graph, (int)worker_count};
    return made;
}

/* A task's description stands for its result. A list of fixed length is the quickest to pass. */
static void make_task(dag *graph, size_t index) {
    dag_task *all = graph->tasks;
    const uint32_t *from = all[index].predecessors;
    (void)from; /* gcc sees no use in a clause */

    /* NOLINTBEGIN(bugprone-branch-clone): the clauses differ */
    switch (all[index].predecessor_count) {
    case 0:
#pragma omp task depend(out : all[index])
        dag_do(graph, index);
        break;
    case 1:
#pragma omp task depend(out : all[index]) depend(in : all[from[0]])
        dag_do(graph, index);
        break;
    case 2:
#pragma omp task depend(out : all[index]) depend(in : all[from[0]], all[from[1]])
        dag_do(graph, index);
        break;
    default:
#pragma omp task depend(out : all[index]) depend(in : all[from[0]], all[from[1]], all[from[2]])
        dag_do(graph, index);
    }
    /* NOLINTEND(bugprone-branch-clone) */
}

static void run(void *state, size_t setting, size_t run_count) {
    const built *made = state;
    (void)setting;
#pragma omp parallel num_threads(made->worker_count)
#pragma omp single
    for (size_t i = 0; i < run_count; i++) {
        for (size_t task = 0; task < made->graph->task_count; task++)
            make_task(made->graph, task);
#pragma omp taskwait
    }
}

const executor openmp_executor = {"OpenMP", version, 1, create, run, free};
