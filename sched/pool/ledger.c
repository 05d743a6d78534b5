#include "sched/pool/ledger.h"

#include "base/list.h"
#include "sched/pool/run_state.h"

enum {
    LEAST_CAPACITY = 64
};

typedef struct leat_ledger_entry {
    const void *object;
    bool is_used;
    leat_run *writer;                 /* or NULL */
    LEAT_LIST_OF(leat_run *) readers; /* since that one */
} entry;

void leat_ledger_reset(leat_ledger *ledger) {
    for (size_t i = 0; i < ledger->capacity; i++)
        leat_free(ledger->entries[i].readers.items);
    leat_free(ledger->entries);
    ledger->entries = NULL;
    ledger->capacity = 0;
    ledger->count = 0;
}

/* ---- Letting go of runs ---- */

typedef bool run_test(const leat_run *run);

/* If so, it has nothing more to tell those who would follow it. */
static bool is_spent(const leat_run *run) {
    if (!leat_run_has_ended(run))
        return false;
    return !(leat_run_state(run) & LEAT_RUN_CAUSES) ||
           leat_run_state(leat_run_origin(run)) & LEAT_RUN_REPORTED;
}

/* Accepts NULL. */
static void drop(leat_ledger *ledger, leat_run *run) {
    if (run && leat_refcount_release(&run->order.references)) {
        run->scope.spare.next = (leat_spare *)ledger->dropped;
        ledger->dropped = run;
    }
}

static void prune_readers(leat_ledger *ledger, entry *place, run_test *may_go) {
    size_t kept_count = 0;
    for (size_t i = 0; i < place->readers.count; i++) {
        leat_run *reader = place->readers.items[i];
        if (may_go(reader))
            drop(ledger, reader);
        else
            place->readers.items[kept_count++] = reader;
    }
    place->readers.count = kept_count;
}

static size_t count_runs(const entry *place) {
    return (place->writer != NULL) + place->readers.count;
}

/* Gives the number of references that are left. */
static size_t prune(leat_ledger *ledger, run_test *may_go) {
    size_t count = 0;
    for (size_t i = 0; i < ledger->capacity; i++) {
        entry *place = &ledger->entries[i];
        if (place->writer && may_go(place->writer)) {
            drop(ledger, place->writer);
            place->writer = NULL;
        }
        prune_readers(ledger, place, may_go);
        count += count_runs(place);
    }
    return count;
}

void leat_ledger_forget_ended(leat_ledger *ledger) {
    if (prune(ledger, leat_run_has_ended) == 0)
        leat_ledger_reset(ledger);
}

void leat_ledger_unlock(leat_ledger *ledger, void (*close)(leat_run *run)) {
    leat_run *dropped = ledger->dropped;
    ledger->dropped = NULL;
    leat_lock_release(&ledger->lock);

    for (leat_run *next; dropped; dropped = next) {
        next = (leat_run *)dropped->scope.spare.next;
        close(dropped);
    }
}

/* ---- The table: open addressing, at most half full ---- */

/* Adds the object if it is absent; there is room. */
static entry *find(leat_ledger *ledger, const void *object) {
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    size_t index = (uintptr_t)object * golden_ratio >> (64 - __builtin_ctzll(ledger->capacity));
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

    size_t needed_count = prune(ledger, is_spent) + added_count;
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
static bool try_make_room_for_reader(leat_ledger *ledger, entry *place) {
    if (place->readers.count < place->readers.capacity)
        return true;
    prune_readers(ledger, place, is_spent);
    return leat_reserve(&place->readers.items, &place->readers.capacity,
                        2 * place->readers.count + 1, sizeof *place->readers.items);
}

/* ---- A run's uses. A reader follows the last writer, and a writer the readers since then too.
 * ----
 */

bool leat_ledger_try_prepare(leat_ledger *ledger, const leat_dependencies *uses, size_t *count) {
    if (!try_make_room(ledger, uses->read_count + uses->write_count))
        return false;

    for (size_t i = 0; i < uses->write_count; i++)
        *count += count_runs(find(ledger, uses->writes[i]));
    for (size_t i = 0; i < uses->read_count; i++) {
        entry *place = find(ledger, uses->reads[i]);
        *count += place->writer != NULL;
        if (!try_make_room_for_reader(ledger, place))
            return false;
    }
    return true;
}

/* `before` may be NULL. */
static void follow_unless_spent(leat_run *run, leat_run *before, leat_follow_fn *follow) {
    if (before && !is_spent(before))
        follow(run, before);
}

static void enter_write(leat_ledger *ledger, entry *place, leat_run *run, leat_follow_fn *follow) {
    if (place->writer == run)
        return;

    follow_unless_spent(run, place->writer, follow);
    drop(ledger, place->writer);
    for (size_t i = 0; i < place->readers.count; i++) {
        follow_unless_spent(run, place->readers.items[i], follow);
        drop(ledger, place->readers.items[i]);
    }

    leat_refcount_retain(&run->order.references);
    place->writer = run;
    place->readers.count = 0;
}

static void enter_read(entry *place, leat_run *run, leat_follow_fn *follow) {
    size_t count = place->readers.count;
    if (place->writer == run || (count > 0 && place->readers.items[count - 1] == run))
        return;

    follow_unless_spent(run, place->writer, follow);
    leat_refcount_retain(&run->order.references);
    place->readers.items[place->readers.count++] = run;
}

void leat_ledger_enter(leat_ledger *ledger, const leat_dependencies *uses, leat_run *run,
                       leat_follow_fn *follow) {
    for (size_t i = 0; i < uses->write_count; i++)
        enter_write(ledger, find(ledger, uses->writes[i]), run, follow);
    for (size_t i = 0; i < uses->read_count; i++)
        enter_read(find(ledger, uses->reads[i]), run, follow);
}
