/* Rows of features that are mostly zeros, as counts of words and one-hot codes are. */
#ifndef LEAT_KERNELS_OPS_ML_SPARSE_H
#define LEAT_KERNELS_OPS_ML_SPARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    LEAT_ZERO_RUN = 16 /* features that are passed over at once */
};

static inline bool leat_is_zero_run(const float *x) {
    uint64_t words[LEAT_ZERO_RUN / 2], any = 0;
    memcpy(words, x, sizeof words);
    for (size_t i = 0; i < LEAT_ZERO_RUN / 2; i++)
        any |= words[i];
    return any == 0;
}

/* The start of the first run from `at` on that is not all +0, or of the shorter one at the end. */
static inline size_t leat_skip_zero_runs(const float *x, size_t at, size_t width) {
    while (at + LEAT_ZERO_RUN <= width && leat_is_zero_run(x + at))
        at += LEAT_ZERO_RUN;
    return at;
}

#endif
