/* Naming an operator in one string, as text graphs and the builder do: "Add", "Softmax.11",
 * "com.acme.Scale", "torch.ops.aten.add.Tensor". A number at the end is an opset. */
#ifndef LEAT_GRAPH_IR_TARGET_H
#define LEAT_GRAPH_IR_TARGET_H

#include "graph/ir/graph.h"

/* Sets the spec's operator and opset. A name that is neither built in nor the user's gets a
 * stand-in, named for the whole target, which takes any operands and knows nothing of its results.
 */
leat_status leat_resolve_target(leat_graph *graph, const char *target, leat_node_spec *spec,
                                leat_error *error);

/* The inverse. */
void leat_append_target(leat_text *text, const leat_node *node);

/* Whether the node stands in for that operator of PyTorch's, such as "aten.add", in any overload.
 */
bool leat_node_stands_for(const leat_node *node, const char *name);

#endif
