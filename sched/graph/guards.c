/* Tasks from the uses of semaphores: one that acquires goes just before the task that asked, and
 * one that releases just after it. So no other task, and no graph without semaphores, pays for
 * them. */
#include "sched/graph/semaphore.h"

#include <inttypes.h>
#include <stdlib.h>

/* The outermost guards of a task, or the task itself. */
typedef struct extent {
    leat_task_id first, last;
} extent;

/* By semaphore, so that all tasks acquire theirs in one order and none can hold up another that
 * holds it up. */
static int compare(const void *left, const void *right) {
    const leat_semaphore_use *a = left, *b = right;
    if (a->semaphore != b->semaphore)
        return (uintptr_t)a->semaphore < (uintptr_t)b->semaphore ? -1 : 1;
    return (a->task > b->task) - (a->task < b->task);
}

static void add_guard(leat_taskgraph *graph, leat_semaphore_use use, extent *guarded) {
    const leat_task_note *asker = &graph->tasks.notes[use.task];
    leat_phrase name = {0};
    leat_phrase_append(&name, "%s ", use.acquires ? "acquire for" : "release after");
    if (asker->name)
        leat_phrase_append(&name, "%s", asker->name);
    else
        leat_phrase_append(&name, "task %" PRIu32, asker->id);

    leat_task_spec spec = {.kind = use.acquires ? LEAT_TASK_ACQUIRE : LEAT_TASK_RELEASE,
                           .context = use.semaphore,
                           .priority = graph->tasks.specs[use.task].priority};
    leat_task_note note = {.name = name.chars, .holding_index = use.holding_index};
    leat_task_id guard = leat_taskgraph_append(graph, spec, note);

    if (use.acquires)
        leat_taskgraph_precede(graph, guard, guarded->first);
    else
        leat_taskgraph_precede(graph, guarded->last, guard);
    *(use.acquires ? &guarded->first : &guarded->last) = guard;
}

/* For the uses of one semaphore. */
static void check_balance(leat_taskgraph *graph, const leat_semaphore_use *uses, size_t count) {
    size_t acquire_count = 0;
    for (size_t i = 0, own_count = 0; i < count; i++) {
        own_count = uses[i].acquires + (i > 0 && uses[i].task == uses[i - 1].task ? own_count : 0);
        acquire_count += uses[i].acquires;
        if (own_count > uses->semaphore->unit_count && graph->failure.status == LEAT_OK)
            leat_error_set(&graph->failure, LEAT_MALFORMED,
                           "task %s acquires more units than its semaphore's %zu",
                           leat_task_label(&graph->tasks.notes[uses[i].task]).chars,
                           uses->semaphore->unit_count);
    }

    size_t release_count = count - acquire_count, unit_count = uses->semaphore->unit_count;
    bool can_end = release_count <= acquire_count && acquire_count - release_count <= unit_count;
    if (!can_end && graph->failure.status == LEAT_OK)
        leat_error_set(&graph->failure, LEAT_MALFORMED,
                       "task %s: the graph acquires its semaphore %zu times and releases it %zu "
                       "times; expected no more releases than acquires, and at most %zu fewer",
                       leat_task_label(&graph->tasks.notes[uses->task]).chars, acquire_count,
                       release_count, unit_count);
}

static void add_guards(leat_taskgraph *graph, extent *extents) {
    leat_semaphore_use *uses = graph->semaphores.items;
    size_t count = graph->semaphores.count;
    qsort(uses, count, sizeof *uses, compare);

    graph->semaphores.count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t holding_index = (uint32_t)graph->progress_count++;
        for (; end < count && uses[end].semaphore == uses[first].semaphore; end++) {
            uses[end].holding_index = holding_index;
            add_guard(graph, uses[end], &extents[uses[end].task]);
        }
        check_balance(graph, &uses[first], end - first);
        uses[graph->semaphores.count++] = uses[first];
    }
}

void leat_taskgraph_add_guards(leat_taskgraph *graph) {
    size_t task_count = graph->tasks.count, edge_count = graph->edges.count;
    if (graph->semaphores.count == 0 || graph->failure.status != LEAT_OK)
        return;

    extent *extents = leat_alloc(task_count, sizeof *extents);
    if (!extents) {
        leat_out_of_memory(&graph->failure);
        return;
    }

    for (leat_task_id id = 0; id < task_count; id++)
        extents[id] = (extent){id, id};
    add_guards(graph, extents);
    for (size_t i = 0; i < edge_count; i++) {
        leat_task_edge *edge = &graph->edges.items[i];
        *edge = (leat_task_edge){extents[edge->before].last, extents[edge->after].first};
    }
    leat_free(extents);
}
