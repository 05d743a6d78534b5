#include "sched/run/execute.h"

#include "sched/run/async.h"
#include "sched/run/children.h"
#include "sched/run/guard.h"
#include "sched/run/lone.h"
#include "sched/run/range.h"
#include "sched/run/stage.h"

/* One worker's unbroken stretch of work on one run. */
typedef struct stint {
    leat_run *run;
    leat_seat *seat;
    size_t share_count; /* that it is done with */

    /* Of the tasks that have just become ready, it keeps one and publishes the others. */
    uint32_t kept;
    bool has_kept;
    int urgency;         /* of the kept item, or of the last */
    size_t pushed_count; /* for which nobody has been woken yet */
} stint;

static inline leat_item kept_item(const stint *work) {
    return leat_task_item(work->run, work->kept, 0);
}

/* ---- Successors ---- */

/* Keeps the most urgent of those that belong on this seat. */
static void add_routed(stint *work, leat_item item) {
    leat_route route = leat_item_route(item);
    bool belongs = route.group == LEAT_ANY_GROUP || route.group == (int)work->seat->place->group;
    if (!belongs || (work->has_kept && route.urgency <= work->urgency)) {
        leat_queues_publish(work->seat, item);
        return;
    }

    if (work->has_kept)
        leat_queues_publish(work->seat, kept_item(work));
    work->kept = item.task;
    work->has_kept = true;
    work->urgency = route.urgency;
}

static inline void add_ready(stint *work, uint32_t task) {
    leat_item item = leat_task_item(work->run, task, 0);
    if (work->run->is_routed) {
        add_routed(work, item);
    } else if (work->has_kept) {
        leat_queues_push(work->seat, work->urgency, item);
        work->pushed_count++;
    } else {
        work->kept = item.task;
        work->has_kept = true;
    }
}

/* True for the last of the predecessors, who then sees what they all wrote, and who clears the
 * counter for the next run. One who finds that all the others have come need not add to it. */
static inline bool arrive(leat_run *run, leat_successor successor) {
    unsigned others = successor.predecessor_count - 1;
    if (others == 0)
        return true;

    atomic_uint *arrivals = &run->tally->arrivals[successor.task];
    leat_hand_over(arrivals);
    if (atomic_load_explicit(arrivals, memory_order_acquire) != others &&
        atomic_fetch_add_explicit(arrivals, 1, memory_order_acq_rel) != others)
        return false;
    leat_take_over(arrivals);
    atomic_store_explicit(arrivals, 0, memory_order_relaxed);
    return true;
}

/* Successors below `finished_count` have run already. */
static inline void release_successors(stint *work, const leat_task_spec *spec,
                                      size_t finished_count) {
    for (size_t i = 0; i < spec->successor_count; i++) {
        leat_successor successor = work->run->tasks.successors[spec->first_successor + i];
        if (successor.task >= finished_count && arrive(work->run, successor))
            add_ready(work, successor.task);
    }
}

static stint begin_stint(leat_run *run, leat_seat *seat) {
    return (stint){run, seat, .urgency = run->scope.urgency};
}

static inline void wake_for_pushed(stint *work) {
    if (work->pushed_count > 0)
        leat_wake_for_items(work->seat, &work->run->scope, work->pushed_count);
    work->pushed_count = 0;
}

void leat_publish_successors(leat_run *run, uint32_t position, leat_seat *seat) {
    stint work = begin_stint(run, seat);
    release_successors(&work, &run->tasks.specs[position], 0);
    wake_for_pushed(&work);
    if (work.has_kept)
        leat_queues_publish(seat, kept_item(&work));
}

/* The task has made its last call. */
static inline void finish(stint *work, leat_task *task) {
    if (leat_task_has_children(task))
        leat_task_leave_children(task, leat_publish_successors);
    else
        release_successors(work, task->spec, 0);
}

/* ---- Tasks ---- */

/* True if the task has made its last call, and is to have its successors released. */
static bool do_special(leat_worker *worker, leat_task *task, leat_item item, size_t *share_count) {
    switch (task->spec->kind) {
    case LEAT_TASK_RANGE:
        return leat_range_work(worker, task, item, share_count);
    case LEAT_TASK_ASYNC:
        *share_count = leat_async_work(task, item);
        return *share_count > 0;
    case LEAT_TASK_ACQUIRE:
        *share_count = leat_guard_acquire(task, item);
        return *share_count > 0;
    case LEAT_TASK_RELEASE:
        leat_guard_release(task);
        *share_count = 1;
        return true;
    case LEAT_TASK_ENTRY:
        *share_count = 1;
        return true;
    default:
        *share_count = 1;
        return leat_stage_work(task);
    }
}

