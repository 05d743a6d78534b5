/* How records pass through a program: the proof that lets a batch be cut into slices. */
#ifndef LEAT_GRAPH_PLAN_RECORDS_H
#define LEAT_GRAPH_PLAN_RECORDS_H

#include "graph/plan/program.h"

/* Fills in `batch_axes`, `splits` or `split_hazard`, each slot's `record_axis` and each step's
 * `joins_rows`. */
leat_status leat_trace_records(leat_program *program, leat_error *error);

#endif
