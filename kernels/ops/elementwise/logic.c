/* Comparisons, logic on bools and on bits, and Where. */
#include "kernels/elementwise.h"

#include <math.h>
#include <string.h>

/* ---- Comparisons. ---- */

#define COMPARE(chunk, expression)                                                                 \
    do {                                                                                           \
        if ((chunk)->dtype == LEAT_FLOAT32)                                                        \
            LEAT_EACH_TO(uint8_t, chunk, float, expression);                                       \
        else if ((chunk)->dtype == LEAT_FLOAT64)                                                   \
            LEAT_EACH_TO(uint8_t, chunk, double, expression);                                      \
        else if ((chunk)->dtype == LEAT_INT64)                                                     \
            LEAT_EACH_TO(uint8_t, chunk, int64_t, expression);                                     \
        else                                                                                       \
            LEAT_EACH_TO(uint8_t, chunk, uint64_t, expression);                                    \
    } while (0)

static void equal(const leat_chunk *chunk) {
    if (chunk->dtype == LEAT_STRING)
        LEAT_EACH_TO(uint8_t, chunk, char *, strcmp(a, b) == 0);
    else
        COMPARE(chunk, a == b);
}

static void less(const leat_chunk *chunk) {
    COMPARE(chunk, a < b);
}

static void at_most(const leat_chunk *chunk) {
    COMPARE(chunk, a <= b);
}

static void greater(const leat_chunk *chunk) {
    COMPARE(chunk, a > b);
}

static void at_least(const leat_chunk *chunk) {
    COMPARE(chunk, a >= b);
}

static bool certainly_less(leat_dim a, leat_dim b) {
    return leat_dim_at_most(a, b) && leat_dim_differs(a, b);
}

static leat_dim follow_equal(leat_dim a, leat_dim b) {
    return leat_truth(leat_dim_equal(a, b), leat_dim_differs(a, b));
}

static leat_dim follow_less(leat_dim a, leat_dim b) {
    return leat_truth(certainly_less(a, b), leat_dim_at_most(b, a));
}

static leat_dim follow_at_most(leat_dim a, leat_dim b) {
    return leat_truth(leat_dim_at_most(a, b), certainly_less(b, a));
}

static leat_dim follow_greater(leat_dim left, leat_dim right) {
    return follow_less(right, left);
}

static leat_dim follow_at_least(leat_dim left, leat_dim right) {
    return follow_at_most(right, left);
}

/* ---- IsNaN and IsInf. ---- */

#define TEST_REALS(chunk, expression)                                                              \
    do {                                                                                           \
        if ((chunk)->dtype == LEAT_FLOAT32)                                                        \
            LEAT_EACH_TO(uint8_t, chunk, float, expression);                                       \
        else                                                                                       \
            LEAT_EACH_TO(uint8_t, chunk, double, expression);                                      \
    } while (0)

typedef struct infinities {
    bool negative, positive;
} infinities;

static leat_status configure_is_inf(leat_config *config) {
    infinities *detected = config->params;
    detected->negative = leat_config_int(config, "detect_negative", 1) != 0;
    detected->positive = leat_config_int(config, "detect_positive", 1) != 0;
    return LEAT_OK;
}

static void is_inf(const leat_chunk *chunk) {
    const infinities detected = *(const infinities *)chunk->call->params;
    TEST_REALS(chunk, isinf(a) && (a < 0 ? detected.negative : detected.positive));
}

static void is_nan(const leat_chunk *chunk) {
    TEST_REALS(chunk, isnan(a) != 0);
}

/* ---- Bits. A bool is 0 or 1, so these serve it too, and no type needs converting. ---- */

static leat_dtype own_dtype(const leat_call *call) {
    return call->inputs[0]->dtype;
}

#define EACH_BYTE(chunk, expression)                                                               \
    do {                                                                                           \
        leat_chunk bytes = *(chunk);                                                               \
        bytes.count *= leat_dtype_size(bytes.dtype);                                               \
        LEAT_EACH(&bytes, uint8_t, expression);                                                    \
    } while (0)

static void and_bits(const leat_chunk *chunk) {
    EACH_BYTE(chunk, (a & b));
}

