#include "sched/run/guard.h"

#include "sched/graph/semaphore.h"
#include "sched/run/async.h"
#include "sched/run/task.h"

static leat_holding *holding_of(const leat_run *run, uint32_t position) {
    return &run->tally->progress[run->tasks.notes[position].holding_index].holding;
}

static void count_acquire(leat_item item, bool has_unit) {
    leat_holding *holding = holding_of(item.run, item.task);
    atomic_fetch_add(has_unit ? &holding->unit_count : &holding->skipped_count, 1);
}

static void end_wait(leat_completion *completion, bool has_unit) {
    count_acquire(completion->item, has_unit);
    leat_completion_finish(completion, LEAT_OK, NULL);
}

static void give_unit(leat_semaphore *semaphore) {
    leat_completion *next = leat_semaphore_give(semaphore);
    if (next)
        end_wait(next, true);
}

static void stop_waiting(void *context) {
    leat_completion *completion = context;
    leat_semaphore *semaphore = completion->item.run->tasks.specs[completion->item.task].context;
    if (leat_semaphore_try_withdraw(semaphore, completion))
        end_wait(completion, false);
}

bool leat_guard_acquire(leat_task *task, leat_item item) {
    if (item.invited_count > 0)
        return true;

    leat_task_pass_on_doom(task);
    leat_completion *completion = leat_completion_open(task);
    bool is_skipped = leat_completion_should_stop(completion);
    if (is_skipped || leat_semaphore_try_take(task->spec->context, completion)) {
        count_acquire(item, !is_skipped);
        return true;
    }
    leat_completion_on_stop(completion, stop_waiting, completion);
    return leat_completion_try_close(completion);
}

static bool try_take_one(atomic_size_t *count) {
    size_t seen = atomic_load(count);
    while (seen > 0 && !atomic_compare_exchange_weak(count, &seen, seen - 1))
        continue;
    return seen > 0;
}

void leat_guard_release(leat_task *task) {
    leat_holding *holding = holding_of(task->run, leat_task_position(task));
    leat_task_pass_on_doom(task);
    if (try_take_one(&holding->skipped_count))
        return;
    if (try_take_one(&holding->unit_count)) {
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
        leat_holding *holding = &run->tally->progress[use->holding_index].holding;
        atomic_store(&holding->skipped_count, 0);
        while (try_take_one(&holding->unit_count))
            give_unit(use->semaphore);
    }
}
