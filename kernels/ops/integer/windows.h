/* Reading the windows of channels-last bytes. */
#ifndef LEAT_KERNELS_OPS_INTEGER_WINDOWS_H
#define LEAT_KERNELS_OPS_INTEGER_WINDOWS_H

#include "kernels/ops/common/walk.h"
#include "kernels/ops/integer/integer.h"
#include "kernels/ops/product/product.h"

/* The walk's current run of input 0, as the microkernels take it. */
leat_byte_windows leat_walk_bytes(const leat_walk *walk, const leat_call *call);

/* Copies the rows of a product that cannot be read where they lie. Each group of a row is one run,
 * tap by tap. */
typedef struct leat_byte_copier {
    const leat_window *window; /* NULL for a matrix */
    const uint8_t *x;
    leat_product_size size; /* in bytes */

    uint8_t padding;
    const void **runs; /* in scratch, as are the rows */
    uint8_t *rows;
} leat_byte_copier;

/* The copier is the context of the product. */
size_t leat_copier_scratch_bytes(const leat_product *product);
void leat_copier_start(leat_byte_copier *copier, const leat_product *product, uint8_t padding,
                       void *scratch);
leat_find_runs_fn leat_copy_rows;

#endif
