/* Missing values are NaN to a model. One that imputes them, or is a forest, has an answer all the
 * same. Any other passes the NaN on, and then the record has failed. */
#ifndef LEAT_JOBS_GAPS_H
#define LEAT_JOBS_GAPS_H

#include "jobs/feed/chunk.h"

#include <leat/model.h>

/* Fails each computed record that had a gap, and has NaN among its outputs. */
leat_status leat_judge_gaps(const leat_model *model, leat_chunk *chunk, leat_error *error);

#endif
