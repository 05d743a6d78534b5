/* A graph after the passes, numbered for running, with its weights packed. It holds what is true
 * for any shapes. But for its caches, which any thread may fill, it is immutable. */
#ifndef LEAT_GRAPH_PLAN_PROGRAM_H
#define LEAT_GRAPH_PLAN_PROGRAM_H

#include "graph/ir/node.h"
#include "graph/plan/cache.h"
#include "graph/plan/recipe.h"
#include "kernels/gpu/gpu.h"

#define LEAT_NONE SIZE_MAX

enum {
    LEAT_NO_AXIS = -1
};

/* A value that a run needs. The graph's inputs come first, and a view comes after its root. */
typedef struct leat_slot {
    const leat_value *value;
    size_t writer; /* its step, or LEAT_NONE */
    size_t root;   /* the slot whose bytes it has: its own, unless it is a view */
    size_t place;
    int record_axis; /* if batches split, where records lie; LEAT_NO_AXIS if they share it */

    /* Of a root, counting its views. */
    size_t *readers; /* steps, in order, each once */
    size_t reader_count;
    bool is_output;
    bool is_packed;       /* by some step, on the host */
    bool is_read_as_is;   /* by some step on the host, or as an output */
    size_t direct_output; /* the output whose tensor its step may write into, or LEAT_NONE */
} leat_slot;

/* A step's weights, laid out for one algorithm. */
typedef struct leat_packed {
    size_t size_bytes;
    size_t copy_count; /* 1, or one for each package, in that package's memory */
    bool is_in_slab;   /* its one copy is the program's to free */
    void *copies[];
} leat_packed;

/* A step's kernel, compiled for its device. */
typedef struct leat_compiled {
    leat_gpu_kernel kernel;
    void *handle;
} leat_compiled;

/* A node, at its position in the serial order. */
typedef struct leat_step {
    const leat_node *node;
    size_t *inputs;  /* slots, or LEAT_NONE; the outputs follow them in the program's `operands` */
    size_t *outputs; /* slots */
    bool joins_rows; /* one call can serve the rows of all records in a slice */
    size_t slab_offset;
    struct leat_body *bodies;      /* of control flow; its runner makes and frees them */
    const leat_compiled *compiled; /* on a device, unless it is a copy or a view; else NULL */

    _Atomic(leat_packed *)
        packed[LEAT_MAX_ALGORITHMS]; /* each is published once, with release order */
} leat_step;

typedef struct leat_program {
    leat_graph *graph; /* the program's own; the arrays below live in its region */
    const leat_recipe *recipe;
    leat_pool *pool; /* borrowed */
    leat_cpu cpu;
    leat_memory_budget budget;
    leat_passes disabled_passes;
    bool *broken_ties;         /* by name, as in leat_ties; NULL if it keeps them all */
    bool uses_workspace_limit; /* some operator does */
    bool draws;                /* likewise, random numbers */
    bool is_stepwise;          /* likewise, going through time */
    bool has_bodies;           /* of control flow */

    leat_slot *slots;
    size_t slot_count;
    leat_step *steps;
    size_t step_count;
    size_t *operands;
    bool *is_first_read; /* by operand: no earlier input of its step has the same root */
    size_t operand_count;
    size_t input_count;
    size_t *outputs; /* slots */
    size_t output_count;

    int *batch_axes;          /* of each input, or LEAT_NO_AXIS */
    bool splits;              /* records are proven never to mix */
    leat_phrase split_hazard; /* otherwise, what stands in the way */

    /* Where a record alone has a size of 1 that a batch would have more of, or LEAT_NO_AXIS: the
     * batch axis, or in a model that has none, the first that is fixed at 1. */
    int *input_record_axes, *output_record_axes;
    bool has_batch_of_one; /* it has no batch axis, and its first input has the other kind */

    char *slab;          /* all that was packed at load, in one piece for the sake of huge pages */
    bool is_mapped;      /* the slab lies in the source's pack, and needs no packing */
    size_t copy_count;   /* of packed weights */
    size_t packed_bytes; /* of one copy, at load */
    size_t full_bytes;   /* the same, with no weight taken to be smaller than a float32 */
    size_t constant_bytes; /* that runs read as they are */
    size_t body_bytes;     /* the weights of the bodies that were compiled with it */

    size_t place_count;                                   /* the host among them */
    struct leat_block **device_weights[LEAT_MOST_PLACES]; /* by slot, for each device */

    leat_cache bindings, plans;
} leat_program;

/* The recipe and its source must outlive the program. The rest is as for leat_recipe_apply, and the
 * ties that the samples break are cut. */
leat_status leat_program_create(const leat_recipe *recipe, leat_tensor *const *weights,
                                const leat_array *samples, leat_program **program,
                                leat_error *error);

/* Accepts NULL. */
void leat_program_destroy(leat_program *program);

/* Whether its inputs have those element types and ranks, and it has cut just the ties that they
 * break. Accepts NULL, for any. */
bool leat_program_takes(const leat_program *program, const leat_array *inputs);

/* Fills a list that runs parallel to `operands` with pointers into `arrays`, which has one for each
 * slot. A step's part of the list is what leat_node_call takes. */
void leat_point_operands(const leat_program *program, leat_array *arrays, leat_array **pointers);

static inline size_t leat_program_weight_bytes(const leat_program *program) {
    return program->copy_count * program->packed_bytes + program->constant_bytes +
           program->body_bytes;
}

/* What the budget leaves for frames. */
static inline size_t leat_program_room(const leat_program *program) {
    return program->budget.bytes - leat_program_weight_bytes(program);
}

/* The limit for a run's strings and sequences. */
static inline size_t leat_program_store_bytes(const leat_program *program) {
    return leat_max_size(leat_program_room(program), 1);
}

/* Fails, since a run would need that much beside the weights. */
leat_status leat_refuse_for_budget(const leat_program *program, size_t frame_bytes,
                                   leat_error *error);

static inline bool leat_program_is_dynamic(const leat_program *program) {
    return program->graph->memory_mode == LEAT_MEMORY_DYNAMIC;
}

static inline bool leat_step_is_view(const leat_step *step) {
    return step->node->op->facts & LEAT_OP_VIEW;
}

/* It is a copy or a launch, which a device's queue does. */
static inline bool leat_step_is_queued(const leat_step *step) {
    return step->node->place != LEAT_HOST && !leat_step_is_view(step);
}

static inline bool leat_step_packs(const leat_step *step) {
    return step->node->op->pack && !step->compiled;
}

static inline bool leat_step_reads_on_device(const leat_step *step, size_t input) {
    return step->compiled && !leat_inputs_include(step->compiled->kernel.op->host_inputs, input);
}

/* The slot whose bytes a step reads as that input; NULL if the input is left out. */
static inline const leat_slot *leat_input_root(const leat_program *program, const leat_step *step,
                                               size_t input) {
    size_t slot = step->inputs[input];
    return slot == LEAT_NONE ? NULL : &program->slots[program->slots[slot].root];
}

/* True for one input, of those that have the same root; false if the input is left out. */
static inline bool leat_input_is_first_read(const leat_program *program, const leat_step *step,
                                            size_t input) {
    return program->is_first_read[&step->inputs[input] - program->operands];
}

#endif
