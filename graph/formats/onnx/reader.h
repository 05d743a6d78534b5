/* What the parts of the ONNX reader share. */
#ifndef LEAT_GRAPH_FORMATS_ONNX_READER_H
#define LEAT_GRAPH_FORMATS_ONNX_READER_H

#include "graph/formats/onnx/schema.h"
#include "graph/ir/graph.h"

/* The state of reading one model. */
typedef struct leat_onnx {
    leat_graph *root;
    leat_graph *graph;     /* that is being read: the root, or a body */
    const leat_file *file; /* mapped */
    leat_error *error;

    leat_region scratch;   /* for what the graph does not keep */
    leat_table opsets;     /* by domain */
    leat_table operators;  /* by domain, name, overload and a function's own opset */
    leat_table functions;  /* their messages, by the first three */
    leat_table data_files; /* by path */

    bool ends_with_import; /* so another may have been cut off */

    int nesting;                       /* of the graph that is being read */
    const struct leat_onnx_call *call; /* the innermost that is being expanded, or NULL */
    size_t call_count, expanded_nodes, expanded_bytes;
} leat_onnx;

typedef struct leat_onnx_node leat_onnx_node;

/* A terminated copy, in the graph's region. */
static inline leat_status leat_onnx_keep(leat_onnx *onnx, leat_bytes text, const char **string) {
    *string = leat_region_string(&onnx->graph->region, (const char *)text.data, text.size);
    return *string ? LEAT_OK : leat_out_of_memory(onnx->error);
}

/* Puts `kind "name": ` before the message of a failure, and returns `status`. */
static inline leat_status leat_onnx_blame(leat_onnx *onnx, leat_status status, const char *kind,
                                          const char *name) {
    if (status != LEAT_OK)
        leat_error_prefix(onnx->error, "%s \"%s\"", kind, name);
    return status;
}

/* ---- operators.c ---- */

/* An operator that the file names. */
typedef struct leat_onnx_operator {
    const char *domain, *name;
    int64_t imported; /* the domain's version in the file; 0 if it has none */
    int opset;        /* the nearest that Leat knows */
    const leat_op *op;
    bool is_constant;      /* then it has no `op` */
    leat_bytes definition; /* without either, the model's function of that name, if it has one */
    int own_opset;         /* the standard one that this function imports; 0 if it is the model's */

    size_t node_count;
    struct leat_onnx_operator *next; /* in the order of first use */
} leat_onnx_operator;

/* Finds the operators of all the model's nodes, or fails with all those that Leat lacks. */
leat_status leat_onnx_find_operators(leat_onnx *onnx, leat_bytes model);

/* `function` is the one that the node is in, or NULL. */
leat_status leat_onnx_operator_of(leat_onnx *onnx, const leat_onnx_operator *function,
                                  leat_bytes node, leat_onnx_operator **found);

/* ---- assumed.c ---- */

bool leat_onnx_ends_with_import(leat_bytes model);

/* Fails if the node's meaning depends on an opset import that may have been cut off the file. */
leat_status leat_onnx_check_assumed(leat_onnx *onnx, const leat_onnx_operator *kind,
                                    const leat_node *node);

/* ---- tensor.c ---- */

/* As ONNX spells an element type; "undefined" for a number that it does not have. */
const char *leat_onnx_dtype_name(int64_t number);

leat_status leat_onnx_dtype(leat_onnx *onnx, int64_t number, leat_dtype *dtype);

/* Copies the first `count` strings of that field to the graph's region. */
leat_status leat_onnx_read_strings(leat_onnx *onnx, leat_bytes message, uint32_t field,
                                   const char **strings, size_t count);

/* Adds a constant. `name` is borrowed. */
leat_status leat_onnx_add_tensor(leat_onnx *onnx, leat_bytes tensor, const char *name,
                                 leat_value **value);

/* The array and its data are put in the graph's region. */
leat_status leat_onnx_read_array(leat_onnx *onnx, leat_bytes tensor, const leat_array **array);

/* ---- external.c ---- */

/* Where the `size_bytes` of a tensor with external data lie. The graph owns the file. */
leat_status leat_onnx_locate_external(leat_onnx *onnx, leat_bytes tensor, size_t size_bytes,
                                      const leat_file **file, size_t *offset);

/* ---- attribute.c ---- */

/* The list is scratch; what it points to is in the graph's region. */
leat_status leat_onnx_read_attributes(leat_onnx *onnx, const leat_onnx_node *node,
                                      leat_node_spec *spec);

/* Adds the value of a Constant node. `name` is borrowed. */
leat_status leat_onnx_add_constant(leat_onnx *onnx, leat_bytes node, const char *name,
                                   leat_value **value);

/* ---- terminal.c. Each takes a ValueInfoProto, and borrows `name`. ---- */

