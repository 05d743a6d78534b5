/* Shorthand for rules that add many nodes. As in editor.h, each function accepts the NULL that a
 * failure leaves, and gives NULL.
 *
 * A *size* is an int64 vector of one element. Sizes are values, not dimensions, so that they serve
 * where a shape depends on data; elsewhere the `simplify` pass works them out. */
#ifndef LEAT_GRAPH_PASSES_EMIT_H
#define LEAT_GRAPH_PASSES_EMIT_H

#include "graph/passes/editor.h"

enum {
    LEAT_HALVES = LEAT_ONLY(LEAT_FLOAT16) | LEAT_ONLY(LEAT_BFLOAT16)
};

/* Wholly unknown for NULL. */
const leat_type *leat_type_of(const leat_value *value);

static inline bool leat_is_half(const leat_value *value) {
    return leat_dtype_in(leat_type_of(value)->dtype, LEAT_HALVES);
}

/* A node without attributes; and one with an axis. */
#define LEAT_APPLY(editor, op_name, ...)                                                           \
    leat_emit(editor, op_name, LEAT_VALUES(__VA_ARGS__), LEAT_NO_ATTRIBUTES)
#define LEAT_ALONG(editor, op_name, axis, ...)                                                     \
    leat_emit(editor, op_name, LEAT_VALUES(__VA_ARGS__),                                           \
              LEAT_ATTRIBUTES(leat_int_attribute("axis", axis)))

#define LEAT_INTS(...) LEAT_LIST(int64_t, __VA_ARGS__)

leat_attribute leat_float_attribute(const char *name, float real);

/* A node like the visited one, with all its outputs, but other inputs. */
const leat_node *leat_emit_twin(leat_editor *editor, leat_value *const *inputs);

/* Each gives x itself where there is nothing to do. */
leat_value *leat_emit_cast(leat_editor *editor, leat_value *x, leat_dtype dtype);
leat_value *leat_emit_add(leat_editor *editor, leat_value *x, leat_value *optional);
leat_value *leat_emit_scaled(leat_editor *editor, leat_value *x, float factor);

/* ---- Constants ---- */

/* A scalar of the type of `like`. */
leat_value *leat_emit_number(leat_editor *editor, const leat_value *like, double number);
leat_value *leat_emit_ints(leat_editor *editor, const int64_t *items, size_t count);

static inline leat_value *leat_emit_int(leat_editor *editor, int64_t number) {
    return leat_emit_ints(editor, &number, 1);
}

/* ---- Sizes and shapes. An axis may count from the end. ---- */

leat_value *leat_emit_size(leat_editor *editor, leat_value *x, int axis);

/* The int64 vector 0, 1, ... of that size. */
leat_value *leat_emit_positions(leat_editor *editor, leat_value *size);

leat_value *leat_emit_shaped(leat_editor *editor, leat_value *x, leat_value *const *sizes,
                             size_t rank);
leat_value *leat_emit_shaped_like(leat_editor *editor, leat_value *x, leat_value *model);

/* With `count` more axes of size 1 at its end. */
leat_value *leat_emit_column(leat_editor *editor, leat_value *x, int count);

/* The bounds are sizes. A NULL `end` is the axis's own. */
leat_value *leat_emit_slice(leat_editor *editor, leat_value *x, int axis, leat_value *start,
                            leat_value *end);

/* The indices as int64. A run fails on any that is not within that axis of x, or counts from its
 * end, as a Gather would let it. */
leat_value *leat_emit_checked(leat_editor *editor, leat_value *indices, leat_value *x, int axis);

/* The rows of a table that those ids pick, once they are so checked. */
leat_value *leat_emit_rows(leat_editor *editor, leat_value *table, leat_value *ids);

/* ReduceSum or its like over the axes, which go; over all of them if `axes` is NULL. */
leat_value *leat_emit_reduced(leat_editor *editor, const char *op_name, leat_value *x,
                              leat_value *axes);

#endif
