/* Reading and changing the number of records in the shapes of a program's inputs. */
#ifndef LEAT_GRAPH_PLAN_BATCH_AXES_H
#define LEAT_GRAPH_PLAN_BATCH_AXES_H

#include "graph/plan/program.h"

/* Gives the inputs' batch axes that size. */
void leat_resize_batch(const leat_program *program, leat_array *inputs, size_t record_count);

/* Makes the shapes of a batch of that size those of `count` of its records. */
void leat_take_records(const leat_program *program, leat_array *inputs, size_t batch_size,
                       size_t count);

/* 0 unless batches split and all batch axes have one size; they may differ, where one is broadcast.
 */
size_t leat_count_records(const leat_program *program, const leat_array *inputs);

#endif
