/* Transposes between [N, C, spatial...] and [N, spatial..., C]. Each accepts NULL, and gives it. */
#ifndef LEAT_GRAPH_PASSES_LAYOUT_H
#define LEAT_GRAPH_PASSES_LAYOUT_H

#include "graph/passes/editor.h"

/* Whether the tuned windows take images of that rank. */
bool leat_is_image_rank(int rank);

leat_value *leat_emit_channels_last(leat_editor *editor, leat_value *x, int rank);
leat_value *leat_emit_channels_first(leat_editor *editor, leat_value *x, int rank);

#endif
