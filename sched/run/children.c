/* Tasks that start and await others. Each child is a run of one task. Between it and its parent's
 * run stands one more, a group, which has no task and so ends with the last of the children. */
#include "sched/run/execute.h"
#include "sched/run/task.h"

/* A failure goes up at once, so that the run halts without waiting for each task on the way. */
static void end_child(void *group, leat_status status, const char *message) {
    leat_run *run = group;
    while (status != LEAT_OK && leat_run_fail(run, NULL, status, message) && run->is_spawned)
        run = leat_run_parent(run);
    leat_run_return_shares(group, 1);
}

/* The group's first share is the task's, until it awaits. */
static leat_run *open_group(leat_task *task) {
    if (task->chores & LEAT_CHORE_CHILDREN)
        return task->children;

    leat_run_options options = leat_run_part_options(task->run);
    task->chores |= LEAT_CHORE_CHILDREN;
    task->children = leat_run_open_lone(task->run->pool, (leat_task_spec){.kind = LEAT_TASK_ENTRY},
                                        NULL, &options, task->run);
    if (task->children)
        task->children->is_spawned = true;
    return task->children;
}

static leat_status try_spawn(leat_task *task, leat_run *group, const char *name,
                             leat_task_spec spec) {
    leat_run_options options = leat_run_part_options(group);
    options.on_end = end_child;
    options.on_end_context = group;
    leat_run *child = leat_run_open_lone(group->pool, spec, name, &options, group);
    if (!child)
        return LEAT_OUT_OF_MEMORY;

    child->is_detached = true;
    child->is_spawned = true;
    leat_run_add_shares(group, 1);

    /* With a full deque there is work enough for all, and more would only take memory. */
    leat_item item = {.run = child, .task = LEAT_ENTRY_TASK};
    leat_deque *deque = &task->seat->deques[leat_urgency(child->tier, spec.priority)];
    if (leat_deque_count(deque) < LEAT_DEQUE_CAPACITY)
        leat_submit(item);
    else
        leat_worker_visit(child->pool, child, leat_execute_entry);
    return LEAT_OK;
}

void leat_task_spawn(leat_task *task, const char *name, leat_task_fn *function, void *context) {
    leat_task_spec spec = {.kind = LEAT_TASK_PLAIN,
                           .function.plain = function,
                           .context = context,
                           .priority = task->spec->priority};
    leat_run *group = open_group(task);
    if (!group)
        return;

    const leat_task_note *note = &task->run->tasks.notes[leat_task_position(task)];
    if (!function)
        leat_run_fail(group, note, LEAT_INVALID_ARGUMENT,
                      "a child's function is NULL; expected one to call");
    else if (try_spawn(task, group, name, spec) != LEAT_OK)
        leat_run_fail(group, note, LEAT_OUT_OF_MEMORY, NULL);
}

/* Apart, so that a recursion's stack does not hold a message at each level. */
static __attribute__((noinline)) leat_status take_failure(leat_task *task, const leat_run *group) {
    leat_error error;
    leat_status status = leat_run_result(group, &error);
    leat_task_fail_at(task->run, leat_task_position(task), false, status, error.message);
    return status;
}

leat_status leat_task_await_children(leat_task *task) {
    if (!(task->chores & LEAT_CHORE_CHILDREN))
        return LEAT_OK;
    task->chores &= ~(unsigned)LEAT_CHORE_CHILDREN;

    leat_run *group = task->children;
    if (!group)
        return leat_task_fail(task, LEAT_OUT_OF_MEMORY, "out of memory");

    leat_run_return_shares(group, 1);
    if (!leat_run_has_ended(group))
        leat_worker_visit(group->pool, group, leat_worker_await);

    leat_status status =
        leat_run_result(group, NULL) == LEAT_OK ? LEAT_OK : take_failure(task, group);
    leat_run_close(group);
    return status;
}
