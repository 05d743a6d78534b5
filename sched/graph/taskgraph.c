#include "sched/graph/taskgraph.h"

#include "base/alloc.h"
#include "sched/graph/item.h"
#include "sched/graph/tally.h"

#include <inttypes.h>
#include <string.h>

leat_status leat_task_table_init(leat_task_table *table, size_t task_count, size_t edge_count,
                                 leat_error *error) {
    *table = (leat_task_table){.specs = leat_alloc_lines(task_count, sizeof *table->specs),
                               .notes = leat_alloc(task_count, sizeof *table->notes),
                               .successors = leat_alloc(edge_count, sizeof *table->successors),
                               .count = task_count};
    if (table->specs && table->notes && table->successors)
        return LEAT_OK;
    leat_task_table_deinit(table);
    return leat_out_of_memory(error);
}

void leat_task_table_deinit(leat_task_table *table) {
    leat_free(table->successors);
    leat_free(table->notes);
    leat_free(table->specs);
    *table = (leat_task_table){0};
}

leat_phrase leat_task_label(const leat_task_note *note) {
    leat_phrase label = {0};
    if (note->name)
        leat_phrase_append(&label, "\"%s\"", note->name);
    else
        leat_phrase_append(&label, "%" PRIu32, note->id);
    return label;
}

/* ---- Making and freeing ---- */

leat_status leat_taskgraph_create(leat_taskgraph **graph, leat_error *error) {
    *graph = leat_alloc(1, sizeof **graph);
    return *graph ? LEAT_OK : leat_out_of_memory(error);
}

