/* The numbers of a few bits in a word, as bytes. */
#ifndef LEAT_KERNELS_CPU_BYTES_FIELDS_H
#define LEAT_KERNELS_CPU_BYTES_FIELDS_H

#include "kernels/cpu/words.h"

#include <limits.h>

/* Field 0 is the lowest `bits` of each byte. */
INLINE words field_of(words x, size_t bits, size_t field) {
    const uint32_t in_each_byte = UINT32_MAX / UINT8_MAX;
    return x >> (field * bits) & (in_each_byte * ((1U << bits) - 1));
}

#endif