static inline void do_item(leat_worker *worker, stint *work, leat_task *task, leat_item item) {
    const leat_task_spec *spec = task->spec = &work->run->tasks.specs[item.task];
    if (spec->kind == LEAT_TASK_PLAIN) {
        leat_task_call(task, spec->function.plain, spec->context);
        work->share_count++;
    } else {
        size_t share_count = 0;
        bool is_finished = do_special(worker, task, item, &share_count);
        work->share_count += share_count;
        leat_task_report_calls(task); /* the stint of a stream may never end */
        if (!is_finished)
            return;
    }
    finish(work, task);
}

static inline bool try_next(leat_worker *worker, stint *work, leat_item *item) {
    wake_for_pushed(work);
    if (leat_worker_must_pause(worker, work->urgency)) {
        if (work->has_kept)
            leat_queues_publish(work->seat, kept_item(work));
        return false;
    }

    if (work->has_kept) {
        work->has_kept = false;
        *item = kept_item(work);
        return true;
    }
    leat_deque *deque = &work->seat->deques[work->urgency];
    return leat_deque_try_peek(deque, item) && item->run == work->run && leat_deque_try_pop(deque);
}

/* After a failure the tasks are skipped but the counting goes on, so a run has one way to end. */
static void work_from(leat_worker *worker, leat_item item, size_t share_count) {
    stint work = {item.run, worker->seat, share_count, .urgency = leat_item_urgency(item)};
    leat_task *outer = worker->task;
    leat_task task;
    leat_task_init(&task, item.scope, worker->seat);

    worker->task = &task;
    do
        do_item(worker, &work, &task, item);
    while (try_next(worker, &work, &item));
    worker->task = outer;

    leat_task_report_calls(&task);
    leat_run_return_shares(work.run, work.share_count);
}

void leat_execute(leat_worker *worker, leat_item item) {
    if (item.scope->kind == LEAT_SCOPE_GRAPH)
        work_from(worker, item, 0);
    else if (item.scope->kind == LEAT_SCOPE_CALL)
        leat_execute_lone(worker, item.run);
    else
        leat_execute_child(worker, item);
}

void leat_execute_entry(leat_worker *worker) {
    leat_item entry = leat_task_item(worker->awaited->run, LEAT_ENTRY_TASK, 0);
    if (worker->is_deep || (entry.run->is_routed && leat_item_route(entry).group != LEAT_ANY_GROUP))
        leat_queues_publish(worker->seat, entry);
    else
        work_from(worker, entry, 0);
}

/* ---- Runs that began in order on their caller ---- */

/* The successors, from `next` on, of the tasks that have run. */
static void release_earlier(stint *work, size_t finished_count, size_t next) {
    for (size_t i = 0; i < finished_count; i++)
        release_successors(work, &work->run->tasks.specs[i], next);
}

static void go_on(leat_worker *worker, stint *work, size_t share_count) {
    leat_item item;
    if (work->has_kept && try_next(worker, work, &item))
        work_from(worker, item, share_count);
    else
        leat_run_return_shares(work->run, share_count);
}

void leat_execute_from(leat_worker *worker, size_t finished_count) {
    stint work = begin_stint(worker->awaited->run, worker->seat);
    if (finished_count < work.run->tasks.count)
        release_earlier(&work, finished_count, finished_count);
    go_on(worker, &work, finished_count);
}

/* The task in hand is passed over like those before it, so its own counter is never touched. */
void leat_execute_open(leat_worker *worker, leat_solo *solo) {
    size_t position = leat_task_position(solo->task);
    stint work = begin_stint(solo->task->run, worker->seat);
    work.has_kept = true;

    solo->is_opened = true;
    atomic_fetch_or(&work.run->scope.state, LEAT_RUN_WATCHED); /* which ends the caller's loop */
    release_earlier(&work, position, position + 1);
}

void leat_execute_after(leat_worker *worker, leat_solo *solo, bool has_finished) {
    leat_task *task = solo->task;
    uint32_t position = leat_task_position(task);
    stint work = begin_stint(task->run, worker->seat);
    if (!solo->is_opened)
        release_earlier(&work, position, position + 1);

    if (has_finished)
        finish(&work, task);
    else if (leat_task_has_children(task))
        leat_task_leave_children(task, leat_range_resume);
    else
        add_ready(&work, position);
    go_on(worker, &work, position + has_finished);
}
