#include "sched/run/task.h"

#include "base/clock.h"
#include "sched/trace/trace.h"

#include <stdio.h>

/* ---- Failures. Under keep-going they spread along the edges instead of halting the run. ---- */

static void doom(leat_run *run, uint32_t position) {
    atomic_bool *is_doomed = run->tally->is_doomed;
    const leat_task_spec *spec = &run->tasks.specs[position];

    atomic_store_explicit(&is_doomed[position], true, memory_order_relaxed);
    for (size_t i = 0; i < spec->successor_count; i++)
        atomic_store_explicit(&is_doomed[run->tasks.successors[spec->first_successor + i].task],
                              true, memory_order_relaxed);
}

static bool is_doomed(const leat_task *task) {
    return task->run->options.keep_going &&
           atomic_load_explicit(&task->run->tally->is_doomed[leat_task_position(task)],
                                memory_order_relaxed);
}

void leat_task_fail_at(leat_run *run, uint32_t position, bool is_named, leat_status status,
                       const char *message) {
    leat_run_fail(run, is_named ? &run->tasks.notes[position] : NULL, status, message);
    if (run->options.keep_going)
        doom(run, position);
}

leat_status leat_task_fail(leat_task *task, leat_status status, const char *format, ...) {
    char message[LEAT_ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    leat_task_fail_at(task->run, leat_task_position(task), true, status, message);
    return status;
}

bool leat_task_should_stop(const leat_task *task) {
    return !leat_run_is_quiet(task->run) && (is_doomed(task) || leat_run_is_halted(task->run));
}

/* ---- Calls ---- */

bool leat_task_begin_watched_call(leat_task *task) {
    if (is_doomed(task)) {
        doom(task->run, leat_task_position(task));
        return false;
    }
    if (leat_run_is_halted(task->run))
        return false;

    if (task->run->options.trace) {
        task->chores |= LEAT_CHORE_TRACE;
        task->begin_ns = leat_now_ns();
    }
    return true;
}

void leat_task_do_chores(leat_task *task, leat_status status) {
    /* First, so that the children stop. A message of the task's own came before, and stays. */
    if (status != LEAT_OK)
        leat_task_fail_at(task->run, leat_task_position(task), true, status, NULL);

    if (task->chores & LEAT_CHORE_CHILDREN)
        leat_task_await_children(task);
    if (task->chores & LEAT_CHORE_SCRATCH)
        leat_scratch_pop(&task->seat->scratch, task->scratch_mark);
    if (task->chores & LEAT_CHORE_TRACE)
        leat_trace_span(task->seat, task->run, leat_task_position(task), LEAT_EVENT_CALL,
                        task->begin_ns, leat_now_ns());
    task->chores = 0;
}

/* ---- What a task may ask ---- */

void *leat_task_argument(const leat_task *task) {
    return task->run->options.argument;
}

leat_pool *leat_task_pool(const leat_task *task) {
    return task->run->pool;
}

size_t leat_task_worker(const leat_task *task) {
    return task->seat->place->seat;
}

void *leat_task_scratch(leat_task *task, size_t size_bytes) {
    if (!(task->chores & LEAT_CHORE_SCRATCH))
        task->scratch_mark = task->seat->scratch.used_bytes;
    task->chores |= LEAT_CHORE_SCRATCH;
    return leat_scratch_push(&task->seat->scratch, size_bytes);
}
