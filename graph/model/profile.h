/* Profiles from the inside. */
#ifndef LEAT_GRAPH_MODEL_PROFILE_H
#define LEAT_GRAPH_MODEL_PROFILE_H

#include "graph/model/model.h"

/* Where a run on `runner` is to add its times. The profile's first run ties it to that runner. */
leat_status leat_profile_times(leat_profile *profile, const leat_model *model, leat_runner *runner,
                               leat_step_time **times, leat_error *error);

#endif
