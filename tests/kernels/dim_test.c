#include "kernels/dim.h"

#include "base/sizes.h"
#include "tests/support/test.h"

#include <math.h>

static leat_algebra algebra;

static leat_dim symbol(const char *name) {
    return leat_dim_symbol(&algebra, name);
}

static leat_dim plus(leat_dim dim, int64_t number) {
    return leat_dim_add(dim, leat_dim_of(number));
}

static leat_dim times(leat_dim dim, int64_t number) {
    return leat_dim_mul(dim, leat_dim_of(number));
}

#define assert_reads(dim, words) assert_string_equal(leat_dim_phrase(dim).chars, words)

static void spellings_of_one_size_are_equal(void **state) {
    (void)state;
    leat_dim b = symbol("b"), s = symbol("s"), two = leat_dim_of(2);

    assert_true(
        leat_dim_equal(leat_dim_mul(plus(b, 1), plus(b, -1)), plus(leat_dim_mul(b, b), -1)));
    assert_true(
        leat_dim_equal(leat_dim_div(plus(s, 1), two), plus(leat_dim_div(plus(s, -1), two), 1)));
    assert_true(leat_dim_equal(leat_dim_div_up(s, two), leat_dim_div(plus(s, 1), two)));
    assert_reads(leat_dim_div(times(leat_dim_mul(s, b), 384), times(s, 32)), "12*b");
    leat_dim rows = leat_dim_mul(b, plus(s, -1));
    assert_reads(leat_dim_div(times(rows, 768), rows), "768");
    assert_false(leat_dim_is_number(leat_dim_div(plus(times(s, 2), -1), plus(s, -1))));
    assert_reads(leat_dim_min(s, leat_dim_of(INT64_MAX)), "s");
    assert_reads(leat_dim_max(leat_dim_min(leat_dim_of(512), s), leat_dim_of(0)), "min(s, 512)");
    assert_reads(leat_dim_broadcast(leat_dim_min(s, leat_dim_of(512)), s), "s");
    assert_reads(leat_dim_broadcast(s, leat_dim_broadcast(s, b)), "broadcast(b, s)");
    assert_reads(leat_dim_sub(two, times(s, 3)), "-3*s+2");
}

static void what_cannot_be_said_is_unknown(void **state) {
    (void)state;
    leat_dim unknown = leat_dim_unknown(), growing = symbol("s");
    for (int i = 0; i < 100; i++)
        growing = leat_dim_mul(growing, plus(growing, 1));

    assert_reads(growing, "?");
    assert_reads(plus(leat_dim_of(INT64_MAX), 1), "?");
    assert_reads(leat_dim_div(leat_dim_of(INT64_MIN), leat_dim_of(-1)), "?");
    assert_reads(leat_dim_div(symbol("s"), leat_dim_of(0)), "?");
    assert_false(leat_dim_equal(unknown, unknown));
    assert_false(leat_dim_differs(unknown, symbol("s")));
    assert_false(leat_dim_at_most(unknown, unknown));
}

/* An expression, and its value worked out in doubles: NaN where it has none. */
typedef struct sample {
    leat_dim dim;
    double value;
} sample;

static sample combine(size_t operation, sample a, sample b) {
    double x = a.value, y = b.value;
    switch (operation) {
    case 0:
        return (sample){leat_dim_add(a.dim, b.dim), x + y};
    case 1:
        return (sample){leat_dim_sub(a.dim, b.dim), x - y};
    case 2:
        return (sample){leat_dim_mul(a.dim, b.dim), x * y};
    case 3:
        return (sample){leat_dim_div(a.dim, b.dim), y != 0 ? floor(x / y) : NAN};
    case 4:
        return (sample){leat_dim_div_up(a.dim, b.dim), y != 0 ? ceil(x / y) : NAN};
    case 5:
        return (sample){leat_dim_min(a.dim, b.dim), fmin(x, y)};
    case 6:
        return (sample){leat_dim_max(a.dim, b.dim), fmax(x, y)};
    default:
        return (sample){leat_dim_broadcast(a.dim, b.dim), x == 1 ? y : x == y || y == 1 ? x : NAN};
    }
}

typedef struct symbol_search {
    leat_dim wanted;
    bool is_found;
} symbol_search;

static void look_for_symbol(leat_dim visited, void *context) {
    symbol_search *search = context;
    search->is_found |= leat_dim_equal(visited, search->wanted);
}

static void simplifying_never_changes_a_value(void **state) {
    (void)state;
    leat_dim symbols[] = {symbol("b"), symbol("s"), symbol("h")}, values[3];
    size_t checked = 0;
    leat_table table = {0};
    for (size_t i = 0; i < 3; i++)
        assert_true(leat_symbol_table_add(&table, &symbols[i], &values[i]));
    assert_true(leat_symbol_table_add(&table, &symbols[0], &values[1])); /* the first is kept */

    for (uint64_t seed = 0; seed < 3000; seed++) {
        uint64_t random = seed;
        sample samples[24];
        for (size_t i = 0; i < 3; i++) {
            int64_t size = (int64_t)test_random_below(&random, 7);
            int64_t number = (int64_t)test_random_below(&random, 10) - 3;
            values[i] = leat_dim_of(size);
            samples[i] = (sample){symbols[i], (double)size};
            samples[3 + i] = (sample){leat_dim_of(number), (double)number};
        }

        for (size_t count = 6; count < LEAT_COUNT_OF(samples);) {
            sample a = samples[test_random_below(&random, count)];
            sample b = samples[test_random_below(&random, count)];
            assert_false(leat_dim_equal(a.dim, b.dim) && a.value != b.value);
            assert_false(leat_dim_differs(a.dim, b.dim) && a.value == b.value);
            assert_false(leat_dim_at_most(a.dim, b.dim) && a.value > b.value);

            sample made = combine(test_random_below(&random, 8), a, b);
            if (!(fabs(made.value) < 1e6) || !leat_dim_is_known(made.dim))
                continue;
            assert_true(
                leat_dim_is(leat_dim_substitute_table(made.dim, &table), (int64_t)made.value));

            leat_dim rest = made.dim;
            for (size_t i = 0; i < 3; i++) {
                symbol_search search = {symbols[i], false};
                leat_dim_visit_symbols(made.dim, look_for_symbol, &search);
                assert_int_equal(search.is_found, leat_dim_mentions(made.dim, symbols[i]));
                rest = leat_dim_substitute(rest, symbols[i], values[i]);
            }
            assert_true(!leat_dim_is_known(rest) || leat_dim_is(rest, (int64_t)made.value));
            checked += !leat_dim_is_number(made.dim);
            samples[count++] = made;
        }
    }
    leat_table_deinit(&table);
    assert_true(checked > 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_size_are_equal),
        cmocka_unit_test(what_cannot_be_said_is_unknown),
        cmocka_unit_test(simplifying_never_changes_a_value),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    leat_algebra_deinit(&algebra);
    return failures;
}
