#include "sched/run/async.h"

#include "base/clock.h"
#include "sched/pool/presence.h"
#include "sched/run/children.h"
#include "sched/trace/trace.h"

/* ---- Completions ---- */

leat_completion *leat_completion_open(leat_task *task) {
    leat_completion *completion = &leat_task_progress(task)->completion;
    completion->item = leat_task_item(task->run, leat_task_position(task), 1);
    completion->on_stop = NULL;
    completion->repeats = false;
    atomic_store_explicit(&completion->has_one_come, false, memory_order_relaxed);
    atomic_store_explicit(&completion->pending_count, 2, memory_order_relaxed);
    return completion;
}

bool leat_completion_try_close(leat_completion *completion) {
    if (completion->on_stop && !atomic_load(&completion->has_one_come)) {
        leat_alarm_set(completion);
        if (atomic_exchange(&completion->has_one_come, true))
            leat_alarm_clear(completion);
    }
    return leat_refcount_release(&completion->pending_count);
}

static const leat_task_note *note_of(const leat_completion *completion) {
    return &completion->item.run->tasks.notes[completion->item.task];
}

/* The task's share keeps the run alive until a worker has taken the news. */
static void call_back(leat_completion *completion, bool has_failed) {
    leat_item item = completion->item;
    if (has_failed)
        leat_task_doom(item.run, item.task);
    if (item.run->options.trace)
        completion->end_ns = leat_now_ns();

    if (atomic_exchange(&completion->has_one_come, true))
        leat_alarm_clear(completion);
    if (leat_refcount_release(&completion->pending_count))
        leat_submit(item);
}

void leat_completion_finish(leat_completion *completion, leat_status status, const char *message) {
    if (status != LEAT_OK)
        leat_run_fail(completion->item.run, note_of(completion), status, message);
    call_back(completion, status != LEAT_OK);
}

void leat_completion_fail_with(leat_completion *completion, leat_status status, const char *message,
                               leat_cause cause) {
    leat_run *run = completion->item.run;
    leat_run_keep_cause(run, leat_run_fail(run, note_of(completion), status, message), cause);
    call_back(completion, true);
}

bool leat_completion_should_stop(const leat_completion *completion) {
    return !leat_run_is_quiet(completion->item.run) && leat_run_is_halted(completion->item.run);
}

void leat_completion_on_stop(leat_completion *completion, leat_stop_fn *function, void *context) {
    completion->on_stop = function;
    completion->stop_context = context;
}

/* ---- Inner graphs ---- */

static void end_inner_graph(void *context, leat_status status, const char *message) {
    leat_completion *completion = context;
    (void)message;
    if (status != LEAT_OK)
        leat_run_adopt_failure(completion->item.run, note_of(completion), completion->inner);
    call_back(completion, status != LEAT_OK);
}

static void open_inner_graph(leat_completion *completion) {
    leat_run *run = completion->item.run;
    uint16_t node = run->tasks.specs[completion->item.task].node;
    leat_run_options options = {.argument = run->options.argument,
                                .keep_going = run->options.keep_going,
                                .has_numa_node = node != LEAT_NO_NODE,
                                .numa_node = node,
                                .max_tiles_per_call = run->options.max_tiles_per_call,
                                .on_end = end_inner_graph,
                                .on_end_context = completion};

    leat_run *inner = leat_run_open(run->pool, note_of(completion)->inner, &options, &run->scope);
    if (!inner) {
        leat_completion_finish(completion, LEAT_OUT_OF_MEMORY, NULL);
        return;
    }

    inner->keeper = LEAT_KEPT_BY_ITSELF;
    completion->inner = inner;
    leat_submit(leat_run_first_item(inner));
}

static leat_status start_inner_graph(leat_task *task, void *context, leat_completion *completion) {
    (void)task, (void)context;
    open_inner_graph(completion);
    return LEAT_OK;
}

/* Once a loop's condition has returned, and its children have ended. */
static void follow_answer(leat_completion *completion) {
    if (leat_task_is_doomed(completion->item.run, completion->item.task) ||
        leat_completion_should_stop(completion))
        completion->repeats = false;

    if (completion->repeats)
        open_inner_graph(completion);
    else
        call_back(completion, false);
}

static leat_status start_lap(leat_task *task, void *context, leat_completion *completion) {
    leat_condition_fn *condition = note_of(completion)->condition;
    LEAT_TRY(condition(task, context, completion->lap_count++, &completion->repeats));
    if (!leat_task_has_children(task))
        follow_answer(completion);
    return LEAT_OK;
}

/* ---- Tasks ---- */

static void end_children(leat_run *run, uint32_t position, leat_seat *seat) {
    leat_completion *completion = &leat_run_progress(run, position)->completion;
    if (note_of(completion)->condition)
        follow_answer(completion);
    if (leat_refcount_release(&completion->pending_count))
        leat_queues_publish(seat, completion->item);
}

typedef enum start_result {
    NOT_STARTED,
    PENDING,
    CALLED_BACK
} start_result;

static start_result start(leat_task *task) {
    if (!leat_task_begin_call(task))
        return NOT_STARTED;

    leat_completion *completion = leat_completion_open(task);
    completion->begin_ns = task->run->options.trace ? task->begin_ns : 0;
    leat_status status = task->spec->function.async(task, task->spec->context, completion);
    leat_task_end_call(task, status);
    if (status != LEAT_OK)
        return NOT_STARTED;

    if (leat_task_has_children(task)) {
        leat_refcount_retain(&completion->pending_count);
        leat_task_leave_children(task, end_children);
    }
    return leat_completion_try_close(completion) ? CALLED_BACK : PENDING;
}

bool leat_async_work(leat_task *task, leat_item item) {
    leat_completion *completion = &leat_task_progress(task)->completion;
    if (item.invited_count == 0)
        completion->lap_count = 0;

    start_result result = item.invited_count == 0 ? start(task) : CALLED_BACK;
    for (; result == CALLED_BACK; result = start(task)) {
        if (item.run->options.trace)
            leat_trace_span(task->seat, item.run, note_of(completion), LEAT_EVENT_PENDING,
                            completion->begin_ns, completion->end_ns);
        if (!completion->repeats)
            break;
    }
    return result != PENDING;
}

/* ---- Building ---- */

/* Only a sealed graph can be inside another, so none is inside itself. */
static const char *find_flaw(const leat_taskgraph *inner) {
    bool is_ready = inner && leat_taskgraph_check(inner, NULL) == LEAT_OK;
    return is_ready ? NULL : "its graph is not sealed; expected that before it is added";
}

leat_task_id leat_taskgraph_add_graph(leat_taskgraph *graph, const char *name,
                                      const leat_taskgraph *inner) {
    leat_task_spec spec = {.kind = LEAT_TASK_ASYNC, .function.async = start_inner_graph};
    leat_task_note note = {.name = name, .inner = inner};
    return leat_taskgraph_add_checked(graph, spec, note, find_flaw(inner));
}

leat_task_id leat_taskgraph_add_loop(leat_taskgraph *graph, const char *name,
                                     const leat_taskgraph *body, leat_condition_fn *condition,
                                     void *context) {
    leat_task_spec spec = {
        .kind = LEAT_TASK_ASYNC, .function.async = start_lap, .context = context};
    leat_task_note note = {.name = name, .inner = body, .condition = condition};
    const char *flaw = condition ? find_flaw(body) : "its condition is NULL; expected one to call";
    return leat_taskgraph_add_checked(graph, spec, note, flaw);
}
