/* How the tensors of a file of weights matched a graph's values, whatever the file's format. */
#ifndef LEAT_GRAPH_FORMATS_COMMON_MATCHING_H
#define LEAT_GRAPH_FORMATS_COMMON_MATCHING_H

#include "graph/formats/common/wire.h"
#include "graph/ir/graph.h"

typedef struct leat_matching {
    leat_graph *graph;
    size_t start; /* the graph's clock, before any tensor was bound */
    size_t match_count;
    bool replaces;     /* a weight that the graph had */
    leat_phrase spare; /* the names that matched nothing */
} leat_matching;

static inline leat_matching leat_matching_of(leat_graph *graph) {
    return (leat_matching){graph, .start = graph->clock};
}

/* Call it for each tensor, before that is bound. `value` is NULL if none is named for it. */
void leat_matching_add(leat_matching *matching, leat_bytes name, const leat_value *value);

/* Spare tensors are an error if there are no others, or if they may have been meant for weights
 * that the graph has kept. Otherwise they get a warning, which names `path`. */
leat_status leat_matching_finish(const leat_matching *matching, const char *path,
                                 leat_error *error);

#endif