static void or_bits(const leat_chunk *chunk) {
    EACH_BYTE(chunk, a | b);
}

static void xor_bits(const leat_chunk *chunk) {
    EACH_BYTE(chunk, a ^ b);
}

static void invert_bits(const leat_chunk *chunk) {
    EACH_BYTE(chunk, ~a);
}

static void invert_bools(const leat_chunk *chunk) {
    EACH_BYTE(chunk, !a);
}

static leat_dim follow_and(leat_dim a, leat_dim b) {
    return leat_truth(leat_dim_is(a, 1) && leat_dim_is(b, 1),
                      leat_dim_is(a, 0) || leat_dim_is(b, 0));
}

static leat_dim follow_not(leat_dim a) {
    return leat_truth(leat_dim_is(a, 0), leat_dim_is(a, 1));
}

static leat_dim follow_or(leat_dim a, leat_dim b) {
    return follow_not(follow_and(follow_not(a), follow_not(b)));
}

static leat_dim follow_xor(leat_dim a, leat_dim b) {
    return follow_not(follow_equal(a, b));
}

/* ---- BitShift. A negative amount counts as a large one. ---- */

enum {
    WIDE_BITS = 64
};

typedef struct shift_params {
    bool leftward;
} shift_params;

static leat_status configure_shift(leat_config *config) {
    static const char *const directions[] = {"LEFT", "RIGHT", NULL};
    leat_config_require(config, "direction");
    ((shift_params *)config->params)->leftward =
        leat_config_word(config, "direction", directions) == 0;
    return LEAT_OK;
}

static void shift(const leat_chunk *chunk) {
    const shift_params *params = chunk->call->params;
    if (params->leftward)
        LEAT_EACH(chunk, uint64_t, b < WIDE_BITS ? a << b : 0);
    else if (chunk->dtype == LEAT_UINT64)
        LEAT_EACH(chunk, uint64_t, b < WIDE_BITS ? a >> b : 0);
    else
        LEAT_EACH(chunk, int64_t, a >> ((uint64_t)b < WIDE_BITS ? b : WIDE_BITS - 1));
}

/* ---- Where. ---- */

enum where_input {
    CONDITION,
    IF_TRUE,
    IF_FALSE,
    WHERE_INPUT_COUNT
};

static leat_dim follow_where(const leat_inference *node, int64_t index) {
    leat_dim condition = leat_broadcast_element(node, CONDITION, index);
    leat_dim if_true = leat_broadcast_element(node, IF_TRUE, index);
    leat_dim if_false = leat_broadcast_element(node, IF_FALSE, index);

    if (leat_dim_is_number(condition))
        return condition.number ? if_true : if_false;
    return leat_dim_equal(if_true, if_false) ? if_true : leat_dim_unknown();
}

static leat_status shape_where(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, CONDITION, LEAT_ONLY(LEAT_BOOL)));
    LEAT_TRY(leat_expect_same_dtype(node, IF_FALSE, IF_TRUE));
    LEAT_TRY(leat_output_broadcast(node, node->inputs[IF_TRUE]->dtype));

    leat_dim *elements = leat_track_output(node);
    for (int64_t i = 0; elements && i < leat_type_count(&node->outputs[0]).number; i++)
        elements[i] = follow_where(node, i);
    return LEAT_OK;
}

/* Only the size of an element matters. Each is moved as bytes, which suits floats as well. */
static inline void select_sized(const uint8_t *conditions, const leat_chunk *chunk, size_t size) {
    const char *if_true = chunk->a;
    const char *if_false = chunk->b;
    char *y = chunk->y;

    for (size_t i = 0, count = chunk->count; i < count; i++) {
        uint64_t a = 0, b = 0;
        memcpy(&a, if_true + i * size, size);
        memcpy(&b, if_false + i * size, size);
        uint64_t chosen = conditions[i] ? a : b;
        memcpy(y + i * size, &chosen, size);
    }
}

