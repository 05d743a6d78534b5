/* A part of an array has its rank, and no larger sizes. It starts at `first` along `axis`, unless
 * it spans that axis or that is LEAT_NO_AXIS, and at 0 along the others. */
#ifndef LEAT_GRAPH_RUN_PART_H
#define LEAT_GRAPH_RUN_PART_H

#include "devices/tensor.h"

/* Where the part lies in `whole`, if it lies in one piece; otherwise NULL. */
void *leat_part_in_place(const leat_array *part, const leat_array *whole, int axis, size_t first);

void leat_part_gather(const leat_array *part, const leat_array *whole, int axis, size_t first);
void leat_part_scatter(const leat_array *part, const leat_array *whole, int axis, size_t first);

/* Zeroes the part's place in `whole`. The part needs no data. */
void leat_part_clear(const leat_array *part, const leat_array *whole, int axis, size_t first);

#endif
