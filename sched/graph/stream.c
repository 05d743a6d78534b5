#include "sched/graph/stream.h"

#include <inttypes.h>

/* ---- Sealing ---- */

static uint32_t position_of(const leat_taskgraph *graph, size_t stage, size_t slot) {
    return (uint32_t)(LEAT_ENTRY_TASK + 1 + slot * graph->stage_count + stage);
}

/* The builder's table still has one task for each stage. */
static leat_successor edge_to(const leat_taskgraph *graph, size_t stage, size_t slot) {
    return (leat_successor){position_of(graph, stage, slot),
                            graph->tasks.notes[stage].is_serial ? 2 : 1};
}

/* The item's next stage comes first, so that the worker which has it in cache goes on with it. */
static void fill_slot(const leat_taskgraph *graph, size_t slot, leat_task_table *table,
                      uint32_t *edge_count) {
    for (size_t stage = 0; stage < graph->stage_count; stage++) {
        uint32_t position = position_of(graph, stage, slot);
        leat_task_spec *spec = &table->specs[position];
        table->notes[position] = graph->tasks.notes[stage];
        *spec = graph->tasks.specs[stage];
        spec->progress_index = (uint32_t)slot;
        spec->first_successor = *edge_count;

        table->successors[(*edge_count)++] = edge_to(graph, (stage + 1) % graph->stage_count, slot);
        if (graph->tasks.notes[stage].is_serial)
            table->successors[(*edge_count)++] =
                edge_to(graph, stage, (slot + 1) % graph->slot_count);
        spec->successor_count = *edge_count - spec->first_successor;
    }
}

leat_status leat_stream_unroll(leat_taskgraph *graph, leat_error *error) {
    graph->stage_count = graph->tasks.count;
    graph->progress_count = graph->slot_count;
    size_t task_count = leat_saturating_mul(graph->stage_count, graph->slot_count);
    if (task_count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the stream has no stage; expected a source");
    if (task_count >= LEAT_MOST_ITEMS / 2)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "%zu stages times a capacity of %zu is past the limit of %" PRIu32,
                         graph->stage_count, graph->slot_count, LEAT_MOST_ITEMS / 2 - 1);

    leat_task_table table;
    LEAT_TRY(leat_task_table_init(&table, 1 + task_count, 1 + 2 * task_count, error));
    table.specs[LEAT_ENTRY_TASK] =
        (leat_task_spec){.kind = LEAT_TASK_ENTRY, .successor_count = 1, .node = LEAT_NO_NODE};
    table.successors[0] = edge_to(graph, 0, 0);

    uint32_t edge_count = 1;
    for (size_t slot = 0; slot < graph->slot_count; slot++)
        fill_slot(graph, slot, &table, &edge_count);

    leat_task_table_deinit(&graph->tasks);
    graph->tasks = table;
    return LEAT_OK;
}

/* ---- Starting a run ---- */

/* Every slot is free, and it is slot 0's turn at every serial stage but the source, whose turn the
 * entry gives. */
void leat_stream_prime(const leat_taskgraph *graph, leat_tally *tally) {
    for (size_t slot = 0; slot < graph->slot_count; slot++) {
        tally->progress[slot].item_count = 0;
        for (size_t stage = 0; stage < graph->stage_count; stage++) {
            uint32_t position = position_of(graph, stage, slot);
            bool has_one = stage == 0 || (slot == 0 && graph->tasks.notes[position].is_serial);
            atomic_store_explicit(&tally->arrivals[position], has_one, memory_order_relaxed);
        }
    }
}
