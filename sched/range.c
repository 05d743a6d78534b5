#include "sched/range.h"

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
        leat_worker_publish(worker, item);
    }
    leat_seating_announce_work(worker->seat, item.run, invitation_count);
}

/* Takes back those that nobody came for, so that none is left to wake a thread for nothing. Gives
 * their shares. */
static size_t withdraw_invitations(leat_worker *worker, leat_item item) {
    leat_deque *deque = &worker->seat->deque;
    size_t share_count = 0;
    leat_item newest;
    while (leat_deque_try_peek(deque, &newest) && newest.task == item.task &&
           leat_deque_try_pop(deque, item.run, &newest))
        share_count += newest.invited_count;
    return share_count;
}

/* Claims are long at first, for kernels that gain from neighbouring tiles, and single tiles at the
 * end, so that all workers finish together. An addition, unlike a compare-and-swap, never has to be
 * tried again however many contend. Gives the number of tiles that the caller computed. */
static size_t claim_tiles(leat_worker *worker, leat_task *task) {
    leat_range *range = leat_task_range(task);
    size_t divisor = worker->pool->seat_count * LEAT_CLAIMS_PER_WORKER;
    size_t computed_count = 0;

    for (size_t left; (left = tiles_left(range)) > 0;) {
        if (computed_count > 0 && leat_worker_must_leave(worker))
            break;

        size_t length = leat_task_is_skipped(task) ? left : leat_max_size(left / divisor, 1);
        size_t begin = atomic_fetch_add_explicit(&range->next_tile, length, memory_order_relaxed);
        if (begin >= range->tile_count)
            break;

        size_t end = leat_min_size(begin + length, range->tile_count);
        leat_task_call_tiles(task, begin, end);
        computed_count += end - begin;
    }
    return computed_count;
}

/* The caller holds a share for each of the `item.invited_count` workers, itself among them. */
static bool join(leat_worker *worker, leat_task *task, leat_item item, size_t *share_count) {
    leat_range *range = leat_task_range(task);
    size_t spare_tile_count = leat_max_size(tiles_left(range), 1) - 1;
    size_t others_count = leat_min_size(item.invited_count - 1, spare_tile_count);
    *share_count += item.invited_count - others_count;
    if (others_count > 0)
        invite(worker, item, others_count);

    size_t computed_count = claim_tiles(worker, task);
    if (tiles_left(range) == 0) {
        *share_count += withdraw_invitations(worker, item);
    } else { /* it must leave its seat, and someone is to take its place */
        atomic_fetch_add_explicit(&item.run->share_count, 1, memory_order_relaxed);
        invite(worker, item, 1);
    }

    if (computed_count == 0)
        return false;
    size_t before =
        atomic_fetch_add_explicit(&range->finished_count, computed_count, memory_order_acq_rel);
    return before + computed_count == range->tile_count;
}

bool leat_range_work(leat_worker *worker, leat_task *task, leat_item item, size_t *share_count) {
    if (item.invited_count > 0)
        return join(worker, task, item, share_count);

    leat_range *range = leat_task_range(task);
    if (!range->is_counted)
        leat_task_count_tiles(task);
    range->is_counted = false;

    if (range->tile_count <= 1) {
        if (range->tile_count == 1)
            leat_task_call_tiles(task, 0, 1);
        *share_count += 1;
        return true;
    }

    /* The task's own share serves as the starter's. */
    item.invited_count = (uint32_t)leat_min_size(range->tile_count, worker->pool->seat_count);
    atomic_fetch_add_explicit(&item.run->share_count, item.invited_count - 1, memory_order_relaxed);
    atomic_store_explicit(&range->next_tile, 0, memory_order_relaxed);
    atomic_store_explicit(&range->finished_count, 0, memory_order_relaxed);
    return join(worker, task, item, share_count);
}
