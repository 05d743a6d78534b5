/* What the parts of the ONNX reader share. */
#ifndef LEAT_GRAPH_FORMATS_ONNX_READER_H
#define LEAT_GRAPH_FORMATS_ONNX_READER_H

#include "graph/formats/onnx/schema.h"
#include "graph/ir/graph.h"

/* The state of reading one model. */
typedef struct leat_onnx {
    leat_graph *graph;
    const leat_file *file; /* mapped */
    leat_error *error;

    leat_region scratch;   /* for what the graph does not keep */
    leat_table opsets;     /* by domain */
    leat_table operators;  /* by domain and name */
    leat_table data_files; /* by path */
} leat_onnx;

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
    bool is_constant; /* then it has no `op` */

    size_t node_count;
    struct leat_onnx_operator *next; /* in the order of first use */
} leat_onnx_operator;

/* Finds the operators of all the model's nodes, or fails with all those that Leat lacks. */
leat_status leat_onnx_find_operators(leat_onnx *onnx, leat_bytes model);

leat_status leat_onnx_operator_of(leat_onnx *onnx, leat_bytes node, leat_onnx_operator **found);

/* ---- tensor.c ---- */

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
leat_status leat_onnx_read_attributes(leat_onnx *onnx, leat_bytes node, leat_node_spec *spec);

/* Adds the value of a Constant node. `name` is borrowed. */
leat_status leat_onnx_add_constant(leat_onnx *onnx, leat_bytes node, const char *name,
                                   leat_value **value);

/* ---- terminal.c. Each takes a ValueInfoProto, and borrows `name`. ---- */

leat_status leat_onnx_add_input(leat_onnx *onnx, leat_bytes info, const char *name,
                                leat_value **value);
leat_status leat_onnx_add_output(leat_onnx *onnx, leat_bytes info, const char *name,
                                 leat_value *value);

/* ---- order.c ---- */

typedef struct leat_onnx_node leat_onnx_node;

/* A name that a graph defines. */
typedef struct leat_onnx_name {
    const char *text;
    leat_onnx_node *producer; /* NULL for an input or an initializer */
    leat_value *value;        /* once it has been added */
    bool is_output;
} leat_onnx_name;

/* A node that is yet to be added. Names that are left out are NULL, and never last. */
struct leat_onnx_node {
    leat_bytes message;
    const char *name;
    leat_onnx_name **inputs, **outputs;
    size_t input_count, output_count;

    leat_onnx_node *next;     /* in the sorted order */
    leat_onnx_node *consumer; /* that waits for it while it is being sorted */
    size_t sorted_inputs;
    bool is_reached, is_sorted;
};

/* Links the nodes in an order in which they can run: their own, if they can run in that. */
leat_status leat_onnx_sort(leat_onnx_node *nodes, size_t count, leat_onnx_node **first,
                           leat_error *error);

/* ---- graph.c ---- */

leat_status leat_onnx_read_graph(leat_onnx *onnx, leat_bytes graph);

#endif
