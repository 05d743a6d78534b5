/* Integers, in as many lanes as a vec has. */
#ifndef LEAT_KERNELS_CPU_WORDS_H
#define LEAT_KERNELS_CPU_WORDS_H

#include "kernels/cpu/vector.h"

/* Arithmetic is on the unsigned, so that it may wrap. */
typedef uint32_t words __attribute__((vector_size(sizeof(vec))));
typedef int32_t signed_words __attribute__((vector_size(sizeof(vec))));

INLINE words load_words(const void *x, size_t count) {
    return (words)vec_load(x, count);
}

INLINE void store_words(void *y, words value, size_t count) {
    vec_store(y, (vec)value, count);
}

INLINE vec to_floats(words x) {
    return __builtin_convertvector((signed_words)x, vec);
}

#endif
