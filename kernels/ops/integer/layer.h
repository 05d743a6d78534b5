/* An IntegerDense that is one part of another operator. It gives float32. */
#ifndef LEAT_KERNELS_OPS_INTEGER_LAYER_H
#define LEAT_KERNELS_OPS_INTEGER_LAYER_H

#include "kernels/op.h"
#include "kernels/ops/integer/integer.h"

/* Each function reads only what it needs of these. */
typedef struct leat_byte_layer {
    const leat_cpu *cpu;
    size_t rows, depth, columns;

    /* To pack: a matrix of [depth, columns] bytes, and vectors. The scales and the zeros may be one
     * for all columns, and the bias may be left out, with no data. */
    leat_array weights, scales, zeros, bias;

    /* To run. */
    const void *packed;
    const uint8_t *x;
    const leat_quantization *quantization; /* of each row */
    float *y;
} leat_byte_layer;

size_t leat_byte_layer_packed_bytes(const leat_byte_layer *layer);
void leat_byte_layer_pack(const leat_byte_layer *layer, void *packed);
bool leat_byte_layer_is_sound(const leat_byte_layer *layer);

/* For these three it has rows. */
size_t leat_byte_layer_scratch_bytes(const leat_byte_layer *layer);
size_t leat_byte_layer_tiles(const leat_byte_layer *layer);
void leat_byte_layer_run(const leat_byte_layer *layer, leat_span tiles, void *scratch);

#endif
