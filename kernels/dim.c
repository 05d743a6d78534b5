#include "kernels/dim.h"

#include "kernels/expr.h"

#include <inttypes.h>

/* ---- Comparing ---- */

bool leat_dim_is_known(leat_dim dim) {
    return !leat_dim_is_kind(dim, LEAT_EXPR_UNKNOWN);
}

const char *leat_dim_symbol_name(leat_dim dim) {
    return dim.expr ? dim.expr->name : NULL;
}

bool leat_dim_equal(leat_dim a, leat_dim b) {
    return a.expr == b.expr && a.number == b.number && leat_dim_is_known(a);
}

bool leat_dim_differs(leat_dim a, leat_dim b) {
    if (!a.expr && !b.expr)
        return a.number != b.number;
    leat_bounds gap = leat_dim_bounds(leat_dim_sub(b, a));
    return gap.least > 0 || gap.most < 0;
}

bool leat_dim_at_most(leat_dim a, leat_dim b) {
    if (!a.expr && !b.expr)
        return a.number <= b.number;
    if (leat_dim_bounds(a).most <= leat_dim_bounds(b).least ||
        leat_dim_bounds(leat_dim_sub(b, a)).least >= 0)
        return true;

    const leat_expr *low = a.expr, *high = b.expr;
    if (low && (low->kind == LEAT_EXPR_MAX || low->kind == LEAT_EXPR_BROADCAST))
        return leat_dim_at_most(low->left, b) && leat_dim_at_most(low->right, b);
    if (high && high->kind == LEAT_EXPR_MIN)
        return leat_dim_at_most(a, high->left) && leat_dim_at_most(a, high->right);
    if (low && low->kind == LEAT_EXPR_MIN)
        return leat_dim_at_most(low->left, b) || leat_dim_at_most(low->right, b);
    if (high && high->kind == LEAT_EXPR_MAX)
        return leat_dim_at_most(a, high->left) || leat_dim_at_most(a, high->right);
    return false;
}

/* ---- Sums and products ---- */

leat_dim leat_dim_add(leat_dim a, leat_dim b) {
    int64_t number;
    if (!a.expr && !b.expr)
        return __builtin_add_overflow(a.number, b.number, &number) ? leat_dim_unknown()
                                                                   : leat_dim_of(number);

    leat_polynomial sum = leat_polynomial_of(a), added = leat_polynomial_of(b);
    sum.unknown |= added.unknown;
    for (size_t i = 0; i < added.count; i++)
        leat_polynomial_add(&sum, added.terms[i]);
    return leat_polynomial_dim(&sum);
}

leat_dim leat_dim_sub(leat_dim a, leat_dim b) {
    int64_t number;
    if (!a.expr && !b.expr && !__builtin_sub_overflow(a.number, b.number, &number))
        return leat_dim_of(number);
    return leat_dim_add(a, leat_dim_mul(b, leat_dim_of(-1)));
}

leat_dim leat_dim_mul(leat_dim a, leat_dim b) {
    int64_t number;
    if (!a.expr && !b.expr)
        return __builtin_mul_overflow(a.number, b.number, &number) ? leat_dim_unknown()
                                                                   : leat_dim_of(number);

    leat_polynomial left = leat_polynomial_of(a), right = leat_polynomial_of(b);
    leat_polynomial product = {.unknown = left.unknown || right.unknown};
    for (size_t i = 0; i < left.count; i++) {
        for (size_t j = 0; j < right.count; j++) {
            leat_term term = left.terms[i];
            product.unknown |= !leat_term_multiply(&term, &right.terms[j]);
            leat_polynomial_add(&product, term);
        }
    }
    return leat_polynomial_dim(&product);
}

leat_dim leat_dim_product(const leat_dim *dims, int count) {
    leat_dim product = leat_dim_of(1);
    for (int i = 0; i < count; i++)
        product = leat_dim_mul(product, dims[i]);
    return product;
}

/* ---- Quotients ---- */

static int64_t floor_divide(int64_t a, int64_t positive) {
    return a / positive - (a % positive < 0);
}

