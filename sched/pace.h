/* Whether a graph's next blocking run is worth sharing out.
 *
 * How long a task will take cannot be known before it starts, and then it is too late to call for
 * help. So a graph gets help until its last few runs have shown that it may need none: they were
 * over before a thread could wake, or their tasks are so short that passing them between cores may
 * cost more than it gains. It then stays on its caller for as long as it keeps up with those runs.
 */
#ifndef LEAT_SCHED_PACE_H
#define LEAT_SCHED_PACE_H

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

bool leat_stopwatch_look(leat_stopwatch *watch, size_t finished_count);

/* Asked after each task of a run that goes alone. If it is true, the run is to call for help. */
static inline bool leat_stopwatch_is_late(leat_stopwatch *watch, size_t finished_count) {
    bool is_power_of_two = (finished_count & (finished_count - 1)) == 0;
    return (is_power_of_two || finished_count % LEAT_CLOCK_STRIDE == 0) &&
           leat_stopwatch_look(watch, finished_count);
}

void leat_stopwatch_stop(leat_stopwatch *watch, bool had_help);

#endif
