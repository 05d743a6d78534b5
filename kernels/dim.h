/* Symbolic dimensions, beyond what leat/op.h gives operators. Expressions are kept in a canonical
 * form and interned, so equal ones are the same pointer. */
#ifndef LEAT_KERNELS_DIM_H
#define LEAT_KERNELS_DIM_H

#include "base/region.h"
#include "base/table.h"
#include "base/text.h"

#include <leat/op.h>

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

/* Forgets all that it has made, which stays valid but equals nothing that is made afterwards. Then
 * a symbol may be made anew with a higher least size, before its name is otherwise used. */
void leat_algebra_restart(leat_algebra *algebra);
leat_dim leat_dim_symbol_from(leat_algebra *algebra, const char *name, int64_t least);
int64_t leat_symbol_least(leat_dim symbol);

/* The name of a lone symbol; NULL for anything else. */
const char *leat_dim_symbol_name(leat_dim dim);

/* True for unknown, which may stand for anything. */
bool leat_dim_mentions(leat_dim dim, leat_dim symbol);

/* Calls `visit` for each place where a symbol appears in `dim`. */
typedef void leat_symbol_fn(leat_dim symbol, void *context);
void leat_dim_visit_symbols(leat_dim dim, leat_symbol_fn *visit, void *context);

/* `dim` with `symbol` replaced by `value`. */
leat_dim leat_dim_substitute(leat_dim dim, leat_dim symbol, leat_dim value);

/* The same for any number of symbols, at a cost that does not grow with it. The table starts
 * zeroed, and borrows both arguments of leat_symbol_table_add, which keeps the first value of each
 * symbol and is false when memory runs out. */
bool leat_symbol_table_add(leat_table *table, const leat_dim *symbol, const leat_dim *value);
leat_dim leat_dim_substitute_table(leat_dim dim, const leat_table *table);

/* The same expression in another algebra. It only reads the one that `dim` is of. */
leat_dim leat_dim_import(leat_algebra *algebra, leat_dim dim);

/* Such as "12*batch", or "?" for unknown. */
leat_phrase leat_dim_phrase(leat_dim dim);

#endif
