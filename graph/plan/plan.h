/* Where each value and workspace of a run lies in a frame's arenas. A plan is made for capacities,
 * and serves every run that fits them. Immutable, and cached. */
#ifndef LEAT_GRAPH_PLAN_PLAN_H
#define LEAT_GRAPH_PLAN_PLAN_H

#include "graph/plan/binding.h"

typedef struct leat_demand {
    const size_t *needs; /* see leat_need_count */
    size_t count;
    bool parallel;     /* steps that do not depend on each other may run at once */
    size_t most_bytes; /* that the arena may take, an exact plan's at least; 0 for no limit */
} leat_demand;

typedef struct leat_plan {
    leat_shared shared; /* release it with leat_shared_release */
    bool parallel;
    size_t *capacities, *offsets; /* for each need */
    size_t unshared_bytes;        /* the sum of the capacities */
    size_t least_bytes;           /* the most that is alive at one time, in the serial order */
    size_t arena_bytes;           /* the host's */
    size_t device_bytes[LEAT_MOST_PLACES]; /* each device has an arena of its own */
} leat_plan;

/* Every need fits, and the plan is not far too large. */
bool leat_plan_serves(const leat_plan *plan, const leat_demand *demand);

/* A plan for exactly these needs. Any thread may call these two. */
leat_status leat_plan_create(const leat_program *program, const leat_demand *demand,
                             leat_plan **plan, leat_error *error);

/* The bytes that a binding's values take: an exact plan's arena, or their peak if they are dynamic.
 */
leat_status leat_plan_measure(const leat_program *program, leat_binding *binding, bool parallel,
                              size_t *size_bytes, leat_error *error);

/* A cached plan, or a new one. */
leat_status leat_plan_find(leat_program *program, const leat_demand *demand, leat_plan **plan,
                           leat_error *error);

#endif
