#include "kernels/expr.h"

#include <math.h>
#include <string.h>

static const double LARGEST_SIZE = 0x1p48; /* as leat_array_init enforces */
static const double LARGEST_VALUE = 0x1p63;

/* ---- Bounds ---- */

static leat_bounds clamped(double least, double most) {
    return (leat_bounds){fmax(least, -LARGEST_VALUE), fmin(most, LARGEST_VALUE)};
}

leat_bounds leat_dim_bounds(leat_dim dim) {
    return dim.expr ? dim.expr->bounds : (leat_bounds){(double)dim.number, (double)dim.number};
}

static leat_bounds product_bounds(leat_bounds a, leat_bounds b) {
    double w = a.least * b.least, x = a.least * b.most, y = a.most * b.least, z = a.most * b.most;
    return clamped(fmin(fmin(w, x), fmin(y, z)), fmax(fmax(w, x), fmax(y, z)));
}

static leat_bounds operation_bounds(leat_expr_kind kind, leat_bounds a, leat_bounds b) {
    switch (kind) {
    case LEAT_EXPR_MIN:
        return (leat_bounds){fmin(a.least, b.least), fmin(a.most, b.most)};
    case LEAT_EXPR_MAX:
        return (leat_bounds){fmax(a.least, b.least), fmax(a.most, b.most)};
    case LEAT_EXPR_BROADCAST:
        return (leat_bounds){fmin(a.least, b.least), fmax(a.most, b.most)};
    default:
        if (b.least < 0 || b.most < 1)
            return clamped(-INFINITY, INFINITY);
        leat_bounds divisor = {fmax(b.least, 1), b.most};
        return (leat_bounds){floor(fmin(a.least / divisor.least, a.least / divisor.most)),
                             floor(fmax(a.most / divisor.least, a.most / divisor.most))};
    }
}

/* ---- Interning ---- */

leat_dim leat_dim_unknown(void) {
    static const leat_expr unknown = {.kind = LEAT_EXPR_UNKNOWN, .bounds = {-INFINITY, INFINITY}};
    return (leat_dim){.expr = &unknown};
}

void leat_algebra_deinit(leat_algebra *algebra) {
    leat_table_deinit(&algebra->interned);
    leat_region_deinit(&algebra->region);
    *algebra = (leat_algebra){0};
}

/* The key is a symbol's name, a sum's terms or an operation_key. No two kinds can have the same
 * bytes: only a name has its first zero byte last, and the other two differ in length. */
typedef struct operation_key {
    int64_t kind;
    leat_dim left, right;
} operation_key;

_Static_assert(sizeof(operation_key) % sizeof(leat_term) != 0, "keys must differ in length");

static leat_dim intern(leat_expr expr, const void *key, size_t key_bytes) {
    leat_algebra *algebra = expr.algebra;
    const leat_expr *found = leat_table_find(&algebra->interned, key, key_bytes);
    if (found)
        return (leat_dim){.expr = found};
    if (expr.weight > LEAT_MAX_EXPR_WEIGHT)
        return leat_dim_unknown();

    const void *kept_key = leat_region_copy(&algebra->region, key, 1, key_bytes);
    expr.serial = ++algebra->serial_count;
    expr.name = expr.kind == LEAT_EXPR_SYMBOL ? kept_key : NULL;
    expr.terms = expr.kind == LEAT_EXPR_SUM ? kept_key : NULL;

    leat_expr *kept = leat_region_copy(&algebra->region, &expr, 1, sizeof expr);
    if (kept_key && kept && leat_table_put(&algebra->interned, kept_key, key_bytes, kept))
        return (leat_dim){.expr = kept};
    algebra->out_of_memory = true;
    return leat_dim_unknown();
}

void leat_algebra_restart(leat_algebra *algebra) {
    leat_table_deinit(&algebra->interned);
}

leat_dim leat_dim_symbol_from(leat_algebra *algebra, const char *name, int64_t least) {
    leat_expr symbol = {.kind = LEAT_EXPR_SYMBOL,
                        .algebra = algebra,
                        .weight = 1,
                        .bounds = {(double)least, LARGEST_SIZE}};
    return intern(symbol, name, strlen(name) + 1);
}

leat_dim leat_dim_symbol(leat_algebra *algebra, const char *name) {
    return leat_dim_symbol_from(algebra, name, 0);
}

int64_t leat_symbol_least(leat_dim symbol) {
    return (int64_t)symbol.expr->bounds.least;
}

static size_t weight_of(leat_dim dim) {
    return dim.expr ? dim.expr->weight : 1;
}

