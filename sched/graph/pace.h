/* Whether a graph's next blocking run is worth sharing out.
 *
 * How long a task will take cannot be known before it starts, and then it is too late to call for
 * help. So a graph gets help until its last few runs have shown that it may need none: they were
 * over before a thread could wake, or their tasks are so short that passing them between cores may
 * cost more than it gains. It then stays on its caller for as long as it keeps up with those runs.
 */
#ifndef LEAT_SCHED_GRAPH_PACE_H
#define LEAT_SCHED_GRAPH_PACE_H

#include "base/sizes.h"
#include "sched/tuning.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A graph's history; a zeroed one has none. All are hints, which any of its runs may overwrite. */
typedef struct leat_pace {
    atomic_int streak;          /* of quick runs; from LEAT_TINY_STREAK on, the next goes alone */
    _Atomic uint64_t shared_ns; /* the quickest of the runs in it that had help */
    _Atomic uint64_t expiry_ns; /* when that is too old to go by */
    atomic_bool is_minute;      /* the last run was too short to afford a precise clock */
} leat_pace;

/* Times one run. */
typedef struct leat_stopwatch {
    leat_pace *pace;
    size_t task_count;
    int streak;
    bool goes_alone;
    bool is_coarse;
    uint64_t start_ns; /* unless it is coarse */
    uint64_t tick_ns;  /* the coarse clock's last reading */
} leat_stopwatch;

void leat_stopwatch_start(leat_stopwatch *watch, leat_pace *pace, size_t task_count);

/* A run that goes alone looks at the time after its first task, and then at growing intervals. This
 * gives the count of finished tasks, the entry among them, at which it next does. */
static inline size_t leat_stopwatch_next_look(const leat_stopwatch *watch, size_t finished_count) {
    if (finished_count >= LEAT_CLOCK_STRIDE)
        return (finished_count / LEAT_CLOCK_STRIDE + 1) * LEAT_CLOCK_STRIDE;

    size_t look = 2;
    while (look <= finished_count)
        look *= watch->is_coarse ? 4 : 2;
    return leat_min_size(look, LEAT_CLOCK_STRIDE);
}

/* If so, the run is to call for help. */
bool leat_stopwatch_is_late(leat_stopwatch *watch, size_t finished_count);

void leat_stopwatch_stop(leat_stopwatch *watch, bool had_help);

#endif
