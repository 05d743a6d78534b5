#include "sched/taskgraph.h"

#include "base/alloc.h"
#include "sched/run.h"

#include <inttypes.h>
#include <string.h>

/* Tasks and edges are counted in 32 bits, and one number is LEAT_NO_TASK. */
#define MOST_ITEMS (UINT32_MAX - 1)

leat_status leat_taskgraph_create(leat_taskgraph **graph, leat_error *error) {
    *graph = leat_alloc(1, sizeof **graph);
    return *graph ? LEAT_OK : leat_out_of_memory(error);
}

void leat_taskgraph_destroy(leat_taskgraph *graph) {
    if (!graph)
        return;
    if (graph->runs)
        leat_run_destroy_list(atomic_load(graph->runs));
    leat_region_deinit(&graph->region);
    leat_free(graph->edges.items);
    leat_free(graph->roots);
    leat_free(graph->successors);
    leat_free(graph->tasks);
    leat_free(graph);
}

leat_phrase leat_task_label(const leat_task_spec *spec) {
    leat_phrase label = {0};
    if (spec->name)
        leat_phrase_append(&label, "\"%s\"", spec->name);
    else
        leat_phrase_append(&label, "%" PRIu32, spec->id);
    return label;
}

leat_status leat_taskgraph_failure(const leat_taskgraph *graph, leat_error *error) {
    if (graph->failure.status != LEAT_OK && error)
        *error = graph->failure;
    return graph->failure.status;
}

/* Whether one more may join the `count` tasks or edges that there are. */
static leat_status check_room(leat_taskgraph *graph, size_t count, const char *items) {
    LEAT_TRY(graph->failure.status);
    if (graph->is_sealed)
        return LEAT_FAIL(&graph->failure, LEAT_INVALID_ARGUMENT,
                         "%s were added to a sealed graph; expected them before sealing", items);
    if (count == MOST_ITEMS)
        return LEAT_FAIL(&graph->failure, LEAT_UNSUPPORTED,
                         "the graph is past the limit of %" PRIu32 " %s", MOST_ITEMS, items);
    return LEAT_OK;
}

static leat_status append_task(leat_taskgraph *graph, leat_task_spec spec, bool has_functions) {
    LEAT_TRY(check_room(graph, graph->task_count, "tasks"));
    if (!has_functions)
        return LEAT_FAIL(&graph->failure, LEAT_INVALID_ARGUMENT,
                         "task %s: a function is NULL; expected one to call",
                         leat_task_label(&spec).chars);

    if (spec.name) {
        spec.name = leat_region_string(&graph->region, spec.name, strlen(spec.name));
        if (!spec.name)
            return leat_out_of_memory(&graph->failure);
    }
    if (!leat_reserve(&graph->tasks, &graph->task_capacity, graph->task_count + 1, sizeof spec))
        return leat_out_of_memory(&graph->failure);

    graph->tasks[graph->task_count++] = spec;
    graph->range_count += spec.kind == LEAT_TASK_RANGE;
    return LEAT_OK;
}

static leat_task_id add_task(leat_taskgraph *graph, leat_task_spec spec, bool has_functions) {
    spec.id = (leat_task_id)graph->task_count;
    spec.range_index = (uint32_t)graph->range_count;
    return append_task(graph, spec, has_functions) == LEAT_OK ? spec.id : LEAT_NO_TASK;
}

leat_task_id leat_taskgraph_add(leat_taskgraph *graph, const char *name, leat_task_fn *function,
                                void *context) {
    leat_task_spec spec = {
        .kind = LEAT_TASK_PLAIN, .function.plain = function, .context = context, .name = name};
    return add_task(graph, spec, function != NULL);
}

leat_task_id leat_taskgraph_add_range(leat_taskgraph *graph, const char *name, leat_count_fn *count,
                                      leat_range_fn *function, void *context) {
    leat_task_spec spec = {.kind = LEAT_TASK_RANGE,
                           .function.range = function,
                           .count = count,
                           .context = context,
                           .name = name};
    return add_task(graph, spec, count && function);
}

void leat_taskgraph_precede(leat_taskgraph *graph, leat_task_id before, leat_task_id after) {
    if (check_room(graph, graph->edges.count, "edges") != LEAT_OK)
        return;

    leat_task_edge edge = {before, after};
    if (before >= graph->task_count || after >= graph->task_count)
        leat_error_set(&graph->failure, LEAT_INVALID_ARGUMENT,
                       "an edge goes from task %" PRIu32 " to task %" PRIu32
                       "; expected numbers below %zu",
                       before, after, graph->task_count);
    else if (!LEAT_APPEND(graph->edges, edge))
        leat_out_of_memory(&graph->failure);
}

static leat_status seal(leat_taskgraph *graph, leat_error *error) {
    graph->runs = leat_region_alloc(&graph->region, 1, sizeof *graph->runs);
    if (!graph->runs)
        return leat_out_of_memory(error);
    LEAT_TRY(leat_taskgraph_link(graph, error));

    leat_free(graph->edges.items);
    graph->edges.items = NULL;
    return LEAT_OK;
}

leat_status leat_taskgraph_seal(leat_taskgraph *graph, leat_error *error) {
    if (!graph->is_sealed && graph->failure.status == LEAT_OK)
        graph->is_sealed = seal(graph, &graph->failure) == LEAT_OK;
    return leat_taskgraph_failure(graph, error);
}
