#include "sched/run/lone.h"

#include "sched/run/children.h"
#include "sched/run/order.h"

static bool takes_any_started_run(const leat_worker *worker) {
    return !worker->awaited || worker->awaited->kind == LEAT_SCOPE_POOL;
}

/* Without going through a queue, where another worker would only take it from this one. */
static bool can_go_on_with(const leat_worker *worker, const leat_run *run, int urgency) {
    return run->scope.kind == LEAT_SCOPE_CALL && run->scope.urgency == urgency && !run->is_routed &&
           takes_any_started_run(worker);
}

/* A worker that has caught up with the thread that starts the runs would take each one's cache
 * lines as they are being written, and slow that thread several times over. So it lets it get
 * ahead. */
static void fall_behind(leat_worker *worker, int urgency) {
    if (takes_any_started_run(worker) && leat_deque_count(&worker->seat->deques[urgency]) == 0)
        leat_spin_for(LEAT_FALL_BEHIND_NS);
}

void leat_execute_lone(leat_worker *worker, leat_run *run) {
    int urgency = run->scope.urgency;
    bool must_pause, has_caught_up;
    do {
        leat_task task;
        leat_run_prefetch(run);
        has_caught_up = leat_order_prefetch_followers(run) == 0 && run->has_dependencies;
        leat_make_call(worker, &task, &run->scope, &run->call);
        run = leat_task_try_finish(&task) ? leat_run_end(run) : NULL;
        must_pause = leat_worker_must_pause(worker, urgency);
    } while (run && !must_pause && can_go_on_with(worker, run, urgency));

    if (run)
        leat_queues_publish(worker->seat, leat_run_first_item(run));
    else if (has_caught_up && !must_pause)
        fall_behind(worker, urgency);
}
