#include "sched/run/perform.h"

#include "sched/run/execute.h"
#include "sched/run/range.h"

/* ---- On the caller alone: first task to last, with no counter and no queue ---- */

/* False, with the task only counted, if that has left children, if it needs several claims or,
 * where help can be had, if it has more tiles than last time. */
static bool try_range_alone(leat_task *task, bool has_company) {
    leat_range *range = &leat_task_progress(task)->range;
    size_t limit = leat_range_first_limit(task->run);
    size_t last_count = range->tile_count;
    leat_range_count(task);
    if (leat_task_has_children(task) || (limit > 0 && range->tile_count > limit) ||
        (has_company && range->tile_count > leat_max_size(last_count, 1)))
        return false;

    if (leat_range_start(task) > 0)
        leat_range_call(task, 0, range->tile_count);
    return true;
}

/* The usual case, kept tight: plain tasks from `spec` on, while nothing needs attention. Gives the
 * first that it did not call. Inlined, an empty task takes a seventh longer. */
static __attribute__((noinline)) const leat_task_spec *call_plain_tasks(leat_task *task,
                                                                        const leat_task_spec *spec,
                                                                        const leat_task_spec *end,
                                                                        int urgency) {
    const leat_task_spec *first = spec;
    const leat_run *run = task->run;
    const leat_pool *pool = run->pool;

    while (spec < end && spec->kind == LEAT_TASK_PLAIN && leat_run_is_quiet(run)) {
        task->spec = spec;
        leat_status status = spec->function.plain(task, spec->context);
        spec++;
        if (status != LEAT_OK || task->chores != 0) {
            leat_task_do_chores(task, status);
            break;
        }
        if (leat_pool_has_alert_above(pool, urgency))
            break;
    }
    task->call_count += (size_t)(spec - first);
    return spec;
}

/* Any one task. False if it has not finished. */
static bool try_task_alone(leat_task *task, const leat_task_spec *spec, bool has_company) {
    task->spec = spec;
    if (spec->kind == LEAT_TASK_RANGE)
        return try_range_alone(task, has_company);
    leat_task_call(task, spec->function.plain, spec->context);
    return true;
}

/* If so, the tasks after it cannot just be called in order. */
static bool is_interrupted(const leat_solo *solo) {
    return solo->is_opened || leat_task_has_children(solo->task);
}

/* Stops early for more urgent work, or on any sign that help would be quicker; `watch` is NULL
 * where there is none to be had. Gives the number of tasks that finished, with the entry. */
static size_t work_alone(leat_worker *worker, leat_task *task, leat_stopwatch *watch) {
    const leat_task_spec *specs = task->run->tasks.specs;
    size_t count = task->run->tasks.count;
    int urgency = task->scope->urgency;
    size_t next = LEAT_ENTRY_TASK + 1;

    while (next < count) {
        size_t look = watch ? leat_min_size(leat_stopwatch_next_look(watch, next), count) : count;
        const leat_task_spec *reached = call_plain_tasks(task, &specs[next], &specs[look], urgency);
        if (reached == &specs[next] && !try_task_alone(task, reached++, watch != NULL))
            break;

        next = (size_t)(reached - specs);
        if (is_interrupted(worker->solo))
            break;
        if (next < count && (leat_worker_must_pause(worker, urgency) ||
                             (watch && next == look && leat_stopwatch_is_late(watch, next))))
            break;
    }
    return next;
}

/* True if that was the whole run. */
static bool begin_alone(leat_worker *worker, leat_run *run, leat_stopwatch *watch) {
    leat_task *outer = worker->task;
    leat_task task;
    leat_task_init(&task, &run->scope, worker->seat);
    leat_solo solo = {.outer = worker->solo, .task = &task};

    worker->task = &task;
    worker->solo = &solo;
    size_t finished_count = work_alone(worker, &task, watch);
    worker->solo = solo.outer;
    worker->task = outer;
    leat_task_report_calls(&task);

    if (is_interrupted(&solo)) {
        leat_execute_after(worker, &solo, finished_count > leat_task_position(&task));
        return false;
    }
    leat_execute_from(worker, finished_count);
    return finished_count == run->tasks.count;
}

/* ---- Choosing ---- */

static bool can_run_in_order(const leat_run *run) {
    return run->graph && !run->is_routed && !run->graph->has_async_tasks &&
           run->graph->slot_count == 0;
}

static void perform_timed(leat_worker *worker, leat_run *run, leat_wait_terms terms) {
    leat_stopwatch watch;
    leat_stopwatch_start(&watch, &run->graph->tallies->pace, run->tasks.count);

    bool has_help = !watch.goes_alone || !begin_alone(worker, run, &watch);
    if (!watch.goes_alone)
        leat_execute_entry(worker);
    if (has_help)
        leat_worker_await(worker, terms);
    leat_stopwatch_stop(&watch, has_help);
}

static bool start_and_await(leat_worker *worker, leat_wait_terms terms) {
    leat_run *run = worker->awaited->run;
    bool may_go_alone = can_run_in_order(run) && !worker->is_deep;
    leat_worker_sit(worker);

    if (may_go_alone && worker->pool->seat_count == 1) {
        if (begin_alone(worker, run, NULL))
            return true;
    } else if (may_go_alone && !run->options.always_shared) {
        perform_timed(worker, run, terms);
        return true;
    } else {
        leat_execute_entry(worker);
    }
    return leat_worker_await(worker, terms);
}

void leat_perform(leat_run *run) {
    leat_worker_visit(run->pool, &run->scope, start_and_await, (leat_wait_terms){0});
}
