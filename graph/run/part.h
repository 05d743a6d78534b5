/* A part of an array: a stretch of one axis, from `first` on, with all of the other axes. With
 * LEAT_NO_AXIS it is the whole. */
#ifndef LEAT_GRAPH_RUN_PART_H
#define LEAT_GRAPH_RUN_PART_H

#include "devices/tensor.h"

/* Where the part lies in `whole`, if it lies in one piece; otherwise NULL. */
void *leat_part_in_place(const leat_array *part, const leat_array *whole, int axis, size_t first);

void leat_part_gather(const leat_array *part, const leat_array *whole, int axis, size_t first);
void leat_part_scatter(const leat_array *part, const leat_array *whole, int axis, size_t first);

#endif
