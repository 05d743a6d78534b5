/* Running a padded batch as its records, each without its padding. */
#ifndef LEAT_BATCH_MASKED_H
#define LEAT_BATCH_MASKED_H

#include "batch/mask.h"
#include "graph/run/runner.h"

/* As leat_runner_run. `one` has the shapes of one padded record, and has been checked against the
 * program's inputs; `inputs` have `record_count` of them along their record axes, or 1 to share. */
leat_status leat_run_masked(leat_runner *runner, const leat_mask *mask, const leat_array *inputs,
                            const leat_array *one, size_t record_count, leat_tensor **outputs,
                            const leat_run_limits *terms, leat_error *error);

#endif
