/* Calling a task's functions. Each call frees the scratch that it took and keeps its failure; once
 * the run has failed, none is made. */
#ifndef LEAT_SCHED_TASK_H
#define LEAT_SCHED_TASK_H

#include "sched/run.h"
#include "sched/seating.h"

struct leat_task {
    leat_run *run;
    leat_seat *seat;
    const leat_task_spec *spec;
};

static inline leat_range *leat_task_range(const leat_task *task) {
    return &task->run->ranges[task->spec->range_index];
}

static inline bool leat_task_is_skipped(const leat_task *task) {
    return leat_first_error_taken(&task->run->failure);
}

static inline void leat_task_end_call(leat_task *task, size_t scratch_mark, leat_status status) {
    if (task->seat->scratch.used_bytes != scratch_mark)
        leat_scratch_pop(&task->seat->scratch, scratch_mark);
    if (status != LEAT_OK) /* a message of the task's own came first, and stays */
        leat_task_fail(task, status, "%s", leat_status_name(status));
}

static inline void leat_task_call(leat_task *task) {
    size_t mark = task->seat->scratch.used_bytes;
    if (!leat_task_is_skipped(task))
        leat_task_end_call(task, mark, task->spec->function.plain(task, task->spec->context));
}

/* Sets the tile count of the task's range: to 0 if the run has failed. */
void leat_task_count_tiles(leat_task *task);

void leat_task_call_tiles(leat_task *task, size_t begin, size_t end);

#endif
