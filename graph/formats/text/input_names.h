/* The inputs of ONNX's and users' operators go by their order, whatever a text graph calls them. */
#ifndef LEAT_GRAPH_FORMATS_TEXT_INPUT_NAMES_H
#define LEAT_GRAPH_FORMATS_TEXT_INPUT_NAMES_H

#include "graph/ir/graph.h"

/* Refuses a name that means another place than `index`: ONNX's own for that, or one such as _2. */
leat_status leat_check_input_name(const leat_op *op, const char *name, size_t index,
                                  leat_error *error);

#endif
