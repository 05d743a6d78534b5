/* Leat and its rivals, behind one interface. */
#ifndef LEAT_BENCH_SCHED_EXECUTOR_H
#define LEAT_BENCH_SCHED_EXECUTOR_H

#include "bench/sched/dag.h"
#include "bench/sched/puzzle.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct executor {
    const char *name;
    const char *(*version)(void);

    /* Ways to do the work; the fastest counts. */
    size_t setting_count;

    /* Builds what it can ahead, and the workers. `work` is a dag or a puzzle, and is borrowed. */
    void *(*create)(void *work, size_t worker_count);

    /* Does it that many times, one after another. */
    void (*run)(void *built, size_t setting, size_t run_count);
    void (*destroy)(void *built);
} executor;

/* For a dag, as a graph that is built once. Leat's settings are those below. */
extern const executor leat_executor, taskflow_executor, tbb_executor;

enum {
    LEAT_FROM_OUTSIDE,
    LEAT_FROM_A_TASK, /* as the rivals may */
    LEAT_STARTED,
    LEAT_SHARED_FROM_OUTSIDE, /* these two set `always_shared` */
    LEAT_SHARED_FROM_A_TASK,
    LEAT_SETTING_COUNT
};

/* For a dag whose tasks are submitted one by one in each run: after their predecessors, in C or
 * with C++'s futures, or after the tiles of a factorisation that they read and write. */
extern const executor leat_submitter, leat_future_submitter, leat_tile_submitter;
extern const executor taskflow_submitter, taskflow_future_submitter, openmp_executor;
extern const executor tbb_submitter __attribute__((visibility("default")));

/* For a puzzle. The second knows only Fibonacci, in C. */
extern const executor leat_solver, leat_spawner, taskflow_solver, tbb_solver, openmp_solver;

#ifdef __cplusplus
}
#endif

#endif
