#include "sched/pool/ledger.h"

#include "base/list.h"
#include "sched/pool/run_state.h"

enum {
    LEAST_CAPACITY = 64
};

typedef struct leat_ledger_entry {
    const void *object;
    bool is_used;
    leat_weak_run writer;
    LEAT_LIST_OF(leat_weak_run) readers; /* since that one */
} entry;

void leat_ledger_clear(leat_ledger *ledger) {
    for (size_t i = 0; i < ledger->capacity; i++)
        leat_free(ledger->entries[i].readers.items);
    leat_free(ledger->entries);
    ledger->entries = NULL;
    ledger->capacity = 0;
    ledger->count = 0;
}

/* ---- Forgetting spent runs ---- */

static void prune_readers(entry *place) {
    size_t kept_count = 0;
    for (size_t i = 0; i < place->readers.count; i++)
        if (!leat_run_is_spent(place->readers.items[i]))
            place->readers.items[kept_count++] = place->readers.items[i];
    place->readers.count = kept_count;
}

static size_t count_runs(const entry *place) {
    return (place->writer.run != NULL) + place->readers.count;
}

/* Gives the number of references that are left. */
static size_t prune(leat_ledger *ledger) {
    size_t count = 0;
    for (size_t i = 0; i < ledger->capacity; i++) {
        entry *place = &ledger->entries[i];
        if (place->writer.run && leat_run_is_spent(place->writer))
            place->writer.run = NULL;
        prune_readers(place);
        count += count_runs(place);
    }
    return count;
}

/* ---- The table: open addressing, at most half full ---- */

/* Adds the object if it is absent; there is room. */
static entry *find(leat_ledger *ledger, const void *object) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = (uintptr_t)object * golden_ratio;
    size_t index = (hash ^ hash >> 32) * golden_ratio >> (64 - __builtin_ctzll(ledger->capacity));
    while (ledger->entries[index].is_used && ledger->entries[index].object != object)
        index = (index + 1) & (ledger->capacity - 1);

    entry *place = &ledger->entries[index];
    ledger->count += !place->is_used;
    place->is_used = true;
    place->object = object;
    return place;
}

/* The new size goes by references and not by objects, so that pruning takes linear time in all. */
static bool try_make_room(leat_ledger *ledger, size_t added_count) {
    if (added_count + ledger->count <= ledger->capacity / 2)
        return true;

    size_t needed_count = prune(ledger) + added_count;
    size_t capacity = LEAST_CAPACITY;
    while (capacity / 3 < needed_count)
        capacity *= 2;
    entry *entries = leat_alloc(capacity, sizeof *entries), *old = ledger->entries;
    if (!entries)
        return false;

    size_t old_capacity = ledger->capacity;
    ledger->entries = entries;
    ledger->capacity = capacity;
    ledger->count = 0;
    for (size_t i = 0; i < old_capacity; i++) {
        if (count_runs(&old[i]) > 0)
            *find(ledger, old[i].object) = old[i];
        else
            leat_free(old[i].readers.items);
    }
    leat_free(old);
    return true;
}

/* A full list is pruned, and grows unless that has freed half of it. */
static bool try_make_room_for_reader(entry *place) {
    if (place->readers.count < place->readers.capacity)
        return true;
    prune_readers(place);
    return leat_reserve(&place->readers.items, &place->readers.capacity,
                        2 * place->readers.count + 1, sizeof *place->readers.items);
}

/* ---- A run's uses ---- */

bool leat_ledger_try_prepare(leat_ledger *ledger, const leat_dependencies *uses, size_t *count) {
    if (!try_make_room(ledger, uses->read_count + uses->write_count))
        return false;

    for (size_t i = 0; i < uses->write_count; i++)
        *count += count_runs(find(ledger, uses->writes[i]));
    for (size_t i = 0; i < uses->read_count; i++) {
        entry *place = find(ledger, uses->reads[i]);
        *count += place->writer.run != NULL;
        if (!try_make_room_for_reader(place))
            return false;
    }
    return true;
}

/* A reader follows the last writer, and a writer the readers since then too. */
static bool try_follow(const entry *place, bool writes, leat_run *run, leat_follow_fn *follow) {
    bool has_followed = !place->writer.run || follow(run, place->writer);
    for (size_t i = 0; writes && has_followed && i < place->readers.count; i++)
        has_followed = follow(run, place->readers.items[i]);
    return has_followed;
}

static bool is_same(leat_weak_run a, leat_weak_run b) {
    return a.run == b.run && a.serial == b.serial;
}

bool leat_ledger_try_enter(leat_ledger *ledger, const leat_dependencies *uses, leat_weak_run run,
                           leat_follow_fn *follow) {
    for (size_t i = 0; i < uses->write_count; i++)
        if (!try_follow(find(ledger, uses->writes[i]), true, run.run, follow))
            return false;
    for (size_t i = 0; i < uses->read_count; i++)
        if (!try_follow(find(ledger, uses->reads[i]), false, run.run, follow))
            return false;

    for (size_t i = 0; i < uses->write_count; i++) {
        entry *place = find(ledger, uses->writes[i]);
        place->writer = run;
        place->readers.count = 0;
    }
    for (size_t i = 0; i < uses->read_count; i++) {
        entry *place = find(ledger, uses->reads[i]);
        size_t count = place->readers.count;
        if (!is_same(count > 0 ? place->readers.items[count - 1] : place->writer, run))
            place->readers.items[place->readers.count++] = run;
    }
    return true;
}
