/* The operator interface. One const descriptor is all there is to an operator; its steps are apart
 * because they happen at different rates. The caller adds the node's name to any message. */
#ifndef LEAT_KERNELS_OP_H
#define LEAT_KERNELS_OP_H

#include "base/error.h"
#include "base/sizes.h"
#include "kernels/attribute.h"
#include "kernels/type.h"

#include <limits.h>

typedef struct leat_op leat_op;
typedef struct leat_cpu leat_cpu;

/* What a shape rule sees. Every input has a dtype and a rank, but a dimension may be symbolic or
 * unknown. The rule refuses what is certainly wrong, and leaves unknown what it cannot say: a
 * dimension, or a whole output. It is then asked again with numbers, and at last with the inputs'
 * data, when it must answer. A run never starts on shapes that the rule has not seen as numbers. */
typedef struct leat_inference {
    const leat_op *op;
    const void *params;
    const leat_type *const *inputs; /* NULL where an optional one is left out */
    size_t input_count;
    leat_type *outputs; /* zeroed; the rule sets dtype, rank and dims */
    size_t output_count;
    leat_error *error;
    leat_dim tracked[LEAT_MAX_TRACKED]; /* see leat_track_output */
} leat_inference;

/* One node on actual arrays. It is shared by the threads that run its tiles. */
typedef struct leat_call {
    const leat_op *op;
    const void *params;
    const leat_cpu *cpu;
    const leat_array *const *inputs; /* NULL where an optional one is left out */
    size_t input_count;
    const leat_array *const *outputs; /* not all empty: such a call is skipped */
    size_t output_count;
    int algorithm;
    const void *packed; /* what `pack` wrote for that algorithm */
    void *workspace;    /* shared by all tiles and phases; aligned to 64 bytes */
} leat_call;

/* One thread's share of a call. */
typedef struct leat_work {
    int phase;
    size_t begin, end; /* tiles; never an empty range */
    void *scratch;     /* this thread's alone; aligned to 64 bytes */
    leat_error *error;
} leat_work;

/* Arrives zeroed. */
typedef struct leat_choice {
    int algorithm; /* below LEAT_MAX_ALGORITHMS */
    size_t workspace_bytes;
    size_t scratch_bytes;
} leat_choice;

enum leat_op_fact {
    /* The outputs depend on the inputs alone, so a node of constants is computed once. */
    LEAT_OP_PURE = 1 << 0,
    /* Output 0, the only one, is input 0's bytes under another shape. There is no `run`. */
    LEAT_OP_VIEW = 1 << 1,
    /* Output 0 may be given the bytes of any input of its own shape and element size. */
    LEAT_OP_IN_PLACE = 1 << 2,
    /* Where `records` maps each axis but the last to itself, the rows of several records may come
     * as one call, shaped [1, ..., rows, columns]. Its choice must not depend on the row count. */
    LEAT_OP_ROW_WISE = 1 << 3,
    /* Each element of output 0 depends only on the inputs' at that position, after broadcasting. */
    LEAT_OP_ELEMENT_WISE = 1 << 4,
    /* It has one input, and its params are a leat_activation that says all that it does. */
    LEAT_OP_ACTIVATION = 1 << 5,
    /* Along an axis that its shape inputs stretch, the output repeats itself. */
    LEAT_OP_REPEATS = 1 << 6,
};

enum {
    LEAT_ANY_COUNT = INT_MAX,
    LEAT_MAX_ALGORITHMS = 4,
    LEAT_MIXES = -1
};

#define LEAT_INPUT(index) ((uint32_t)1 << (index))

struct leat_op {
    const char *name;
    const char *domain; /* NULL for ONNX's own */
    int since, until;   /* opsets, inclusive; 0 for no bound */
    int min_inputs;     /* these are never left out; with LEAT_ANY_COUNT, none is */
    int max_inputs;
    int max_outputs; /* 0 means 1 */
    unsigned facts;
    int phase_count; /* 0 means 1. All tiles of a phase end before the next phase starts. */

    /* Inputs, as LEAT_INPUT bits, whose data only the shape rule reads, and only to learn the
     * output's shape. They may depend on the batch size without mixing records. */
    uint32_t shape_inputs;
    /* Inputs that are always constants, whose data `pack` reads and `run` does not. */
    uint32_t packed_inputs;

    const void *variant; /* for the operators of a family that share their functions */

    /* Once per node: reads the attributes into `params_bytes` of zeroed params. */
    size_t params_bytes;
    leat_status (*configure)(leat_config *config);

    /* When the node is added, and again if an input's shape changes. */
    leat_status (*shape)(leat_inference *node);

    /* With the outputs' types filled in: if records lie along `axis` of that input, the axis of the
     * outputs along which they still lie apart and in order, or LEAT_MIXES. The caller checks that
     * the inputs agree and that the batch size appears on that axis alone. No rule: it mixes. */
    int (*records)(const leat_inference *node, size_t input, int axis);

    /* Once per set of shapes; the arrays have no data. Optional. */
    void (*choose)(const leat_call *call, leat_choice *choice);

    /* Once per algorithm, seeing the packed inputs only; algorithm 0 is packed at load. */
    size_t (*packed_bytes)(const leat_call *call);
    void (*pack)(const leat_call *call, void *packed);

    /* Per run. Without `tiles` each phase has one. The bytes of the result must depend neither on
     * how the tiles are shared out, nor on the batch size. */
    size_t (*tiles)(const leat_call *call, int phase);
    leat_status (*run)(const leat_call *call, const leat_work *work);
};

static inline int leat_phase_count(const leat_op *op) {
    return op->phase_count ? op->phase_count : 1;
}

static inline size_t leat_tile_count(const leat_call *call, int phase) {
    return call->op->tiles ? call->op->tiles(call, phase) : 1;
}

/* NULL for an input that is left out, in the middle or at the end. */
static inline const leat_type *leat_input_type(const leat_inference *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

static inline const leat_array *leat_input(const leat_call *call, size_t index) {
    return index < call->input_count ? call->inputs[index] : NULL;
}

/* Fails a shape rule or a run, given its leat_inference or leat_work. */
#define LEAT_REFUSE(context, ...) LEAT_FAIL((context)->error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

/* The items that a range of tiles covers, where each tile but the last has `per_tile` of them. */
typedef struct leat_span {
    size_t begin, end;
} leat_span;

static inline leat_span leat_work_span(const leat_work *work, size_t per_tile, size_t total) {
    return (leat_span){work->begin * per_tile, leat_min_size(work->end * per_tile, total)};
}

#endif
