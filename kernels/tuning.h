/* The sizes in which operators cut their work. None of them changes a result. */
#ifndef LEAT_KERNELS_TUNING_H
#define LEAT_KERNELS_TUNING_H

enum {
    /* Elements in a tile of an operator that is bound by memory. Lower, and claiming a tile costs
     * as much as computing it; higher, and a small tensor keeps one worker busy. */
    LEAT_TILE_ELEMENTS = 16384,
};

#endif
