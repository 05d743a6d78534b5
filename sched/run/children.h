/* Tasks that other tasks spawn, and the groups that count them.
 *
 * A task that returns before its children leaves its group an orphan, which holds the task's own
 * share until the last of them has ended. Nothing of the task stays on any stack. */
#ifndef LEAT_SCHED_RUN_CHILDREN_H
#define LEAT_SCHED_RUN_CHILDREN_H

#include "sched/run/task.h"
#include "sched/run/worker.h"

/* After leat_task_call. False if the task has not finished, and its share has passed to its
 * children: for a task in a table, an item then brings the news of their end. */
bool leat_task_leave_children(leat_task *task);

static inline bool leat_task_try_finish(leat_task *task) {
    return !(task->chores & LEAT_CHORE_CHILDREN) || leat_task_leave_children(task);
}

/* For a task that is in no table. Follow it with leat_task_try_finish. */
static inline void leat_make_call(leat_worker *worker, leat_task *task, leat_scope *scope,
                                  const leat_plain_call *call) {
    leat_task *outer = worker->task;
    leat_task_init(task, scope, worker->seat);
    task->call = call;

    worker->task = task;
    leat_task_call(task, call->function, call->context);
    worker->task = outer;
    leat_task_report_calls(task);
}

void leat_execute_child(leat_worker *worker, leat_item item);

#endif
