/* The bodies of If, Loop, Scan and SequenceMap. A body is a graph that stands alone: the outer
 * values that it uses are its last inputs, and its node's. Both of an If's have the same ones. */
#ifndef LEAT_GRAPH_IR_BODY_H
#define LEAT_GRAPH_IR_BODY_H

#include "graph/ir/graph.h"
#include "kernels/ops/control/control.h"

enum {
    LEAT_MAX_NESTING = 16 /* bodies within bodies; each takes some of the stack */
};

/* How a node's operands meet its body's. In order, the body's inputs are a Loop's own two, those
 * that are carried from one iteration to the next, those that are sliced, and those captured. Its
 * outputs are a Loop's condition, those carried, and those gathered. */
typedef struct leat_signature {
    leat_control_kind kind;
    size_t input_count;                                 /* of the body */
    size_t first_input;                                 /* the node's that is the body's first */
    size_t first_output;                                /* the body's that is the node's first */
    size_t first_carried, first_sliced, first_captured; /* among the body's inputs */
    size_t carried_count;
} leat_signature;

static inline bool leat_node_is_control(const leat_node *node) {
    return node->op->facts & LEAT_OP_CONTROL;
}

/* For a configured node: whether it and its bodies have operands that match. */
leat_status leat_check_bodies(const leat_node *node, leat_error *error);

/* Of a node that has passed that check. */
leat_signature leat_signature_of(const leat_node *node);

/* Checks the axis of a Scan's input or output of that rank, and gives it from the start. `index`
 * counts those that are sliced, or gathered. For other operators it is 0. */
leat_status leat_scan_axis(const leat_scan_ways *ways, size_t index, int rank, int *axis,
                           leat_error *error);

/* The graph destroys the body when it is destroyed, or at once if this fails. */
leat_status leat_graph_adopt_body(leat_graph *graph, leat_graph *body, leat_error *error);

/* `nesting` is 0 for a model's own graph, 1 for its bodies, and so on. */
leat_status leat_check_nesting(int nesting, leat_error *error);

/* An empty body of that nesting, which the graph owns. */
leat_status leat_graph_add_body(leat_graph *graph, int nesting, leat_graph **body,
                                leat_error *error);

#endif
