/* Clocks and medians, for the benchmarks in C. */
#ifndef LEAT_BENCH_TIMING_H
#define LEAT_BENCH_TIMING_H

#include <stdlib.h>
#include <time.h>

/* In seconds. */
static inline double bench_read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static inline double bench_now(void) {
    return bench_read_clock(CLOCK_MONOTONIC);
}

static inline int bench_compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Leaves the values sorted. */
static inline double bench_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, bench_compare);
    return values[count / 2];
}

#endif
