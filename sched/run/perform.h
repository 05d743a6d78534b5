/* A blocking run, on the thread that asked for it. */
#ifndef LEAT_SCHED_RUN_PERFORM_H
#define LEAT_SCHED_RUN_PERFORM_H

#include "sched/run/worker.h"

/* Starts the run, and works on it until it has ended. */
void leat_perform(leat_run *run);

#endif
