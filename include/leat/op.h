/* Operators. One const descriptor is all there is to one, be it built in or yours; its steps are
 * apart because they happen at different rates.
 *
 * An operator starts no thread, never waits, and gets memory only from its arguments. Any of its
 * steps may be called on several threads at once. Leat puts the node's name before its messages. */
#ifndef LEAT_OP_H
#define LEAT_OP_H

#include <leat/status.h>
#include <leat/tensor.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct leat_op leat_op;
typedef struct leat_registry leat_registry;

/* ---- Dimensions: numbers, or expressions in the free sizes of a graph's inputs ----
 *
 * Arithmetic never fails: what overflows, divides by zero, grows too long or has an unknown operand
 * is unknown. A dimension lasts only as long as the call of the rule that was given it. */

typedef struct leat_expr leat_expr;

typedef struct leat_dim {
    int64_t number; /* where `expr` is NULL */
    const leat_expr *expr;
} leat_dim;

static inline leat_dim leat_dim_of(int64_t number) {
    leat_dim dim = {number, NULL};
    return dim;
}

LEAT_API leat_dim leat_dim_unknown(void);

static inline bool leat_dim_is_number(leat_dim dim) {
    return !dim.expr;
}

static inline bool leat_dim_is(leat_dim dim, int64_t number) {
    return !dim.expr && dim.number == number;
}

LEAT_API bool leat_dim_is_known(leat_dim dim);

/* Each is true only where that is certain, whatever the symbols turn out to be. */
LEAT_API bool leat_dim_equal(leat_dim a, leat_dim b);
LEAT_API bool leat_dim_differs(leat_dim a, leat_dim b);
LEAT_API bool leat_dim_at_most(leat_dim a, leat_dim b);

LEAT_API leat_dim leat_dim_add(leat_dim a, leat_dim b);
LEAT_API leat_dim leat_dim_sub(leat_dim a, leat_dim b);
LEAT_API leat_dim leat_dim_mul(leat_dim a, leat_dim b);
LEAT_API leat_dim leat_dim_div(leat_dim a, leat_dim b); /* rounds down */
LEAT_API leat_dim leat_dim_div_up(leat_dim a, leat_dim b);
LEAT_API leat_dim leat_dim_min(leat_dim a, leat_dim b);
LEAT_API leat_dim leat_dim_max(leat_dim a, leat_dim b);
LEAT_API leat_dim leat_dim_product(const leat_dim *dims, int count);

/* The size that two sizes broadcast to, supposing that they can. */
LEAT_API leat_dim leat_dim_broadcast(leat_dim a, leat_dim b);

/* ---- Types: what is known of a value before it is computed ---- */

/* Integer and bool tensors up to this size, which is what shapes are computed with, have their
 * elements followed symbolically. */
enum {
    LEAT_MAX_TRACKED = 64
};

/* A zeroed type is wholly unknown; one that has a dtype has a rank too. */
typedef struct leat_type {
    leat_dtype dtype;
    int rank;
    leat_dim dims[LEAT_MAX_RANK];
    const leat_dim *elements; /* of a tracked tensor, any of which may be unknown; or NULL */
    const void *data;         /* of a small constant, or of any value once a run has it; or NULL */
} leat_type;

/* ---- Attributes ---- */

typedef enum leat_attribute_kind {
    LEAT_ATTRIBUTE_OTHER = 0, /* a kind that no operator reads */
    LEAT_ATTRIBUTE_INT = 1,
    LEAT_ATTRIBUTE_FLOAT = 2,
    LEAT_ATTRIBUTE_STRING = 3,
    LEAT_ATTRIBUTE_INTS = 4,
    LEAT_ATTRIBUTE_FLOATS = 5,
    LEAT_ATTRIBUTE_TENSOR = 6,
    LEAT_ATTRIBUTE_STRINGS = 7,
    LEAT_ATTRIBUTE_GRAPH = 8, /* Leat's own, for the control flow in ONNX files */
} leat_attribute_kind;

typedef struct leat_ints {
    const int64_t *items;
    size_t count;
} leat_ints;

typedef struct leat_floats {
    const float *items;
    size_t count;
} leat_floats;

typedef struct leat_strings {
    const char *const *items;
    size_t count;
} leat_strings;

typedef struct leat_attribute {
    const char *name;
    leat_attribute_kind kind;
    __extension__ union {
        int64_t integer;
        float real;
        const char *string;
        leat_ints ints;
        leat_floats floats;
        const leat_array *tensor;
        leat_strings strings;
        const struct leat_graph *graph;
    };
} leat_attribute;

enum {
    LEAT_MAX_ATTRIBUTES = 64
};

