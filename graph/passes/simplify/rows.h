/* The parts of the pass `rows`, which computes only the rows that are selected later.
 *
 * A value has the rows *along* an axis if they are that axis, or its fastest part: those of
 * [batch, length, width] are along axis 0 once it is flattened to [batch * length, width]. */
#ifndef LEAT_GRAPH_PASSES_SIMPLIFY_ROWS_H
#define LEAT_GRAPH_PASSES_SIMPLIFY_ROWS_H

#include "graph/passes/editor.h"

/* ---- rows_selection.c ---- */

/* What a Gather or a Slice takes from one axis. */
typedef struct leat_selection {
    int axis;
    leat_dim size, count;      /* of the rows that there are, and of those that it takes */
    leat_value *indices;       /* of a Gather; or NULL */
    leat_dim start, end, step; /* of a Slice */
} leat_selection;

/* False too if the node keeps so many rows that moving it would not pay. */
bool leat_match_selection(const leat_node *node, leat_selection *found);

/* What is left of an axis of that size; unknown unless the rows can be along it. */
leat_dim leat_selected_size(const leat_selection *selection, leat_dim size);

/* The selected rows of x, which keeps its rank. */
leat_value *leat_emit_selected(leat_editor *editor, const leat_selection *selection, leat_value *x,
                               int axis);

/* x, reshaped as the selected rows of `whole` are. */
leat_value *leat_emit_as_selected(leat_editor *editor, const leat_selection *selection,
                                  leat_value *x, leat_type whole, int axis);

/* ---- rows_axes.c ---- */

enum {
    LEAT_ALL_ROWS_SHARE = -2 /* in place of an axis, for an input such as weights or keys */
};

/* Whether each row along that axis of the outputs can be computed alone, to the same bytes. If so,
 * `axes` receives the axis of each input that has the rows. */
bool leat_trace_rows(const leat_query *query, const leat_selection *selection, int axis, int *axes);

/* ---- rows_causal.c ---- */

/* Causal attention hides keys by a query's position, which selecting changes. */
bool leat_is_causal(const leat_node *node);
bool leat_can_mask_causal(const leat_node *node);

/* The node on inputs that are already selected, with a mask that hides the same keys. */
leat_value *leat_emit_causal(leat_editor *editor, const leat_selection *selection,
                             const leat_node *node, leat_value *const *inputs);

#endif
