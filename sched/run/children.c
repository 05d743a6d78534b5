#include "sched/run/children.h"

#include <string.h>

/* ---- Running them ---- */

/* False if its share has passed to children of its own. */
static inline bool run_child(leat_worker *worker, leat_task_group *group, leat_child *child) {
    leat_task task;
    leat_make_call(worker, &task, &group->scope, &child->call);

    if (child->drop)
        child->drop(child->call.context);
    if (child->box)
        leat_free(child->box);
    leat_record_give(worker->pool, task.seat, LEAT_RECORD_CHILD, child);
    return leat_task_try_finish(&task);
}

void leat_execute_child(leat_worker *worker, leat_item item) {
    int urgency = item.scope->urgency;
    if (run_child(worker, item.group, (leat_child *)item.call))
        leat_group_return_share(item.group, worker->seat);
    leat_worker_must_pause(worker, urgency);
}

void leat_task_leave_children(leat_task *task, leat_sequel_fn *sequel) {
    leat_task_group *group = task->children;
    task->chores = 0;
    if (group) {
        group->position = leat_task_position(task);
        group->sequel = sequel;
        leat_run_add_shares(task->run, 1);
        leat_group_orphan(group, task->seat);
    } else if (sequel) {
        sequel(task->run, leat_task_position(task), task->seat);
    }
}

/* ---- Spawning. `worker` is the calling thread's in the group's pool, or NULL. ---- */

static bool is_owner(const leat_worker *worker, const leat_task_group *group) {
    return worker && group->owner && worker->task == group->owner;
}

static __attribute__((cold)) void refuse_child(leat_task_group *group, const leat_worker *worker,
                                               leat_status status, const char *message) {
    bool is_named = worker && worker->task;
    leat_task_note note = is_named ? leat_task_describe(worker->task) : (leat_task_note){0};
    leat_run_fail(group->scope.run, is_named ? &note : NULL, status, message);
    leat_group_note_failure(group, status);
}

/* NULL after a failure. */
static inline leat_child *make_child(leat_task_group *group, const leat_worker *worker,
                                     const char *name, leat_task_fn *function) {
    if (!function) {
        refuse_child(group, worker, LEAT_INVALID_ARGUMENT,
                     "a child's function is NULL; expected one to call");
        return NULL;
    }

    leat_pool *pool = group->scope.run->pool;
    leat_child *child = leat_record_take(pool, leat_worker_seat(worker), LEAT_RECORD_CHILD);
    if (!child) {
        refuse_child(group, worker, LEAT_OUT_OF_MEMORY, NULL);
        return NULL;
    }

    child->call.function = function;
    child->call.name = name;
    child->drop = NULL;
    child->box = NULL;
    return child;
}

/* With so many queued there is work enough for all, and more would only take memory. The task is in
 * a loop, since these are its own children; so running one here does not start a recursion. */
static bool has_queued_enough(leat_task_group *group, leat_worker *worker) {
    return group->own_count > LEAT_MOST_QUEUED_CHILDREN &&
           leat_deque_count(&worker->seat->deques[group->scope.urgency]) >=
               LEAT_MOST_QUEUED_CHILDREN &&
           !leat_pool_has_alert_above(worker->pool, group->scope.urgency) &&
           !leat_worker_is_short_of_stack(worker);
}

static inline void start_child(leat_task_group *group, leat_worker *worker, leat_child *child) {
    leat_item item = leat_call_item(&group->scope, &child->call);
    bool is_counted_alone = is_owner(worker, group);
    if (is_counted_alone)
        group->own_count++;
    else
        leat_refcount_retain(&group->share_count);

    leat_seat *seat = leat_worker_seat(worker);
    if (!seat || group->scope.run->is_routed) {
        leat_submit(item);
    } else if (is_counted_alone && has_queued_enough(group, worker)) {
        bool has_finished = run_child(worker, group, child);
        group->own_count -= has_finished;
    } else {
        if (!leat_deque_try_push_behind(&seat->deques[group->scope.urgency], item))
            leat_queues_push(seat, group->scope.urgency, item);
        leat_wake_for_items(seat, item.scope, 1);
    }
}

void leat_task_group_spawn(leat_task_group *group, const char *name, leat_task_fn *function,
                           void *context) {
    leat_worker *worker = leat_worker_in(group->scope.run->pool);
    leat_child *child = make_child(group, worker, name, function);
    if (!child)
        return;
    child->call.context = context;
    start_child(group, worker, child);
}

void leat_task_group_spawn_closure(leat_task_group *group, const char *name,
                                   const leat_closure_type *type, void *closure) {
    leat_pool *pool = group->scope.run->pool;
    leat_worker *worker = leat_worker_in(pool);
    leat_child *child = make_child(group, worker, name, type->function);
    if (!child)
        return;

    bool fits = type->size_bytes <= sizeof child->closure;
    child->box = fits ? NULL : leat_alloc(1, type->size_bytes);
    child->call.context = fits ? child->closure : child->box;
    if (!child->call.context) {
        leat_record_give(pool, leat_worker_seat(worker), LEAT_RECORD_CHILD, child);
        refuse_child(group, worker, LEAT_OUT_OF_MEMORY, NULL);
        return;
    }

    if (type->move)
        type->move(child->call.context, closure);
    else
        memcpy(child->call.context, closure, type->size_bytes);
    child->drop = type->drop;
    start_child(group, worker, child);
}

/* ---- Waiting ---- */

