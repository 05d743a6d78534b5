/* Making the words of a product's input, as part of the product before it. */
#ifndef LEAT_KERNELS_OPS_PRODUCT_NARROW_H
#define LEAT_KERNELS_OPS_PRODUCT_NARROW_H

#include "kernels/ops/common/fused.h"
#include "kernels/ops/product/product.h"

/* Turns the type of some floats into that of their words. */
void leat_narrow_type(leat_type *type, leat_narrowing narrowing);

/* For a call whose epilogue narrows. */
leat_produce_fn leat_produce_words;
size_t leat_words_scratch_bytes(const leat_product_kernels *kernels);

#endif
