/* Which columns of a table feed which input, where a user or a pack has said. */
#ifndef LEAT_GRAPH_MODEL_COLUMNS_H
#define LEAT_GRAPH_MODEL_COLUMNS_H

#include "graph/model/model.h"

/* The elements in one record of an input, or 0 if that is not fixed. */
size_t leat_port_width(const leat_port *port, int record_axis);

/* Gives a copy of the model's inputs, in which the chosen columns replace a pack's. The names stay
 * borrowed. Free `*inputs` with leat_free, whether or not this succeeds. */
leat_status leat_choose_columns(const leat_model *model, const leat_columns *chosen, size_t count,
                                leat_terminal **inputs, leat_error *error);

#endif
