/* Arithmetic between tensors. Integers wrap: what could overflow is computed without a sign. */
#include "kernels/cpu/cpu.h"
#include "kernels/elementwise.h"

#include <inttypes.h>
#include <tgmath.h>

/* ---- Signs and quotients of the elements of shapes. ---- */

/* 1 or -1, either of which suits a zero; unknown where the sign is. */
static leat_dim sign_of(leat_dim a) {
    if (leat_dim_at_most(leat_dim_of(0), a))
        return leat_dim_of(1);
    return leat_dim_at_most(a, leat_dim_of(0)) ? leat_dim_of(-1) : leat_dim_unknown();
}

static leat_dim follow_div(leat_dim a, leat_dim b) {
    leat_dim a_sign = sign_of(a);
    leat_dim b_sign = sign_of(b);
    leat_dim magnitude = leat_dim_div(leat_dim_mul(a, a_sign), leat_dim_mul(b, b_sign));
    return leat_dim_mul(magnitude, leat_dim_mul(a_sign, b_sign));
}

static leat_dim follow_truncated_mod(leat_dim a, leat_dim b) {
    return leat_dim_sub(a, leat_dim_mul(follow_div(a, b), b));
}

static leat_dim follow_floored_mod(leat_dim a, leat_dim b) {
    return leat_dim_sub(a, leat_dim_mul(leat_dim_div(a, b), b));
}

/* ---- Add, Sub, Mul, Div, Sum and Mean. ---- */

typedef struct basic_recipe {
    leat_recipe recipe;
    leat_arithmetic operation;
} basic_recipe;

static void combine_doubles(const leat_chunk *chunk, leat_arithmetic operation) {
    if (operation == LEAT_ADD)
        LEAT_EACH(chunk, double, a + b);
    else if (operation == LEAT_SUB)
        LEAT_EACH(chunk, double, a - b);
    else if (operation == LEAT_MUL)
        LEAT_EACH(chunk, double, (a * b));
    else
        LEAT_EACH(chunk, double, a / b);
}

static void combine_integers(const leat_chunk *chunk, leat_arithmetic operation) {
    if (operation == LEAT_ADD)
        LEAT_EACH(chunk, uint64_t, a + b);
    else if (operation == LEAT_SUB)
        LEAT_EACH(chunk, uint64_t, a - b);
    else if (operation == LEAT_MUL)
        LEAT_EACH(chunk, uint64_t, (a * b));
    else if (chunk->dtype == LEAT_UINT64)
        LEAT_EACH(chunk, uint64_t, a / b);
    else
        LEAT_EACH(chunk, int64_t, b == -1 ? (int64_t)(0 - (uint64_t)a) : a / b);
}

static void combine(const leat_chunk *chunk, leat_arithmetic operation) {
    if (chunk->dtype == LEAT_FLOAT32)
        chunk->call->cpu->arithmetic(operation, chunk->a, 1, chunk->b, 1, chunk->y, chunk->count);
    else if (chunk->dtype == LEAT_FLOAT64)
        combine_doubles(chunk, operation);
    else
        combine_integers(chunk, operation);
}

static void basic(const leat_chunk *chunk) {
    const basic_recipe *variant = chunk->call->op->variant;
    combine(chunk, variant->operation);
}

/* Two float32 inputs are read where they lie, unless that means many short calls. */
static leat_status run_basic(const leat_call *call, const leat_work *work) {
    const leat_array *output = call->outputs[0];
    if (output->dtype != LEAT_FLOAT32 || call->input_count != 2)
        return leat_recipe_run(call, work);

    const leat_operand left = leat_operand_of(call->inputs[0], output);
    const leat_operand right = leat_operand_of(call->inputs[1], output);
    const size_t shortest = leat_min_size(left.sizes[0], right.sizes[0]);
    if (shortest < leat_min_size(LEAT_SHORTEST_STRETCH, output->count))
        return leat_recipe_run(call, work);

    const basic_recipe *variant = call->op->variant;
    for (leat_span rest = leat_elementwise_span(call, work); rest.begin < rest.end;) {
        leat_stretch a = leat_operand_stretch(&left, rest.begin);
        leat_stretch b = leat_operand_stretch(&right, rest.begin);
        size_t count = leat_min_size(leat_min_size(a.count, b.count), rest.end - rest.begin);

        call->cpu->arithmetic(variant->operation, a.first, a.step, b.first, b.step,
                              (float *)output->data + rest.begin, count);
        rest.begin += count;
    }
    return LEAT_OK;
}

static void mean(const leat_chunk *chunk) {
    const size_t terms = chunk->call->input_count;
    if (chunk->is_last)
        LEAT_EACH_REAL(chunk, (a + b) / terms);
    else
        combine(chunk, LEAT_ADD);
}

/* ---- Max and Min, which keep a NaN from either side. ---- */

static void maximum(const leat_chunk *chunk) {
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, a > b || isnan(a) ? a : b);
    else
        LEAT_EACH_INTEGER(chunk, a > b ? a : b);
}

static void minimum(const leat_chunk *chunk) {
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, a < b || isnan(a) ? a : b);
    else
        LEAT_EACH_INTEGER(chunk, a < b ? a : b);
}

/* ---- Pow. ---- */

static leat_dtype pow_dtype(const leat_call *call) {
    const leat_dtype base = leat_dtype_wide(call->inputs[0]->dtype);
    const leat_dtype exponent = leat_dtype_wide(call->inputs[1]->dtype);
    if (leat_dtype_in(base, LEAT_INTEGERS) && leat_dtype_in(exponent, LEAT_INTEGERS))
        return base;
    return base == exponent ? base : LEAT_FLOAT64;
}

