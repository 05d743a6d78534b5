#include "sched/run/async.h"

#include "base/clock.h"
#include "sched/pool/presence.h"
#include "sched/run/task.h"
#include "sched/trace/trace.h"

static bool is_last_to_come(leat_completion *completion) {
    return atomic_fetch_sub_explicit(&completion->pending_count, 1, memory_order_acq_rel) == 1;
}

bool leat_async_work(leat_task *task, leat_item item) {
    leat_completion *completion = &leat_task_progress(task)->completion;
    const leat_task_spec *spec = task->spec;

    if (item.invited_count == 0) {
        if (!leat_task_begin_call(task))
            return true;

        completion->item = (leat_item){item.run, item.task, .invited_count = 1};
        completion->begin_ns = item.run->options.trace ? task->begin_ns : 0;
        atomic_store_explicit(&completion->pending_count, 2, memory_order_relaxed);

        leat_status status = spec->function.async(task, spec->context, completion);
        leat_task_end_call(task, status);
        if (status != LEAT_OK)
            return true;
        if (!is_last_to_come(completion))
            return false;
    }

    if (item.run->options.trace)
        leat_trace_span(task->seat, item.run, item.task, LEAT_EVENT_PENDING, completion->begin_ns,
                        completion->end_ns);
    return true;
}

/* The task's share keeps the run alive until a worker has taken the news. */
void leat_completion_finish(leat_completion *completion, leat_status status, const char *message) {
    leat_item item = completion->item;
    if (status != LEAT_OK)
        leat_task_fail_at(item.run, item.task, true, status, message);
    if (item.run->options.trace)
        completion->end_ns = leat_now_ns();

    if (is_last_to_come(completion))
        leat_submit(item);
}

/* ---- Inner graphs ---- */

static void end_inner_graph(void *completion, leat_status status, const char *message) {
    leat_completion_finish(completion, status, message);
}

/* Its context is the inner graph. */
static leat_status start_inner_graph(leat_task *task, void *context, leat_completion *completion) {
    leat_run_options options = leat_run_part_options(task->run);
    options.on_end = end_inner_graph;
    options.on_end_context = completion;
    options.has_numa_node = task->spec->node != LEAT_NO_NODE;
    options.numa_node = task->spec->node;

    leat_run *inner = leat_run_open(task->run->pool, context, &options, task->run);
    if (!inner)
        return LEAT_OUT_OF_MEMORY;

    inner->is_detached = true;
    leat_submit((leat_item){.run = inner, .task = LEAT_ENTRY_TASK});
    return LEAT_OK;
}

/* Only a sealed graph can be inside another, so none is inside itself. */
leat_task_id leat_taskgraph_add_graph(leat_taskgraph *graph, const char *name,
                                      const leat_taskgraph *inner) {
    leat_task_spec spec = {
        .kind = LEAT_TASK_ASYNC, .function.async = start_inner_graph, .context = (void *)inner};
    leat_task_note note = {.name = name, .is_graph = true};
    bool is_ready = inner && leat_taskgraph_check(inner, NULL) == LEAT_OK;
    const char *flaw =
        is_ready ? NULL : "its graph is not sealed; expected that before it is added";
    return leat_taskgraph_add_checked(graph, spec, note, flaw);
}
