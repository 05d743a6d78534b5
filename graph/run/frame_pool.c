#include "graph/run/frame_pool.h"

#include "base/clock.h"
#include "base/handover.h"

#include <stdalign.h>

typedef struct leat_seat_frame {
    alignas(LEAT_CACHE_LINE) _Atomic(leat_worker_frame *) frame;
} seat_frame;

/* A slice's wish for a frame. */
typedef struct leat_frame_claim {
    size_t worker, size_bytes;
    bool takes_any; /* all workers will touch it, so no seat needs another of its own */

    bool is_granted;
    leat_worker_frame *frame; /* once it is granted; NULL if one is to be made */
    leat_completion *completion;
    STAILQ_ENTRY(leat_frame_claim) link;
} claim;

/* ---- Idle frames. Under the lock. ---- */

/* Puts `frame`, which may be NULL, in a worker's slot, and gives what was there. */
static leat_worker_frame *swap_frame(leat_frame_pool *pool, size_t worker,
                                     leat_worker_frame *frame) {
    return leat_taken_over(atomic_exchange(&pool->seats[worker].frame, leat_handed_over(frame)));
}

static void empty_slots(leat_frame_pool *pool) {
    for (size_t i = 0; i < leat_pool_worker_count(pool->program->pool); i++) {
        leat_worker_frame *frame = swap_frame(pool, i, NULL);
        if (frame)
            TAILQ_INSERT_HEAD(&pool->idle, frame, link);
    }
}

/* In the child of a fork, the runs of other threads have gone, and their frames with them. */
static void lock(leat_frame_pool *pool) {
    leat_lock_acquire(&pool->lock);
    if (pool->fork_generation == leat_fork_generation())
        return;

    empty_slots(pool);
    STAILQ_INIT(&pool->waiting);
    pool->waiting_count = pool->count = pool->charged_bytes = 0;
    leat_worker_frame *frame;
    TAILQ_FOREACH(frame, &pool->idle, link) {
        pool->count++;
        pool->charged_bytes += frame->charged_bytes;
    }
    pool->fork_generation = leat_fork_generation();
}

/* Under a budget, bytes must be back before another thread can find that it has room for them. */
static void charge(leat_frame_pool *pool, leat_worker_frame *frame, size_t size_bytes) {
    if (pool->most_bytes < SIZE_MAX && leat_worker_frame_bytes(frame) > size_bytes)
        leat_worker_frame_empty(frame);
    pool->charged_bytes += size_bytes - frame->charged_bytes;
    frame->charged_bytes = size_bytes;
}

static uint64_t expiry_of(const leat_frame_pool *pool, uint64_t idle_since_ns) {
    return pool->idle_ns < LEAT_NEVER - idle_since_ns ? idle_since_ns + pool->idle_ns : LEAT_NEVER;
}

/* Takes the lock. Those that have expired by that time are freed outside it. */
static void sweep(leat_frame_pool *pool, uint64_t time_ns) {
    leat_frame_list expired = TAILQ_HEAD_INITIALIZER(expired);
    uint64_t next_ns = expiry_of(pool, leat_coarse_ns());
    lock(pool);
    empty_slots(pool);
    for (leat_worker_frame *frame = TAILQ_FIRST(&pool->idle), *next; frame; frame = next) {
        uint64_t expiry_ns = expiry_of(pool, frame->idle_since_ns);
        next = TAILQ_NEXT(frame, link);
        if (expiry_ns > time_ns) {
            next_ns = expiry_ns < next_ns ? expiry_ns : next_ns;
            continue;
        }
        charge(pool, frame, 0);
        pool->count--;
        TAILQ_REMOVE(&pool->idle, frame, link);
        TAILQ_INSERT_TAIL(&expired, frame, link);
    }
    pool->next_sweep_ns = next_ns;
    leat_lock_release(&pool->lock);

    for (leat_worker_frame *frame = TAILQ_FIRST(&expired), *next; frame; frame = next) {
        next = TAILQ_NEXT(frame, link);
        leat_worker_frame_destroy(frame);
    }
}

