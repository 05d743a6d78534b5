/* Proves a memory plan sound, sharing no code with the planner. */
#ifndef LEAT_TESTS_GRAPH_CHECKER_H
#define LEAT_TESTS_GRAPH_CHECKER_H

#include "graph/plan/plan.h"

/* In every order that the plan allows, no value or workspace is written over while it is needed. */
bool plan_is_sound(const leat_program *program, const leat_plan *plan, const size_t *needs);

#endif
