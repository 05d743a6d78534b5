/* How one batch is to be run: cut into slices that each stay on a worker, or whole. */
#ifndef LEAT_BATCH_SCHEDULE_H
#define LEAT_BATCH_SCHEDULE_H

#include "graph/plan/binding.h"

/* From the quickest to the one that takes least memory. */
typedef enum leat_manner {
    LEAT_AS_TASK_GRAPH, /* parallel over steps and tiles */
    LEAT_IN_ORDER,      /* one step at a time, parallel over its tiles */
    LEAT_AS_LOOP        /* each slice on one worker */
} leat_manner;

typedef struct leat_schedule {
    leat_binding *whole;
    leat_manner manner;
    size_t slice_count;  /* 1 unless it is cut */
    size_t record_count; /* 0 unless it may be cut */

    /* Once it is cut. The first `record_count % slice_count` slices are the larger, by one. */
    leat_binding *smaller, *larger;

    /* The slices that may be in progress at once. Where the budget could bind, also the bytes that
     * each may take, in all and for its values; otherwise those are 0. */
    size_t frame_count;
    size_t frame_bytes, value_bytes;
} leat_schedule;

/* The live bytes of a slice that is large enough to repay reading the weights. */
size_t leat_slice_bytes(const leat_program *program);

/* `inputs` have been checked against the program's; they are changed during the call. It fails if
 * no way fits the budget. Deinit the schedule whether or not this succeeds. */
leat_status leat_schedule_init(leat_schedule *schedule, leat_program *program, leat_array *inputs,
                               bool may_cut, size_t worker_count, leat_error *error);
void leat_schedule_deinit(leat_schedule *schedule);

/* The slice's binding, and the number of its first record. */
const leat_binding *leat_schedule_slice(const leat_schedule *schedule, size_t slice, size_t *first);

#endif
