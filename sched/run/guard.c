#include "sched/run/guard.h"

#include "sched/graph/semaphore.h"
#include "sched/run/async.h"
#include "sched/run/task.h"

static atomic_size_t *held_count_of(const leat_run *run, uint32_t position) {
    return &run->tally->progress[run->tasks.notes[position].held_index].held_count;
}

static void count_unit(leat_item acquirer) {
    atomic_fetch_add_explicit(held_count_of(acquirer.run, acquirer.task), 1, memory_order_relaxed);
}

static void give_unit(leat_semaphore *semaphore) {
    leat_completion *next = leat_semaphore_give(semaphore);
    if (!next)
        return;
    count_unit(next->item);
    leat_completion_finish(next, LEAT_OK, NULL);
}

static void stop_waiting(void *context) {
    leat_completion *completion = context;
    leat_semaphore *semaphore = completion->item.run->tasks.specs[completion->item.task].context;
    if (leat_semaphore_try_withdraw(semaphore, completion))
        leat_completion_finish(completion, LEAT_OK, NULL);
}

static bool is_skipped(leat_task *task) {
    if (leat_run_is_quiet(task->run))
        return false;
    leat_task_pass_on_doom(task);
    return leat_run_is_halted(task->run);
}

bool leat_guard_acquire(leat_task *task, leat_item item) {
    if (item.invited_count > 0 || is_skipped(task))
        return true;

    leat_completion *completion = leat_completion_open(task);
    if (leat_semaphore_try_take(task->spec->context, completion)) {
        count_unit(item);
        return true;
    }
    leat_completion_on_stop(completion, stop_waiting, completion);
    return leat_completion_try_close(completion);
}

void leat_guard_release(leat_task *task) {
    if (is_skipped(task))
        return;

    atomic_size_t *held_count = held_count_of(task->run, leat_task_position(task));
    size_t count = atomic_load(held_count);
    while (count > 0 && !atomic_compare_exchange_weak(held_count, &count, count - 1))
        continue;

    if (count > 0) {
        give_unit(task->spec->context);
        return;
    }

    /* Halted even if it keeps going, since a unit that it gets later would never be released. */
    leat_run_fail(task->run, leat_task_note_of(task), LEAT_INVALID_ARGUMENT,
                  "the run holds no unit of the semaphore; expected a task before to acquire one");
    leat_run_halt(task->run, LEAT_RUN_CANCELLED);
}

void leat_guards_give_back(leat_run *run) {
    for (size_t i = 0; i < run->graph->semaphores.count; i++) {
        const leat_semaphore_use *use = &run->graph->semaphores.items[i];
        size_t count = atomic_exchange(&run->tally->progress[use->held_index].held_count, 0);
        while (count-- > 0)
            give_unit(use->semaphore);
    }
}
