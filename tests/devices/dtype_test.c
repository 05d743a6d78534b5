#include "devices/dtype.h"

#include "tests/support/test.h"

static void types_have_names_and_sizes(void **state) {
    (void)state;
    assert_string_equal(leat_dtype_name(LEAT_BFLOAT16), "bfloat16");
    assert_int_equal(leat_dtype_size(LEAT_BFLOAT16), 2);
    for (int number = -1; number < 32; number++) {
        bool is_known =
            number >= 0 &&
            leat_dtype_in((leat_dtype)number, LEAT_ANY_DTYPE | LEAT_ONLY(LEAT_STRING) |
                                                  LEAT_ONLY(LEAT_INT4) | LEAT_ONLY(LEAT_UINT4));
        assert_int_equal(leat_dtype_size((leat_dtype)number) > 0, is_known);
        if (!is_known)
            assert_string_equal(leat_dtype_name((leat_dtype)number), "unknown");
    }
}

static void sets_read_as_lists(void **state) {
    (void)state;
    assert_string_equal(leat_dtypes_phrase(LEAT_ONLY(LEAT_BOOL)).chars, "bool");
    assert_string_equal(leat_dtypes_phrase(LEAT_SIGNED).chars, "int8, int16, int32 or int64");
}

static void a_wide_type_holds_its_narrow_ones(void **state) {
    (void)state;
    assert_int_equal(leat_dtype_wide(LEAT_FLOAT16), LEAT_FLOAT32);
    assert_int_equal(leat_dtype_wide(LEAT_FLOAT64), LEAT_FLOAT64);
    assert_int_equal(leat_dtype_wide(LEAT_INT8), LEAT_INT64);
    assert_int_equal(leat_dtype_wide(LEAT_UINT32), LEAT_UINT64);
    assert_int_equal(leat_dtype_wide(LEAT_BOOL), LEAT_UINT64);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_have_names_and_sizes),
        cmocka_unit_test(sets_read_as_lists),
        cmocka_unit_test(a_wide_type_holds_its_narrow_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
