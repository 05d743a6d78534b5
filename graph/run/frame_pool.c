#include "graph/run/frame_pool.h"

#include "base/clock.h"

/* In the child of a fork, the runs of other threads have gone, and their frames with them. */
static void lock(leat_frames *frames) {
    leat_lock_acquire(&frames->lock);
    if (frames->fork_generation == leat_fork_generation())
        return;

    frames->fork_generation = leat_fork_generation();
    frames->busy_count = frames->busy_bytes = 0;
    frames->granted_count = frames->granted_bytes = 0;
    STAILQ_INIT(&frames->waiting);
}

/* ---- Idle frames. Under the lock. ---- */

static void remove_idle(leat_frames *frames, leat_worker_frame *frame) {
    TAILQ_REMOVE(&frames->idle, frame, link);
    frames->idle_count--;
    frames->idle_bytes -= leat_worker_frame_bytes(frame);
}

/* Under a budget, bytes must be back before another thread can find that it has room for them. */
static void shrink_to(const leat_frames *frames, leat_worker_frame *frame, size_t most_bytes) {
    if (frames->most_bytes < SIZE_MAX && leat_worker_frame_bytes(frame) > most_bytes)
        leat_worker_frame_empty(frame);
}

/* Frees, outside the lock, those that have been idle since before `expiry_ns`, and as many more of
 * the oldest as the budget needs. */
static void unlock_and_evict(leat_frames *frames, uint64_t expiry_ns) {
    leat_frame_list evicted = TAILQ_HEAD_INITIALIZER(evicted);
    leat_worker_frame *oldest;
    while ((oldest = TAILQ_LAST(&frames->idle, leat_frame_list)) &&
           (oldest->idle_since_ns < expiry_ns ||
            frames->idle_bytes + frames->busy_bytes > frames->most_bytes)) {
        remove_idle(frames, oldest);
        shrink_to(frames, oldest, 0);
        TAILQ_INSERT_TAIL(&evicted, oldest, link);
    }
    leat_lock_release(&frames->lock);

    for (leat_worker_frame *frame = TAILQ_FIRST(&evicted), *next; frame; frame = next) {
        next = TAILQ_NEXT(frame, link);
        leat_worker_frame_destroy(frame);
    }
}

/* The worker's own, whose memory is in its cache; else one that was first touched on its NUMA node;
 * else one from further away, but only if no more may be made. */
static leat_worker_frame *choose_idle(leat_frames *frames, size_t worker) {
    size_t node = leat_pool_worker_numa_node(frames->pool, worker);
    leat_worker_frame *frame, *near = NULL;
    TAILQ_FOREACH(frame, &frames->idle, link) {
        if (worker == LEAT_NONE || frame->worker == worker)
            return frame;
        if (frame->worker == LEAT_NONE ||
            leat_pool_worker_numa_node(frames->pool, frame->worker) == node)
            near = frame;
    }
    bool may_make = frames->idle_count + frames->busy_count < frames->most_count;
    return near || may_make ? near : TAILQ_FIRST(&frames->idle);
}

/* ---- Taking and giving ---- */

static size_t charge(const leat_frames *frames, const leat_grant *grant) {
    return frames->most_bytes < SIZE_MAX ? grant->frame_bytes : 0;
}

leat_status leat_frames_take(leat_frames *frames, const leat_grant *grant, size_t worker,
                             leat_worker_frame **frame, leat_error *error) {
    lock(frames);
    *frame = choose_idle(frames, worker);
    if (*frame) {
        remove_idle(frames, *frame);
        shrink_to(frames, *frame, grant->frame_bytes);
    }
    frames->busy_count++;
    frames->busy_bytes += charge(frames, grant);
    unlock_and_evict(frames, 0);

    if (!*frame && leat_worker_frame_create(frames->program, frame, error) != LEAT_OK) {
        leat_frames_give(frames, grant, NULL);
        return LEAT_OUT_OF_MEMORY;
    }
    (*frame)->worker = worker;
    return LEAT_OK;
}

/* Accepts NULL, for one that could not be made. */
void leat_frames_give(leat_frames *frames, const leat_grant *grant, leat_worker_frame *frame) {
    uint64_t now_ns = leat_coarse_ns();
    lock(frames);
    frames->busy_count--;
    frames->busy_bytes -= charge(frames, grant);
    if (frame) {
        frame->idle_since_ns = now_ns;
        TAILQ_INSERT_HEAD(&frames->idle, frame, link);
        frames->idle_count++;
        frames->idle_bytes += leat_worker_frame_bytes(frame);
    }
    unlock_and_evict(frames, now_ns > frames->idle_ns ? now_ns - frames->idle_ns : 0);
}

