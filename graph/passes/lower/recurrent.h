#ifndef LEAT_GRAPH_PASSES_LOWER_RECURRENT_H
#define LEAT_GRAPH_PASSES_LOWER_RECURRENT_H

#include "graph/passes/editor.h"

/* Replaces a recurrent node whose weights are constants with one of that operator, which packs them
 * ahead. */
void leat_lower_recurrent(leat_editor *editor, const leat_node *node, const char *packed_name);

#endif
