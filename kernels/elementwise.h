/* What the element-wise operators share. Each gives a recipe, whose kernel sees only short, dense
 * arrays of one type; broadcasting, conversion, tiles and the shape rule are here. */
#ifndef LEAT_KERNELS_ELEMENTWISE_H
#define LEAT_KERNELS_ELEMENTWISE_H

#include "kernels/operand.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

/* Room for a chunk of any type. */
typedef union leat_chunk_buffer {
    _Alignas(LEAT_CACHE_LINE) float floats[LEAT_CHUNK_ELEMENTS];
    double doubles[LEAT_CHUNK_ELEMENTS];
    uint64_t integers[LEAT_CHUNK_ELEMENTS];
} leat_chunk_buffer;

/* y = f(a), or y = f(a, b). More inputs are folded from the left, with the result so far as `a`. */
typedef struct leat_chunk {
    const leat_call *call;
    leat_dtype dtype;  /* of a and b, and of y unless the recipe gives bool */
    const void *a, *b; /* one and the same for a single input */
    void *y;           /* may be either of them */
    size_t count;
    bool is_last; /* b is the last input */
} leat_chunk;

typedef struct leat_recipe {
    leat_dtypes dtypes; /* that the inputs may have */
    void (*kernel)(const leat_chunk *chunk);

    /* The type that the kernel sees. Without this, the wide type of input 0. */
    leat_dtype (*working_dtype)(const leat_call *call);

    bool gives_bool;
    bool mixes_dtypes; /* the inputs need not be of one type */
    bool divides;      /* a zero among the integers of b is refused before the kernel sees it */

    /* The kernel again, for the elements of shapes. Optional. */
    leat_dim (*follow_unary)(leat_dim a);
    leat_dim (*follow)(leat_dim a, leat_dim b);
} leat_recipe;

/* ---- Descriptors. ---- */

enum {
    LEAT_ELEMENTWISE_FACTS =
        LEAT_OP_PURE | LEAT_OP_IN_PLACE | LEAT_OP_ROW_WISE | LEAT_OP_ELEMENT_WISE
};

/* The fields that all of them have in common. */
#define LEAT_ELEMENTWISE_WITH(more_facts, least_inputs, most_inputs)                               \
    .min_inputs = (least_inputs), .max_inputs = (most_inputs),                                     \
    .facts = LEAT_ELEMENTWISE_FACTS | (more_facts), .tiles = leat_tiles_of_output

#define LEAT_ELEMENTWISE(least_inputs, most_inputs)                                                \
    LEAT_ELEMENTWISE_WITH(0, least_inputs, most_inputs)

/* An operator that its recipe describes in full. The last arguments are the recipe's kernel, and
 * any other fields. */
#define LEAT_BY_RECIPE(least_inputs, most_inputs, allowed, ...)                                    \
    LEAT_ELEMENTWISE_WITH(LEAT_ONLY(LEAT_STRING) & (allowed) ? LEAT_OP_STRINGS : 0, least_inputs,  \
                          most_inputs),                                                            \
        .shape = leat_recipe_shape, .records = leat_records_broadcast, .run = leat_recipe_run,     \
        .variant = (&(const leat_recipe){.dtypes = (allowed), .kernel = __VA_ARGS__})

#define LEAT_UNARY(...) LEAT_BY_RECIPE(1, 1, __VA_ARGS__)
#define LEAT_BINARY(...) LEAT_BY_RECIPE(2, 2, __VA_ARGS__)

/* For an operator whose `variant` starts with a recipe. */
leat_status leat_recipe_shape(leat_inference *node);
leat_status leat_recipe_run(const leat_call *call, const leat_work *work);

/* The shape rule, for a recipe that depends on the attributes. */
leat_status leat_recipe_infer(leat_inference *node, const leat_recipe *recipe);

/* Runs the kernel over input 0 alone. */
void leat_recipe_map(const leat_call *call, const leat_work *work, const leat_recipe *recipe);

static inline leat_span leat_elementwise_span(const leat_call *call, const leat_work *work) {
    return leat_work_span(work, LEAT_TILE_ELEMENTS, call->outputs[0]->count);
}

/* ---- For shape rules of their own. ---- */

/* Gives output 0 that dtype, and the shape to which all the inputs broadcast. */
leat_status leat_output_broadcast(leat_inference *node, leat_dtype dtype);

/* The element of an input that broadcasts to an index of output 0, which is tracked. */
leat_dim leat_broadcast_element(const leat_inference *node, size_t input, int64_t index);

/* What a value becomes in an integer type: a number wraps, and an expression that might is unknown.
 */
leat_dim leat_fit_element(leat_dim value, leat_dtype dtype);

/* 1, 0 or unknown, given whether something is certainly so and whether it is certainly not. */
static inline leat_dim leat_truth(bool is_true, bool is_false) {
    return is_true || is_false ? leat_dim_of(is_true) : leat_dim_unknown();
}

/* For an operator whose other inputs broadcast to input 0, and never widen it. An input that is
 * left out passes. */
leat_status leat_expect_broadcast_to_first(leat_inference *node, size_t input);
int leat_records_broadcast_to_first(const leat_inference *node, size_t input, int axis);

/* ---- Kernels. Each macro sets every y to an expression in `a` and `b`. ---- */

#define LEAT_EACH_TO(result_type, chunk, type, expression)                                         \
    do {                                                                                           \
        typedef type element;                                                                      \
        typedef result_type result;                                                                \
        const element *lefts = (chunk)->a;                                                         \
        const element *rights = (chunk)->b;                                                        \
        result *results = (chunk)->y;                                                              \
        for (size_t i = 0, count = (chunk)->count; i < count; i++) {                               \
            const element a = lefts[i];                                                            \
            const element b = rights[i];                                                           \
            (void)b;                                                                               \
            results[i] = (result)(expression);                                                     \
        }                                                                                          \
    } while (0)

#define LEAT_EACH(chunk, type, expression) LEAT_EACH_TO(type, chunk, type, expression)

/* With <tgmath.h>, one expression keeps to the precision of either type. */
#define LEAT_EACH_REAL(chunk, expression)                                                          \
    do {                                                                                           \
        if ((chunk)->dtype == LEAT_FLOAT32)                                                        \
            LEAT_EACH(chunk, float, expression);                                                   \
        else                                                                                       \
            LEAT_EACH(chunk, double, expression);                                                  \
    } while (0)

#define LEAT_EACH_INTEGER(chunk, expression)                                                       \
    do {                                                                                           \
        if ((chunk)->dtype == LEAT_INT64)                                                          \
            LEAT_EACH(chunk, int64_t, expression);                                                 \
        else                                                                                       \
            LEAT_EACH(chunk, uint64_t, expression);                                                \
    } while (0)

static inline bool leat_chunk_is_real(const leat_chunk *chunk) {
    return leat_dtype_in(chunk->dtype, LEAT_FLOATS);
}

#endif
