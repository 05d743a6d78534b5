/* Gathers records, of any requests and shapes, into slices, and runs those on the calling task.
 * Each record gets what the model gives for it alone: if a slice fails, its records are tried
 * apart.
 *
 * A request gets its results and failures in the order in which they were added. Once the task
 * should stop, it gets no more. */
#ifndef LEAT_BATCH_SLICER_H
#define LEAT_BATCH_SLICER_H

#include "batch/policy.h"
#include "batch/tuning.h"

typedef struct leat_slicer {
    const leat_task *task;
    leat_slice_watch *watch; /* or NULL */
    size_t count;
    leat_piece pieces[LEAT_MOST_PIECES];
    const leat_segment *segments[LEAT_MOST_PIECES]; /* that each is cut from */
} leat_slicer;

static inline void leat_slicer_init(leat_slicer *slicer, const leat_task *task,
                                    leat_slice_watch *watch) {
    slicer->task = task;
    slicer->watch = watch;
    slicer->count = 0;
}

/* It may run the records that were added before. Flush it at the end. */
void leat_slicer_add(leat_slicer *slicer, leat_request *request, leat_position begin,
                     leat_position end);
void leat_slicer_flush(leat_slicer *slicer);

#endif
