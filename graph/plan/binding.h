/* A program's shapes and algorithms for one set of input shapes. Immutable, and cached. */
#ifndef LEAT_GRAPH_PLAN_BINDING_H
#define LEAT_GRAPH_PLAN_BINDING_H

#include "graph/plan/program.h"

typedef struct leat_decision {
    bool late;  /* its shapes depend on data, so it is decided when it runs */
    bool empty; /* there is nothing to compute */
    leat_choice choice;
    const leat_packed *packed; /* or NULL */
    size_t work;               /* bytes of results, and multiply-adds; each takes about as long */
} leat_decision;

typedef struct leat_binding {
    leat_shared shared; /* release it with leat_shared_release */

    /* Per slot. Constants and formulas have their data; a late step's outputs are zeroed. */
    leat_array *arrays;
    leat_decision *decisions; /* per step */
    size_t *needs;            /* bytes of the arena; see leat_need_count */
    size_t *own_needs;        /* the same, less the results that go straight into the outputs */
    bool has_late_steps;
    size_t workspace_limit;
    size_t scratch_bytes; /* the most that a step takes on each thread */

    /* Of exact plans, serial and parallel, plus 1; 0 until they are first asked for. Relaxed. */
    atomic_size_t arena_bytes[2];

    size_t live_bytes; /* the most that values take at one time, in the serial order */
    size_t input_bytes, result_bytes, output_bytes; /* the second is of all steps together */
    size_t work;                                    /* that of its steps, and the inputs' bytes */
} leat_binding;

/* Otherwise outputs are made when the run ends, and the batch is never cut. */
static inline bool leat_binding_knows_outputs(const leat_program *program,
                                              const leat_binding *binding) {
    return !binding->has_late_steps && !leat_program_is_dynamic(program);
}

/* A run needs bytes for each slot, then for each step's workspace. */
static inline size_t leat_need_count(const leat_program *program) {
    return program->slot_count + program->step_count;
}

static inline size_t leat_workspace_need(const leat_program *program, size_t step) {
    return program->slot_count + step;
}

/* Sizes the program's cache. False when memory runs out. */
bool leat_bindings_init(leat_program *program);

/* `inputs` have been checked against the program's; their data is not read. Any thread may call
 * this and leat_decide. */
leat_status leat_bind(leat_program *program, const leat_array *inputs, leat_binding **binding,
                      leat_error *error);

/* Chooses how a step runs, given a call that has all its shapes and its workspace limit. */
leat_status leat_decide(const leat_program *program, leat_step *step, const leat_call *call,
                        leat_decision *decision, leat_error *error);

#endif
