/* A job's records as one ordered stream on the pool:
 *
 *     read  ->  parse  ->  compute  ->  format  ->  place  ->  write  ->  checkpoint
 *    serial    parallel   parallel    parallel     serial    parallel      serial
 *
 * For tensor files the serial stages only claim offsets. The worker that reads a chunk goes
 * straight on with it, so its records stay on one NUMA node. */
#ifndef LEAT_JOBS_FLOW_H
#define LEAT_JOBS_FLOW_H

#include "jobs/resume/saver.h"

typedef enum leat_flow_stage {
    LEAT_READING,
    LEAT_PARSING,
    LEAT_COMPUTING,
    LEAT_FORMATTING,
    LEAT_PLACING,
    LEAT_WRITING,
    LEAT_CHECKPOINTING,
    LEAT_FLOW_STAGE_COUNT
} leat_flow_stage;

typedef struct leat_flow {
    leat_feed *feed; /* both have been started */
    leat_sink *sink;
    leat_saver *saver;

    /* Called after each chunk is placed, within that stage. It says whether it has had the saver
     * take a note. A failure stops the flow. */
    leat_status (*on_placed)(void *context, const leat_chunk *chunk, bool *is_noted,
                             leat_error *error);
    void *context;

    bool has_bad_records; /* they are what stopped it */
    bool is_torn; /* a chunk was written in part, so the sink is fit for no further checkpoint */
    atomic_uint_least64_t stage_ns[LEAT_FLOW_STAGE_COUNT]; /* relaxed */
} leat_flow;

/* Until the feed ends, or a bad record stops it. Unless it is torn, all that was placed has then
 * been written. The saver has stopped, having saved any note whose records are whole. */
leat_status leat_flow_run(leat_flow *flow, leat_error *error);

#endif
