#include "sched/run/task.h"

#include "base/clock.h"
#include "sched/pool/group_state.h"
#include "sched/run/worker.h"
#include "sched/trace/trace.h"

#include <stdio.h>

leat_task_note leat_task_describe(const leat_task *task) {
    return leat_task_is_in_table(task) ? *leat_task_note_of(task)
                                       : (leat_task_note){.name = task->call->name};
}

/* ---- Failures. Under keep-going they spread along the edges instead of halting the run. ---- */

void leat_task_doom(leat_run *run, uint32_t position) {
    if (!run->options.keep_going)
        return;

    atomic_bool *is_doomed = run->tally->is_doomed;
    const leat_task_spec *spec = &run->tasks.specs[position];
    atomic_store_explicit(&is_doomed[position], true, memory_order_relaxed);
    for (size_t i = 0; i < spec->successor_count; i++)
        atomic_store_explicit(&is_doomed[run->tasks.successors[spec->first_successor + i].task],
                              true, memory_order_relaxed);
}

static bool is_doomed(const leat_task *task) {
    if (!leat_task_is_in_table(task))
        return task->chores & LEAT_CHORE_FAILED;
    return leat_task_is_doomed(task->run, leat_task_position(task));
}

bool leat_task_pass_on_doom(leat_task *task) {
    if (!is_doomed(task))
        return false;
    leat_task_doom(task->run, leat_task_position(task));
    return true;
}

void leat_task_take_failure(leat_task *task, leat_status status) {
    if (leat_task_is_in_table(task))
        leat_task_doom(task->run, leat_task_position(task));
    else
        task->chores |= LEAT_CHORE_FAILED;

    if (task->scope->kind == LEAT_SCOPE_GROUP)
        leat_group_note_failure((leat_task_group *)task->scope, status);
}

/* True if it is the run's first cause. */
static bool fail(leat_task *task, leat_status status, const char *message) {
    leat_task_note note = leat_task_describe(task);
    bool is_first = leat_run_fail(task->run, &note, status, message);
    leat_task_take_failure(task, status);
    return is_first;
}

leat_status leat_task_fail(leat_task *task, leat_status status, const char *format, ...) {
    char message[LEAT_ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    fail(task, status, message);
    return status;
}

leat_status leat_task_fail_with(leat_task *task, leat_status status, const char *message,
                                leat_cause cause) {
    leat_run_keep_cause(task->run, fail(task, status, message), cause);
    return status;
}

bool leat_task_should_stop(const leat_task *task) {
    return !leat_run_is_quiet(task->run) && (is_doomed(task) || leat_run_is_halted(task->run));
}

/* ---- Calls ---- */

bool leat_task_begin_watched_call(leat_task *task) {
    if (leat_task_pass_on_doom(task) || leat_run_is_halted(task->run))
        return false;

    if (task->run->options.trace) {
        task->chores |= LEAT_CHORE_TRACE;
        task->begin_ns = leat_now_ns();
    }
    return true;
}

static void trace_call(const leat_task *task) {
    leat_task_note note = leat_task_describe(task);
    leat_trace_span(task->seat, task->run, &note, LEAT_EVENT_CALL, task->begin_ns, leat_now_ns());
}

void leat_task_do_chores(leat_task *task, leat_status status) {
    /* First, so that the children stop. A message of the task's own came before, and stays. */
    if (status != LEAT_OK)
        fail(task, status, NULL);

    if (task->chores & LEAT_CHORE_BLOCKING)
        leat_task_end_blocking(task);
    if (task->chores & LEAT_CHORE_SCRATCH)
        leat_scratch_pop(&task->seat->scratch, task->scratch_mark);
    if (task->chores & LEAT_CHORE_TRACE)
        trace_call(task);
    task->chores &= LEAT_CHORE_CHILDREN;
}

/* ---- What a task may ask ---- */

leat_task *leat_current_task(void) {
    leat_worker *worker = leat_current_worker();
    return worker ? worker->task : NULL;
}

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
    if (task->chores & LEAT_CHORE_BLOCKING && !leat_current_seat(task->run->pool))
        return NULL;

    if (!(task->chores & LEAT_CHORE_SCRATCH))
        task->scratch_mark = task->seat->scratch.used_bytes;
    task->chores |= LEAT_CHORE_SCRATCH;
    return leat_scratch_push(&task->seat->scratch, size_bytes);
}

void leat_task_begin_blocking(leat_task *task) {
    if (!(task->chores & LEAT_CHORE_BLOCKING))
        atomic_fetch_add(&task->seat->blocked_count, 1);
    task->chores |= LEAT_CHORE_BLOCKING;
    leat_worker_lend_seats(leat_current_worker());
}

void leat_task_end_blocking(leat_task *task) {
    if (task->chores & LEAT_CHORE_BLOCKING)
        atomic_fetch_sub(&task->seat->blocked_count, 1);
    task->chores &= ~(unsigned)LEAT_CHORE_BLOCKING;
    leat_worker_return_to_seat(leat_current_worker());
}
