#include "sched/perform.h"

#include "base/clock.h"
#include "sched/execute.h"
#include "sched/range.h"

/* ---- On the caller alone: first task to last, with no counter and no queue ---- */

/* False, with the task only counted, if it needs several claims or, where help can be had, if it
 * has more tiles than last time. */
static bool try_range_alone(leat_task *task, bool has_company) {
    leat_range *range = &leat_task_progress(task)->range;
    size_t limit = task->run->options.claim_limit;
    size_t last_count = range->tile_count;
    leat_range_count(task);

    range->is_counted = (limit > 0 && range->tile_count > limit) ||
                        (has_company && range->tile_count > leat_max_size(last_count, 1));
    if (!range->is_counted && range->tile_count > 0)
        leat_range_call(task, 0, range->tile_count);
    return !range->is_counted;
}

static bool is_time_to_look(size_t finished_count) {
    bool is_power_of_two = (finished_count & (finished_count - 1)) == 0;
    return is_power_of_two || finished_count % LEAT_CLOCK_STRIDE == 0;
}

/* Stops early for more urgent work, or on any sign that the run will not end by `deadline_ns`.
 * Gives the number of tasks that finished, with the entry. */
static size_t work_alone(leat_worker *worker, leat_run *run, uint64_t deadline_ns) {
    int urgency = leat_urgency(run->tier, LEAT_PRIORITY_NORMAL);
    bool has_company = deadline_ns != LEAT_NEVER;
    leat_task task;
    leat_task_init(&task, run, worker->seat);

    size_t next = LEAT_ENTRY_TASK + 1;
    while (next < run->tasks.count) {
        task.spec = &run->tasks.specs[next];
        if (task.spec->kind == LEAT_TASK_PLAIN)
            leat_task_call(&task);
        else if (!try_range_alone(&task, has_company))
            break;

        bool is_late = has_company && is_time_to_look(next) && leat_now_ns() > deadline_ns;
        next++;
        if (is_late || leat_worker_must_pause(worker, urgency))
            break;
    }
    return next;
}

static void begin_alone(leat_worker *worker, leat_run *run, uint64_t deadline_ns) {
    leat_run *outer = worker->running;
    worker->running = run;
    size_t finished_count = work_alone(worker, run, deadline_ns);
    worker->running = outer;
    leat_execute_from(worker, finished_count);
}

/* ---- Choosing ---- */

static bool can_run_in_order(const leat_run *run) {
    return run->graph && !run->is_routed && !run->graph->has_async_tasks &&
           run->graph->slot_count == 0;
}

/* How long a task will take cannot be known before it starts, and then it is too late to call for
 * help. So a graph gets help until its last few runs have shown that it needs none. */
static void perform_timed(leat_worker *worker, leat_run *run) {
    atomic_uint *tiny_streak = &run->graph->tallies->tiny_streak;
    unsigned streak = atomic_load_explicit(tiny_streak, memory_order_relaxed);
    uint64_t deadline_ns = leat_now_ns() + LEAT_TINY_RUN_NS;

    if (streak == LEAT_TINY_STREAK)
        begin_alone(worker, run, deadline_ns);
    else
        leat_execute_entry(worker);
    leat_worker_await(worker);

    unsigned new_streak = leat_now_ns() > deadline_ns ? 0 : streak + (streak < LEAT_TINY_STREAK);
    if (new_streak != streak)
        atomic_store_explicit(tiny_streak, new_streak, memory_order_relaxed);
}

void leat_perform(leat_worker *worker) {
    leat_run *run = worker->awaited;
    leat_item entry = {.run = run, .task = LEAT_ENTRY_TASK};
    leat_worker_sit(worker);

    if (can_run_in_order(run) && worker->pool->seat_count > 1) {
        perform_timed(worker, run);
        return;
    }

    if (can_run_in_order(run))
        begin_alone(worker, run, LEAT_NEVER);
    else if (leat_item_route(entry).group == LEAT_ANY_GROUP)
        leat_execute(worker, entry);
    else
        leat_queues_publish(worker->seat, entry);
    leat_worker_await(worker);
}
