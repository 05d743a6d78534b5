/* Timing executors in turn, so that a change in the machine's speed falls on all of them alike. */
#ifndef LEAT_BENCH_SCHED_CONTEST_H
#define LEAT_BENCH_SCHED_CONTEST_H

#include "bench/sched/executor.h"

enum {
    ROUND_COUNT = 9
};

typedef struct entrant {
    const executor *engine;
    dag *graph; /* one of these two is NULL */
    puzzle *puzzle;
    size_t worker_count;
    unsigned allowed_settings; /* a bit for each; 0 for all */

    double seconds[ROUND_COUNT]; /* for one run, by round */

    void *built;
    size_t setting; /* the best */
    size_t run_count;
} entrant;

/* Builds each one's work, checks that a graph runs in order, finds its best setting, and then fills
 * its `seconds`. The program ends on a wrong result. */
void contest_hold(entrant *entrants, size_t count);

double contest_median(const entrant *subject);

/* The median over the rounds of `slower`'s time divided by `faster`'s. */
double contest_ratio(const entrant *slower, const entrant *faster);

/* Of the whole process. */
double contest_cpu_seconds(void);

#endif
