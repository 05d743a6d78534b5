/* The benchmark's parts for work that is found as it runs. */
#ifndef LEAT_BENCH_SCHED_GROWING_H
#define LEAT_BENCH_SCHED_GROWING_H

#include <stddef.h>

void time_recursions(size_t worker_count);
void time_submitting(size_t worker_count);
void time_submitted_cholesky(size_t worker_count);
void time_loops(size_t worker_count);

/* Leat alone: memory, threads and time, as tasks go deeper. */
void time_depths(size_t worker_count);

#endif