/* ---- Granting claims. Under the lock. ---- */

/* The worker's own, whose memory is in its cache; else one that was first touched on its node. */
static leat_worker_frame *find_near(leat_frame_pool *pool, size_t worker) {
    const leat_pool *workers = pool->program->pool;
    leat_worker_frame *frame, *near = NULL;
    TAILQ_FOREACH(frame, &pool->idle, link) {
        if (frame->worker == worker)
            return frame;
        if (leat_pool_worker_numa_node(workers, frame->worker) ==
            leat_pool_worker_numa_node(workers, worker))
            near = frame;
    }
    return near;
}

/* For `frame` to have that many bytes; or, if it is NULL, for a new one. */
static bool has_room(const leat_frame_pool *pool, const leat_worker_frame *frame,
                     size_t size_bytes) {
    size_t others_bytes = pool->charged_bytes - (frame ? frame->charged_bytes : 0);
    return (frame || pool->count < pool->most_count) &&
           size_bytes <= pool->most_bytes - others_bytes;
}

/* Other seats lose their frames only if there is no room beside those. */
static bool try_grant(leat_frame_pool *pool, claim *wish) {
    leat_worker_frame *frame = find_near(pool, wish->worker), *other;
    if (!has_room(pool, frame, wish->size_bytes) || (!frame && wish->takes_any)) {
        empty_slots(pool);
        frame = find_near(pool, wish->worker);
        frame = frame ? frame : TAILQ_FIRST(&pool->idle);
    }
    TAILQ_FOREACH(other, &pool->idle, link) {
        if (other != frame && !has_room(pool, frame, wish->size_bytes))
            charge(pool, other, 0);
    }
    if (!has_room(pool, frame, wish->size_bytes))
        return false;

    if (frame) {
        TAILQ_REMOVE(&pool->idle, frame, link);
        charge(pool, frame, wish->size_bytes);
    } else {
        pool->count++;
        pool->charged_bytes += wish->size_bytes;
    }
    wish->frame = frame;
    wish->is_granted = true;
    return true;
}

/* Releases the lock. */
static void grant_those_that_fit(leat_frame_pool *pool) {
    claim *first;
    while ((first = STAILQ_FIRST(&pool->waiting)) && try_grant(pool, first)) {
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
        pool->waiting_count--;

        leat_lock_release(&pool->lock);
        leat_completion_finish(first->completion, LEAT_OK, NULL);
        lock(pool);
    }
    leat_lock_release(&pool->lock);
}

/* ---- Taking and giving ---- */

static leat_status join_queue(leat_task *task, void *context, leat_completion *completion) {
    leat_frame_pool *pool = context;
    claim *wish = leat_task_argument(task);
    wish->completion = completion;

    lock(pool);
    STAILQ_INSERT_TAIL(&pool->waiting, wish, link);
    pool->waiting_count++;
    grant_those_that_fit(pool);
    return LEAT_OK;
}

/* The wait is a run, so that the task lends its seat. If that is cancelled, the claim may have been
 * granted all the same. */
static leat_status wait_for_grant(leat_frame_pool *pool, claim *wish, leat_worker_frame *unfit,
                                  leat_error *error) {
    lock(pool);
    if (unfit)
        TAILQ_INSERT_HEAD(&pool->idle, unfit, link);
    bool is_granted = STAILQ_EMPTY(&pool->waiting) && try_grant(pool, wish);
    grant_those_that_fit(pool);
    if (is_granted)
        return LEAT_OK;

    leat_run_options options = {.size = sizeof options, .argument = wish};
    return leat_taskgraph_run(pool->admission, pool->program->pool, &options, error);
}

static void withdraw(leat_frame_pool *pool, const claim *wish) {
    lock(pool);
    if (wish->frame) {
        TAILQ_INSERT_HEAD(&pool->idle, wish->frame, link);
    } else if (wish->is_granted) {
        pool->count--;
        pool->charged_bytes -= wish->size_bytes;
    }
    grant_those_that_fit(pool);
}

