/* Adding a chain of ONNX nodes to an unsealed graph. The first failure is kept in the graph, as its
 * builder's is; after it each call gives back its first operand, so a chain needs no checks. */
#ifndef LEAT_GRAPH_EDIT_SPLICE_H
#define LEAT_GRAPH_EDIT_SPLICE_H

#include "base/error.h"
#include "graph/ir/graph.h"

typedef struct leat_splice {
    leat_graph *graph;
    const char *label; /* new values are named for it */
    leat_node *next;   /* nodes go before it, or last if it is NULL */
} leat_splice;

/* `op` is spelt as in a text graph. `b` and `attribute` may be NULL; what the attribute points to
 * must outlive the graph. */
leat_value *leat_splice_node(leat_splice *splice, const char *op, leat_value *a, leat_value *b,
                             const leat_attribute *attribute);

/* `a` where `condition` is true, else `b`. After a failure it gives `a`. */
leat_value *leat_splice_where(leat_splice *splice, leat_value *condition, leat_value *a,
                              leat_value *b);

/* From `start` up to `end` along one axis. Each of the three counts from the end if negative. */
leat_value *leat_splice_slice(leat_splice *splice, leat_value *value, int64_t axis, int64_t start,
                              int64_t end);

/* TopK along the last axis. `*indices` is NULL after a failure. */
leat_value *leat_splice_top(leat_splice *splice, leat_value *value, int64_t k,
                            leat_value **indices);

/* These add no node if the value has the type already. The second serves a type that is not known
 * yet. */
leat_value *leat_splice_cast(leat_splice *splice, leat_value *value, leat_dtype dtype);
leat_value *leat_splice_cast_like(leat_splice *splice, leat_value *value, leat_value *like);

/* A constant of `like`'s element type, with no axes; or of shape [count, 1, 1] if `count` is more
 * than 1. After a failure it gives `like`. */
leat_value *leat_splice_numbers(leat_splice *splice, const float *numbers, size_t count,
                                leat_value *like);

/* An int64 constant with no axes. After a failure it gives NULL. */
leat_value *leat_splice_index(leat_splice *splice, int64_t index);

/* A constant as by leat_graph_insert_stored. After a failure it gives NULL. */
leat_value *leat_splice_stored(leat_splice *splice, const leat_array *array, const leat_file *file,
                               size_t offset);

/* Makes `value` the graph's output `name`, in place of the one that was. */
void leat_splice_replace_output(leat_splice *splice, const char *name, leat_value *value);

/* Adds an output at `position`, and copies `name`. */
void leat_splice_add_output(leat_splice *splice, size_t position, const char *name,
                            leat_value *value);

#endif