typedef struct leat_config {
    const leat_op *op;
    int opset;
    void *params; /* may keep pointers into the attributes */
    leat_error *error;

    /* For the functions below. */
    const leat_attribute *attributes;
    size_t attribute_count;
    uint64_t read;      /* a bit for each attribute */
    leat_status status; /* of the first reader that failed */
    struct leat_region *region;
} leat_config;

/* These need no checks: an attribute of the wrong kind gives the fallback, and fails the node
 * afterwards. So does one that was never asked for, since ignoring it could give a wrong number. */
LEAT_API int64_t leat_config_int(leat_config *config, const char *name, int64_t fallback);
LEAT_API float leat_config_float(leat_config *config, const char *name, float fallback);
LEAT_API const char *leat_config_string(leat_config *config, const char *name,
                                        const char *fallback);
LEAT_API leat_ints leat_config_ints(leat_config *config,
                                    const char *name); /* NULL items if absent */
LEAT_API leat_floats leat_config_floats(leat_config *config, const char *name);
LEAT_API leat_strings leat_config_strings(leat_config *config, const char *name);
LEAT_API const leat_array *leat_config_tensor(leat_config *config, const char *name);

/* The index of a string in `words`, which ends with NULL and starts with the default. */
LEAT_API int leat_config_word(leat_config *config, const char *name, const char *const *words);

/* Zeroed memory that lasts as long as the params, for what has no fixed size; NULL if it runs out.
 */
LEAT_API void *leat_config_alloc(leat_config *config, size_t count, size_t item_bytes);

LEAT_API bool leat_config_has(const leat_config *config, const char *name);
LEAT_API void leat_config_require(leat_config *config, const char *name);
LEAT_API void leat_config_ignore(leat_config *config, const char *name);

/* ---- The descriptor ---- */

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

    bool is_sizing;         /* this pass only sizes the values, and no workspace is chosen by it */
    size_t workspace_limit; /* in bytes; 0 while sizing */

    leat_dim tracked[LEAT_MAX_TRACKED]; /* Leat's own */
} leat_inference;

/* One node on actual arrays. It is shared by the threads that run its tiles. */
typedef struct leat_call {
    const leat_op *op;
    const void *params;
    const struct leat_cpu *cpu;      /* Leat's own */
    const leat_array *const *inputs; /* NULL where an optional one is left out */
    size_t input_count;
    const leat_array *const *outputs; /* not all empty: such a call is skipped */
    size_t output_count;
    int algorithm;
    const void *packed;               /* what `pack` wrote for that algorithm */
    void *workspace;                  /* shared by all tiles and phases; aligned to 64 bytes */
    size_t workspace_limit;           /* for `choose`: the most bytes that it should ask for */
    const struct leat_origin *origin; /* Leat's own */
} leat_call;

/* One thread's share of a call. */
typedef struct leat_work {
    int phase;
    size_t begin, end; /* tiles; never an empty range */
    void *scratch;     /* this thread's alone; aligned to 64 bytes */
    leat_error *error;
    struct leat_store *store; /* Leat's own */
} leat_work;

/* Room for a string of `length` bytes that the operator makes, terminated already, which lasts
 * until the run ends. An output may also point at an input's strings, or an attribute's. When
 * memory runs out it gives NULL: then return LEAT_OUT_OF_MEMORY. */
LEAT_API char *leat_work_string(const leat_work *work, size_t length);

/* Arrives zeroed. */
typedef struct leat_choice {
    int algorithm; /* below LEAT_MAX_ALGORITHMS */
    size_t workspace_bytes;
    size_t scratch_bytes;
    size_t
        work; /* in multiply-adds, where the arrays' sizes do not show it; it only wakes workers */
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
    /* Along an axis that its shape inputs stretch, the output repeats itself. */
    LEAT_OP_REPEATS = 1 << 5,
    /* Its shape rule or `choose` goes by the workspace limit. See leat_workspace_limit. */
    LEAT_OP_USES_WORKSPACE_LIMIT = 1 << 6,
};

enum {
    LEAT_ANY_COUNT = INT32_MAX,
    LEAT_MAX_ALGORITHMS = 4,
    LEAT_MIXES = -1
};

#define LEAT_INPUT(index) ((uint32_t)1 << (index))

struct leat_op {
    const char *name;
    const char *domain; /* such as "com.acme"; NULL for ONNX's own */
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
     * the inputs agree and that the batch size appears on that axis alone. Without a rule, or
     * without LEAT_OP_PURE, it mixes. */
    int (*records)(const leat_inference *node, size_t input, int axis);

