/* The sizes in which operators cut their work. None of them changes a result. */
#ifndef LEAT_KERNELS_TUNING_H
#define LEAT_KERNELS_TUNING_H

enum {
    /* Elements in a tile of an operator that is bound by memory. Lower, and claiming a tile costs
     * as much as computing it; higher, and a small tensor keeps one worker busy. */
    LEAT_TILE_ELEMENTS = 16384,

    /* Elements that an element-wise operator converts or broadcasts at once, on the stack. Lower,
     * and finding them costs as much as computing them; higher, and they leave the L1 cache. */
    LEAT_CHUNK_ELEMENTS = 512,

    /* The shortest run of float32 arithmetic that is worth a call of its own. Lower, and the calls
     * cost more than copying the runs together; higher, and runs are copied for nothing. */
    LEAT_SHORTEST_STRETCH = 16,

    /* Elements in a block of a strided copy, and the width of one that is transposed. Lower, and
     * finding a block costs as much as copying it; higher, and its lines leave the L1 cache. */
    LEAT_COPY_BLOCK_ELEMENTS = 2048,
    LEAT_TRANSPOSE_BLOCK_COLUMNS = 32,

    /* The columns of its slices that ScatterND gives a tile at a time. Lower, and tiles read the
     * indices more often and share cache lines; higher, and narrow slices keep one worker busy. */
    LEAT_SCATTER_BAND_ELEMENTS = 256,

    /* From a table of this size, Gather fetches so many rows ahead, and so much of each. Lower, and
     * it waits for memory; higher, and the fetches wait for each other. */
    LEAT_FETCHED_TABLE_BYTES = 128 << 10,
    LEAT_FETCHED_ROWS = 16,
    LEAT_FETCHED_ROW_BYTES = 256,

    /* As LEAT_TILE_ELEMENTS, for a tile of a pool or depthwise convolution, in floats or bytes
     * read, and for one of a product, in multiply-adds. */
    LEAT_TILE_WINDOW_READS = 65536,
    LEAT_TILE_WINDOW_BYTES = 8 * LEAT_TILE_WINDOW_READS,
    LEAT_TILE_MULTIPLY_ADDS = 262144,

    /* The least height of a product's tile, in register tiles. Lower, and a lone tile spends its
     * time fetching weights; higher, and a short product has too few tiles. */
    LEAT_TILE_MIN_ROW_TILES = 4,

    /* The share of the L2 cache for a block of a product's B. Lower, and A is read more often;
     * higher, and A and C push the block out. */
    LEAT_BLOCK_L2_PERCENT = 50,

    /* The depth is cut rather than make a block narrower than this. Lower, and A is read more
     * often; higher, and C is. It is never cut finer than the second, however small the cache. */
    LEAT_BLOCK_MIN_COLUMNS = 128,
    LEAT_BLOCK_MIN_DEPTH = 256,

    /* The height, in register tiles, of the rows that go to the microkernel at once. Lower, and
     * calls cost more; higher, and a convolution's table of rows outgrows the L1 cache. */
    LEAT_BLOCK_ROW_TILES = 32,

    /* The rows that a norm computes before it makes words of them. Lower, and each waits for its
     * scale; higher, and they leave the L1 cache. */
    LEAT_NARROWED_ROWS = 16,

    /* The most register tiles of rows for which weights in blocks are unpacked in registers. Lower,
     * and a few rows wait for stores; higher, and the same weights are unpacked too often. */
    LEAT_UNPACKING_ROW_TILES = 2,

    /* The depth of such weights that is unpacked into memory at once; a multiple of every run's.
     * Lower, and C is read more often; higher, and A is. */
    LEAT_UNPACKED_DEPTH = 1024,

    /* The queries in a band of attention; a multiple of every vector's lanes. Lower, and keys and
     * values are read more often; higher, and the scores leave the L1 cache. */
    LEAT_ATTENTION_ROWS = 48,

    /* The output channels that Winograd's convolution makes at once; a multiple of every panel's
     * width. Lower, and its input is read more often; higher, and its sums leave the L2 cache. */
    LEAT_WINOGRAD_COLUMNS = 64,

