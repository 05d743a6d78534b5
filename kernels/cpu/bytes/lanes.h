/* Bytes in the lanes of words. A set's file includes its vector header, then this, and then defines
 * the functions that are declared here, or has unmasked.h do so. */
#ifndef LEAT_KERNELS_CPU_BYTES_LANES_H
#define LEAT_KERNELS_CPU_BYTES_LANES_H

#include "kernels/cpu/bytes.h"
#include "kernels/cpu/words.h"

#include <string.h>

/* The first `count` lanes, 1 to LANES, as for floats. Words to be stored are from 0 to 255. */
INLINE words load_bytes(const uint8_t *x, size_t count);
INLINE void store_bytes(uint8_t *y, words value, size_t count);

/* A row of a tile. `vectors` is a constant, and `count` ends within the last of them. */
INLINE void store_byte_row(uint8_t *y, const words *values, size_t vectors, size_t count);

#endif
