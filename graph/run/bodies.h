/* The bodies of a program's control flow, each compiled to a runner of its own. A body whose
 * inputs' types cannot be known beforehand is compiled for each set of element types and ranks that
 * it meets.
 */
#ifndef LEAT_GRAPH_RUN_BODIES_H
#define LEAT_GRAPH_RUN_BODIES_H

#include "graph/run/runner.h"

/* Gives each control step its bodies, and counts their weights among the program's. Deinit them
 * whether or not this succeeds. */
leat_status leat_bodies_init(leat_program *program, uint64_t idle_ns, leat_error *error);
void leat_bodies_deinit(leat_program *program);

/* The runner lasts as long as the step. Any thread may call these two. */
leat_status leat_body_runner(const leat_step *step, size_t index, const leat_array *inputs,
                             leat_runner **runner, leat_error *error);

/* Calls `visit` for each runner that the program's bodies have so far, however deep. */
typedef void leat_runner_fn(leat_runner *runner, void *context);
void leat_visit_bodies(const leat_program *program, leat_runner_fn *visit, void *context);

#endif