/* The usual case, kept tight: the children are the newest items of the worker's own deque. */
static inline bool try_run_all(leat_task_group *group, leat_worker *worker) {
    leat_seat *seat = leat_worker_seat(worker);
    if (!seat || !leat_worker_is_shallow(worker))
        return leat_group_is_empty(group);

    int urgency = group->scope.urgency;
    leat_deque *deque = &seat->deques[urgency];
    for (leat_item item; !leat_group_is_empty(group);) {
        if (leat_pool_has_alert_above(worker->pool, urgency) ||
            !leat_deque_try_peek(deque, &item) || item.group != group || !leat_deque_try_pop(deque))
            return false;
        bool has_finished = run_child(worker, group, (leat_child *)item.call);
        group->own_count -= has_finished;
    }
    return true;
}

static inline leat_status await(leat_task_group *group, leat_worker *worker) {
    if (!try_run_all(group, worker))
        leat_group_await(group);
    return leat_run_is_quiet(group->scope.run) ? LEAT_OK : leat_group_result(group);
}

/* ---- A task's own children ---- */

static int urgency_of(const leat_task *task) {
    return leat_task_is_in_table(task) ? leat_urgency(task->scope->tier, task->spec->priority)
                                       : task->scope->urgency;
}

/* NULL if it was not to be had, which has failed the task. */
static leat_task_group *children_of(leat_task *task) {
    if (leat_task_has_children(task))
        return task->children;

    leat_seat *seat = leat_current_seat(task->run->pool);
    task->chores |= LEAT_CHORE_CHILDREN;
    task->children = leat_group_open(task->scope, task, urgency_of(task), seat);
    if (!task->children)
        leat_task_fail(task, LEAT_OUT_OF_MEMORY, "out of memory");
    return task->children;
}

void leat_task_spawn(leat_task *task, const char *name, leat_task_fn *function, void *context) {
    leat_task_group *group = children_of(task);
    if (group)
        leat_task_group_spawn(group, name, function, context);
}

void leat_task_spawn_closure(leat_task *task, const char *name, const leat_closure_type *type,
                             void *closure) {
    leat_task_group *group = children_of(task);
    if (group)
        leat_task_group_spawn_closure(group, name, type, closure);
}

leat_status leat_task_await_children(leat_task *task) {
    if (!leat_task_has_children(task))
        return LEAT_OK;
    task->chores &= ~(unsigned)LEAT_CHORE_CHILDREN;

    leat_task_group *group = task->children;
    if (!group)
        return LEAT_OUT_OF_MEMORY;

    leat_worker *worker = leat_worker_in(task->run->pool);
    leat_status status = await(group, worker);
    if (status != LEAT_OK)
        leat_task_take_failure(task, status);
    leat_group_close(group, leat_worker_seat(worker));
    return status;
}

/* ---- Groups that the application holds ---- */

static __attribute__((noinline)) leat_status
create_with_own_run(leat_pool *pool, leat_task_group **group, leat_error *error) {
    *group = NULL;
    if (!pool)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a task group was made outside any task; expected it to be given a pool");

    leat_run *run = leat_run_open_call(pool, &(leat_run_options){0}, NULL);
    if (run)
        *group = leat_group_open(&run->scope, NULL, run->scope.urgency, leat_current_seat(pool));
    if (run && !*group)
        leat_run_close(run);
    return *group ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_task_group_create(leat_pool *pool, leat_task_group **group, leat_error *error) {
    leat_worker *worker = pool ? leat_worker_in(pool) : leat_current_worker();
    leat_task *task = worker ? worker->task : NULL;
    if (!task)
        return create_with_own_run(pool, group, error);

    *group = leat_group_open(task->scope, task, urgency_of(task), leat_worker_seat(worker));
    return *group ? LEAT_OK : leat_out_of_memory(error);
}

/* Another task of the run may still be writing the run's message, unless the group is all of it. */
static __attribute__((cold)) leat_status explain(leat_task_group *group, const leat_worker *worker,
                                                 leat_status status, leat_error *error) {
    if (!group->owner)
        return leat_run_result(group->scope.run, NULL, error);

    if (is_owner(worker, group))
        leat_task_take_failure(worker->task, status);
    bool has_failed = leat_group_failure(group) != LEAT_OK;
    return LEAT_FAIL(error, status, "%s; the run's result has the cause",
                     has_failed ? "a task of the group failed" : "the group's run has stopped");
}

static __attribute__((cold)) leat_status
check_waiter(const leat_task_group *group, const leat_worker *worker, leat_error *error) {
    if (group->scope.run->fork_generation != leat_fork_generation())
        return LEAT_FAIL(error, LEAT_FAILED,
                         "the group stayed in the parent of this forked process");
    if (worker && worker->task && leat_scope_is_within(worker->task->scope, &group->scope))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a task waits for its own group, which could never end");
    return LEAT_OK;
}

leat_status leat_task_group_wait(leat_task_group *group, leat_error *error) {
    leat_worker *worker = leat_worker_in(group->scope.run->pool);
    if (!is_owner(worker, group))
        LEAT_TRY(check_waiter(group, worker, error));

    leat_status status = await(group, worker);
    return status == LEAT_OK ? LEAT_OK : explain(group, worker, status, error);
}

/* One that cannot be waited for keeps its memory until the pool is freed. */
static __attribute__((noinline)) void wait_and_close(leat_task_group *group) {
    leat_task_group_wait(group, NULL);
    if (!leat_group_is_empty(group))
        return;

    leat_run *run = group->scope.run;
    bool has_own_run = !group->owner;
    leat_group_close(group, leat_current_seat(run->pool));
    if (has_own_run)
        leat_run_close(run);
}

void leat_task_group_destroy(leat_task_group *group) {
    if (!group)
        return;
    if (group->owner && leat_group_is_empty(group) && leat_group_failure(group) == LEAT_OK)
        leat_group_close(group, leat_current_seat(group->scope.run->pool));
    else
        wait_and_close(group);
}
