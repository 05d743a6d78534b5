/* Functions of one number. */
#include "kernels/elementwise.h"

#include <tgmath.h>

/* ---- Signs. The least integer is its own negation. ---- */

static void negate(const leat_chunk *chunk) {
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, -a);
    else
        LEAT_EACH(chunk, uint64_t, 0 - a);
}

static void absolute(const leat_chunk *chunk) {
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, fabs(a));
    else if (chunk->dtype == LEAT_INT64)
        LEAT_EACH(chunk, uint64_t, (int64_t)a < 0 ? 0 - a : a);
    else
        LEAT_EACH(chunk, uint64_t, a);
}

static void sign(const leat_chunk *chunk) {
    if (leat_chunk_is_real(chunk))
        LEAT_EACH_REAL(chunk, isnan(a) ? a : (a > 0) - (a < 0));
    else if (chunk->dtype == LEAT_INT64)
        LEAT_EACH(chunk, int64_t, (a > 0) - (a < 0));
    else
        LEAT_EACH(chunk, uint64_t, a > 0);
}

static leat_dim follow_neg(leat_dim a) {
    return leat_dim_sub(leat_dim_of(0), a);
}

static leat_dim follow_abs(leat_dim a) {
    return leat_dim_max(a, follow_neg(a));
}

/* ---- Functions of reals. ---- */

#define REAL_KERNEL(name, expression)                                                              \
    static void name(const leat_chunk *chunk) {                                                    \
        LEAT_EACH_REAL(chunk, expression);                                                         \
    }

REAL_KERNEL(round_down, floor(a))
REAL_KERNEL(round_up, ceil(a))
REAL_KERNEL(round_to_even, rint(a))
REAL_KERNEL(reciprocal, 1 / a)
REAL_KERNEL(square_root, sqrt(a))
REAL_KERNEL(logarithm, log(a))
REAL_KERNEL(log_of_one_plus, log1p(a))
REAL_KERNEL(exp_minus_one, expm1(a))
REAL_KERNEL(sine, sin(a))
REAL_KERNEL(cosine, cos(a))
REAL_KERNEL(tangent, tan(a))
REAL_KERNEL(arc_sine, asin(a))
REAL_KERNEL(arc_cosine, acos(a))
REAL_KERNEL(arc_tangent, atan(a))
REAL_KERNEL(hyperbolic_sine, sinh(a))
REAL_KERNEL(hyperbolic_cosine, cosh(a))
REAL_KERNEL(area_sine, asinh(a))
REAL_KERNEL(area_cosine, acosh(a))
REAL_KERNEL(area_tangent, atanh(a))

const leat_op leat_unary_ops[] = {
    {"Neg", LEAT_UNARY(LEAT_FLOATS | LEAT_SIGNED, negate, .follow_unary = follow_neg)},
    {"Abs", LEAT_UNARY(LEAT_NUMBERS, absolute, .follow_unary = follow_abs)},
    {"Sign", .since = 9, LEAT_UNARY(LEAT_NUMBERS, sign)},
    {"Floor", LEAT_UNARY(LEAT_FLOATS, round_down)},
    {"Ceil", LEAT_UNARY(LEAT_FLOATS, round_up)},
    {"Round", .since = 11, LEAT_UNARY(LEAT_FLOATS, round_to_even)},
    {"Reciprocal", LEAT_UNARY(LEAT_FLOATS, reciprocal)},
    {"Sqrt", LEAT_UNARY(LEAT_FLOATS, square_root)},
    {"Log", LEAT_UNARY(LEAT_FLOATS, logarithm)},
    {"Log1p", .since = 29, LEAT_UNARY(LEAT_FLOATS, log_of_one_plus)},
    {"Expm1", .since = 29, LEAT_UNARY(LEAT_FLOATS, exp_minus_one)},
    {"Sin", LEAT_UNARY(LEAT_FLOATS, sine)},
    {"Cos", LEAT_UNARY(LEAT_FLOATS, cosine)},
    {"Tan", LEAT_UNARY(LEAT_FLOATS, tangent)},
    {"Asin", LEAT_UNARY(LEAT_FLOATS, arc_sine)},
    {"Acos", LEAT_UNARY(LEAT_FLOATS, arc_cosine)},
    {"Atan", LEAT_UNARY(LEAT_FLOATS, arc_tangent)},
    {"Sinh", .since = 9, LEAT_UNARY(LEAT_FLOATS, hyperbolic_sine)},
    {"Cosh", .since = 9, LEAT_UNARY(LEAT_FLOATS, hyperbolic_cosine)},
    {"Asinh", .since = 9, LEAT_UNARY(LEAT_FLOATS, area_sine)},
    {"Acosh", .since = 9, LEAT_UNARY(LEAT_FLOATS, area_cosine)},
    {"Atanh", .since = 9, LEAT_UNARY(LEAT_FLOATS, area_tangent)},
    {0},
};
