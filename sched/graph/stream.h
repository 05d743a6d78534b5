/* An ordered stream is a graph with cycles: a task for each stage and slot. Item n takes slot
 * n % capacity through the stages, and then that slot goes back to the source for a later item. A
 * serial stage also passes its turn from each slot to the next, round and round:
 *
 *     slot 0:  source -> stage -> sink -> (source)
 *                 |                |
 *     slot 1:  source -> stage -> sink -> (source)
 *                 |                |
 *             (slot 0)         (slot 0)
 *
 * Counters clear themselves as their tasks start, so the same edges serve every lap. */
#ifndef LEAT_SCHED_GRAPH_STREAM_H
#define LEAT_SCHED_GRAPH_STREAM_H

#include "sched/graph/tally.h"

/* Sets a tally as if the lap before the first had just ended. */
void leat_stream_prime(const leat_taskgraph *graph, leat_tally *tally);

#endif
