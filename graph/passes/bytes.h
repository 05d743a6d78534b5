/* Shorthand for the rules that make Leat's operators for bytes. As in editor.h, each function
 * accepts the NULL that a failure leaves. */
#ifndef LEAT_GRAPH_PASSES_BYTES_H
#define LEAT_GRAPH_PASSES_BYTES_H

#include "graph/passes/emit.h"
#include "kernels/ops/integer/integer.h"

static inline bool leat_is_bytes(const leat_value *value) {
    return leat_dtype_in(leat_type_of(value)->dtype, LEAT_BYTES);
}

/* Whether a scale and an optional zero, for bytes of that type, are single constants. The
 * quantization is that of the bytes once they are unsigned. */
bool leat_match_quantization(const leat_value *scale, const leat_value *zero, leat_dtype dtype,
                             leat_quantization *quantization);

/* The bytes that a Dequantize turns into `value`; or NULL. */
leat_value *leat_match_dequantized(const leat_value *value, leat_quantization *quantization);

/* Bytes of either sign as those of `dtype`, with their top bits flipped if need be. */
leat_value *leat_emit_signed_as(leat_editor *editor, leat_value *bytes, leat_dtype dtype);

leat_value *leat_emit_quantization(leat_editor *editor, leat_quantization quantization);

/* Unsigned bytes, and the value that has their quantization. */
typedef struct leat_quantized {
    leat_value *bytes, *quantization;
} leat_quantized;

/* QuantizeRuns of x, or without `lengths` QuantizeWhole. A sweep's rules share one for each x. */
leat_quantized leat_emit_quantized(leat_editor *editor, leat_value *x,
                                   const leat_run_lengths *lengths);

/* The other operand of a product. */
typedef struct leat_byte_operand {
    leat_value *weights, *zeros; /* the zeros may be NULL */
    int column_axis;
    const leat_node *convolution; /* whose attributes it has; NULL for a matrix */
} leat_byte_operand;

/* Whether it is NULL, or has one element, or one for each column. */
bool leat_suits_columns(const leat_value *value, const leat_byte_operand *by);

/* Whether the integer kernels can multiply x by it, to sums that an int32 holds. */
bool leat_can_multiply_bytes(const leat_value *x, const leat_byte_operand *by);

/* An IntegerDense or IntegerConv that gives float32. For the second, x and the result have their
 * channels last. */
leat_value *leat_emit_byte_product(leat_editor *editor, leat_quantized x,
                                   const leat_byte_operand *by);

/* The same as `product`, which one of those gives, but of another type. */
leat_value *leat_emit_product_as(leat_editor *editor, const leat_value *product, leat_dtype dtype,
                                 leat_quantization quantization);

#endif