static uint64_t integer_power(uint64_t base, uint64_t exponent, bool is_signed) {
    /* A reciprocal truncates to 0, but for those of 1 and -1, where only the parity counts. */
    if (is_signed && (int64_t)exponent < 0 && base != 1 && (int64_t)base != -1)
        return 0;

    uint64_t power = 1;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2)
            power *= base;
        base *= base;
    }
    return power;
}

/* Squares and cubes are most of the powers in models: variances, and the tanh form of GELU. */
static void power(const leat_chunk *chunk) {
    const bool is_signed = leat_dtype_in(chunk->call->inputs[1]->dtype, LEAT_SIGNED);
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, b == 2 ? a * a : b == 3 ? a * a * a : pow(a, b));
    else
        LEAT_EACH(chunk, uint64_t, integer_power(a, b, is_signed));
}

/* ---- Mod. ---- */

typedef struct mod_params {
    bool truncates; /* the result has the dividend's sign, not the divisor's */
} mod_params;

static leat_status configure_mod(leat_config *config) {
    const int64_t mode = leat_config_int(config, "fmod", 0);
    if (mode != 0 && mode != 1)
        return LEAT_FAIL(config->error, LEAT_MALFORMED,
                         "attribute \"fmod\" is %" PRId64 "; expected 0 or 1", mode);

    ((mod_params *)config->params)->truncates = mode == 1;
    return LEAT_OK;
}

static double real_modulo(double a, double b, bool truncates) {
    const double rest = fmod(a, b);
    if (truncates)
        return rest;
    if (rest == 0)
        return copysign(0.0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t integer_modulo(int64_t a, int64_t b, bool truncates) {
    const int64_t rest = b == -1 ? 0 : a % b;
    return !truncates && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static void modulo(const leat_chunk *chunk) {
    const bool truncates = ((const mod_params *)chunk->call->params)->truncates;
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, real_modulo(a, b, truncates));
    else if (chunk->dtype == LEAT_INT64)
        LEAT_EACH(chunk, int64_t, integer_modulo(a, b, truncates));
    else
        LEAT_EACH(chunk, uint64_t, a % b);
}

static const leat_recipe mod_recipe = {.dtypes = LEAT_NUMBERS, .kernel = modulo, .divides = true};

static leat_status shape_mod(leat_inference *node) {
    const mod_params *params = node->params;
    leat_recipe recipe = mod_recipe;
    recipe.follow = params->truncates ? follow_truncated_mod : follow_floored_mod;
    return leat_recipe_infer(node, &recipe);
}

/* ---- PRelu. ---- */

static void parametric_relu(const leat_chunk *chunk) {
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, (a < 0 ? b : 1) * a);
    else if (chunk->dtype == LEAT_INT64)
        LEAT_EACH(chunk, uint64_t, (int64_t)a < 0 ? a * b : a);
    else
        LEAT_EACH(chunk, uint64_t, a);
}

static leat_status shape_prelu(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_NUMBERS));
    LEAT_TRY(leat_expect_same_dtype(node, 1, 0));
    LEAT_TRY(leat_expect_broadcast_to_first(node, 1));
    leat_output_like(node, 0);
    return LEAT_OK;
}

#define BASIC(least_inputs, most_inputs, which, ...)                                               \
    LEAT_ELEMENTWISE(least_inputs, most_inputs),                                                   \
        .shape = leat_recipe_shape, .records = leat_records_broadcast, .run = run_basic,           \
        .variant = (&(const basic_recipe){{.kernel = basic, __VA_ARGS__}, which})

const leat_op leat_arithmetic_ops[] = {
    {"Add", BASIC(2, 2, LEAT_ADD, .dtypes = LEAT_NUMBERS, .follow = leat_dim_add)},
    {"Sub", BASIC(2, 2, LEAT_SUB, .dtypes = LEAT_NUMBERS, .follow = leat_dim_sub)},
    {"Mul", BASIC(2, 2, LEAT_MUL, .dtypes = LEAT_NUMBERS, .follow = leat_dim_mul)},
    {"Div", BASIC(2, 2, LEAT_DIV, .dtypes = LEAT_NUMBERS, .follow = follow_div, .divides = true)},
    {"Sum", BASIC(1, LEAT_ANY_COUNT, LEAT_ADD, .dtypes = LEAT_FLOATS)},
    {"Mean", LEAT_BY_RECIPE(1, LEAT_ANY_COUNT, LEAT_FLOATS, mean)},
    {"Max", LEAT_BY_RECIPE(1, LEAT_ANY_COUNT, LEAT_NUMBERS, maximum, .follow = leat_dim_max)},
    {"Min", LEAT_BY_RECIPE(1, LEAT_ANY_COUNT, LEAT_NUMBERS, minimum, .follow = leat_dim_min)},
    {"Pow", LEAT_BINARY(LEAT_NUMBERS, power, .working_dtype = pow_dtype, .mixes_dtypes = true)},
    {
        .name = "Mod",
        .since = 10,
        LEAT_ELEMENTWISE(2, 2),
        .variant = &mod_recipe,
        .params_bytes = sizeof(mod_params),
        .configure = configure_mod,
        .shape = shape_mod,
        .records = leat_records_broadcast,
        .run = leat_recipe_run,
    },
    {
        .name = "PRelu",
        LEAT_ELEMENTWISE(2, 2),
        .variant = &(const leat_recipe){.kernel = parametric_relu},
        .shape = shape_prelu,
        .records = leat_records_broadcast_to_first,
        .run = leat_recipe_run,
    },
    {0},
};
