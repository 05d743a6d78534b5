/* Calling the stages of a stream. */
#ifndef LEAT_SCHED_RUN_STAGE_H
#define LEAT_SCHED_RUN_STAGE_H

#include "sched/run/task.h"

/* Calls a stage. False for a source that made no item, whose successors must then never start. */
bool leat_stage_work(leat_task *task);

#endif
