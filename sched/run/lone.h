/* Runs of one plain task, which need no table and no counters. */
#ifndef LEAT_SCHED_RUN_LONE_H
#define LEAT_SCHED_RUN_LONE_H

#include "sched/run/worker.h"

/* Does the run, and then those of its kind that it leads to. */
void leat_execute_lone(leat_worker *worker, leat_run *run);

#endif
