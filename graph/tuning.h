/* The sizes by which graphs are optimised, planned and run. None of them changes a result. */
#ifndef LEAT_GRAPH_TUNING_H
#define LEAT_GRAPH_TUNING_H

enum {
    /* A constant up to this size is read as soon as it is met, so that shape rules see it. Lower,
     * and long lists of sizes are found out only at run time; higher, and packed weights keep their
     * originals in memory. */
    LEAT_SMALL_CONSTANT_BYTES = 8 << 10,

    /* Runs ask for the date of a mapped pack at most this often. Lower, and small runs pay for the
     * system call; higher, and a write that spares the header goes unnoticed for longer. */
    LEAT_PACK_LOOK_NS = 50 * 1000,

    /* Folding may make a constant this much larger than what it is made from. Lower, and masks and
     * position tables are computed in every run; higher, and a tiny file takes much memory. */
    LEAT_FOLD_GROWTH_BYTES = 4 << 20,

    /* Nor does it take all of a model's constants past so many times what they were, and this much
     * more. The costs are the same. */
    LEAT_FOLD_TOTAL_FACTOR = 8,
    LEAT_FOLD_TOTAL_GROWTH_BYTES = 256 << 20,

    /* The bodies within bodies through which a result's type is sought. Lower, and more of what
     * follows control flow is neither fused nor planned; higher takes exponential time. */
    LEAT_DEEPEST_TRIAL = 4,

    /* How far a free size's least value is looked for. Lower, and a model of sound is not followed
     * through its strides; higher, and a file with huge windows loads slowly. */
    LEAT_MOST_LEAST_SIZE = 1 << 14,

    /* How many nodes after a norm are searched for the Narrow of its result. Lower, and fewer are
     * fused; higher, and a graph of many norms loads more slowly. */
    LEAT_NARROW_SEARCH_NODES = 32,

    /* A selection moves up if it keeps at most one row in so many. Lower, and its copies cost more
     * than it saves; higher computes rows for nothing. A free size is taken to be the second. */
    LEAT_LEAST_ROWS_PER_SELECTED = 2,
    LEAT_TYPICAL_FREE_SIZE = 128,

    /* Sets of input shapes, and memory plans, that a program remembers. Lower, and varied lengths
     * are bound again and again; higher costs memory and a longer search. */
    LEAT_CACHED_BINDINGS = 64,
    LEAT_CACHED_PLANS = 8,

    /* A cached plan serves a run that needs this many times less. Lower plans more often; higher
     * keeps small runs on large arenas. */
    LEAT_PLAN_SLACK = 4,

    /* Up to this many buffers, a serial plan is packed tightly, which takes quadratic time. */
    LEAT_MOST_PACKED_BUFFERS = 4096,

    /* Orders in which they are tried. Lower leaves more gaps; higher plans more slowly. */
    LEAT_PACKING_TRIES = 4,

    /* How many steps back the planner looks for ancestors, and among how many free blocks it
     * chooses. Lower shares less memory in wide graphs; higher plans more slowly. */
    LEAT_ANCESTOR_WINDOW = 512,
    LEAT_CANDIDATE_BLOCKS = 64,

    /* A value takes no free block that is this many times its size. Lower makes more blocks;
     * higher, and small values hold the large blocks, so that others have to grow. */
    LEAT_BLOCK_SLACK = 3,

    /* A run with less work, as a binding counts it, stays on one worker; so does one that cannot be
     * cut and has less for each step. Lower, and waking another worker or handing it steps costs
     * more than it saves; higher leaves workers idle. */
    LEAT_SHARED_RUN_WORK = 256 << 10,
    LEAT_SHARED_STEP_WORK = 16 << 10,

    /* The most tiles of a step between two looks at the deadline. Lower, and a large product reads
     * its weights more often; higher, and it is slow to stop. */
    LEAT_MOST_TILES_PER_CALL = 8192,

    /* A slice's live values may grow to the packed weights' size in float32 divided by this, or to
     * the L2 cache's if that is more. Lower, and they fall out of the cache; higher, and the
     * weights are read from memory too often. */
    LEAT_WEIGHTS_PER_SLICE_BYTE = 8,

    /* Nor does a batch's slice grow once this many rows meet each weight, on average. The costs are
     * the same. */
    LEAT_SLICE_ROWS = 256,

    /* Yet it may have this many records where an operator goes through time. Lower, and each step
     * reads the weights for too few; higher, and long records take more memory for no gain. */
    LEAT_STEPWISE_SLICE_RECORDS = 12,

    /* The packed weights that repay another worker at load. Lower wakes threads for nothing, and
     * holds more originals at once; higher loads more slowly. */
    LEAT_PACKED_BYTES_PER_WORKER = 4 << 20,

    /* Records of different shapes in one slice. Lower, and short ones share the weights too little;
     * higher, and a frame keeps more tables. */
    LEAT_MOST_PIECES = 64,

    /* At the start and the end of a stream of records, slices are up to this many times smaller.
     * Lower leaves workers idle there; higher reads the weights for fewer rows. */
    LEAT_SLICE_TAPER = 8,

    /* Under a budget, each worker's slice gets its share of the room divided by this; the rest is
     * for records that wait. Lower, and fewer workers have a frame; higher makes slices small. */
    LEAT_ROOM_PER_SLICE_BYTE = 4,

    /* Compiled forms that a model keeps, if its inputs' types are not declared. Lower, and callers
     * who vary them compile again and again; higher, and each holds its own packed weights. */
    LEAT_CACHED_RUNNERS = 8,

    /* How long a frame may lie idle, unless the options say otherwise. Lower, and bursts of runs
     * fault their memory in anew; higher, and one burst holds it for longer. */
    LEAT_IDLE_FRAME_SECONDS = 60,
};

enum {
    /* A stated limit: of one graph, as it is read and as passes rewrite it. */
    LEAT_MOST_NODES = 1000000
};

enum {
    /* The workspace limit where the user gave no budget. It picks algorithms, so unlike the sizes
     * above it may change the last bits of a result. */
    LEAT_DEFAULT_WORKSPACE_BYTES = 256 << 20,

    /* So may these. Winograd's method takes a convolution with this many channels in and out, and
     * patches in an image. Lower, and transforms or weights cost more than it saves; higher leaves
     * that unsaved. From the third on, an image of a free size is taken to be small. */
    LEAT_WINOGRAD_LEAST_CHANNELS = 32,
    LEAT_WINOGRAD_LEAST_PATCHES = 9,
    LEAT_WINOGRAD_DEEP_CHANNELS = 512,

    /* The patches for bytes, whose weights grow twice as much, to save half as much. */
    LEAT_WINOGRAD_LEAST_BYTE_PATCHES = 16,
};

#endif
