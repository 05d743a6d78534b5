/* The graph that readers build and passes edit. Its nodes are kept in an order in which they can
 * run, and all that it holds lives in its region. For one thread at a time; once sealed, it is
 * only read and copied, by any. */
#ifndef LEAT_GRAPH_IR_GRAPH_H
#define LEAT_GRAPH_IR_GRAPH_H

#include "base/file.h"
#include "base/list.h"
#include "base/refcount.h"
#include "kernels/op.h"

#include <leat/device.h>
#include <leat/graph.h>

typedef struct leat_node leat_node;
typedef struct leat_value leat_value;

/* Where a constant's bytes lie in one of the graph's files. */
typedef struct leat_stored {
    const leat_file *file;
    size_t offset;
    _Atomic uint64_t checksum; /* 0 until the first read; relaxed */
    bool is_mapped;            /* for as long as the file is open, so that it needs no reading */
    leat_dtype narrow_dtype;   /* in which the file has a float32 constant; or else unknown */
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

    leat_dtype declared_dtype; /* of an input, which may have one where its rank is not declared */
    bool is_list;              /* of tensors, in a text graph; it lasts only until it is unpacked */

    leat_node *producer;
    size_t use_count; /* by nodes and as an output of the graph */

    /* A constant has one or both. The tensor gives only the bytes: `type` has the shape. */
    leat_tensor *tensor;
    leat_stored *stored;

    leat_value *replacement; /* what a pass has put in its place */
};

/* How a text graph wrote a node, so that it is printed the same. */
typedef struct leat_spelling {
    const char *target;
    const char **input_names;
    size_t input_count;    /* with those at the end that are None */
    const char **literals; /* by attribute */
} leat_spelling;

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
    const void *params; /* copied, in place of reading the attributes; or NULL */
} leat_node_spec;

/* Where a user wants a node. A zeroed one leaves that to the model. */
typedef struct leat_wish {
    const char *device;
    bool is_firm;      /* it is an error if the device cannot run the node */
    bool is_untrusted; /* it is that of a pack with kernels of its own, and no user's */
} leat_wish;

/* A *place* is 0 for the host, or else an index into a graph's devices. */
enum {
    LEAT_HOST = 0,
    LEAT_MOST_PLACES = 9
};

struct leat_node {
    const leat_op *op;
    int opset;
    const char *name;
    const leat_attribute *attributes;
    size_t attribute_count;
    void *params;
    bool has_own_params;           /* a pass gave them, and they say more than the attributes do */
    const leat_spelling *spelling; /* or NULL */
    leat_wish wish;
    size_t
        place; /* once it has been placed; a copy's is the device that it goes to or comes from */

    leat_value **inputs; /* NULL where an optional one is left out, but never last */
    size_t input_count;
    leat_value **outputs;
    size_t output_count;
    size_t used_output; /* the one that was last seen to be used; only a hint */

    size_t revision; /* the graph's clock when the shape rule last ran */
    leat_node *previous, *next;
};

/* An input or output of the graph, under the name that users know. */
typedef struct leat_terminal {
    const char *name;
    leat_dtype dtype; /* as declared, which it may be where the rank is not */
    leat_value *value;
    leat_strings columns; /* that feed an input from a table, if a pack has named them */
} leat_terminal;

/* The compiled weights that came in a pack; zeroed if there are none, or a weight has changed. */
typedef struct leat_image {
    leat_file *file; /* one of the graph's, and mapped */
    size_t offset;
    uint64_t key;
} leat_image;

struct leat_graph {
    leat_refcount references;
    leat_region region;
    leat_algebra algebra;
    size_t clock;
    leat_registry *registry; /* or NULL */
    leat_memory_mode memory_mode;

    leat_node *first, *last;
    size_t node_count;
    LEAT_LIST_OF(leat_value *) values;
    LEAT_LIST_OF(leat_terminal) inputs, outputs;
    LEAT_LIST_OF(leat_file *) files;
    LEAT_LIST_OF(const char *) warnings;
    LEAT_LIST_OF(leat_graph *) bodies; /* that it owns; see graph/ir/body.h */
    size_t capture_count;              /* of a body's inputs */
    int trial_depth; /* of a body's copy that only serves to find types, the bodies around it */
    size_t most_folded_bytes; /* of a body, its part of the model's limit; else 0 */
    leat_image image;
    const struct leat_metadata *metadata;   /* of the ONNX file that it was read from; or NULL */
    struct leat_watch *watch;               /* on the pack that it was read from; or NULL */
    leat_device *devices[LEAT_MOST_PLACES]; /* once it has been placed; the rest are NULL */

    /* Of a graph that users hold. */
    leat_table names;     /* values */
    leat_table stand_ins; /* descriptors made for names */
    bool is_sealed;
    leat_error failure; /* the builder's first; its status is LEAT_OK if there is none */
};

#define LEAT_FOR_EACH_NODE(node, graph)                                                            \
    for (leat_node * (node) = (graph)->first; (node); (node) = (node)->next)

/* The copy borrows names, attributes, bodies, operators and files, so `original` must outlive it.
 */
leat_status leat_graph_copy(const leat_graph *original, leat_graph **copy, leat_error *error);

/* Makes a type's expressions those of the graph's algebra. False when memory runs out. */
bool leat_graph_import_type(leat_graph *copy, leat_type *type);

/* Adds a reference, for leat_graph_destroy to drop. Returns its argument. */
leat_graph *leat_graph_retain(leat_graph *graph);

leat_status leat_check_memory_mode(leat_memory_mode mode, leat_error *error);

/* LEAT_OK for a graph that is sealed and whole. */
leat_status leat_graph_check(const leat_graph *graph, leat_error *error);

/* Makes the value's name known to leat_graph_lookup; fails if it is taken. The second accepts NULL,
 * and gives it for no such name. */
leat_status leat_graph_name_value(leat_graph *graph, leat_value *value, leat_error *error);
leat_value *leat_graph_lookup(const leat_graph *graph, const char *name);

/* Names are borrowed by all of these: put them in the graph's region. */
leat_status leat_graph_insert_value(leat_graph *graph, leat_value_kind kind, const char *name,
                                    leat_value **value, leat_error *error);

/* A free size that is tied to no other: a symbol such as "?images.0". */
leat_dim leat_unnamed_dim(leat_graph *graph, const char *input, int axis);

/* Each of `type`'s dimensions is a number or a lone symbol of the graph's algebra. The type is
 * zeroed where the rank is not declared; `dtype` may be known even so. */
leat_status leat_graph_insert_input(leat_graph *graph, const char *name, leat_dtype dtype,
                                    const leat_type *type, leat_value **value, leat_error *error);
leat_status leat_graph_insert_output(leat_graph *graph, const char *name, leat_dtype dtype,
                                     leat_value *value, leat_error *error);

/* Configures the node and works out its outputs' types; messages name it. The outputs bear the
 * node's name until they are given their own. It goes before `next`, or last if that is NULL. */
leat_status leat_graph_insert_node(leat_graph *graph, const leat_node_spec *spec, leat_node *next,
                                   leat_node **added, leat_error *error);

/* The graph closes the file when it is destroyed, or at once if this fails. */
leat_status leat_graph_adopt_file(leat_graph *graph, leat_file *file, leat_error *error);

leat_status leat_graph_warn(leat_graph *graph, leat_error *error, const char *format, ...)
    LEAT_PRINTF(3, 4);

#endif
