/* Calling a task's functions. Each call is skipped if its run has halted or a task before it has
 * failed; afterwards its scratch is freed, its children are awaited and its failure is kept. */
#ifndef LEAT_SCHED_RUN_TASK_H
#define LEAT_SCHED_RUN_TASK_H

#include "sched/pool/seat.h"
#include "sched/run/run.h"

/* What the end of a call has to do. Most have nothing. */
enum {
    LEAT_CHORE_SCRATCH = 1 << 0,
    LEAT_CHORE_CHILDREN = 1 << 1,
    LEAT_CHORE_TRACE = 1 << 2
};

struct leat_task {
    leat_run *run;
    leat_seat *seat;
    const leat_task_spec *spec;
    unsigned chores;
    uint64_t call_count; /* that the seat has not been told of */

    /* Each is set only with its chore. */
    size_t scratch_mark;
    leat_run
        *children; /* their parent, which has no task of its own; NULL if it was not to be had */
    uint64_t begin_ns;
};

/* It can then be pointed at one spec after another. */
static inline void leat_task_init(leat_task *task, leat_run *run, leat_seat *seat) {
    task->run = run;
    task->seat = seat;
    task->chores = 0;
    task->call_count = 0;
}

static inline void leat_task_report_calls(leat_task *task) {
    leat_seat_count(task->seat, LEAT_COUNTER_CALLS, task->call_count);
    task->call_count = 0;
}

static inline uint32_t leat_task_position(const leat_task *task) {
    return (uint32_t)(task->spec - task->run->tasks.specs);
}

static inline leat_progress *leat_task_progress(const leat_task *task) {
    return &task->run->tally->progress[task->spec->progress_index];
}

/* Fails the task at `position`, from any thread that holds a share. See leat_run_fail. */
void leat_task_fail_at(leat_run *run, uint32_t position, bool is_named, leat_status status,
                       const char *message);

bool leat_task_begin_watched_call(leat_task *task);
void leat_task_do_chores(leat_task *task, leat_status status);

/* False if the call is to be skipped. Otherwise make it, and then end it. */
static inline bool leat_task_begin_call(leat_task *task) {
    if (!leat_run_is_quiet(task->run) && !leat_task_begin_watched_call(task))
        return false;
    task->call_count++;
    return true;
}

static inline void leat_task_end_call(leat_task *task, leat_status status) {
    if (status != LEAT_OK || task->chores != 0)
        leat_task_do_chores(task, status);
}

static inline void leat_task_call(leat_task *task) {
    if (leat_task_begin_call(task))
        leat_task_end_call(task, task->spec->function.plain(task, task->spec->context));
}

#endif
