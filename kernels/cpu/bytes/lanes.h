/* Integers, in as many lanes as a vec has. A set's file includes its vector header, then this, and
 * then defines the functions that are declared here. */
#ifndef LEAT_KERNELS_CPU_BYTES_LANES_H
#define LEAT_KERNELS_CPU_BYTES_LANES_H

#include "kernels/cpu/bytes.h"
#include "kernels/cpu/vector.h"

#include <string.h>

/* Arithmetic is on the unsigned, so that it may wrap. */
typedef uint32_t words __attribute__((vector_size(sizeof(vec))));
typedef int32_t signed_words __attribute__((vector_size(sizeof(vec))));

/* LANES bytes. The second is for words whose low bytes alone matter. */
INLINE words widen_bytes(const uint8_t *x);
INLINE void narrow_words(uint8_t *y, words value);

INLINE words load_words(const void *x, size_t count) {
    return (words)vec_load(x, count);
}

INLINE void store_words(void *y, words value, size_t count) {
    vec_store(y, (vec)value, count);
}

INLINE words splat_word(const void *x) {
    uint32_t word;
    memcpy(&word, x, sizeof word);
    return (words){0} + word;
}

INLINE words load_bytes(const uint8_t *x, size_t count) {
    if (count == LANES)
        return widen_bytes(x);
    uint8_t whole[LANES] = {0};
    memcpy(whole, x, count);
    return widen_bytes(whole);
}

INLINE void store_bytes(uint8_t *y, words value, size_t count) {
    uint8_t whole[LANES];
    narrow_words(count == LANES ? y : whole, value);
    if (count < LANES)
        memcpy(y, whole, count);
}

INLINE vec to_floats(words x) {
    return __builtin_convertvector((signed_words)x, vec);
}

#endif
