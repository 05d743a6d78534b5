#include "sched/run/range.h"

#include "base/clock.h"
#include "sched/run/execute.h"

void leat_range_count(leat_task *task) {
    leat_count_fn *count = leat_task_note_of(task)->count;
    leat_range *range = &leat_task_progress(task)->range;
    range->tile_count = 0;
    range->is_counted = true;
    if (leat_task_begin_call(task))
        leat_task_end_call(task, count(task, task->spec->context, &range->tile_count));
}

void leat_range_resume(leat_run *run, uint32_t position, leat_seat *seat) {
    leat_queues_publish(seat, leat_task_item(run, position, 0));
}

size_t leat_range_start(leat_task *task) {
    leat_range *range = &leat_task_progress(task)->range;
    range->is_counted = false;
    if (range->tile_count > LEAT_MOST_TILES)
        leat_task_fail(task, LEAT_UNSUPPORTED, "%zu tiles are past the limit of %zu",
                       range->tile_count, LEAT_MOST_TILES);
    if (leat_task_should_stop(task))
        range->tile_count = 0;
    return range->tile_count;
}

void leat_range_call(leat_task *task, size_t begin, size_t end) {
    const leat_task_spec *spec = task->spec;
    if (leat_task_begin_call(task))
        leat_task_end_call(task, spec->function.range(task, spec->context, begin, end));
}

static size_t tiles_left(leat_range *range) {
    size_t next = atomic_load_explicit(&range->next_tile, memory_order_relaxed);
    return next < range->tile_count ? range->tile_count - next : 0;
}

/* Publishes invitations for `count` workers, whose shares the caller hands over. */
static void invite(leat_worker *worker, leat_item item, size_t count) {
    size_t invitation_count = leat_min_size(count, LEAT_FAN_OUT);
    for (size_t left = invitation_count; left > 0; left--) {
        item.invited_count = (uint32_t)(count / left);
        count -= item.invited_count;
        if (item.run->is_routed)
            leat_queues_publish(worker->seat, item);
        else
            leat_queues_push(worker->seat, leat_item_urgency(item), item);
    }
    if (!item.run->is_routed)
        leat_wake_for_items(worker->seat, item.scope, invitation_count);
}

/* Takes back those that nobody came for, so that none is left to wake a thread for nothing. Gives
 * their shares. */
static size_t withdraw_invitations(leat_worker *worker, leat_item item) {
    leat_deque *deque = &worker->seat->deques[leat_item_urgency(item)];
    size_t share_count = 0;
    leat_item newest;
    while (leat_deque_try_peek(deque, &newest) && newest.run == item.run &&
           newest.task == item.task && leat_deque_try_pop(deque))
        share_count += newest.invited_count;
    return share_count;
}

/* A run stops only between calls. If something can stop it, and its options set no limit, then its
 * calls are timed: they start with one tile, and grow for as long as they are short. */
static bool has_timed_calls(const leat_run *run) {
    return run->options.max_tiles_per_call == 0 &&
           (run->with_token || run->deadline_ns != LEAT_NEVER || leat_run_root(run)->has_handle);
}

size_t leat_range_first_limit(const leat_run *run) {
    return has_timed_calls(run) ? 1 : run->options.max_tiles_per_call;
}

/* After a call of `length` tiles that began at `*time_ns`, which is moved on. */
static size_t next_timed_limit(const leat_range *range, size_t length, uint64_t *time_ns) {
    const double most_growth = 8;
    uint64_t begin_ns = *time_ns;
    *time_ns = leat_now_ns();

    double growth = LEAT_STOPPABLE_CALL_NS / (double)(*time_ns - begin_ns + 1);
    double limit = (double)length * (growth < most_growth ? growth : most_growth);
    size_t most = range->tile_count / LEAT_LEAST_STOPPABLE_CALLS;
    return leat_max_size(limit < (double)most ? (size_t)limit : most, 1);
}

/* Claims are long at first, for kernels that gain from neighbouring tiles, and single tiles at the
 * end, so that all workers finish together. */
static size_t claim_length(leat_task *task, size_t left, size_t limit) {
    size_t seat_count = task->run->pool->seat_count;
    size_t length = seat_count == 1 ? left : left / (seat_count * LEAT_CLAIMS_PER_WORKER);
    return leat_max_size(limit > 0 ? leat_min_size(length, limit) : length, 1);
}

/* An addition, unlike a compare-and-swap, never has to be tried again however many contend. But if
 * several workers each added all that is left, to skip it, the count could wrap round. */
static size_t claim(leat_task *task, leat_range *range, size_t length, size_t *end) {
    *end = range->tile_count;
    if (leat_task_should_stop(task))
        return atomic_exchange_explicit(&range->next_tile, *end, memory_order_relaxed);

    size_t begin = atomic_fetch_add_explicit(&range->next_tile, length, memory_order_relaxed);
    *end = leat_min_size(begin + length, *end);
    return begin;
}

