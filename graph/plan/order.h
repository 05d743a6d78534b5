/* Which steps are certain to have ended before another starts. In a serial run that is every
 * earlier one; in a parallel run, only its ancestors. */
#ifndef LEAT_GRAPH_PLAN_ORDER_H
#define LEAT_GRAPH_PLAN_ORDER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct leat_order {
    size_t step_count;
    struct leat_ancestors *ancestors; /* per step; NULL for a serial run */
} leat_order;

/* False when memory runs out. Deinit accepts that too. */
bool leat_order_init(leat_order *order, size_t step_count, bool parallel);
void leat_order_deinit(leat_order *order);

/* `before` is less than `after`, and has been given all its own edges. */
void leat_order_add_edge(leat_order *order, size_t before, size_t after);

/* Whether all of `steps`, which are in order, precede `after`. Its cost does not grow with `count`.
 */
bool leat_order_all_precede(const leat_order *order, const size_t *steps, size_t count,
                            size_t after);

#endif
