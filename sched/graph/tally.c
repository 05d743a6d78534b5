#include "sched/graph/tally.h"

#include "base/alloc.h"

static void destroy(leat_tally *tally) {
    leat_free(tally->progress);
    leat_free(tally->links);
    leat_free(tally->is_doomed);
    leat_free(tally->arrivals);
    leat_free(tally);
}

static leat_tally *create(const leat_taskgraph *graph) {
    leat_tally *tally = leat_alloc(1, sizeof *tally);
    if (!tally)
        return NULL;

    tally->arrivals = leat_alloc_lines(graph->tasks.count, sizeof *tally->arrivals);
    tally->is_doomed = leat_alloc(graph->tasks.count, sizeof *tally->is_doomed);
    tally->links = leat_alloc(graph->tasks.count, sizeof *tally->links);
    tally->progress = leat_alloc_lines(graph->progress_count, sizeof *tally->progress);
    if (tally->arrivals && tally->is_doomed && tally->links && tally->progress)
        return tally;
    destroy(tally);
    return NULL;
}

leat_status leat_tally_store_create(leat_tally_store **store, leat_error *error) {
    *store = leat_alloc_lines(1, sizeof **store);
    if (!*store)
        return leat_out_of_memory(error);
    leat_lock_init(&(*store)->lock);
    return LEAT_OK;
}

void leat_tally_store_destroy(leat_tally_store *store) {
    if (!store)
        return;
    for (leat_tally *tally; (tally = store->made);) {
        store->made = tally->next_made;
        destroy(tally);
    }
    leat_lock_deinit(&store->lock);
    leat_free(store);
}

static leat_tally *swap_handy(leat_tally_store *store, leat_tally *given) {
    return leat_taken_over(atomic_exchange(&store->handy, leat_handed_over(given)));
}

leat_tally *leat_tally_lease(const leat_taskgraph *graph) {
    leat_tally_store *store = graph->tallies;
    leat_tally *tally = swap_handy(store, NULL);
    if (tally)
        return tally;

    leat_lock_acquire(&store->lock);
    tally = store->spare;
    if (tally)
        store->spare = tally->next_spare;
    leat_lock_release(&store->lock);
    if (tally)
        return tally;

    tally = create(graph);
    if (!tally)
        return NULL;

    leat_lock_acquire(&store->lock);
    tally->next_made = store->made;
    store->made = tally;
    leat_lock_release(&store->lock);
    return tally;
}

void leat_tally_return(const leat_taskgraph *graph, leat_tally *tally) {
    leat_tally_store *store = graph->tallies;
    tally = swap_handy(store, tally);
    if (!tally)
        return;

    leat_lock_acquire(&store->lock);
    tally->next_spare = store->spare;
    store->spare = tally;
    leat_lock_release(&store->lock);
}
