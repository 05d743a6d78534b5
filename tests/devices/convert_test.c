#include "devices/dtype.h"

#include "base/sizes.h"
#include "tests/support/test.h"

#include <math.h>
#include <string.h>

enum {
    SIGN = 0x8000,
    FLOAT16_INFINITY = 0x7c00,
    BFLOAT16_INFINITY = 0x7f80,
    LENGTH = 1000 /* several blocks, and part of one */
};

static double from_bits(leat_dtype dtype, uint16_t bits) {
    return leat_load_double(dtype, &bits, 0);
}

static uint16_t to_bits(leat_dtype dtype, double value) {
    uint16_t bits;
    leat_store_double(dtype, &bits, 0, value);
    return bits;
}

static void float16_values_are_those_of_the_standard(void **state) {
    (void)state;
    double expected = 0;
    double step = 0x1p-24;
    for (unsigned bits = 0; bits < FLOAT16_INFINITY; bits++) {
        assert_true(from_bits(LEAT_FLOAT16, bits) == expected);
        assert_true(from_bits(LEAT_FLOAT16, bits | SIGN) == -expected);
        if (bits >= 2048 && bits % 1024 == 0)
            step *= 2;
        expected += step;
    }
    assert_true(from_bits(LEAT_FLOAT16, FLOAT16_INFINITY) == INFINITY);
    assert_true(isnan(from_bits(LEAT_FLOAT16, FLOAT16_INFINITY + 1)));
}

static void a_bfloat16_is_the_top_of_a_float32(void **state) {
    (void)state;
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float expected;
        memcpy(&expected, &(uint32_t){bits << 16}, sizeof expected);
        double actual = from_bits(LEAT_BFLOAT16, (uint16_t)bits);
        assert_true(isnan(expected) ? isnan(actual) : actual == expected);
    }
}

static void assert_rounds_to_nearest_even(leat_dtype dtype, unsigned infinity) {
    for (unsigned bits = 0; bits < infinity; bits++) {
        double value = from_bits(dtype, bits);
        double step = bits + 1 < infinity ? from_bits(dtype, bits + 1) - value
                                          : value - from_bits(dtype, bits - 1);
        double middle = value + step / 2;
        assert_int_equal(to_bits(dtype, value), bits);
        assert_int_equal(to_bits(dtype, -value), bits | SIGN);
        assert_int_equal(to_bits(dtype, nextafter(middle, 0)), bits);
        assert_int_equal(to_bits(dtype, middle), bits + bits % 2);
        assert_int_equal(to_bits(dtype, nextafter(middle, INFINITY)), bits + 1);
    }
    assert_int_equal(to_bits(dtype, -1e300), infinity | SIGN);
    assert_true(isnan(from_bits(dtype, to_bits(dtype, NAN))));
}

static void short_floats_round_to_nearest_even(void **state) {
    (void)state;
    assert_rounds_to_nearest_even(LEAT_FLOAT16, FLOAT16_INFINITY);
    assert_rounds_to_nearest_even(LEAT_BFLOAT16, BFLOAT16_INFINITY);
}

static void floats_become_integers_by_truncation(void **state) {
    (void)state;
    static const struct {
        double real;
        leat_dtype dtype;
        int64_t integer;
    } cases[] = {
        {-2.9, LEAT_INT32, -2},
        {2.9, LEAT_UINT8, 2},
        {200, LEAT_INT8, -56},
        {-1, LEAT_UINT16, 65535},
        {NAN, LEAT_INT64, 0},
        {1e30, LEAT_INT64, INT64_MAX},
        {-1e30, LEAT_INT64, INT64_MIN},
        {0x1p63, LEAT_UINT64, INT64_MIN},
        {1e30, LEAT_UINT64, -1},
        {0.25, LEAT_BOOL, 1},
        {NAN, LEAT_BOOL, 1},
        {-0.0, LEAT_BOOL, 0},
    };
    for (size_t i = 0; i < LEAT_COUNT_OF(cases); i++) {
        uint64_t element;
        leat_store_double(cases[i].dtype, &element, 0, cases[i].real);
        assert_int_equal(leat_load_int64(cases[i].dtype, &element, 0), cases[i].integer);
    }
}

static void large_integers_are_rounded_once(void **state) {
    (void)state;
    float real;
    leat_store_int64(LEAT_FLOAT32, &real, 0, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1);
    assert_true(real == 0x1p60F + 0x1p37F);

    uint8_t truth;
    leat_store_int64(LEAT_BOOL, &truth, 0, 256);
    assert_int_equal(truth, 1);
    assert_true(leat_load_double(LEAT_UINT64, &(uint64_t){UINT64_MAX}, 0) == 0x1p64);
}

static void assert_small_numbers_pass(leat_dtype to, leat_dtype from) {
    static uint64_t input[LENGTH];
    static uint64_t output[LENGTH];
    int64_t least =
        leat_dtype_in(from, LEAT_UNSIGNED) || leat_dtype_in(to, LEAT_UNSIGNED) ? 0 : -50;
    for (size_t i = 0; i < LENGTH; i++)
        leat_store_int64(from, input, i, least + (int64_t)(i % 101));

    void *result = leat_dtype_size(to) == leat_dtype_size(from) ? input : output;
    leat_convert(to, result, from, input, LENGTH);
    for (size_t i = 0; i < LENGTH; i++)
        assert_true(leat_load_double(to, result, i) == (double)least + (double)(i % 101));
}

static void small_numbers_pass_between_any_two_types(void **state) {
    (void)state;
    for (leat_dtype to = LEAT_FLOAT32; to <= LEAT_BFLOAT16; to++)
        for (leat_dtype from = LEAT_FLOAT32; from <= LEAT_BFLOAT16; from++)
            if (leat_dtype_in(to, LEAT_NUMBERS) && leat_dtype_in(from, LEAT_NUMBERS))
                assert_small_numbers_pass(to, from);
}

static void every_half_is_the_same_as_a_float_and_as_a_double(void **state) {
    static const leat_dtype halves[] = {LEAT_FLOAT16, LEAT_BFLOAT16};
    (void)state;
    for (size_t i = 0; i < 2; i++) {
        for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
            float actual;
            double expected = from_bits(halves[i], (uint16_t)bits);
            leat_convert(LEAT_FLOAT32, &actual, halves[i], &(uint16_t){(uint16_t)bits}, 1);
            assert_true(isnan(expected) ? isnan(actual) : actual == expected);
            assert_true(!signbit(actual) == !(bits & SIGN));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_is_the_same_as_a_float_and_as_a_double),
        cmocka_unit_test(float16_values_are_those_of_the_standard),
        cmocka_unit_test(a_bfloat16_is_the_top_of_a_float32),
        cmocka_unit_test(short_floats_round_to_nearest_even),
        cmocka_unit_test(floats_become_integers_by_truncation),
        cmocka_unit_test(large_integers_are_rounded_once),
        cmocka_unit_test(small_numbers_pass_between_any_two_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
