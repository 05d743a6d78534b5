/* Working across the lanes of many vectors at once. That takes a third of the instructions that
 * each would by itself, and none of them waits for the one before. */
#ifndef LEAT_KERNELS_CPU_ACROSS_H
#define LEAT_KERNELS_CPU_ACROSS_H

#include "kernels/cpu/words.h"

enum {
    /* What is measured at once and then rounded, so that it is still in the L1 cache. */
    MEASURED_FLOATS = 6144
};

typedef enum fold_kind {
    FOLD_SUM,
    FOLD_WORD_SUM,
    FOLD_LARGEST
} fold_kind;

INLINE vec folded(fold_kind kind, vec a, vec b) {
    if (kind == FOLD_WORD_SUM)
        return (vec)((words)a + (words)b);
    return kind == FOLD_SUM ? a + b : vec_max(a, b);
}

/* Takes `count` vectors as rows of `length` floats, and leaves a float for each row in the first of
 * them. Both are constant powers of 2. Neighbours are folded first, so a row's sum is the same
 * whatever the width of a vector. */
INLINE void fold_rows(fold_kind kind, vec *x, size_t count, size_t length) {
    UNROLLED
    for (int round = 0; round < __builtin_ctzll(length); round++) {
        UNROLLED
        for (size_t i = 0; i < count / 2; i++) {
            if (i >= count >> (round + 1))
                continue;
            vec evens = vec_evens(x[2 * i], x[2 * i + 1]), odds = vec_odds(x[2 * i], x[2 * i + 1]);
            x[i] = folded(kind, evens, odds);
        }
    }
}

/* The first `count` of LANES vectors are each folded into a float. */
INLINE void store_folded(fold_kind kind, vec *by_row, size_t count, float *per_row) {
    for (size_t r = count; r < LANES; r++)
        by_row[r] = vec_splat(0);
    fold_rows(kind, by_row, LANES, LANES);
    vec_store(per_row, by_row[0], count);
}

/* Of LANES vectors, whose lanes become the vectors. */
INLINE void transpose(vec *x) {
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vec sorted[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES / 2; i++) {
            sorted[i] = vec_evens(x[2 * i], x[2 * i + 1]);
            sorted[LANES / 2 + i] = vec_odds(x[2 * i], x[2 * i + 1]);
        }
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            x[i] = sorted[i];
    }
}

#endif
