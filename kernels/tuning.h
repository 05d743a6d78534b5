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
};

#endif
