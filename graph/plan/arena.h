/* Placing buffers in one arena, so that two share bytes only if one is done with before the other
 * is written. */
#ifndef LEAT_GRAPH_PLAN_ARENA_H
#define LEAT_GRAPH_PLAN_ARENA_H

#include "graph/plan/order.h"

typedef struct leat_buffer {
    size_t size_bytes; /* a multiple of the alignment wanted, and not 0 */
    size_t writer;
    const size_t *enders; /* in order: it is free once these steps have ended */
    size_t ender_count;   /* 0 if it lasts to the end of the run */
    size_t offset;        /* the result */
} leat_buffer;

/* `buffers` are in the order of their writers, and `peak_bytes` is leat_peak_of_buffers of them. A
 * size that overflows comes out as SIZE_MAX. False when memory runs out. */
bool leat_place_buffers(leat_buffer *buffers, size_t count, const leat_order *order,
                        size_t peak_bytes, size_t *arena_bytes);

/* The most bytes that are alive at one time when steps run in order, which no placement can beat.
 */
bool leat_peak_of_buffers(const leat_buffer *buffers, size_t count, size_t step_count,
                          size_t *peak_bytes);

#endif
