/* Naming the record of a batch that made its run fail. */
#ifndef LEAT_BATCH_BLAME_H
#define LEAT_BATCH_BLAME_H

#include "graph/run/runner.h"

/* Runs the suspects apart. If one fails by itself, its number and cause replace `error`. */
void leat_blame_record(leat_runner *runner, const leat_array *inputs, leat_record_span suspects,
                       const leat_run_limits *terms, leat_error *error);

#endif