leat_status leat_frame_pool_take(leat_frame_pool *pool, const leat_slice *slice, size_t worker,
                                 leat_worker_frame **frame, leat_error *error) {
    size_t size_bytes = pool->most_bytes < SIZE_MAX ? slice->frame_bytes : 0;
    bool is_forked = pool->fork_generation != leat_fork_generation();
    leat_worker_frame *own = *frame = is_forked ? NULL : swap_frame(pool, worker, NULL);
    if (own && own->charged_bytes >= size_bytes && pool->waiting_count == 0)
        return LEAT_OK;

    *frame = NULL;
    claim wish = {worker, size_bytes, .takes_any = slice->width == LEAT_WIDE};
    leat_status status = wait_for_grant(pool, &wish, own, error);
    if (status == LEAT_OK && !wish.frame)
        status = leat_worker_frame_create(pool->program, &wish.frame, error);
    if (status != LEAT_OK) {
        withdraw(pool, &wish);
        return status;
    }

    *frame = wish.frame;
    wish.frame->worker = worker;
    wish.frame->charged_bytes = size_bytes;
    return LEAT_OK;
}

/* The slot is full if another task had the seat while this one waited. */
void leat_frame_pool_give(leat_frame_pool *pool, leat_worker_frame *frame) {
    uint64_t now_ns = frame->idle_since_ns = leat_coarse_ns();
    leat_worker_frame *other = swap_frame(pool, frame->worker, frame);
    if (other || pool->waiting_count > 0) {
        lock(pool);
        if (other)
            TAILQ_INSERT_HEAD(&pool->idle, other, link);
        grant_those_that_fit(pool);
    }
    if (now_ns >= pool->next_sweep_ns)
        sweep(pool, now_ns);
}

void leat_frame_pool_trim(leat_frame_pool *pool) {
    sweep(pool, LEAT_NEVER);
}

void leat_frame_pool_count(leat_frame_pool *pool, size_t *count, size_t *idle_bytes) {
    lock(pool);
    empty_slots(pool);
    *count = pool->count;
    *idle_bytes = 0;
    const leat_worker_frame *frame;
    TAILQ_FOREACH(frame, &pool->idle, link) {
        *idle_bytes += leat_worker_frame_bytes(frame);
    }
    leat_lock_release(&pool->lock);
}

/* ---- Beginning and end ---- */

leat_status leat_frame_pool_init(leat_frame_pool *pool, leat_program *program,
                                 leat_frame_limits limits, leat_error *error) {
    leat_lock_init(&pool->lock);
    TAILQ_INIT(&pool->idle);
    STAILQ_INIT(&pool->waiting);
    pool->program = program;
    pool->most_count = limits.count ? limits.count : SIZE_MAX;
    pool->most_bytes = program->budget.is_given ? leat_program_room(program) : SIZE_MAX;
    pool->idle_ns = limits.idle_ns;
    pool->next_sweep_ns = expiry_of(pool, leat_coarse_ns());
    pool->fork_generation = leat_fork_generation();
    pool->seats = leat_alloc_lines(leat_pool_worker_count(program->pool), sizeof *pool->seats);
    if (!pool->seats)
        return leat_out_of_memory(error);
    if (!limits.count && !program->budget.is_given)
        return LEAT_OK;

    LEAT_TRY(leat_taskgraph_create(&pool->admission, error));
    leat_taskgraph_add_async(pool->admission, "wait for a frame", join_queue, pool);
    return leat_taskgraph_seal(pool->admission, error);
}

void leat_frame_pool_deinit(leat_frame_pool *pool) {
    if (pool->seats)
        leat_frame_pool_trim(pool);
    leat_free(pool->seats);
    leat_taskgraph_destroy(pool->admission);
    leat_lock_deinit(&pool->lock);
}
