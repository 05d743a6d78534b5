/* What TVM's nodes become in a graph of Leat's. The strings are copied. */
#ifndef LEAT_GRAPH_FORMATS_TVM_CALLS_H
#define LEAT_GRAPH_FORMATS_TVM_CALLS_H

#include "graph/formats/tvm/entries.h"

typedef struct leat_tvm_call_node {
    const char *name, *function;
    bool flattens; /* the function takes each operand as a vector */
    leat_tvm_entry **inputs, *outputs;
    size_t input_count, output_count;
} leat_tvm_call_node;

/* These give the entries their values. */
leat_status leat_tvm_add_input(leat_graph *graph, const char *name, leat_tvm_entry *entry,
                               leat_error *error);
leat_status leat_tvm_add_call(leat_graph *graph, const leat_tvm_call_node *call, leat_error *error);

#endif
