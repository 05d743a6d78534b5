/* What a program keeps on its devices: kernels and weights. */
#ifndef LEAT_GRAPH_PLAN_OFFLOAD_H
#define LEAT_GRAPH_PLAN_OFFLOAD_H

#include "graph/plan/program.h"

/* Counts the places, and gives each step on a device its kernel. `registry` may be NULL. */
leat_status leat_offload_compile(leat_program *program, const leat_registry *registry,
                                 leat_error *error);

/* Copies each constant to each device that reads it, and waits for that. */
leat_status leat_offload_weights(leat_program *program, leat_error *error);

void leat_offload_deinit(leat_program *program);

#endif
