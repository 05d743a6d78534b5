/* The chunks of a stream's slots. A chunk's buffers lie on the NUMA node of the worker that first
 * filled them, so a slot whose turn has come to another node's worker changes its chunk for one of
 * that node's. For one thread at a time. */
#ifndef LEAT_JOBS_CHUNK_POOL_H
#define LEAT_JOBS_CHUNK_POOL_H

#include "jobs/feed/feed.h"
#include "jobs/out/spool.h"

/* A chunk, and what the stream keeps with it. */
typedef struct leat_chunk_in_flight {
    leat_chunk chunk;
    size_t node;
    leat_error read_failure; /* it counts once the records before it have been placed */
    leat_spool_parts parts;
    bool is_noted; /* a checkpoint waits for it to be written */
    bool is_torn;  /* placing or writing it has failed */
} leat_chunk_in_flight;

/* Set the feed, and zero the rest. */
typedef struct leat_chunk_pool {
    const leat_feed *feed;
    LEAT_LIST_OF(leat_chunk_in_flight *) slots; /* NULL until a slot is first used */
    LEAT_LIST_OF(leat_chunk_in_flight *) spares;
} leat_chunk_pool;

/* The list of slots does not move after this. */
leat_status leat_chunk_pool_reserve(leat_chunk_pool *pool, size_t slot_count, leat_error *error);
void leat_chunk_pool_deinit(leat_chunk_pool *pool);

/* Gives a slot that is not in flight a chunk of that node. */
leat_status leat_chunk_pool_fill(leat_chunk_pool *pool, size_t slot, size_t node,
                                 leat_error *error);

#endif
