#include "sched/task.h"

/* Leaves room for claims to overshoot. */
#define MOST_TILES (SIZE_MAX / 4)

void *leat_task_argument(const leat_task *task) {
    return task->run->argument;
}

size_t leat_task_worker(const leat_task *task) {
    return task->seat->place->seat;
}

void *leat_task_scratch(leat_task *task, size_t size_bytes) {
    return leat_scratch_push(&task->seat->scratch, size_bytes);
}

leat_status leat_task_fail(leat_task *task, leat_status status, const char *format, ...) {
    leat_first_error *failure = &task->run->failure;
    if (!leat_first_error_claim(failure))
        return status;

    va_list arguments;
    va_start(arguments, format);
    leat_error_set_list(&failure->error, status == LEAT_OK ? LEAT_FAILED : status, format,
                        arguments);
    va_end(arguments);
    leat_error_prefix(&failure->error, "task %s", leat_task_label(task->spec).chars);
    return status;
}

void leat_task_count_tiles(leat_task *task) {
    size_t mark = task->seat->scratch.used_bytes;
    size_t count = 0;
    if (!leat_task_is_skipped(task))
        leat_task_end_call(task, mark, task->spec->count(task, task->spec->context, &count));

    if (count > MOST_TILES)
        leat_task_fail(task, LEAT_UNSUPPORTED, "%zu tiles are past the limit of %zu", count,
                       MOST_TILES);
    leat_task_range(task)->tile_count = leat_task_is_skipped(task) ? 0 : count;
}

void leat_task_call_tiles(leat_task *task, size_t begin, size_t end) {
    const leat_task_spec *spec = task->spec;
    size_t mark = task->seat->scratch.used_bytes;
    if (!leat_task_is_skipped(task))
        leat_task_end_call(task, mark, spec->function.range(task, spec->context, begin, end));
}
