#include "sched/run/order.h"

#include "sched/pool/presence.h"

/* In place of the list of a run's followers, once it has ended. */
static leat_link no_more_followers;

/* ---- References ---- */

static void free_links(leat_order *order) {
    if (order->links != order->few_links)
        leat_free(order->links);
    order->links = NULL;
}

/* The pool keeps one failure that would otherwise be lost without a word. */
static bool try_keep_unreported(leat_run *run) {
    unsigned state = leat_run_state(run);
    if (!(state & LEAT_RUN_CAUSES) || state & LEAT_RUN_REPORTED || run->order.blamed)
        return false;

    leat_run *none = NULL;
    leat_hand_over(&run->pool->unreported);
    return atomic_compare_exchange_strong(&run->pool->unreported, &none, run);
}

static void close_unreferenced(leat_run *run) {
    free_links(&run->order);
    if (try_keep_unreported(run))
        return;

    leat_run *blamed = run->order.blamed;
    run->order.blamed = NULL;
    leat_run_close(run);
    leat_order_release(blamed);
}

void leat_order_release(leat_run *run) {
    if (run && leat_refcount_release(&run->order.references))
        close_unreferenced(run);
}

/* The memory may hold another run by now, or none. */
static bool try_retain(leat_run *run) {
    size_t count = atomic_load(&run->order.references);
    while (count > 0 && !atomic_compare_exchange_weak(&run->order.references, &count, count + 1))
        continue;
    return count > 0;
}

/* A run clears the links to it before it lets go of its own reference. */
leat_run *leat_order_next_awaited(leat_run *run, size_t *index) {
    while (*index < run->order.link_count) {
        leat_link *link = &run->order.links[(*index)++];
        leat_run *before = atomic_load(&link->before);
        if (!before || !try_retain(before))
            continue;
        if (atomic_load(&link->before) == before)
            return before;
        leat_order_release(before);
    }
    return NULL;
}

/* ---- Failures ---- */

/* `before` has ended, and `run` has not started. */
static void inherit_result(leat_run *run, const leat_run *before) {
    if (!(leat_run_state(before) & LEAT_RUN_CAUSES) || !leat_run_halt(run, LEAT_RUN_FAILED))
        return;
    run->order.blamed = leat_run_origin(before);
    leat_refcount_retain(&run->order.blamed->order.references);
}

void leat_order_note_report(leat_run *run) {
    if (leat_run_state(run) & LEAT_RUN_CAUSES)
        atomic_fetch_or(&leat_run_origin(run)->scope.state, LEAT_RUN_REPORTED);
}

leat_status leat_order_take_unreported(leat_pool *pool, leat_cause *cause, leat_error *error) {
    leat_lock_acquire(&pool->ledger.lock);
    leat_ledger_forget_ended(&pool->ledger);
    leat_ledger_unlock(&pool->ledger, close_unreferenced);

    leat_run *run = atomic_exchange(&pool->unreported, NULL);
    if (!run)
        return LEAT_OK;

    leat_take_over(&pool->unreported);
    leat_status status = leat_run_result(run, cause, error);
    leat_run_close(run);
    return status;
}

/* ---- Starting ---- */

static void follow(leat_run *run, leat_run *before) {
    if (leat_run_has_ended(before)) {
        inherit_result(run, before);
        return;
    }

    _Atomic(leat_link *) *followers = &before->order.followers;
    leat_link *link = &run->order.links[run->order.link_count];
    link->follower = run;
    link->next = atomic_load_explicit(followers, memory_order_acquire);
    atomic_store_explicit(&link->before, before, memory_order_relaxed);

    leat_hand_over(followers);
    while (link->next != &no_more_followers) {
        if (atomic_compare_exchange_weak(followers, &link->next, link)) {
            run->order.link_count++;
            return;
        }
    }
    leat_take_over(followers);
    inherit_result(run, before);
}

