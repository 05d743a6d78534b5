/* Kinds of element type, and conversion between types. */
#ifndef LEAT_DEVICES_DTYPE_H
#define LEAT_DEVICES_DTYPE_H

#include "base/text.h"

#include <leat/tensor.h>

#include <limits.h>
#include <stdbool.h>

enum {
    LEAT_NIBBLES = LEAT_ONLY(LEAT_INT4) | LEAT_ONLY(LEAT_UINT4),
    LEAT_NIBBLE_BITS = 4,
    LEAT_NIBBLE_MASK = (1 << LEAT_NIBBLE_BITS) - 1
};

static inline bool leat_dtype_in(leat_dtype dtype, leat_dtypes set) {
    return (LEAT_ONLY(dtype) & set) != 0;
}

/* These two are of integers, nibbles included. */
static inline bool leat_dtype_is_signed(leat_dtype dtype) {
    return leat_dtype_in(dtype, LEAT_SIGNED | LEAT_ONLY(LEAT_INT4));
}

static inline size_t leat_dtype_bits(leat_dtype dtype) {
    return leat_dtype_in(dtype, LEAT_NIBBLES) ? LEAT_NIBBLE_BITS
                                              : leat_dtype_size(dtype) * CHAR_BIT;
}

static inline bool leat_dtype_is_container(leat_dtype dtype) {
    return dtype == LEAT_SEQUENCE || dtype == LEAT_OPTIONAL;
}

/* Its elements are pointers: see devices/store.h. */
static inline bool leat_dtype_is_indirect(leat_dtype dtype) {
    return dtype == LEAT_STRING || leat_dtype_is_container(dtype);
}

/* Such as "int32 or int64". */
leat_phrase leat_dtypes_phrase(leat_dtypes set);

/* The type in which to compute on `dtype`, which holds all its values: float32, float64, int64, or
 * uint64 (for bool too). An operator written for these four serves every type. */
leat_dtype leat_dtype_wide(leat_dtype dtype);

/* Converts as ONNX's Cast does: floats round to nearest even, integers wrap, and whatever is not
 * zero is true. A float becomes an integer by truncation, saturated to 64 bits and then wrapped;
 * NaN becomes 0. For a nibble it is rounded first, as in ONNX Runtime. The arrays may be one and
 * the same if their elements are of one size. */
void leat_convert(leat_dtype to, void *output, leat_dtype from, const void *input, size_t count);

/* One element of an array, converted. */
double leat_load_double(leat_dtype dtype, const void *array, size_t index);
int64_t leat_load_int64(leat_dtype dtype, const void *array, size_t index);
void leat_store_double(leat_dtype dtype, void *array, size_t index, double value);
void leat_store_int64(leat_dtype dtype, void *array, size_t index, int64_t value);

/* A file has nibbles in pairs, with the first in a byte's low bits. */
size_t leat_bytes_in_file(const leat_array *array);
void leat_pair_nibbles(const uint8_t *nibbles, size_t count, uint8_t *pairs);

/* Makes an array's elements of the bytes from a file that its data starts with. */
void leat_settle_from_file(const leat_array *array);

#endif
