/* How one batch is to be run: cut into slices that each stay on a worker, or whole. */
#ifndef LEAT_GRAPH_RUN_SCHEDULE_H
#define LEAT_GRAPH_RUN_SCHEDULE_H

#include "graph/plan/binding.h"

typedef struct leat_schedule {
    leat_binding *whole;
    bool parallel;       /* whole, as one task graph; otherwise each slice is a plain loop */
    size_t slice_count;  /* 1 unless it is cut */
    size_t record_count; /* 0 unless it may be cut */

    /* Once it is cut. The first `record_count % slice_count` slices are the larger, by one. */
    leat_binding *smaller, *larger;
} leat_schedule;

/* `inputs` have been checked against the program's; they are changed during the call. Deinit the
 * schedule whether or not this succeeds. */
leat_status leat_schedule_init(leat_schedule *schedule, leat_program *program, leat_array *inputs,
                               size_t worker_count, leat_error *error);
void leat_schedule_deinit(leat_schedule *schedule);

/* The slice's binding, and the number of its first record. */
const leat_binding *leat_schedule_slice(const leat_schedule *schedule, size_t slice, size_t *first);

#endif
