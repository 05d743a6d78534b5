/* A blocking run, on the thread that asked for it. */
#ifndef LEAT_SCHED_RUN_PERFORM_H
#define LEAT_SCHED_RUN_PERFORM_H

#include "sched/run/worker.h"

/* Starts the awaited run, and works on it until it has ended. */
leat_visit_fn leat_perform;

#endif
