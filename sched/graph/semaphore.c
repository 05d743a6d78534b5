#include "sched/graph/semaphore.h"

static void free_all_units(leat_semaphore *semaphore) {
    semaphore->free_count = semaphore->unit_count;
    semaphore->fork_generation = leat_fork_generation();
    TAILQ_INIT(&semaphore->queue);
}

leat_status leat_semaphore_create(size_t unit_count, leat_semaphore **semaphore,
                                  leat_error *error) {
    *semaphore = NULL;
    if (unit_count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a semaphore has 0 units; expected one at least");

    leat_semaphore *made = leat_alloc_lines(1, sizeof *made);
    if (!made)
        return leat_out_of_memory(error);

    made->unit_count = unit_count;
    leat_lock_init(&made->lock);
    free_all_units(made);
    *semaphore = made;
    return LEAT_OK;
}

void leat_semaphore_destroy(leat_semaphore *semaphore) {
    if (semaphore)
        leat_lock_deinit(&semaphore->lock);
    leat_free(semaphore);
}

/* In the child of a fork, the runs that held units or queued for them have stayed with the parent.
 */
static void lock(leat_semaphore *semaphore) {
    leat_lock_acquire(&semaphore->lock);
    if (semaphore->fork_generation != leat_fork_generation())
        free_all_units(semaphore);
}

size_t leat_semaphore_free_count(leat_semaphore *semaphore) {
    lock(semaphore);
    size_t count = semaphore->free_count;
    leat_lock_release(&semaphore->lock);
    return count;
}

bool leat_semaphore_try_take(leat_semaphore *semaphore, leat_completion *task) {
    lock(semaphore);
    bool has_unit = semaphore->free_count > 0;
    task->is_queued = !has_unit;
    if (has_unit)
        semaphore->free_count--;
    else
        TAILQ_INSERT_TAIL(&semaphore->queue, task, turn);
    leat_lock_release(&semaphore->lock);
    return has_unit;
}

static void dequeue(leat_semaphore *semaphore, leat_completion *task) {
    TAILQ_REMOVE(&semaphore->queue, task, turn);
    task->is_queued = false;
}

leat_completion *leat_semaphore_give(leat_semaphore *semaphore) {
    lock(semaphore);
    leat_completion *next = TAILQ_FIRST(&semaphore->queue);
    if (next)
        dequeue(semaphore, next);
    else
        semaphore->free_count++;
    leat_lock_release(&semaphore->lock);
    return next;
}

bool leat_semaphore_try_withdraw(leat_semaphore *semaphore, leat_completion *task) {
    lock(semaphore);
    bool was_queued = task->is_queued;
    if (was_queued)
        dequeue(semaphore, task);
    leat_lock_release(&semaphore->lock);
    return was_queued;
}