/* A range whose calls are limited may last long, so staff take turns between it and the other work
 * in the overflow. Its own invitations there count as one item. */
static bool is_turn_over(leat_worker *worker, const leat_run *run, int urgency) {
    if (worker->awaited || run->options.max_tiles_per_call == 0)
        return false;
    size_t count =
        leat_overflow_count(&worker->pool->overflow, (leat_route){urgency, LEAT_ANY_GROUP});
    return count > 1 || (count == 1 && !leat_scope_has_backlog(&run->scope, urgency));
}

/* Invites one worker in place of the caller, and takes a share for it. */
static void call_relief(leat_worker *worker, leat_run *run, uint32_t position) {
    leat_item item = leat_task_item(run, position, 1);
    leat_run_add_shares(run, 1);
    if (is_turn_over(worker, run, leat_item_urgency(item)))
        leat_queues_publish(NULL, item); /* behind the work that waits */
    else
        invite(worker, item, 1);
}

/* Gives the number of tiles that the caller computed. */
static size_t claim_tiles(leat_worker *worker, leat_task *task, int urgency) {
    leat_range *range = &leat_task_progress(task)->range;
    size_t computed_count = 0;
    size_t limit = atomic_load_explicit(&range->call_limit, memory_order_relaxed);
    bool is_timed = has_timed_calls(task->run);
    uint64_t time_ns = is_timed ? leat_now_ns() : 0;

    for (size_t left; (left = tiles_left(range)) > 0;) {
        if (computed_count > 0 &&
            (leat_worker_must_pause(worker, urgency) || is_turn_over(worker, task->run, urgency)))
            break;

        size_t end, begin = claim(task, range, claim_length(task, left, limit), &end);
        if (begin >= range->tile_count)
            break;

        leat_range_call(task, begin, end);
        computed_count += end - begin;
        if (is_timed)
            limit = next_timed_limit(range, end - begin, &time_ns);
        if (leat_task_has_children(task)) {
            atomic_store_explicit(&range->call_limit, limit, memory_order_relaxed);
            break;
        }
    }
    return computed_count;
}

/* The children of a call count as one more unfinished tile. Its worker is replaced only when they
 * have ended, or the children of all the calls would pile up. */
static void end_children(leat_run *run, uint32_t position, leat_seat *seat) {
    leat_range *range = &leat_run_progress(run, position)->range;
    if (leat_refcount_release(&range->unfinished_count))
        leat_publish_successors(run, position, seat);
    else if (tiles_left(range) > 0)
        call_relief(leat_current_worker(), run, position);
}

/* The caller holds a share for each of the `item.invited_count` workers, itself among them. */
static bool join(leat_worker *worker, leat_task *task, leat_item item, size_t *share_count) {
    leat_range *range = &leat_task_progress(task)->range;
    size_t spare_tile_count = leat_max_size(tiles_left(range), 1) - 1;
    size_t others_count = leat_min_size(item.invited_count - 1, spare_tile_count);
    *share_count += item.invited_count - others_count;
    if (others_count > 0)
        invite(worker, item, others_count);

    size_t computed_count = claim_tiles(worker, task, leat_item_urgency(item));
    if (leat_task_has_children(task)) {
        leat_refcount_retain(&range->unfinished_count);
        leat_task_leave_children(task, end_children);
    } else if (tiles_left(range) == 0) {
        *share_count += withdraw_invitations(worker, item);
    } else { /* it must pause */
        call_relief(worker, item.run, item.task);
    }

    return computed_count > 0 &&
           leat_refcount_release_many(&range->unfinished_count, computed_count);
}

bool leat_range_work(leat_worker *worker, leat_task *task, leat_item item, size_t *share_count) {
    if (item.invited_count > 0)
        return join(worker, task, item, share_count);

    leat_range *range = &leat_task_progress(task)->range;
    if (!range->is_counted)
        leat_range_count(task);
    if (leat_task_has_children(task)) {
        leat_task_leave_children(task, leat_range_resume);
        return false;
    }

    if (leat_range_start(task) <= 1) {
        if (range->tile_count == 1)
            leat_range_call(task, 0, 1);
        *share_count += 1;
        return true;
    }

    /* The task's own share serves as the starter's. */
    item.invited_count = (uint32_t)leat_min_size(range->tile_count, worker->pool->seat_count);
    leat_run_add_shares(item.run, item.invited_count - 1);
    atomic_store_explicit(&range->call_limit, leat_range_first_limit(item.run),
                          memory_order_relaxed);
    atomic_store_explicit(&range->next_tile, 0, memory_order_relaxed);
    atomic_store_explicit(&range->unfinished_count, range->tile_count, memory_order_relaxed);
    return join(worker, task, item, share_count);
}