void leat_frames_trim(leat_frames *frames) {
    lock(frames);
    unlock_and_evict(frames, LEAT_NEVER);
}

void leat_frames_count(leat_frames *frames, size_t *count, size_t *idle_bytes) {
    lock(frames);
    *count = frames->idle_count + frames->busy_count;
    *idle_bytes = frames->idle_bytes;
    leat_lock_release(&frames->lock);
}

/* ---- Admission, first come first served ---- */

/* Under the lock. */
static bool try_grant(leat_frames *frames, leat_grant *grant) {
    size_t frame_bytes = charge(frames, grant);
    size_t count = leat_min_size(grant->frame_count, frames->most_count - frames->granted_count);
    if (frame_bytes > 0)
        count = leat_min_size(count, (frames->most_bytes - frames->granted_bytes) / frame_bytes);
    if (count == 0)
        return false;

    grant->frame_count = count;
    frames->granted_count += count;
    frames->granted_bytes += count * frame_bytes;
    return true;
}

/* Releases the lock. */
static void admit_those_that_fit(leat_frames *frames) {
    leat_grant *first;
    while ((first = STAILQ_FIRST(&frames->waiting)) && try_grant(frames, first)) {
        leat_completion *completion = first->completion;
        STAILQ_REMOVE_HEAD(&frames->waiting, link);
        first->completion = NULL;

        leat_lock_release(&frames->lock);
        leat_completion_finish(completion, LEAT_OK, NULL);
        lock(frames);
    }
    leat_lock_release(&frames->lock);
}

/* The run's argument is the grant's address, which this replaces with NULL once it is in the queue.
 */
static leat_status join_queue(leat_task *task, void *context, leat_completion *completion) {
    leat_frames *frames = context;
    leat_grant **grant = leat_task_argument(task);
    (*grant)->completion = completion;

    lock(frames);
    STAILQ_INSERT_TAIL(&frames->waiting, *grant, link);
    *grant = NULL;
    admit_those_that_fit(frames);
    return LEAT_OK;
}

/* The wait is a run, so that a caller that is itself a task lends its seat. */
leat_status leat_frames_admit(leat_frames *frames, leat_grant *grant, leat_error *error) {
    if (!frames->admission)
        return LEAT_OK;

    lock(frames);
    bool is_granted = STAILQ_EMPTY(&frames->waiting) && try_grant(frames, grant);
    leat_lock_release(&frames->lock);
    if (is_granted)
        return LEAT_OK;

    leat_grant *unqueued = grant;
    leat_run_options options = {.size = sizeof options, .argument = &unqueued};
    leat_status status = leat_taskgraph_run(frames->admission, frames->pool, &options, error);
    if (status != LEAT_OK && !unqueued) /* granted, but cancelled meanwhile */
        leat_frames_dismiss(frames, grant);
    return status;
}

void leat_frames_dismiss(leat_frames *frames, const leat_grant *grant) {
    if (!frames->admission)
        return;
    lock(frames);
    frames->granted_count -= grant->frame_count;
    frames->granted_bytes -= grant->frame_count * charge(frames, grant);
    admit_those_that_fit(frames);
}

/* ---- Beginning and end ---- */

leat_status leat_frames_init(leat_frames *frames, leat_program *program, leat_pool *pool,
                             leat_frame_limits limits, leat_error *error) {
    leat_lock_init(&frames->lock);
    TAILQ_INIT(&frames->idle);
    STAILQ_INIT(&frames->waiting);
    frames->program = program;
    frames->pool = pool;
    frames->most_count = limits.count ? limits.count : SIZE_MAX;
    frames->most_bytes = program->budget.is_given ? leat_program_room(program) : SIZE_MAX;
    frames->idle_ns = limits.idle_ns;
    frames->fork_generation = leat_fork_generation();
    if (!limits.count && !program->budget.is_given)
        return LEAT_OK;

    LEAT_TRY(leat_taskgraph_create(&frames->admission, error));
    leat_taskgraph_add_async(frames->admission, "wait for a frame", join_queue, frames);
    return leat_taskgraph_seal(frames->admission, error);
}

void leat_frames_deinit(leat_frames *frames) {
    if (frames->program)
        leat_frames_trim(frames);
    leat_taskgraph_destroy(frames->admission);
    leat_lock_deinit(&frames->lock);
}