    /* The patches that it takes at once, in register tiles: the fewer where its weights are small
     * enough to stay near. Lower, and it waits for weights; higher, and its planes leave the cache.
     */
    LEAT_WINOGRAD_ROW_TILES = 4,
    LEAT_WINOGRAD_DEEP_ROW_TILES = 12,
    LEAT_WINOGRAD_NEAR_BYTES = 1 << 20,

    /* Weights that it transforms at once, on the stack; a multiple of every panel's width. */
    LEAT_WINOGRAD_PACKED_FLOATS = 256,

    /* The share of the L2 cache for a band of an expansion and its input. Lower, and more lines are
     * computed twice; higher, and they leave the cache. */
    LEAT_EXPANSION_L2_PERCENT = 40,
    LEAT_LINES_PER_SHARED_LINE = 6,

    /* A tile of a convolution whose weights are not packed, and the taps of channels that it
     * unfolds at once. The pixels are a multiple of every panel's width. Lower, and the input is
     * unfolded more often or calls cost more; higher, and the rows leave the cache. */
    LEAT_UNFOLDED_FILTERS = 192,
    LEAT_UNFOLDED_PIXELS = 64,
    LEAT_UNFOLDED_TERMS = 96,

    /* With fewer words than this in a pixel, a convolution reads a window's line as one run. Lower,
     * and runs are too short to repay starting them; higher, and more is copied at an image's
     * edges. */
    LEAT_MERGED_TAPS_WORDS = 32,

    /* The tasks of a TVM function's launch, for each worker. Lower, and a late worker holds up the
     * rest; higher, and a short loop leaves more tasks empty. */
    LEAT_TVM_TASKS_PER_WORKER = 4,
};

/* For text. */
enum {
    /* The longest string that is matched and tokenised in the scratch. Lower, and more strings take
     * memory from the run's store; higher, and every worker holds more. */
    LEAT_SCRATCH_CHARACTERS = 4096,

    /* The multiply-adds that a string is taken to be worth, since shapes do not show its length.
     * Lower, and a run stays on one worker when it could use more; higher, and workers are woken
     * for nothing. */
    LEAT_MATCHING_WORK = 1 << 13,
    LEAT_NORMALIZING_WORK = 1 << 13,
    LEAT_TOKENIZING_WORK = 1 << 19,
};

/* For tables of features. */
enum {
    /* Features that are passed over several times. Lower, and starting a pass costs more than the
     * pass; higher, and they leave the L1 cache. */
    LEAT_FEATURE_BLOCK_ELEMENTS = 2048,

    /* As LEAT_TILE_ELEMENTS, for a tile of look-ups in a dictionary. */
    LEAT_TILE_LOOKUPS = 1024,

    /* The most rows that a classifier or regressor takes at once, and the most scratch for them.
     * Lower, and its trees or weights are fetched more often; higher, and the rows leave the cache.
     */
    LEAT_PREDICTED_ROWS = 256,
    LEAT_PREDICTED_BYTES = 256 << 10,

    /* A linear model with this many features passes over the zeros of a row in which no more than
     * one in so many, and no more than so many in all, are others; their places are on the stack.
     * Looser, and fetching weights one by one costs more than the whole product; stricter, and
     * zeros are multiplied. These three do change a result's last bits. */
    LEAT_SPARSE_LEAST_FEATURES = 1024,
    LEAT_SPARSE_SHARE = 32,
    LEAT_SPARSE_MOST_TERMS = 2048,

    /* Walks down trees that go side by side. Lower, and they wait for loads; higher, and they leave
     * the registers, and more of them wait for the longest. */
    LEAT_TREE_LANES = 8,

    /* The steps between asking whether all have ended. Lower, and asking costs as much as walking;
     * higher, and they step in place for longer. */
    LEAT_TREE_STEPS_PER_CHECK = 4,

    /* The multiply-adds that one step is taken to be worth. Lower, and a run stays on one worker
     * when it could use more; higher, and workers are woken for nothing. */
    LEAT_TREE_STEP_WORK = 4,
};

#endif
