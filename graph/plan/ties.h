/* Input sizes that have one name are *tied*: the passes take them to be equal. Files do not always
 * mean that, so inputs that break a tie get a program in which that name's sizes are all apart. */
#ifndef LEAT_GRAPH_PLAN_TIES_H
#define LEAT_GRAPH_PLAN_TIES_H

#include "graph/ir/graph.h"

typedef struct leat_input_axis {
    size_t input;
    int axis;
} leat_input_axis;

typedef struct leat_tie {
    leat_input_axis first, other; /* where the name is first used, and a later place */
    size_t name;                  /* its number, among those that are used more than once */
} leat_tie;

/* A zeroed one has no ties. */
typedef struct leat_ties {
    LEAT_LIST_OF(leat_tie) list; /* those of one name are neighbours */
    size_t name_count;
} leat_ties;

/* Deinit them whatever the result. */
leat_status leat_ties_init(leat_ties *ties, const leat_terminal *inputs, size_t input_count,
                           leat_error *error);
void leat_ties_deinit(leat_ties *ties);

/* In the rest, `arrays` has one for each input, of its declared rank. */

/* NULL if all hold. */
const leat_tie *leat_ties_find_broken(const leat_ties *ties, const leat_array *arrays);

/* Fills `is_broken`, which has one for each name and starts zeroed. */
void leat_ties_mark(const leat_ties *ties, const leat_array *arrays, bool *is_broken);

/* Whether that is what the arrays would be marked with. NULL stands for none broken. */
bool leat_ties_match(const leat_ties *ties, const leat_array *arrays, const bool *is_broken);

/* Gives each size with a broken name a symbol of its own. The graph has the same inputs. */
void leat_ties_cut(const leat_ties *ties, const bool *is_broken, leat_graph *graph);

#endif
