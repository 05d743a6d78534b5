/* Tasks that other tasks spawn, and the groups that count them.
 *
 * A call that returns before its children leaves their group an orphan, which does what is left to
 * do once the last of them has ended. Nothing of the call stays on any stack. */
#ifndef LEAT_SCHED_RUN_CHILDREN_H
#define LEAT_SCHED_RUN_CHILDREN_H

#include "sched/run/group.h"

/* For a task in a table that has children. They take a share of the run for themselves. `sequel`
 * may be NULL, and may have been called by the time that this returns. */
void leat_task_leave_children(leat_task *task, leat_sequel_fn *sequel);

/* ---- Tasks that are in no table ---- */

/* False if the task's share has passed to its children, which may have ended already. */
static inline bool leat_task_try_finish(leat_task *task) {
    if (!leat_task_has_children(task) || !task->children)
        return true;
    leat_group_orphan(task->children, task->seat);
    return false;
}

/* Follow it with leat_task_try_finish. */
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
