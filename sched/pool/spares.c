#include "sched/pool/spares.h"

#include "base/alloc.h"

#include <string.h>

/* The memory of some batches. Each is twice the last, so that many records lie on huge pages. */
typedef struct leat_slab {
    struct leat_slab *next;
    size_t count, capacity; /* of records; those past the count have never been touched */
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
        for (size_t i = 0; i < memory->count; i++)
            visit(record_at(spares, memory, i));
}

size_t leat_spares_count(leat_spares *spares) {
    size_t count = 0;
    leat_lock_acquire(&spares->lock);
    for (const slab *memory = spares->slabs; memory; memory = memory->next)
        count += memory->count;
    leat_lock_release(&spares->lock);
    return count;
}

/* ---- Whole batches, under the lock ---- */

static bool try_add_slab(leat_spares *spares) {
    size_t capacity = spares->slabs ? spares->slabs->capacity : LEAT_RECORDS_PER_BATCH / 2;
    if (2 * capacity * spares->record_bytes <= LEAT_LARGEST_SLAB_BYTES)
        capacity *= 2;

    slab *memory = leat_alloc_aligned(sizeof *memory + capacity * spares->record_bytes);
    if (!memory)
        return false;
    *memory = (slab){.next = spares->slabs, .capacity = capacity};
    spares->slabs = memory;
    return true;
}

static leat_spare *make_batch(leat_spares *spares) {
    if ((!spares->slabs || spares->slabs->count == spares->slabs->capacity) &&
        !try_add_slab(spares))
        return NULL;

    slab *memory = spares->slabs;
    size_t first = memory->count;
    memory->count += LEAT_RECORDS_PER_BATCH;
    memset(record_at(spares, memory, first), 0, LEAT_RECORDS_PER_BATCH * spares->record_bytes);
    for (size_t i = first + 1; i < memory->count; i++)
        record_at(spares, memory, i - 1)->next = record_at(spares, memory, i);
    return record_at(spares, memory, first);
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
