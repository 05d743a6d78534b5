/* Bringing a program's constants into memory: packed, or as they are. */
#ifndef LEAT_GRAPH_PLAN_WEIGHTS_H
#define LEAT_GRAPH_PLAN_WEIGHTS_H

#include "graph/plan/program.h"

/* Reads the constants that runs read, and packs each step's for its first algorithm; or takes both
 * from `image`, which may be NULL, if that was made for such a program. */
leat_status leat_weights_load(leat_program *program, const leat_image *image, leat_error *error);

/* The step's packed weights for an algorithm, which are made if need be; NULL if it has none. Any
 * thread may call it. */
leat_status leat_weights_packed(const leat_program *program, leat_step *step, int algorithm,
                                const leat_packed **packed, leat_error *error);

/* Accepts NULL. */
void leat_packed_destroy(leat_packed *packed);

#endif