/* Until all links are made, each of the `most_links` counts as pending, and so does the caller. */
static bool try_begin(leat_run *run, size_t most_links, bool has_handle) {
    leat_order *order = &run->order;
    if (most_links > LEAT_MOST_ITEMS)
        return false;
    order->links = most_links <= LEAT_LINKS_PER_RUN ? order->few_links
                                                    : leat_alloc(most_links, sizeof *order->links);
    if (!order->links)
        return false;

    run->keeper = LEAT_KEPT_BY_REFERENCES;
    run->has_handle = has_handle;
    order->link_count = 0;
    order->is_held = has_handle;
    atomic_store_explicit(&order->followers, NULL, memory_order_relaxed);
    atomic_store_explicit(&order->pending_count, most_links + 1, memory_order_relaxed);
    atomic_store_explicit(&order->references, 1 + has_handle, memory_order_release);
    return true;
}

/* Others can find a run in the ledger, so all of its links are made under that lock. */
static bool try_link(leat_run *run, const leat_dependencies *dependencies, bool has_handle,
                     size_t *most_links) {
    leat_ledger *ledger = &run->pool->ledger;
    bool has_uses = dependencies->read_count > 0 || dependencies->write_count > 0;
    if (has_uses)
        leat_lock_acquire(&ledger->lock);

    *most_links = dependencies->after_count;
    bool has_room = (!has_uses || leat_ledger_try_prepare(ledger, dependencies, most_links)) &&
                    try_begin(run, *most_links, has_handle);
    for (size_t i = 0; has_room && i < dependencies->after_count; i++)
        if (dependencies->after[i])
            follow(run, dependencies->after[i]);

    if (has_uses && has_room)
        leat_ledger_enter(ledger, dependencies, run, follow);
    if (has_uses)
        leat_ledger_unlock(ledger, close_unreferenced);
    return has_room;
}

/* For one of the calling thread's seat. */
static void count_run(_Atomic uint64_t *count) {
    leat_hand_over(count);
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                          memory_order_release);
}

bool leat_order_try_start(leat_run *run, const leat_dependencies *dependencies, leat_run **handle) {
    size_t most_links;
    if (!try_link(run, dependencies, handle != NULL, &most_links))
        return false;

    leat_seat *seat = leat_current_seat(run->pool);
    if (seat)
        count_run(&seat->started_count);
    else
        atomic_fetch_add(&run->pool->started_count, 1);
    if (handle)
        *handle = run;

    if (leat_refcount_release_held(&run->order.pending_count,
                                   most_links + 1 - run->order.link_count))
        leat_submit(leat_run_first_item(run));
    return true;
}

/* ---- Ending ---- */

/* The list has the newest first, so the one that is kept is the oldest. */
static leat_run *release_followers(leat_run *run, leat_seat *seat) {
    leat_hand_over(&run->order.followers);
    leat_link *link = atomic_exchange(&run->order.followers, &no_more_followers);
    leat_take_over(&run->order.followers);

    leat_run *kept = NULL;
    for (leat_link *next; link; link = next) {
        leat_run *follower = link->follower;
        next = link->next;
        atomic_store_explicit(&link->before, NULL, memory_order_relaxed);
        inherit_result(follower, run);
        if (!leat_refcount_release_held(&follower->order.pending_count, 1))
            continue;

        if (kept)
            leat_queues_publish(seat, leat_run_first_item(kept));
        kept = follower;
    }
    return kept;
}

/* It has ended before its followers start, so that they can read its result without waiting. */
leat_run *leat_order_end(leat_run *run) {
    leat_seat *seat = leat_current_seat(run->pool);
    if (run->options.on_end && !run->has_handle)
        leat_order_note_report(run);
    leat_scope_end(run->pool, &run->scope, LEAT_RUN_SETTLED);

    leat_run *follower = release_followers(run, seat);
    leat_order_release(run);
    count_run(&seat->ended_count);
    return follower;
}
