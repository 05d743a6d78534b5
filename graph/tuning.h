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

    /* Sets of input shapes that a program remembers, and the bytes that they may take. Lower, and
     * varied lengths are bound again and again; higher costs memory. */
    LEAT_MOST_BINDINGS = 4096,
    LEAT_CACHED_BINDING_BYTES = 64 << 20,

    /* The same for a body, of which a model may have many. A value that grows in each turn of a
     * loop fills it for no gain. */
    LEAT_MOST_BODY_BINDINGS = 128,

    /* The entries of a cache in which an object may lie, and so the plans that a program remembers.
     * Lower drops objects while there is room; higher makes a vain search longer. */
    LEAT_CACHE_PLACES = 32,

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

    /* A step of a loop with less work, as a binding counts it, stays on its worker. Lower, and
     * waking another costs more than it saves; higher leaves workers idle. */
    LEAT_WIDENED_STEP_WORK = 256 << 10,

    /* A claim on such a step takes the tiles that are left, divided by this many per worker. Lower,
     * and one slow claim holds up the step; higher, and kernels get short ranges. */
    LEAT_STEP_CLAIMS_PER_WORKER = 2,

    /* The most tiles of a step between two looks at the deadline. Lower, and a large product reads
     * its weights more often; higher, and it is slow to stop. */
    LEAT_MOST_TILES_PER_CALL = 8192,

    /* The packed weights that repay another worker at load. Lower wakes threads for nothing, and
     * holds more originals at once; higher loads more slowly. */
    LEAT_PACKED_BYTES_PER_WORKER = 4 << 20,

    /* What a worker that packs may hold past the weights that it is reading. Lower has it fault in
     * new pages for more of them; higher raises the peak of loading. */
    LEAT_SPARE_READING_BYTES = 8 << 20,

    /* Outputs whose memory is kept for the next run, and the most that a program keeps of them. The
     * C library keeps smaller ones itself, and larger ones come in huge pages. Less, and each run
     * faults its outputs in; more holds on to memory that the caller has let go. */
    LEAT_LEAST_SPARE_OUTPUT_BYTES = 32 << 10,
    LEAT_LARGEST_SPARE_OUTPUT_BYTES = 128 << 20,
    LEAT_MOST_SPARE_BYTES = 256 << 20,

    /* An output that grows gets its size divided by this to grow into. Lower wastes addresses;
     * higher, and it moves more often. */
    LEAT_OUTPUT_BYTES_PER_SPARE_BYTE = 2,

    /* Compiled forms that a model keeps for inputs whose ranks are not declared, or that break
     * ties. Lower, and callers who vary them compile again and again; higher, and each holds its
     * own packed weights. */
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
