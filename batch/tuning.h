/* The sizes by which records are cut into slices, and wait for them. None changes a result. */
#ifndef LEAT_BATCH_TUNING_H
#define LEAT_BATCH_TUNING_H

enum {
    /* A slice with less work, as a binding counts it, stays on one worker; so does one with less
     * for each step. Lower, and waking another worker or handing it steps costs more than it saves;
     * higher leaves workers idle. */
    LEAT_SHARED_RUN_WORK = 256 << 10,
    LEAT_SHARED_STEP_WORK = 16 << 10,

    /* A slice's live values may grow to the packed weights' size in float32 divided by this, or to
     * the L2 cache's if that is more. Lower, and they fall out of the cache; higher, and the
     * weights are read from memory too often. */
    LEAT_WEIGHTS_PER_SLICE_BYTE = 8,

    /* Nor does a slice grow once this many rows meet each weight, on average. The costs are the
     * same. */
    LEAT_SLICE_ROWS = 256,

    /* Yet it may have this many records where an operator goes through time. Lower, and each step
     * reads the weights for too few; higher, and long records take more memory for no gain. */
    LEAT_STEPWISE_SLICE_RECORDS = 12,

    /* A batch with fewer rows than this for each worker spends its time fetching weights. It stays
     * one slice, so that each worker fetches only its share, if that comes to so many bytes in an
     * average step. Lower, and each worker reads them all; higher, and workers wait for each other
     * at every step for no gain. */
    LEAT_FETCH_BOUND_ROWS = 32,
    LEAT_SHARED_STEP_WEIGHT_BYTES = 64 << 10,

    /* Pieces in one slice, and so the calls that may share one. Lower, and short records share the
     * weights too little; higher, and a frame keeps more tables. */
    LEAT_MOST_PIECES = 64,

    /* A call with no more work than this may share a slice, however few weights it meets. Lower
     * leaves the calls of small models apart; higher keeps a call that is stopped for longer. */
    LEAT_BRIEF_WORK = 64 << 20,

    /* Under a budget, each worker's slice gets its share of the room divided by this; the rest is
     * for records that wait. Lower, and fewer workers have a frame; higher makes slices small. */
    LEAT_ROOM_PER_SLICE_BYTE = 4,

    /* At the start and the end of a stream of records, its batches are up to this many times
     * smaller. Lower leaves workers idle there; higher reads the weights for fewer rows. */
    LEAT_BATCH_TAPER = 8,

    /* A stream's batches in flight for each worker. Lower, and one slow batch stalls the rest;
     * higher holds more records in memory. */
    LEAT_BATCHES_PER_WORKER = 3,

    /* Slices in one of them, where its records are small. Lower gives a job's serial stages, and an
     * encoder's interpreter, more turns; higher loses more work when a job is stopped. */
    LEAT_MOST_SLICES_PER_BATCH = 4,

    /* The most input that one of them takes, unless one record is larger. Lower makes small slices
     * of wide lines; higher holds more text in memory. */
    LEAT_MOST_BATCH_BYTES = 8 << 20,

    /* How long a shared slice goes on, at least, once one of its calls has stopped. Lower, and the
     * others must start again more often; higher, and that call returns later. */
    LEAT_SHARED_SLICE_GRACE_NS = 250 * 1000 * 1000,

    /* How often a caller who waits in another's slice looks at its token. Lower wakes it for
     * nothing; higher, and a cancelled call returns later. */
    LEAT_LOOK_AT_TOKEN_NS = 25 * 1000 * 1000,
};

enum {
    /* Stated limits, for each worker: submitted calls that have not ended, and their tensors. */
    LEAT_SUBMITTED_CALLS_PER_WORKER = 256,
    LEAT_SUBMITTED_BYTES_PER_WORKER = 64 << 20,
};

#endif
