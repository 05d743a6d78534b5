#include "sched/execute.h"

#include "sched/range.h"

/* Tasks as they become ready. The worker keeps the first, and publishes the others. */
typedef struct ready_set {
    leat_item kept;
    size_t count;
} ready_set;

static void add_ready(leat_worker *worker, ready_set *ready, leat_item item) {
    if (ready->count++ == 0)
        ready->kept = item;
    else
        leat_worker_publish(worker, item);
}

static void announce(leat_worker *worker, const ready_set *ready) {
    if (ready->count > 1)
        leat_seating_announce_work(worker->seat, ready->kept.run, ready->count - 1);
}

/* True for the last of the predecessors, who then sees what they all wrote, and who clears the
 * counter for the next run. One who finds that all the others have come need not add to it. */
static bool arrive(leat_run *run, leat_successor successor) {
    unsigned others = successor.predecessor_count - 1;
    if (others == 0)
        return true;

    atomic_uint *arrivals = &run->arrivals[successor.task];
    if (atomic_load_explicit(arrivals, memory_order_acquire) != others &&
        atomic_fetch_add_explicit(arrivals, 1, memory_order_acq_rel) != others)
        return false;
    atomic_store_explicit(arrivals, 0, memory_order_relaxed);
    return true;
}

/* Successors below `finished_count` have run already. */
static inline void release_successors(leat_worker *worker, leat_run *run,
                                      const leat_task_spec *spec, size_t finished_count,
                                      ready_set *ready) {
    const leat_successor *successors = &run->graph->successors[spec->first_successor];
    for (size_t i = 0; i < spec->successor_count; i++)
        if (successors[i].task >= finished_count && arrive(run, successors[i]))
            add_ready(worker, ready, (leat_item){.run = run, .task = successors[i].task});
}

/* True if that finished the task. Adds the shares of the run that the worker is done with. */
static bool do_work(leat_worker *worker, leat_task *task, leat_item item, size_t *share_count) {
    if (task->spec->kind == LEAT_TASK_RANGE)
        return leat_range_work(worker, task, item, share_count);

    leat_task_call(task);
    *share_count += 1;
    return true;
}

static bool try_next(leat_worker *worker, const ready_set *ready, leat_item *item) {
    if (leat_worker_must_leave(worker)) {
        if (ready->count > 0)
            leat_worker_publish(worker, ready->kept); /* leaving the seat announces it */
        return false;
    }

    if (ready->count == 0)
        return leat_deque_try_pop(&worker->seat->deque, item->run, item);
    *item = ready->kept;
    return true;
}

/* After a failure the tasks are skipped but the counting goes on, so a run has one way to end. */
void leat_execute(leat_worker *worker, leat_item item) {
    leat_run *run = item.run;
    size_t share_count = 0;
    ready_set ready;
    do {
        leat_task task = {run, worker->seat, &run->graph->tasks[item.task]};
        ready.count = 0;
        if (do_work(worker, &task, item, &share_count))
            release_successors(worker, run, task.spec, 0, &ready);
        announce(worker, &ready);
    } while (try_next(worker, &ready, &item));

    bool has_ended = atomic_fetch_sub(&run->share_count, share_count) == share_count;
    if (has_ended && run != worker->awaited)
        leat_seating_announce_end(worker->pool, run);
}

void leat_execute_from(leat_worker *worker, leat_run *run, size_t finished_count) {
    const leat_taskgraph *graph = run->graph;
    atomic_store_explicit(&run->share_count, graph->task_count - finished_count,
                          memory_order_relaxed);

    ready_set ready = {0};
    for (size_t i = 0; i < graph->root_count; i++)
        if (graph->roots[i] >= finished_count)
            add_ready(worker, &ready, (leat_item){.run = run, .task = graph->roots[i]});
    for (size_t i = 0; i < finished_count; i++)
        release_successors(worker, run, &graph->tasks[i], finished_count, &ready);

    announce(worker, &ready);
    if (ready.count > 0)
        leat_execute(worker, ready.kept);
}
