/* How a symbolic dimension is stored: as a polynomial, whose variables are symbols and the
 * operations that a polynomial cannot express. Only dim.c looks inside. */
#ifndef LEAT_KERNELS_EXPR_H
#define LEAT_KERNELS_EXPR_H

#include "kernels/dim.h"

/* An expression past these is unknown, which costs optimisations but no correctness. */
enum {
    LEAT_MAX_FACTORS = 6,
    LEAT_MAX_TERMS = 12,
    LEAT_MAX_EXPR_WEIGHT = 128
};

typedef enum leat_expr_kind {
    LEAT_EXPR_UNKNOWN,
    LEAT_EXPR_SYMBOL,
    LEAT_EXPR_SUM,
    LEAT_EXPR_QUOTIENT,
    LEAT_EXPR_MIN,
    LEAT_EXPR_MAX,
    LEAT_EXPR_BROADCAST,
} leat_expr_kind;

typedef struct leat_term {
    int64_t coefficient;
    const leat_expr *factors[LEAT_MAX_FACTORS]; /* oldest first, then NULLs; none is a sum */
} leat_term;

/* Terms in a fixed order, no two with the same factors, and none zero. A zeroed one is 0. */
typedef struct leat_polynomial {
    leat_term terms[LEAT_MAX_TERMS];
    size_t count;
    bool unknown;
} leat_polynomial;

/* Doubles, since bounds overflow long before values do. */
typedef struct leat_bounds {
    double least, most;
} leat_bounds;

struct leat_expr {
    leat_expr_kind kind;
    leat_algebra *algebra;
    size_t serial;
    size_t weight; /* its size as a tree, which bounds the cost of any walk */
    leat_bounds bounds;

    const char *name;       /* of a symbol */
    const leat_term *terms; /* of a sum */
    size_t term_count;
    leat_dim left, right; /* of the others */
};

static inline bool leat_dim_is_kind(leat_dim dim, leat_expr_kind kind) {
    return dim.expr && dim.expr->kind == kind;
}

leat_bounds leat_dim_bounds(leat_dim dim);

/* The operation as it stands, not simplified. One operand at least is not a number. */
leat_dim leat_expr_apply(leat_expr_kind kind, leat_dim left, leat_dim right);

leat_polynomial leat_polynomial_of(leat_dim dim);
void leat_polynomial_add(leat_polynomial *sum, leat_term term);
leat_dim leat_polynomial_dim(const leat_polynomial *sum);

/* False if the product is too large, or if `term` lacks a factor of `divisor`. The division leaves
 * the coefficient as it is. */
bool leat_term_multiply(leat_term *term, const leat_term *by);
bool leat_term_cancel(leat_term *term, const leat_term *divisor);

#endif
