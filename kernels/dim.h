/* Symbolic dimensions: numbers, or integer expressions in the free sizes of a graph's inputs.
 *
 * Expressions are kept in a canonical form and interned, so equal ones are the same pointer.
 * Arithmetic never fails: what overflows, divides by zero, grows too long or has an unknown
 * operand is unknown. On numbers it touches no shared state, so any thread may do it. */
#ifndef LEAT_KERNELS_DIM_H
#define LEAT_KERNELS_DIM_H

#include "base/region.h"
#include "base/table.h"
#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct leat_expr leat_expr;

typedef struct leat_dim {
    int64_t number; /* where `expr` is NULL */
    const leat_expr *expr;
} leat_dim;

/* Owns symbols and the expressions made from them. A zeroed one is empty. For one thread at a time.
 */
typedef struct leat_algebra {
    leat_region region;
    leat_table interned;
    size_t serial_count;
    bool out_of_memory; /* then some result was unknown that need not have been */
} leat_algebra;

void leat_algebra_deinit(leat_algebra *algebra);

/* A size that is 0 or more. The same name, which is copied, gives the same symbol. */
leat_dim leat_dim_symbol(leat_algebra *algebra, const char *name);

static inline leat_dim leat_dim_of(int64_t number) {
    return (leat_dim){.number = number};
}

leat_dim leat_dim_unknown(void);

static inline bool leat_dim_is_number(leat_dim dim) {
    return !dim.expr;
}

static inline bool leat_dim_is(leat_dim dim, int64_t number) {
    return !dim.expr && dim.number == number;
}

bool leat_dim_is_known(leat_dim dim);

/* The name of a lone symbol; NULL for anything else. */
const char *leat_dim_symbol_name(leat_dim dim);

/* Each is true only where that is certain, whatever the symbols turn out to be. */
bool leat_dim_equal(leat_dim a, leat_dim b);
bool leat_dim_differs(leat_dim a, leat_dim b);
bool leat_dim_at_most(leat_dim a, leat_dim b);

leat_dim leat_dim_add(leat_dim a, leat_dim b);
leat_dim leat_dim_sub(leat_dim a, leat_dim b);
leat_dim leat_dim_mul(leat_dim a, leat_dim b);
leat_dim leat_dim_div(leat_dim a, leat_dim b); /* rounds down */
leat_dim leat_dim_div_up(leat_dim a, leat_dim b);
leat_dim leat_dim_min(leat_dim a, leat_dim b);
leat_dim leat_dim_max(leat_dim a, leat_dim b);
leat_dim leat_dim_product(const leat_dim *dims, int count);

/* The size that two sizes broadcast to, supposing that they can. */
leat_dim leat_dim_broadcast(leat_dim a, leat_dim b);

/* True for unknown, which may stand for anything. */
bool leat_dim_mentions(leat_dim dim, leat_dim symbol);

/* `dim` with each of `symbols` replaced by its entry in `values`. */
leat_dim leat_dim_substitute(leat_dim dim, const leat_dim *symbols, const leat_dim *values,
                             size_t count);

/* Such as "12*batch", or "?" for unknown. */
leat_phrase leat_dim_phrase(leat_dim dim);

#endif
