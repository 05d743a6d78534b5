/* Arithmetic on sizes. Those that come from a file or a caller go through the checked forms. */
#ifndef LEAT_BASE_SIZES_H
#define LEAT_BASE_SIZES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LEAT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    LEAT_CACHE_LINE = 64
};

/* False on overflow. */
static inline bool leat_size_add(size_t a, size_t b, size_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool leat_size_mul(size_t a, size_t b, size_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

/* These stick at SIZE_MAX, which no allocator grants: for a size that is about to be asked for. */
static inline size_t leat_saturating_add(size_t a, size_t b) {
    size_t sum;
    return leat_size_add(a, b, &sum) ? sum : SIZE_MAX;
}

static inline size_t leat_saturating_mul(size_t a, size_t b) {
    size_t product;
    return leat_size_mul(a, b, &product) ? product : SIZE_MAX;
}

static inline size_t leat_min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t leat_max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t leat_divide_up(size_t a, size_t b) {
    return a / b + (a % b != 0);
}

static inline size_t leat_round_up(size_t a, size_t multiple) {
    return leat_saturating_mul(leat_divide_up(a, multiple), multiple);
}

#endif