static void select_chunk(const uint8_t *conditions, const leat_chunk *chunk) {
    switch (leat_dtype_size(chunk->dtype)) {
    case sizeof(uint8_t):
        select_sized(conditions, chunk, sizeof(uint8_t));
        break;
    case sizeof(uint16_t):
        select_sized(conditions, chunk, sizeof(uint16_t));
        break;
    case sizeof(uint32_t):
        select_sized(conditions, chunk, sizeof(uint32_t));
        break;
    default:
        select_sized(conditions, chunk, sizeof(uint64_t));
    }
}

static leat_status run_where(const leat_call *call, const leat_work *work) {
    const leat_array *output = call->outputs[0];
    const leat_span span = leat_elementwise_span(call, work);
    leat_chunk_buffer buffers[WHERE_INPUT_COUNT];

    for (size_t position = span.begin; position < span.end; position += LEAT_CHUNK_ELEMENTS) {
        const size_t count = leat_min_size(span.end - position, LEAT_CHUNK_ELEMENTS);
        const void *inputs[WHERE_INPUT_COUNT];
        for (int i = 0; i < WHERE_INPUT_COUNT; i++) {
            leat_operand operand = leat_operand_of(call->inputs[i], output);
            inputs[i] = leat_operand_read(&operand, position, count, operand.dtype, &buffers[i]);
        }

        leat_chunk chunk = {
            .dtype = output->dtype,
            .a = inputs[IF_TRUE],
            .b = inputs[IF_FALSE],
            .y = leat_element_at(output, position),
            .count = count,
        };
        select_chunk(inputs[CONDITION], &chunk);
    }
    return LEAT_OK;
}

#define COMPARISON(allowed, compare, follow_shapes)                                                \
    LEAT_BINARY(allowed, compare, .gives_bool = true, .follow = (follow_shapes))

#define ON_BOOLS(count, ...)                                                                       \
    LEAT_BY_RECIPE(count, count, LEAT_ONLY(LEAT_BOOL), __VA_ARGS__, .working_dtype = own_dtype)

#define ON_BITS(count, combine)                                                                    \
    LEAT_BY_RECIPE(count, count, LEAT_INTEGERS, combine, .working_dtype = own_dtype)

const leat_op leat_logic_ops[] = {
    {"Equal", COMPARISON(LEAT_ANY_DTYPE | LEAT_ONLY(LEAT_STRING), equal, follow_equal)},
    {"Less", COMPARISON(LEAT_NUMBERS, less, follow_less)},
    {"Greater", COMPARISON(LEAT_NUMBERS, greater, follow_greater)},
    {"LessOrEqual", .since = 12, COMPARISON(LEAT_NUMBERS, at_most, follow_at_most)},
    {"GreaterOrEqual", .since = 12, COMPARISON(LEAT_NUMBERS, at_least, follow_at_least)},

    {"IsNaN", .since = 9, LEAT_UNARY(LEAT_FLOATS, is_nan, .gives_bool = true)},
    {"IsInf", .since = 10, LEAT_UNARY(LEAT_FLOATS, is_inf, .gives_bool = true),
     .params_bytes = sizeof(infinities), .configure = configure_is_inf},

    {"And", ON_BOOLS(2, and_bits, .follow = follow_and)},
    {"Or", ON_BOOLS(2, or_bits, .follow = follow_or)},
    {"Xor", ON_BOOLS(2, xor_bits, .follow = follow_xor)},
    {"Not", ON_BOOLS(1, invert_bools, .follow_unary = follow_not)},

    {"BitwiseAnd", .since = 18, ON_BITS(2, and_bits)},
    {"BitwiseOr", .since = 18, ON_BITS(2, or_bits)},
    {"BitwiseXor", .since = 18, ON_BITS(2, xor_bits)},
    {"BitwiseNot", .since = 18, ON_BITS(1, invert_bits)},
    {"BitShift", .since = 11, LEAT_BINARY(LEAT_INTEGERS, shift),
     .params_bytes = sizeof(shift_params), .configure = configure_shift},

    {"Where", .since = 9,
     LEAT_ELEMENTWISE_WITH(LEAT_OP_STRINGS, WHERE_INPUT_COUNT, WHERE_INPUT_COUNT),
     .shape = shape_where, .records = leat_records_broadcast, .run = run_where},
    {0},
};
