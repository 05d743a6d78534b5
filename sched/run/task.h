/* Calling a task's functions. Each call is skipped if its run has halted or a task before it has
 * failed; afterwards its failure is kept and its scratch is freed. */
#ifndef LEAT_SCHED_RUN_TASK_H
#define LEAT_SCHED_RUN_TASK_H

#include "sched/pool/seat.h"
#include "sched/run/run.h"

/* What the end of a call has to do or to forget. Most have nothing. */
enum {
    LEAT_CHORE_SCRATCH = 1 << 0,
    LEAT_CHORE_CHILDREN = 1 << 1,
    LEAT_CHORE_TRACE = 1 << 2,
    LEAT_CHORE_BLOCKING = 1 << 3,
    LEAT_CHORE_FAILED = 1 << 4 /* for a task that is in no table, and so cannot be doomed */
};

struct leat_task {
    leat_run *run;
    leat_scope *scope; /* the run's, or for a child its group's */
    leat_seat *seat;
    union { /* as the scope's kind says */
        const leat_task_spec *spec;
        const leat_plain_call *call;
    };
    unsigned chores;
    uint64_t call_count; /* that the seat has not been told of */

    /* Each is set only with its chore. */
    size_t scratch_mark;
    leat_task_group *children; /* NULL if it was not to be had */
    uint64_t begin_ns;
};

/* It can then be pointed at one spec after another. */
static inline void leat_task_init(leat_task *task, leat_scope *scope, leat_seat *seat) {
    task->run = scope->run;
    task->scope = scope;
    task->seat = seat;
    task->chores = 0;
    task->call_count = 0;
}

static inline void leat_task_report_calls(leat_task *task) {
    leat_seat_count(task->seat, LEAT_COUNTER_CALLS, task->call_count);
    task->call_count = 0;
}

static inline bool leat_task_is_in_table(const leat_task *task) {
    return task->scope->kind == LEAT_SCOPE_GRAPH;
}

leat_task_note leat_task_describe(const leat_task *task);

/* Has the failure, which its run knows of already, count as this task's. */
void leat_task_take_failure(leat_task *task, leat_status status);

/* ---- Tasks in a table ---- */

static inline uint32_t leat_task_position(const leat_task *task) {
    return (uint32_t)(task->spec - task->run->tasks.specs);
}

static inline const leat_task_note *leat_task_note_of(const leat_task *task) {
    return &task->run->tasks.notes[leat_task_position(task)];
}

static inline leat_progress *leat_task_progress(const leat_task *task) {
    return &task->run->tally->progress[task->spec->progress_index];
}

/* Under keep-going, has the task and those that depend on it skipped. For any holder of a share. */
void leat_task_doom(leat_run *run, uint32_t position);

static inline bool leat_task_is_doomed(const leat_run *run, uint32_t position) {
    return run->options.keep_going &&
           atomic_load_explicit(&run->tally->is_doomed[position], memory_order_relaxed);
}

/* If a task before it has failed, passes that on to the ones after it. */
bool leat_task_pass_on_doom(leat_task *task);

/* ---- Calls ---- */

bool leat_task_begin_watched_call(leat_task *task);
void leat_task_do_chores(leat_task *task, leat_status status);

/* False if the call is to be skipped. Otherwise make it, and then end it. */
static inline bool leat_task_begin_call(leat_task *task) {
    if (!leat_run_is_quiet(task->run) && !leat_task_begin_watched_call(task))
        return false;
    task->call_count++;
    return true;
}

/* If the call has left children, their chore stays; see children.h. */
static inline void leat_task_end_call(leat_task *task, leat_status status) {
    if (status != LEAT_OK || task->chores != 0)
        leat_task_do_chores(task, status);
}

static inline bool leat_task_has_children(const leat_task *task) {
    return task->chores & LEAT_CHORE_CHILDREN;
}

/* The only call of a plain task. */
static inline void leat_task_call(leat_task *task, leat_task_fn *function, void *context) {
    if (leat_task_begin_call(task))
        leat_task_end_call(task, function(task, context));
}

#endif
