/* Indices that only count. Exporters write x[rows, columns] so, with a Range for each axis; and a
 * Range over the batch would keep it from being split. */
#ifndef LEAT_GRAPH_PASSES_SIMPLIFY_COUNTING_H
#define LEAT_GRAPH_PASSES_SIMPLIFY_COUNTING_H

#include "graph/ir/graph.h"

/* A tensor of integers in which each is `first` plus the sum of its coordinates times the slopes.
 */
typedef struct leat_counting {
    leat_dim first;
    leat_dim slopes[LEAT_MAX_RANK];
} leat_counting;

/* False unless the value is such a tensor, of a known shape. */
bool leat_match_counting(const leat_value *value, leat_counting *found);

/* The Concat that puts the indices of a GatherND or a ScatterND together, with an input for each
 * place in a tuple; or NULL. */
const leat_node *leat_match_tuples(const leat_value *indices);

#endif
