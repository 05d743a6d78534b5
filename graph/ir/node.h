/* Asking things of one node: its attributes, and its operator's shape rule. */
#ifndef LEAT_GRAPH_IR_NODE_H
#define LEAT_GRAPH_IR_NODE_H

#include "graph/ir/graph.h"

/* Puts the node's name before the message of a failure, and returns `status`. */
leat_status leat_node_blame(const leat_node *node, leat_status status, leat_error *error);

/* The same for the result of one of the operator's own functions, which as a user's may have left
 * no message. They are given an error that has been through leat_error_clear. */
leat_status leat_node_report(const leat_node *node, leat_status status, const leat_error *own,
                             leat_error *error);

static inline leat_error *leat_error_clear(leat_error *error) {
    error->message[0] = '\0';
    return error;
}

/* For Leat's own operators and ONNX's, whose names never clash; never a user's. Accepts NULL. */
bool leat_node_is(const leat_node *node, const char *op_name);

/* The same for a list that ends with NULL. */
bool leat_node_is_any(const leat_node *node, const char *const *op_names);

static inline leat_value *leat_node_input(const leat_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

/* The memory in which a run keeps a value. */
static inline size_t leat_value_place(const leat_value *value) {
    const leat_node *node = value->producer;
    return node && node->place != LEAT_HOST && !leat_node_is(node, "Download") ? node->place
                                                                               : LEAT_HOST;
}

/* `inputs` is a set of LEAT_INPUT bits. */
static inline bool leat_inputs_include(uint32_t inputs, size_t index) {
    return index < sizeof inputs * CHAR_BIT && (inputs & LEAT_INPUT(index));
}

/* NULL if it is absent. */
const leat_attribute *leat_node_attribute(const leat_node *node, const char *name);
int64_t leat_node_int(const leat_node *node, const char *name, int64_t fallback);
float leat_node_float(const leat_node *node, const char *name, float fallback);

/* The node's call on `operands`: its inputs' arrays, then its outputs'. */
leat_call leat_node_call(const leat_node *node, const leat_cpu *cpu, leat_array *const *operands);

/* What a shape rule is told of its workspace. */
typedef struct leat_workspace_options {
    bool is_sizing;
    size_t limit;
} leat_workspace_options;

/* One question to a node's rules: the caller supplies the types of its inputs. A zeroed one is
 * ready to open, and may be opened again for any node. */
typedef struct leat_query {
    const leat_node *node;
    leat_inference inference;
    leat_type *inputs, *outputs;
    leat_workspace_options options; /* kept from one opening to the next */

    const leat_type **pointers;
    size_t pointer_capacity, type_capacity;
} leat_query;

/* Starts with the types that the graph has for the inputs and outputs. */
leat_status leat_query_open(leat_query *query, const leat_node *node, leat_error *error);
void leat_query_deinit(leat_query *query);

/* Fills the outputs, which are wholly unknown if an input is. Elements that the rule has followed
 * are copied to `region`, or left out if that is NULL. */
leat_status leat_query_shape(leat_query *query, leat_region *region);

/* The operator's `records` rule, on the inputs and outputs as they stand. */
int leat_query_records(const leat_query *query, size_t input, int axis);

/* Describes the outputs for inputs that have their data. Any thread may call it. */
leat_status leat_node_settle(const leat_node *node, size_t workspace_limit,
                             const leat_array *const *inputs, leat_array *const *outputs,
                             leat_error *error);

/* Runs the shape rule if an input's type has changed since it last ran. */
leat_status leat_node_refresh(leat_graph *graph, leat_node *node, leat_error *error);

/* Certainly the same type, with the same things known of its elements. */
bool leat_type_same_knowledge(const leat_type *a, const leat_type *b);

#endif