static int64_t floor_remainder(int64_t a, int64_t positive) {
    return a % positive + (a % positive < 0 ? positive : 0);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* (a / m + c) / n is (a + c m) / (m n): so strides one after another give what an exporter writes
 * for them all. */
static leat_dim fraction_of(const leat_polynomial *dividend, int64_t divisor) {
    const leat_term *first = dividend->terms;
    const leat_expr *inner = first->factors[0];
    bool is_nested = dividend->count > 0 && first->coefficient == 1 && !first->factors[1] &&
                     inner && inner->kind == LEAT_EXPR_QUOTIENT &&
                     leat_dim_is_number(inner->right) &&
                     (dividend->count == 1 || (dividend->count == 2 && !first[1].factors[0]));
    if (!is_nested)
        return leat_expr_apply(LEAT_EXPR_QUOTIENT, leat_polynomial_dim(dividend),
                               leat_dim_of(divisor));

    leat_dim shift = leat_dim_of(dividend->count == 2 ? first[1].coefficient : 0);
    return leat_dim_div(leat_dim_add(inner->left, leat_dim_mul(shift, inner->right)),
                        leat_dim_mul(inner->right, leat_dim_of(divisor)));
}

/* Takes out the whole multiples and reduces the rest, so that (h + 1) / 2 and (h - 1) / 2 + 1,
 * which two convolutions give for one size, come out the same. */
static leat_dim divide_by_number(const leat_polynomial *dividend, int64_t divisor) {
    leat_polynomial whole = {0}, rest = {0};
    int64_t common = divisor;
    for (size_t i = 0; i < dividend->count; i++)
        if (dividend->terms[i].factors[0])
            common =
                common_divisor(common, floor_remainder(dividend->terms[i].coefficient, divisor));

    for (size_t i = 0; i < dividend->count; i++) {
        leat_term term = dividend->terms[i];
        int64_t coefficient = term.coefficient;
        term.coefficient = floor_divide(coefficient, divisor);
        leat_polynomial_add(&whole, term);
        term.coefficient = floor_remainder(coefficient, divisor) / common;
        leat_polynomial_add(&rest, term);
    }

    if (common == divisor)
        return leat_polynomial_dim(&whole);
    return leat_dim_add(leat_polynomial_dim(&whole), fraction_of(&rest, divisor / common));
}

leat_dim leat_dim_div(leat_dim a, leat_dim b) {
    if (!leat_dim_is_known(a) || !leat_dim_is_known(b) || leat_dim_is(b, 0))
        return leat_dim_unknown();
    if (!b.expr && b.number < 0)
        return leat_dim_div(leat_dim_sub(leat_dim_of(0), a), leat_dim_sub(leat_dim_of(0), b));
    if (!a.expr && !b.expr)
        return leat_dim_of(floor_divide(a.number, b.number));

    /* If `a` is a multiple of `b`, their first terms tell which. */
    leat_polynomial dividend = leat_polynomial_of(a), divisor = leat_polynomial_of(b);
    if (b.expr && dividend.count == divisor.count) {
        leat_dim ratio = leat_dim_div(leat_dim_of(dividend.terms[0].coefficient),
                                      leat_dim_of(divisor.terms[0].coefficient));
        if (leat_dim_equal(a, leat_dim_mul(b, ratio)))
            return ratio;
    }

    leat_polynomial reduced = {0};
    bool cancels = divisor.count == 1 && divisor.terms[0].coefficient > 0;
    for (size_t i = 0; i < dividend.count && cancels; i++) {
        cancels = leat_term_cancel(&dividend.terms[i], &divisor.terms[0]);
        leat_polynomial_add(&reduced, dividend.terms[i]);
    }
    return cancels ? divide_by_number(&reduced, divisor.terms[0].coefficient)
                   : leat_expr_apply(LEAT_EXPR_QUOTIENT, a, b);
}

leat_dim leat_dim_div_up(leat_dim a, leat_dim b) {
    if (a.expr && !b.expr && b.number > 0) /* the spelling that others will match */
        return leat_dim_div(leat_dim_add(a, leat_dim_of(b.number - 1)), b);

    leat_dim zero = leat_dim_of(0);
    return leat_dim_sub(zero, leat_dim_div(leat_dim_sub(zero, a), b));
}

/* ---- Choices between two ---- */

leat_dim leat_dim_min(leat_dim a, leat_dim b) {
    if (leat_dim_at_most(a, b))
        return a;
    return leat_dim_at_most(b, a) ? b : leat_expr_apply(LEAT_EXPR_MIN, a, b);
}

leat_dim leat_dim_max(leat_dim a, leat_dim b) {
    if (leat_dim_at_most(a, b))
        return b;
    return leat_dim_at_most(b, a) ? a : leat_expr_apply(LEAT_EXPR_MAX, a, b);
}

static bool has_operand(leat_dim dim, leat_expr_kind kind, leat_dim operand) {
    return leat_dim_is_kind(dim, kind) &&
           (leat_dim_equal(dim.expr->left, operand) || leat_dim_equal(dim.expr->right, operand));
}

/* If the two broadcast at all, the result is `a`. */
static bool absorbs(leat_dim a, leat_dim b) {
    if (leat_dim_equal(a, b) || leat_dim_is(b, 1) || leat_dim_differs(a, leat_dim_of(1)) ||
        has_operand(a, LEAT_EXPR_BROADCAST, b))
        return true;

    /* min(a, 512), a table of positions cut to a length, is either `a` or an error. */
    return has_operand(b, LEAT_EXPR_MIN, a) && !b.expr->right.expr && b.expr->right.number > 1;
}

leat_dim leat_dim_broadcast(leat_dim a, leat_dim b) {
    if (absorbs(a, b))
        return a;
    return absorbs(b, a) ? b : leat_expr_apply(LEAT_EXPR_BROADCAST, a, b);
}

/* ---- Walks ---- */

static const struct {
    const char *name;
    leat_dim (*apply)(leat_dim, leat_dim);
} operations[] = {
    [LEAT_EXPR_QUOTIENT] = {"div", leat_dim_div},
    [LEAT_EXPR_MIN] = {"min", leat_dim_min},
    [LEAT_EXPR_MAX] = {"max", leat_dim_max},
    [LEAT_EXPR_BROADCAST] = {"broadcast", leat_dim_broadcast},
};

static bool has_factor(const leat_term *term, size_t index) {
    return index < LEAT_MAX_FACTORS && term->factors[index];
}

static leat_dim factor(const leat_term *term, size_t index) {
    return (leat_dim){.expr = term->factors[index]};
}

bool leat_dim_mentions(leat_dim dim, leat_dim symbol) {
    const leat_expr *expr = dim.expr;
    if (!expr || expr->kind == LEAT_EXPR_SYMBOL)
        return leat_dim_equal(dim, symbol);
    if (expr->kind == LEAT_EXPR_UNKNOWN)
        return true;

    for (size_t i = 0; i < expr->term_count; i++)
        for (size_t j = 0; has_factor(&expr->terms[i], j); j++)
            if (leat_dim_mentions(factor(&expr->terms[i], j), symbol))
                return true;
    return leat_dim_mentions(expr->left, symbol) || leat_dim_mentions(expr->right, symbol);
}

void leat_dim_visit_symbols(leat_dim dim, leat_symbol_fn *visit, void *context) {
    const leat_expr *expr = dim.expr;
    if (!expr)
        return;
    if (expr->kind == LEAT_EXPR_SYMBOL)
        visit(dim, context);

    for (size_t i = 0; i < expr->term_count; i++)
        for (size_t j = 0; has_factor(&expr->terms[i], j); j++)
            leat_dim_visit_symbols(factor(&expr->terms[i], j), visit, context);
    leat_dim_visit_symbols(expr->left, visit, context);
    leat_dim_visit_symbols(expr->right, visit, context);
}

/* What becomes of symbols. Only one of the three ways is set. */
typedef struct substitution {
    leat_algebra *algebra; /* each becomes the one of the same name there */
    const leat_table *table;
    leat_dim symbol, value;
} substitution;

static const leat_dim *find_value(const leat_table *table, leat_dim symbol) {
    return leat_table_find(table, &symbol, sizeof symbol);
}

static leat_dim replace_symbol(leat_dim symbol, const substitution *with) {
    if (with->algebra)
        return leat_dim_symbol(with->algebra, symbol.expr->name);
    if (!with->table)
        return symbol.expr == with->symbol.expr ? with->value : symbol;

    const leat_dim *value = find_value(with->table, symbol);
    return value ? *value : symbol;
}

static leat_dim rebuild(leat_dim dim, const substitution *with) {
    const leat_expr *expr = dim.expr;
    if (!expr || expr->kind == LEAT_EXPR_UNKNOWN)
        return dim;
    if (expr->kind == LEAT_EXPR_SYMBOL)
        return replace_symbol(dim, with);
    if (expr->kind != LEAT_EXPR_SUM)
        return operations[expr->kind].apply(rebuild(expr->left, with), rebuild(expr->right, with));

    leat_dim sum = leat_dim_of(0);
    for (const leat_term *term = expr->terms; term < expr->terms + expr->term_count; term++) {
        leat_dim product = leat_dim_of(term->coefficient);
        for (size_t i = 0; has_factor(term, i); i++)
            product = leat_dim_mul(product, rebuild(factor(term, i), with));
        sum = leat_dim_add(sum, product);
    }
    return sum;
}

leat_dim leat_dim_substitute(leat_dim dim, leat_dim symbol, leat_dim value) {
    return rebuild(dim, &(substitution){.symbol = symbol, .value = value});
}

bool leat_symbol_table_add(leat_table *table, const leat_dim *symbol, const leat_dim *value) {
    return find_value(table, *symbol) ||
           leat_table_put(table, symbol, sizeof *symbol, (void *)value);
}

leat_dim leat_dim_substitute_table(leat_dim dim, const leat_table *table) {
    return rebuild(dim, &(substitution){.table = table});
}

leat_dim leat_dim_import(leat_algebra *algebra, leat_dim dim) {
    return rebuild(dim, &(substitution){.algebra = algebra});
}

static void append_dim(leat_phrase *phrase, leat_dim dim);

static void append_term(leat_phrase *phrase, const leat_term *term, bool first) {
    bool negative = term->coefficient < 0;
    uint64_t magnitude = negative ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    bool bare = magnitude == 1 && has_factor(term, 0);

    leat_phrase_append(phrase, "%s", negative ? "-" : first ? "" : "+");
    if (!bare)
        leat_phrase_append(phrase, "%" PRIu64, magnitude);
    for (size_t i = 0; has_factor(term, i); i++) {
        leat_phrase_append(phrase, "%s", i == 0 && bare ? "" : "*");
        append_dim(phrase, factor(term, i));
    }
}

static void append_dim(leat_phrase *phrase, leat_dim dim) {
    const leat_expr *expr = dim.expr;
    if (!expr) {
        leat_phrase_append(phrase, "%" PRId64, dim.number);
    } else if (expr->kind == LEAT_EXPR_UNKNOWN || expr->kind == LEAT_EXPR_SYMBOL) {
        leat_phrase_append(phrase, "%s", expr->name ? expr->name : "?");
    } else if (expr->kind == LEAT_EXPR_SUM) {
        for (size_t i = 0; i < expr->term_count; i++)
            append_term(phrase, &expr->terms[i], i == 0);
    } else {
        leat_phrase_append(phrase, "%s(", operations[expr->kind].name);
        append_dim(phrase, expr->left);
        leat_phrase_append(phrase, ", ");
        append_dim(phrase, expr->right);
        leat_phrase_append(phrase, ")");
    }
}

leat_phrase leat_dim_phrase(leat_dim dim) {
    leat_phrase phrase = {0};
    append_dim(&phrase, dim);
    return phrase;
}
