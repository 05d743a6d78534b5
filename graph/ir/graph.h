/* The graph that readers build and passes edit. Its nodes are kept in an order in which they can
 * run, and all that it holds lives in its region. For one thread at a time. */
#ifndef LEAT_GRAPH_IR_GRAPH_H
#define LEAT_GRAPH_IR_GRAPH_H

#include "base/file.h"
#include "base/list.h"
#include "kernels/op.h"

typedef struct leat_node leat_node;
typedef struct leat_value leat_value;

/* Where a constant's bytes lie in one of the graph's files. */
typedef struct leat_stored {
    const leat_file *file;
    size_t offset;
    uint64_t checksum; /* set by the first read, which is made while loading */
    bool has_checksum;
} leat_stored;

typedef enum leat_value_kind {
    LEAT_VALUE_RESULT, /* of a node */
    LEAT_VALUE_INPUT,
    LEAT_VALUE_CONSTANT,
    LEAT_VALUE_FORMULA, /* `type.elements` gives all of it, in terms of the inputs' sizes */
} leat_value_kind;

struct leat_value {
    leat_value_kind kind;
    const char *name;
    size_t id; /* its place in `values`, in the graph and in its copies */
    leat_type type;
    size_t revision; /* the graph's clock when the type last changed */

    leat_node *producer;
    size_t use_count; /* by nodes and as an output of the graph */

    /* A constant has one or both. The tensor gives only the bytes: `type` has the shape. */
    leat_tensor *tensor;
    leat_stored *stored;

    leat_value *replacement; /* what a pass has put in its place */
};

/* A node as a reader or a pass asks for it. */
typedef struct leat_node_spec {
    const leat_op *op;
    int opset;
    const char *name;
    leat_value *const *inputs; /* NULL where an optional one is left out */
    size_t input_count;
    const leat_attribute *attributes; /* the list is copied, but not what it points to */
    size_t attribute_count;
    size_t output_count;
} leat_node_spec;

struct leat_node {
    const leat_op *op;
    int opset;
    const char *name;
    const leat_attribute *attributes;
    size_t attribute_count;
    void *params;

    leat_value **inputs; /* NULL where an optional one is left out, but never last */
    size_t input_count;
    leat_value **outputs;
    size_t output_count;

    size_t revision; /* the graph's clock when the shape rule last ran */
    leat_node *previous, *next;
};

/* An input or output of the graph, under the name that users know. */
typedef struct leat_terminal {
    const char *name;
    leat_dtype dtype; /* as declared, which it may be where the rank is not */
    leat_value *value;
} leat_terminal;

typedef struct leat_graph {
    leat_region region;
    leat_algebra *algebra; /* a copy's is its original's */
    leat_algebra own_algebra;
    size_t clock;

    leat_node *first, *last;
    size_t node_count;
    LEAT_LIST_OF(leat_value *) values;
    LEAT_LIST_OF(leat_terminal) inputs, outputs;
    LEAT_LIST_OF(leat_file *) files;
    LEAT_LIST_OF(const char *) warnings;
} leat_graph;

#define LEAT_FOR_EACH_NODE(node, graph)                                                            \
    for (leat_node * (node) = (graph)->first; (node); (node) = (node)->next)

leat_status leat_graph_create(leat_graph **graph, leat_error *error);

/* The copy borrows names, attributes, symbols and files, so `original` must outlive it. */
leat_status leat_graph_copy(const leat_graph *original, leat_graph **copy, leat_error *error);

/* Accepts NULL. */
void leat_graph_destroy(leat_graph *graph);

/* Names are borrowed by all of these: put them in the graph's region. */
leat_status leat_graph_add_value(leat_graph *graph, leat_value_kind kind, const char *name,
                                 leat_value **value, leat_error *error);

/* Each of `type`'s dimensions is a number or a lone symbol of the graph's algebra. The type is
 * zeroed where the rank is not declared; `dtype` may be known even so. */
leat_status leat_graph_add_input(leat_graph *graph, const char *name, leat_dtype dtype,
                                 const leat_type *type, leat_value **value, leat_error *error);
leat_status leat_graph_add_output(leat_graph *graph, const char *name, leat_dtype dtype,
                                  leat_value *value, leat_error *error);

/* Configures the node and works out its outputs' types; messages name it. The outputs bear the
 * node's name until they are given their own. It goes before `next`, or last if that is NULL. */
leat_status leat_graph_add_node(leat_graph *graph, const leat_node_spec *spec, leat_node *next,
                                leat_node **added, leat_error *error);

/* The graph closes the file when it is destroyed, or at once if this fails. */
leat_status leat_graph_adopt_file(leat_graph *graph, leat_file *file, leat_error *error);

leat_status leat_graph_warn(leat_graph *graph, leat_error *error, const char *format, ...)
    LEAT_PRINTF(3, 4);

#endif