leat_status leat_onnx_add_input(leat_onnx *onnx, leat_bytes info, const char *name,
                                leat_value **value);
leat_status leat_onnx_add_output(leat_onnx *onnx, leat_bytes info, const char *name,
                                 leat_value *value);

/* 0 if it declares none. */
size_t leat_onnx_declared_rank(leat_bytes info);

/* ---- metadata.c ---- */

/* Gives the graph its metadata, once it has its inputs and outputs. */
leat_status leat_onnx_read_metadata(leat_onnx *onnx, leat_bytes model);

/* ---- order.c ---- */

/* A name that a graph defines. */
typedef struct leat_onnx_name {
    leat_bytes key;               /* as the file has it */
    const char *text;             /* as the graph has it */
    leat_onnx_node *producer;     /* NULL for an input or an initializer */
    leat_value *value;            /* once it has been added, unless a call leaves it out */
    const leat_onnx_node *captor; /* the last node that was found to capture it */
    bool is_output;
} leat_onnx_name;

/* A node that is yet to be added. Names that are left out are NULL, and never last. */
struct leat_onnx_node {
    leat_bytes message;
    const char *name;
    leat_onnx_name **inputs, **outputs;
    size_t input_count, output_count;
    leat_onnx_name **captures; /* what its bodies use of this graph's */
    size_t capture_count;
    const leat_onnx_operator *kind;
    bool is_loop;

    leat_onnx_node *next;     /* in the sorted order */
    leat_onnx_node *consumer; /* that waits for it while it is being sorted */
    size_t sorted_inputs;
    bool is_reached, is_sorted;
};

/* Links the nodes in an order in which they can run: their own, if they can run in that. */
leat_status leat_onnx_sort(leat_onnx_node *nodes, size_t count, leat_onnx_node **first,
                           leat_error *error);

/* ---- graph.c ---- */

/* The names of a graph, or of one call of a function. */
typedef struct leat_onnx_scope {
    leat_onnx *onnx;
    leat_bytes message;
    const leat_onnx_node *holder; /* whose body it is, or NULL */
    const char *prefix;           /* of the names that it gives to values and nodes */
    leat_table names;             /* the keys point into the file */
} leat_onnx_scope;

static inline leat_onnx_name *leat_onnx_look_up(const leat_onnx_scope *scope, leat_bytes text) {
    return leat_table_find(&scope->names, text.data, text.size);
}

/* `kind` is for messages. */
leat_status leat_onnx_define(leat_onnx_scope *graph, const char *kind, leat_bytes text,
                             leat_onnx_name **name);
leat_status leat_onnx_resolve(const leat_onnx_scope *graph, const char *kind, leat_bytes text,
                              leat_onnx_name **name);

/* Those in that field of the scope's message. */
leat_status leat_onnx_add_nodes(leat_onnx_scope *graph, uint32_t field);

/* `holder` is NULL for the model's own graph. */
leat_status leat_onnx_read_graph(leat_onnx *onnx, leat_bytes graph, const leat_onnx_node *holder);

/* ---- body.c ---- */

/* Takes a NodeProto past its next attribute that is a graph. False if there is none. */
bool leat_onnx_next_body(leat_bytes *node, leat_bytes *body);

/* Once all the scope's names are defined. */
leat_status leat_onnx_find_captures(const leat_onnx_scope *scope, leat_onnx_node *node);

/* The graph that is being read owns the result. */
leat_status leat_onnx_read_body(leat_onnx *onnx, const leat_onnx_node *holder, leat_bytes message,
                                const leat_graph **result);

/* A body's inputs get their types from its node, when that is compiled. The second adds those that
 * are captured, once the body's own names are defined. */
leat_status leat_onnx_add_body_input(leat_onnx_scope *scope, leat_bytes info, const char *name,
                                     leat_value **value);
leat_status leat_onnx_add_captures(leat_onnx_scope *scope);

/* ---- function.c ---- */

typedef struct leat_onnx_attribute {
    leat_bytes name;
    leat_bytes value; /* an AttributeProto, whose own name may differ */
    bool is_passed;   /* by a call, or as a function's default */
} leat_onnx_attribute;

typedef struct leat_onnx_call {
    leat_bytes node;
    const leat_onnx_operator *function;
    const struct leat_onnx_call *caller;
    int depth;
} leat_onnx_call;

/* For a node that is in no function: fails if an attribute refers to a function's. */
leat_status leat_onnx_refuse_references(leat_onnx *onnx, leat_bytes node);

/* Takes a NodeProto past its next attribute, but for those that refer to one that is absent. */
bool leat_onnx_next_attribute(const leat_onnx *onnx, leat_bytes *node, leat_onnx_attribute *found);

leat_status leat_onnx_add_call(leat_onnx *onnx, const leat_onnx_node *node,
                               const leat_onnx_operator *function);

#endif
