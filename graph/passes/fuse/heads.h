/* Finding where attention's queries, keys or values come from, so that it can read them there. */
#ifndef LEAT_GRAPH_PASSES_FUSE_HEADS_H
#define LEAT_GRAPH_PASSES_FUSE_HEADS_H

#include "graph/passes/editor.h"
#include "kernels/ops/attention/attention.h"

/* The operand of a FusedAttention that stands for `value`, which is [batch, heads, length, depth]
 * or [batch, length, depth]; with `is_turned`, its last two axes are the other way round. Factors
 * on the way are multiplied into `*scale`, unless that is NULL. */
leat_value *leat_emit_heads(leat_editor *editor, leat_value *value, bool is_turned,
                            leat_heads *heads, float *scale);

/* The x of x * number or x / number, for a finite factor that changes no shape. */
leat_value *leat_match_factor(const leat_value *value, float *factor);

#endif
