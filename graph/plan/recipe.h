/* What a model is compiled from: a sealed graph, and the user's choices. It never changes, so each
 * version of the weights, and each set of input types, gets a program of its own from it. */
#ifndef LEAT_GRAPH_PLAN_RECIPE_H
#define LEAT_GRAPH_PLAN_RECIPE_H

#include "graph/ir/graph.h"
#include "graph/passes/passes.h"
#include "graph/plan/ties.h"
#include "kernels/cpu/cpu.h"

#include <leat/sched.h>

typedef struct leat_memory_budget {
    size_t bytes;
    bool is_given; /* by the user; otherwise it is what the machine has */
} leat_memory_budget;

typedef struct leat_recipe {
    leat_graph *source;
    LEAT_LIST_OF(leat_terminal) inputs, outputs; /* with values of the source */
    leat_ties ties;     /* of the inputs; a body has none, since its node sees to them */
    bool needs_samples; /* an input's rank is not declared */
    bool is_body;       /* of control flow */

    leat_pool *pool;   /* borrowed */
    bool has_one_copy; /* of packed weights, however many packages the pool has */
    bool is_for_pack;  /* its image is saved, so must hold nothing that the heap held before */
    leat_cpu cpu;
    leat_precision precision; /* one that the CPU has */
    leat_device *device;      /* for the nodes that have no wish; or NULL */
    leat_passes disabled_passes;
    leat_memory_mode memory_mode;
    leat_memory_budget budget;
} leat_recipe;

/* A recipe for a body of `outer`'s, with the same choices. It takes its own reference. */
void leat_recipe_inherit(leat_recipe *recipe, const leat_recipe *outer, leat_graph *body);

/* Fills the inputs and outputs, given the source: those that are chosen, or with none its own. It
 * fails if they need unknown operators. Call leat_recipe_deinit whatever the result. */
leat_status leat_recipe_choose(leat_recipe *recipe, const leat_value_id *chosen,
                               size_t chosen_count, leat_error *error);
void leat_recipe_deinit(leat_recipe *recipe);

/* Makes the graph that the passes start from; free it whatever the result. `weights` has, by value,
 * those that replace the source's, and may be NULL. `samples` has an array for each input, if
 * needed. */
leat_status leat_recipe_apply(const leat_recipe *recipe, leat_tensor *const *weights,
                              const leat_array *samples, leat_graph **graph, leat_error *error);

/* Whether the shapes of these inputs suit the nodes, which is far quicker to learn than to compile.
 */
leat_status leat_recipe_try(const leat_recipe *recipe, leat_tensor *const *weights,
                            const leat_array *inputs, leat_error *error);

/* Such as "the memory budget is 1024 bytes". */
leat_phrase leat_budget_phrase(leat_memory_budget budget);

#endif