leat_status leat_taskgraph_create_stream(size_t capacity, leat_taskgraph **graph,
                                         leat_error *error) {
    *graph = NULL;
    if (capacity == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a stream's capacity is 0; expected room for one item at least");

    LEAT_TRY(leat_taskgraph_create(graph, error));
    (*graph)->slot_count = capacity;
    return LEAT_OK;
}

static void free_lists(leat_taskgraph *graph) {
    leat_free(graph->accesses.items);
    leat_free(graph->edges.items);
    graph->accesses.items = NULL;
    graph->edges.items = NULL;
}

void leat_taskgraph_destroy(leat_taskgraph *graph) {
    if (!graph)
        return;
    leat_tally_store_destroy(graph->tallies);
    leat_task_table_deinit(&graph->tasks);
    leat_region_deinit(&graph->region);
    free_lists(graph);
    leat_free(graph->semaphores.items);
    leat_free(graph);
}

/* ---- Tasks ---- */

/* Whether one more may join the `count` of `items` that there are. */
static leat_status check_room(leat_taskgraph *graph, size_t count, const char *items) {
    LEAT_TRY(graph->failure.status);
    if (graph->is_sealed)
        return LEAT_FAIL(&graph->failure, LEAT_INVALID_ARGUMENT,
                         "%s were added to a sealed graph; expected them before sealing", items);
    if (count == LEAT_MOST_ITEMS)
        return LEAT_FAIL(&graph->failure, LEAT_UNSUPPORTED,
                         "the graph is past the limit of %" PRIu32 " %s", LEAT_MOST_ITEMS, items);
    return LEAT_OK;
}

static leat_status append(leat_taskgraph *graph, leat_task_spec spec, leat_task_note note) {
    leat_task_table *tasks = &graph->tasks;
    LEAT_TRY(check_room(graph, tasks->count, "tasks"));
    if (note.name) {
        note.name = leat_region_string(&graph->region, note.name, strlen(note.name));
        if (!note.name)
            return leat_out_of_memory(&graph->failure);
    }
    if (!leat_reserve(&tasks->specs, &graph->spec_capacity, tasks->count + 1, sizeof spec) ||
        !leat_reserve(&tasks->notes, &graph->note_capacity, tasks->count + 1, sizeof note))
        return leat_out_of_memory(&graph->failure);

    bool is_async = spec.kind == LEAT_TASK_ASYNC || spec.kind == LEAT_TASK_ACQUIRE;
    if (is_async || spec.kind == LEAT_TASK_RANGE)
        spec.progress_index = (uint32_t)graph->progress_count++;
    graph->has_async_tasks |= is_async;
    tasks->specs[tasks->count] = spec;
    tasks->notes[tasks->count++] = note;
    return LEAT_OK;
}

leat_task_id leat_taskgraph_append(leat_taskgraph *graph, leat_task_spec spec,
                                   leat_task_note note) {
    spec.node = LEAT_NO_NODE;
    note.id = (leat_task_id)graph->tasks.count;
    return append(graph, spec, note) == LEAT_OK ? note.id : LEAT_NO_TASK;
}

leat_task_id leat_taskgraph_add_checked(leat_taskgraph *graph, leat_task_spec spec,
                                        leat_task_note note, const char *flaw) {
    bool is_stage = spec.kind == LEAT_TASK_SOURCE || spec.kind == LEAT_TASK_STAGE;
    if (is_stage != (graph->slot_count > 0))
        flaw = is_stage ? "it is a stage; expected a graph from leat_taskgraph_create_stream"
                        : "it was added to a stream; expected leat_taskgraph_add_stage";
    if (!flaw)
        return leat_taskgraph_append(graph, spec, note);

    note.id = (leat_task_id)graph->tasks.count;
    if (graph->failure.status == LEAT_OK)
        leat_error_set(&graph->failure, LEAT_INVALID_ARGUMENT, "task %s: %s",
                       leat_task_label(&note).chars, flaw);
    return LEAT_NO_TASK;
}

static const char no_function[] = "a function is NULL; expected one to call";

leat_task_id leat_taskgraph_add(leat_taskgraph *graph, const char *name, leat_task_fn *function,
                                void *context) {
    leat_task_spec spec = {.kind = LEAT_TASK_PLAIN, .function.plain = function, .context = context};
    return leat_taskgraph_add_checked(graph, spec, (leat_task_note){.name = name},
                                      function ? NULL : no_function);
}

leat_status leat_do_nothing(leat_task *task, void *context) {
    (void)task, (void)context;
    return LEAT_OK;
}

leat_task_id leat_taskgraph_add_join(leat_taskgraph *graph, const char *name) {
    return leat_taskgraph_add(graph, name, leat_do_nothing, NULL);
}

leat_task_id leat_taskgraph_add_range(leat_taskgraph *graph, const char *name, leat_count_fn *count,
                                      leat_range_fn *function, void *context) {
    leat_task_spec spec = {.kind = LEAT_TASK_RANGE, .function.range = function, .context = context};
    leat_task_note note = {.name = name, .count = count};
    return leat_taskgraph_add_checked(graph, spec, note, count && function ? NULL : no_function);
}

leat_task_id leat_taskgraph_add_async(leat_taskgraph *graph, const char *name,
                                      leat_async_fn *function, void *context) {
    leat_task_spec spec = {.kind = LEAT_TASK_ASYNC, .function.async = function, .context = context};
    return leat_taskgraph_add_checked(graph, spec, (leat_task_note){.name = name},
                                      function ? NULL : no_function);
}

leat_task_id leat_taskgraph_add_stage(leat_taskgraph *graph, const char *name, leat_stage_mode mode,
                                      leat_stage_fn *function, void *context) {
    bool is_source = graph->tasks.count == 0;
    leat_task_spec spec = {.kind = is_source ? LEAT_TASK_SOURCE : LEAT_TASK_STAGE,
                           .function.stage = function,
                           .context = context};
    leat_task_note note = {.name = name, .is_serial = mode == LEAT_STAGE_SERIAL};

    const char *flaw = function ? NULL : no_function;
    if (!note.is_serial && is_source)
        flaw = "the first stage is the source; expected it to be LEAT_STAGE_SERIAL";
    else if (!note.is_serial && mode != LEAT_STAGE_PARALLEL)
        flaw = "its mode is unknown; expected LEAT_STAGE_SERIAL or LEAT_STAGE_PARALLEL";
    return leat_taskgraph_add_checked(graph, spec, note, flaw);
}

/* ---- Order ---- */

static leat_status check_edge_room(leat_taskgraph *graph, size_t count, const char *items) {
    LEAT_TRY(check_room(graph, count, items));
    if (graph->slot_count > 0)
        return LEAT_FAIL(&graph->failure, LEAT_INVALID_ARGUMENT,
                         "%s were added to a stream; expected only stages", items);
    return LEAT_OK;
}

void leat_taskgraph_precede(leat_taskgraph *graph, leat_task_id before, leat_task_id after) {
    if (check_edge_room(graph, graph->edges.count, "edges") != LEAT_OK)
        return;

    leat_task_edge edge = {before, after};
    if (before >= graph->tasks.count || after >= graph->tasks.count)
        leat_error_set(&graph->failure, LEAT_INVALID_ARGUMENT,
                       "an edge goes from task %" PRIu32 " to task %" PRIu32
                       "; expected numbers below %zu",
                       before, after, graph->tasks.count);
    else if (!LEAT_APPEND(graph->edges, edge))
        leat_out_of_memory(&graph->failure);
}

/* Whether `task` may be given one of `items`. */
static leat_status check_task(leat_taskgraph *graph, leat_task_id task, const char *items) {
    LEAT_TRY(check_room(graph, 0, items));
    if (task >= graph->tasks.count)
        return LEAT_FAIL(&graph->failure, LEAT_INVALID_ARGUMENT,
                         "%s were given for task %" PRIu32 "; expected a number below %zu", items,
                         task, graph->tasks.count);
    return LEAT_OK;
}

static void add_access(leat_taskgraph *graph, leat_task_access access) {
    static const char items[] = "reads or writes";
    if (check_edge_room(graph, graph->accesses.count, items) == LEAT_OK &&
        check_task(graph, access.task, items) == LEAT_OK && !LEAT_APPEND(graph->accesses, access))
        leat_out_of_memory(&graph->failure);
}

void leat_taskgraph_reads(leat_taskgraph *graph, leat_task_id task, const void *object) {
    add_access(graph, (leat_task_access){(uintptr_t)object, task, false});
}

void leat_taskgraph_writes(leat_taskgraph *graph, leat_task_id task, const void *object) {
    add_access(graph, (leat_task_access){(uintptr_t)object, task, true});
}

static void add_semaphore_use(leat_taskgraph *graph, leat_semaphore_use use) {
    static const char items[] = "semaphores";
    if (check_edge_room(graph, graph->semaphores.count, items) != LEAT_OK ||
        check_task(graph, use.task, items) != LEAT_OK)
        return;

    if (!use.semaphore)
        leat_error_set(&graph->failure, LEAT_INVALID_ARGUMENT,
                       "task %s: its semaphore is NULL; expected one from leat_semaphore_create",
                       leat_task_label(&graph->tasks.notes[use.task]).chars);
    else if (!LEAT_APPEND(graph->semaphores, use))
        leat_out_of_memory(&graph->failure);
}

void leat_taskgraph_acquires(leat_taskgraph *graph, leat_task_id task, leat_semaphore *semaphore) {
    add_semaphore_use(graph, (leat_semaphore_use){semaphore, task, .acquires = true});
}

void leat_taskgraph_releases(leat_taskgraph *graph, leat_task_id task, leat_semaphore *semaphore) {
    add_semaphore_use(graph, (leat_semaphore_use){semaphore, task, .acquires = false});
}

void leat_taskgraph_set_priority(leat_taskgraph *graph, leat_task_id task, leat_priority priority) {
    if (check_task(graph, task, "priorities") != LEAT_OK)
        return;
    if (!leat_is_priority(priority)) {
        leat_error_set(&graph->failure, LEAT_INVALID_ARGUMENT,
                       "task %s: its priority is %d; expected -1, 0 or 1",
                       leat_task_label(&graph->tasks.notes[task]).chars, (int)priority);
        return;
    }
    graph->tasks.specs[task].priority = (int8_t)priority;
    graph->is_routed |= priority != LEAT_PRIORITY_NORMAL;
}

void leat_taskgraph_set_numa_node(leat_taskgraph *graph, leat_task_id task, size_t node) {
    if (check_task(graph, task, "nodes") != LEAT_OK)
        return;
    graph->tasks.specs[task].node = (uint16_t)leat_min_size(node, LEAT_NO_NODE);
    graph->is_routed = true;
}

/* ---- Sealing ---- */

/* The entry only passes work on, so it is as urgent as the most urgent of that. */
static void rank_entry(leat_task_table *tasks) {
    leat_task_spec *entry = &tasks->specs[LEAT_ENTRY_TASK];
    for (size_t i = 0; i < entry->successor_count; i++) {
        const leat_task_spec *root =
            &tasks->specs[tasks->successors[entry->first_successor + i].task];
        if (i == 0 || root->priority > entry->priority)
            entry->priority = root->priority;
    }
}

static leat_status seal(leat_taskgraph *graph, leat_error *error) {
    leat_taskgraph_infer_edges(graph);
    leat_taskgraph_add_guards(graph);
    LEAT_TRY(graph->failure.status);
    LEAT_TRY(graph->slot_count > 0 ? leat_stream_unroll(graph, error)
                                   : leat_taskgraph_link(graph, error));
    rank_entry(&graph->tasks);
    free_lists(graph);
    return leat_tally_store_create(&graph->tallies, error);
}

leat_status leat_taskgraph_seal(leat_taskgraph *graph, leat_error *error) {
    if (!graph->is_sealed && graph->failure.status == LEAT_OK)
        graph->is_sealed = seal(graph, &graph->failure) == LEAT_OK;
    return leat_taskgraph_check(graph, error);
}

leat_status leat_taskgraph_check(const leat_taskgraph *graph, leat_error *error) {
    if (graph->failure.status != LEAT_OK && error)
        *error = graph->failure;
    LEAT_TRY(graph->failure.status);
    if (!graph->is_sealed)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the graph is not sealed; call leat_taskgraph_seal first");
    return LEAT_OK;
}
