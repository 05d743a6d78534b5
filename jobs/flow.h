/* A job's records as one ordered stream on the pool:
 *
 *     read  ->  parse  ->  compute  ->  format  ->  write
 *    serial    parallel   parallel    parallel     serial
 *
 * The worker that reads a chunk goes straight on with it, so its records stay on one NUMA node. */
#ifndef LEAT_JOBS_FLOW_H
#define LEAT_JOBS_FLOW_H

#include "jobs/out/sink.h"

typedef enum leat_flow_stage {
    LEAT_READING,
    LEAT_PARSING,
    LEAT_COMPUTING,
    LEAT_FORMATTING,
    LEAT_WRITING,
    LEAT_FLOW_STAGE_COUNT
} leat_flow_stage;

typedef struct leat_flow {
    leat_feed *feed; /* both have been started */
    leat_sink *sink;

    /* Called after each chunk is written, within that stage. A failure stops the flow. */
    leat_status (*on_written)(void *context, const leat_chunk *chunk, leat_error *error);
    void *context;

    bool has_bad_records; /* they are what stopped it */
    bool is_torn;         /* a chunk was written in part, so the sink is fit for no checkpoint */
    atomic_uint_least64_t stage_ns[LEAT_FLOW_STAGE_COUNT]; /* relaxed */
} leat_flow;

/* Until the feed ends, or a bad record stops it. */
leat_status leat_flow_run(leat_flow *flow, leat_error *error);

#endif
