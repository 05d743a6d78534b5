#include "base/sizes.h"

#include "tests/support/test.h"

static void overflow_is_reported_or_sticks(void **state) {
    (void)state;
    size_t result;
    assert_true(leat_size_add(SIZE_MAX - 1, 1, &result) && result == SIZE_MAX);
    assert_false(leat_size_add(SIZE_MAX, 1, &result));
    assert_true(leat_size_mul(SIZE_MAX / 3, 3, &result) && result == SIZE_MAX);
    assert_false(leat_size_mul(SIZE_MAX / 3 + 1, 3, &result));

    assert_int_equal(leat_saturating_add(SIZE_MAX, 2), SIZE_MAX);
    assert_int_equal(leat_saturating_mul(SIZE_MAX / 2, 4), SIZE_MAX);
    assert_int_equal(leat_saturating_mul(SIZE_MAX, 0), 0);
}

static void rounding_up_does_not_wrap(void **state) {
    (void)state;
    assert_int_equal(leat_divide_up(0, 4), 0);
    assert_int_equal(leat_divide_up(8, 4), 2);
    assert_int_equal(leat_divide_up(9, 4), 3);
    assert_int_equal(leat_divide_up(SIZE_MAX, 2), SIZE_MAX / 2 + 1);
    assert_int_equal(leat_round_up(65, 64), 128);
    assert_int_equal(leat_round_up(SIZE_MAX - 5, 64), SIZE_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overflow_is_reported_or_sticks),
        cmocka_unit_test(rounding_up_does_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
