/* The weights of IntegerDense and IntegerConv, as they are packed. */
#ifndef LEAT_KERNELS_OPS_INTEGER_WEIGHTS_H
#define LEAT_KERNELS_OPS_INTEGER_WEIGHTS_H

#include "kernels/ops/common/tiling.h"
#include "kernels/ops/integer/integer.h"

typedef struct leat_byte_weights {
    leat_product_size size;
    size_t depth_stride, column_stride; /* before packing; the next tap's is one element further */

    /* The taps that make one run of the product, which is filled up to whole words. */
    size_t run_taps;

    /* Each channel has a filter of its own: they count as the columns of one group, and are packed
     * as int32s, tap by tap. Others are packed as panels. */
    bool is_depthwise;

    /* Or NULL. A panel is then one for each plane of Winograd's method, for these to multiply. */
    const leat_product_kernels *of_planes;
} leat_byte_weights;

/* The vectors have an element for each column of each panel. From the biases on, it is what a
 * leat_product calls packed. */
typedef struct leat_packed_bytes {
    bool *has_zeros;
    int32_t *zeros, *totals;
    float *scales, *biases;
    char *body;
    size_t panel_bytes;
} leat_packed_bytes;

/* As it is multiplied: its taps are the runs. */
leat_product_size leat_byte_product_size(const leat_product_kernels *kernels,
                                         const leat_byte_weights *weights);

size_t leat_byte_weights_size(const leat_product_kernels *kernels,
                              const leat_byte_weights *weights);
void leat_byte_weights_pack(const leat_call *call, const leat_byte_weights *weights, void *packed);
bool leat_byte_weights_are_sound(const leat_product_kernels *kernels,
                                 const leat_byte_weights *weights, const void *packed);

/* Where the parts lie. Only packing writes to them. */
leat_packed_bytes leat_byte_weights_in(const leat_product_kernels *kernels,
                                       const leat_byte_weights *weights, const void *packed);

#endif
