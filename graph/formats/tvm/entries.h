/* A TVM graph's *entries* are the outputs of all its nodes, in order; its attributes describe each.
 */
#ifndef LEAT_GRAPH_FORMATS_TVM_ENTRIES_H
#define LEAT_GRAPH_FORMATS_TVM_ENTRIES_H

#include "graph/ir/graph.h"

#include <cJSON.h>

typedef struct leat_tvm_entry {
    leat_array array;
    const char *device; /* a back end's name; NULL where the graph is for the CPU alone */
    leat_value *value;  /* once its node has been read */
} leat_tvm_entry;

/* `attributes` is the graph's "attrs". */
leat_status leat_tvm_read_entries(const cJSON *attributes, leat_tvm_entry *entries, size_t count,
                                  leat_error *error);

#endif
