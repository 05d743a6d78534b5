/* Leat and its rivals, behind one interface. */
#ifndef LEAT_BENCH_SCHED_EXECUTOR_H
#define LEAT_BENCH_SCHED_EXECUTOR_H

#include "bench/sched/dag.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct executor {
    const char *name;
    const char *(*version)(void);

    /* Ways to run a graph; the fastest counts. */
    size_t setting_count;

    /* Builds the graph, and the workers. `graph` is borrowed. */
    void *(*create)(dag *graph, size_t worker_count);

    /* Runs it that many times, one after another. */
    void (*run)(void *built, size_t setting, size_t run_count);
    void (*destroy)(void *built);
} executor;

extern const executor leat_executor, taskflow_executor, tbb_executor, openmp_executor;

#ifdef __cplusplus
}
#endif

#endif