leat_dim leat_expr_apply(leat_expr_kind kind, leat_dim left, leat_dim right) {
    if (leat_dim_is_kind(left, LEAT_EXPR_UNKNOWN) || leat_dim_is_kind(right, LEAT_EXPR_UNKNOWN))
        return leat_dim_unknown();

    const leat_expr *either = left.expr ? left.expr : right.expr;
    if (!either)
        return leat_dim_unknown();

    bool out_of_order = !left.expr || (right.expr && right.expr->serial < left.expr->serial);
    operation_key key = kind != LEAT_EXPR_QUOTIENT && out_of_order
                            ? (operation_key){kind, right, left}
                            : (operation_key){kind, left, right};
    leat_expr expr = {
        .kind = kind,
        .algebra = either->algebra,
        .weight = weight_of(left) + weight_of(right),
        .bounds = operation_bounds(kind, leat_dim_bounds(left), leat_dim_bounds(right)),
        .left = key.left,
        .right = key.right,
    };
    return intern(expr, &key, sizeof key);
}

/* ---- Terms ---- */

static size_t degree(const leat_term *term) {
    size_t count = 0;
    while (count < LEAT_MAX_FACTORS && term->factors[count])
        count++;
    return count;
}

bool leat_term_multiply(leat_term *term, const leat_term *by) {
    size_t count = degree(term);
    if (count + degree(by) > LEAT_MAX_FACTORS)
        return false;

    for (size_t i = 0; i < degree(by); i++) {
        size_t place = count++;
        for (; place > 0 && term->factors[place - 1]->serial > by->factors[i]->serial; place--)
            term->factors[place] = term->factors[place - 1];
        term->factors[place] = by->factors[i];
    }
    return !__builtin_mul_overflow(term->coefficient, by->coefficient, &term->coefficient);
}

bool leat_term_cancel(leat_term *term, const leat_term *divisor) {
    leat_term rest = {.coefficient = term->coefficient};
    size_t kept = 0, cancelled = 0;
    for (size_t i = 0; i < degree(term); i++) {
        if (term->factors[i] == divisor->factors[cancelled])
            cancelled++;
        else
            rest.factors[kept++] = term->factors[i];
    }
    *term = rest;
    return cancelled == degree(divisor);
}

/* Older factors first, and so the constant last. */
static int compare_factors(const leat_term *a, const leat_term *b) {
    for (size_t i = 0; i < LEAT_MAX_FACTORS; i++) {
        size_t x = a->factors[i] ? a->factors[i]->serial : SIZE_MAX;
        size_t y = b->factors[i] ? b->factors[i]->serial : SIZE_MAX;
        if (x != y)
            return x < y ? -1 : 1;
    }
    return 0;
}

/* ---- Polynomials ---- */

leat_polynomial leat_polynomial_of(leat_dim dim) {
    leat_polynomial sum = {.unknown = leat_dim_is_kind(dim, LEAT_EXPR_UNKNOWN)};
    if (leat_dim_is_kind(dim, LEAT_EXPR_SUM)) {
        sum.count = dim.expr->term_count;
        memcpy(sum.terms, dim.expr->terms, sum.count * sizeof *sum.terms);
    } else if (!sum.unknown) {
        leat_polynomial_add(&sum, (leat_term){dim.expr ? 1 : dim.number, {dim.expr}});
    }
    return sum;
}

void leat_polynomial_add(leat_polynomial *sum, leat_term term) {
    leat_term *place = sum->terms, *end = sum->terms + sum->count;
    while (place < end && compare_factors(place, &term) < 0)
        place++;

    if (place < end && compare_factors(place, &term) == 0) {
        if (__builtin_add_overflow(place->coefficient, term.coefficient, &term.coefficient))
            sum->unknown = true;
        memmove(place, place + 1, (size_t)(--end - place) * sizeof term);
        sum->count--;
    }
    if (term.coefficient == 0)
        return;
    if (sum->count == LEAT_MAX_TERMS) {
        sum->unknown = true;
        return;
    }

    memmove(place + 1, place, (size_t)(end - place) * sizeof term);
    *place = term;
    sum->count++;
}

leat_dim leat_polynomial_dim(const leat_polynomial *sum) {
    const leat_term *first = sum->terms;
    if (sum->unknown)
        return leat_dim_unknown();
    if (sum->count == 0 || !first->factors[0])
        return leat_dim_of(sum->count ? first->coefficient : 0);
    if (sum->count == 1 && first->coefficient == 1 && degree(first) == 1)
        return (leat_dim){.expr = first->factors[0]};

    leat_expr expr = {
        .kind = LEAT_EXPR_SUM, .algebra = first->factors[0]->algebra, .term_count = sum->count};
    for (const leat_term *term = first; term < first + sum->count; term++) {
        leat_bounds bounds = leat_dim_bounds(leat_dim_of(term->coefficient));
        for (size_t i = 0; i < degree(term); i++) {
            bounds = product_bounds(bounds, term->factors[i]->bounds);
            expr.weight += term->factors[i]->weight;
        }
        expr.bounds.least += bounds.least;
        expr.bounds.most += bounds.most;
    }
    return intern(expr, first, sum->count * sizeof *first);
}
