/* A run: all that changes while a graph executes. A graph keeps those that have ended for reuse,
 * and a run leaves its counters as it found them, so starting one costs nothing per task. */
#ifndef LEAT_SCHED_RUN_H
#define LEAT_SCHED_RUN_H

#include "sched/overflow.h"
#include "sched/taskgraph.h"

/* The progress of a range task. Invitations publish it to helpers. */
typedef struct leat_range {
    alignas(LEAT_CACHE_LINE) size_t tile_count; /* until it is counted, the last run's */
    bool is_counted;                            /* but not yet started */
    atomic_size_t next_tile;                    /* may overshoot the count */
    atomic_size_t finished_count;               /* carries the tiles' writes to the last helper */
} leat_range;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by writer */
struct leat_run {
    /* Fixed while it lasts. */
    const leat_taskgraph *graph;
    void *argument;
    atomic_uint *arrivals; /* by task: its finished predecessors, if it has several */
    leat_range *ranges;

    /* Its place among the graph's runs. */
    leat_run *next;
    atomic_bool is_busy;  /* acquired and released, to pass the run from caller to caller */
    unsigned tiny_streak; /* how many of its last uses were tiny */

    /* Tasks that have not finished, and invited workers who have not come and gone. Whoever holds
     * one of these shares may touch the run; each worker returns its own in a batch. */
    alignas(LEAT_CACHE_LINE) atomic_size_t share_count;

    alignas(LEAT_CACHE_LINE) leat_backlog backlog;
    alignas(LEAT_CACHE_LINE) leat_first_error failure; /* its flag is read before every task */
};

/* If so, the caller sees all that the tasks wrote. */
static inline bool leat_run_has_ended(leat_run *run) {
    return atomic_load(&run->share_count) == 0;
}

/* Frees `run` and those after it. Accepts NULL. */
void leat_run_destroy_list(leat_run *run);

#endif
