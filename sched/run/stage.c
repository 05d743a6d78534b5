#include "sched/run/stage.h"

#include "sched/run/children.h"

bool leat_stage_work(leat_task *task) {
    const leat_task_spec *spec = task->spec;
    const leat_taskgraph *graph = task->run->graph;
    bool is_source = spec->kind == LEAT_TASK_SOURCE;
    if (!leat_task_begin_call(task))
        return !is_source;

    size_t slot = spec->progress_index;
    size_t *item_count = &leat_task_progress(task)->item_count;
    if (is_source)
        ++*item_count;

    size_t index = (*item_count - 1) * graph->slot_count + slot;
    leat_status status = spec->function.stage(task, spec->context, index, slot);
    leat_task_end_call(task, is_source && status == LEAT_END ? LEAT_OK : status);
    if (!is_source)
        return true;

    /* Shares for the item's other stages, and for the source's next call. */
    if (status == LEAT_OK)
        leat_run_add_shares(task->run, graph->stage_count);
    else if (leat_task_has_children(task))
        leat_task_leave_children(task, NULL);
    return status == LEAT_OK;
}
