#include "sched/pool/spares.h"

#include "base/alloc.h"

/* The memory of one batch. */
typedef struct leat_slab {
    struct leat_slab *next;
    alignas(LEAT_CACHE_LINE) char records[];
} slab;

static leat_spare *record_at(const leat_spares *spares, slab *memory, size_t index) {
    return (leat_spare *)&memory->records[index * spares->record_bytes];
}

void leat_spares_init(leat_spares *spares, size_t record_bytes) {
    leat_lock_init(&spares->lock);
    spares->record_bytes = leat_round_up(record_bytes, LEAT_CACHE_LINE);
}

void leat_spares_deinit(leat_spares *spares) {
    for (slab *memory; (memory = spares->slabs);) {
        spares->slabs = memory->next;
        leat_free(memory);
    }
    leat_lock_deinit(&spares->lock);
}

void leat_spares_visit(leat_spares *spares, void (*visit)(void *record)) {
    for (slab *memory = spares->slabs; memory; memory = memory->next)
        for (size_t i = 0; i < LEAT_RECORDS_PER_BATCH; i++)
            visit(record_at(spares, memory, i));
}

size_t leat_spares_count(leat_spares *spares) {
    size_t count = 0;
    leat_lock_acquire(&spares->lock);
    for (const slab *memory = spares->slabs; memory; memory = memory->next)
        count += LEAT_RECORDS_PER_BATCH;
    leat_lock_release(&spares->lock);
    return count;
}

/* ---- Whole batches, under the lock ---- */

static leat_spare *make_batch(leat_spares *spares) {
    slab *memory =
        leat_alloc_lines(1, sizeof *memory + LEAT_RECORDS_PER_BATCH * spares->record_bytes);
    if (!memory)
        return NULL;

    memory->next = spares->slabs;
    spares->slabs = memory;
    for (size_t i = 1; i < LEAT_RECORDS_PER_BATCH; i++)
        record_at(spares, memory, i - 1)->next = record_at(spares, memory, i);
    return record_at(spares, memory, 0);
}

static leat_spare *take_batch(leat_spares *spares) {
    leat_spare *batch = spares->batches;
    if (!batch)
        return make_batch(spares);
    spares->batches = batch->next_batch;
    return batch;
}

static void give_batch(leat_spares *spares, leat_spare *batch) {
    batch->next_batch = spares->batches;
    spares->batches = batch;
}

/* ---- Lists that are empty, full or common to all ---- */

void *leat_spares_take_slowly(leat_spares *spares, leat_spare_list *own) {
    leat_spare_list *list = own ? own : &spares->common;
    bool needs_lock = !own || !own->batch;
    if (needs_lock)
        leat_lock_acquire(&spares->lock);

    if (!list->first) {
        leat_spare *batch = list->batch ? list->batch : take_batch(spares);
        *list = (leat_spare_list){.first = batch, .count = batch ? LEAT_RECORDS_PER_BATCH : 0};
    }
    void *record = list->first ? leat_spare_list_pop(list) : NULL;

    if (needs_lock)
        leat_lock_release(&spares->lock);
    return record;
}

void leat_spares_give_slowly(leat_spares *spares, leat_spare_list *own, leat_spare *record) {
    leat_spare_list *list = own ? own : &spares->common;
    bool needs_lock = !own || own->batch;
    if (needs_lock)
        leat_lock_acquire(&spares->lock);

    if (list->count == LEAT_RECORDS_PER_BATCH) {
        if (list->batch)
            give_batch(spares, list->batch);
        *list = (leat_spare_list){.batch = list->first};
    }
    leat_spare_list_push(list, record);

    if (needs_lock)
        leat_lock_release(&spares->lock);
}