    /* Once per set of shapes; the arrays have no data. Optional. */
    void (*choose)(const leat_call *call, leat_choice *choice);

    /* Once per algorithm, seeing the packed inputs only, and `packed_bytes` only their shapes;
     * algorithm 0 is packed when a model is compiled. */
    size_t (*packed_bytes)(const leat_call *call);
    void (*pack)(const leat_call *call, void *packed);

    /* Leat's own: whether `run` can safely read packed bytes that come from a .leat file. The
     * weights of a user's operator are always packed anew. */
    bool (*accepts_packed)(const leat_call *call, const void *packed);

    /* Per run. Without `tiles` each phase has one. The bytes of the result must depend neither on
     * how the tiles are shared out, nor on the batch size. */
    size_t (*tiles)(const leat_call *call, int phase);
    leat_status (*run)(const leat_call *call, const leat_work *work);
};

/* NULL for an input that is left out, in the middle or at the end. */
static inline const leat_type *leat_input_type(const leat_inference *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : NULL;
}

static inline const leat_array *leat_input(const leat_call *call, size_t index) {
    return index < call->input_count ? call->inputs[index] : NULL;
}

/* ---- For shape rules ---- */

/* An input that is left out passes these three. */
LEAT_API leat_status leat_expect_dtype(leat_inference *node, size_t input, leat_dtypes allowed);
LEAT_API leat_status leat_expect_same_dtype(leat_inference *node, size_t input, size_t other);
LEAT_API leat_status leat_expect_rank(leat_inference *node, size_t input, int least, int most);

/* Checks an axis, which may count from the end, and gives it from the start. */
LEAT_API leat_status leat_expect_axis(leat_inference *node, int64_t axis, int rank, int *resolved);

/* Gives output 0 the dtype and shape of an input. */
LEAT_API void leat_output_like(leat_inference *node, size_t input);

/* Widens the shape in `result` by NumPy's rule to take in `rank` more dimensions. */
LEAT_API leat_status leat_broadcast(leat_inference *node, leat_type *result, const leat_dim *dims,
                                    int rank);

/* The `records` rule of an operator that broadcasts its inputs and mixes nothing. */
LEAT_API int leat_records_broadcast(const leat_inference *node, size_t input, int axis);

/* The lesser of what the operator would like and what the memory budget leaves; 0 while sizing. A
 * rule that calls it is asked in each pass of planning, if it has LEAT_OP_USES_WORKSPACE_LIMIT. */
LEAT_API size_t leat_workspace_limit(const leat_inference *node, size_t wanted_bytes);

/* ---- Registries: sets of users' operators. One thread fills one, before any graph has it. ---- */

LEAT_API leat_status leat_registry_create(leat_registry **registry, leat_error *error);

/* Drops the caller's reference; graphs have their own. Accepts NULL. */
LEAT_API void leat_registry_destroy(leat_registry *registry);

/* The descriptor is copied, but not what it points to. `op_size` is sizeof(leat_op). The operator
 * goes before any built-in one of its name, and fails if the registry has one for the same opset.
 */
LEAT_API leat_status leat_registry_add(leat_registry *registry, const leat_op *op, size_t op_size,
                                       leat_error *error);

/* Loads the shared library at `path`, which runs its code, and calls its leat_plugin_register. The
 * library stays loaded for good. After a failure the registry is as it was. */
LEAT_API leat_status leat_registry_load(leat_registry *registry, const char *path,
                                        leat_error *error);

/* A kernel for accelerators, in the one dialect that OpenCL and CUDA both compile: see
 * docs/reference/devices.md. `op` is spelt as in a text graph, without an opset, or is a TVM
 * function. If no operator has that name, the kernel becomes one, whose output is like its first
 * input. Both strings are copied. */
LEAT_API leat_status leat_registry_add_kernel(leat_registry *registry, const char *op,
                                              const char *source, leat_error *error);

/* Loads a library that TVM compiled for the CPU, which runs its code, and makes its functions those
 * that TVM graphs call. It stays loaded for good. */
LEAT_API leat_status leat_registry_load_tvm(leat_registry *registry, const char *path,
                                            leat_error *error);

/* Has TVM graphs use the operator `op`, such as "Add", for a function that they cannot otherwise
 * run. Both strings are copied. */
LEAT_API leat_status leat_registry_map_function(leat_registry *registry, const char *function,
                                                const char *op, leat_error *error);

/* A plugin defines this, and adds its operators. */
__attribute__((visibility("default"))) leat_status leat_plugin_register(leat_registry *registry,
                                                                        leat_error *error);

#ifdef __cplusplus
}
#endif

#endif
