/* The benchmark's tables, with a column for Leat and for each rival. */
#ifndef LEAT_BENCH_SCHED_TABLE_H
#define LEAT_BENCH_SCHED_TABLE_H

#include "bench/sched/contest.h"

enum {
    ENGINE_COUNT = 4
};

/* Those for graphs that are built once, in the order of the columns. Leat comes first. */
extern const executor *const graph_engines[ENGINE_COUNT];

void table_print_head(const char *title, const char *last_column);

/* Holds a contest on the work and the workers of `terms`, in which only Leat is bound by its
 * settings. Prints a row of times, each multiplied by `scale`, and gives the ratio of the best
 * rival's to Leat's. The last engines may be NULL. */
double table_race(const char *name, const executor *const engines[ENGINE_COUNT], entrant terms,
                  double scale);

/* A row for each of three sizes of tile. */
void table_race_on_choleskys(const executor *const engines[ENGINE_COUNT], size_t worker_count);

#endif
