#include "jobs/files/npy_header.h"

#include "base/sizes.h"
#include "tests/support/test.h"

static void reads_any_spelling_of_the_dict(void **state) {
    (void)state;
    static const char *const dicts[] = {
        "{'descr': '<i2', 'fortran_order': True, 'shape': (2, 30), }   \n",
        "{\"shape\":(2,30,),\"descr\":\"=i2\",\"fortran_order\":True}",
        " { 'fortran_order' : True , 'descr' : 'i2' , 'shape' : ( 2L , 30L ) } ",
    };
    for (size_t i = 0; i < LEAT_COUNT_OF(dicts); i++) {
        leat_npy_layout layout;
        assert_ok(leat_npy_parse_dict(dicts[i], &layout, &test_error));
        assert_int_equal(layout.array.dtype, LEAT_INT16);
        assert_string_equal(leat_dims_phrase(layout.array.rank, layout.array.dims).chars,
                            "[2, 30]");
        assert_true(layout.column_major);
    }
}

#define WITH_SHAPE(shape) "{'descr': '<f4', 'fortran_order': False, 'shape': " shape "}"

static void refuses_a_bad_dict(void **state) {
    (void)state;
    static const struct {
        const char *dict;
        leat_status status;
        const char *words;
    } cases[] = {
        {"", LEAT_MALFORMED, "expected a dict"},
        {"{'descr", LEAT_MALFORMED, "expected a quoted string"},
        {"{'descr': '<f4'}", LEAT_MALFORMED, "lacks a key"},
        {"{'order': 'C'}", LEAT_MALFORMED, "unknown key \"order\""},
        {"{'fortran_order': 1}", LEAT_MALFORMED, "expected True or False"},
        {"{'descr': ''}", LEAT_UNSUPPORTED, "unsupported type"},
        {WITH_SHAPE("(-1,)"), LEAT_MALFORMED, "expected a dimension"},
        {WITH_SHAPE("(2 3)"), LEAT_MALFORMED, "expected a comma"},
        {WITH_SHAPE("(9223372036854775808,)"), LEAT_MALFORMED, "past 2^63"},
        {WITH_SHAPE("(4294967296, 4294967296)"), LEAT_UNSUPPORTED, "past the limit"},
        {WITH_SHAPE("(1, 1, 1, 1, 1, 1, 1, 1, 1)"), LEAT_UNSUPPORTED, "more than 8 dimensions"},
    };
    for (size_t i = 0; i < LEAT_COUNT_OF(cases); i++) {
        leat_npy_layout layout;
        assert_fails(leat_npy_parse_dict(cases[i].dict, &layout, &test_error), cases[i].status,
                     cases[i].words);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_any_spelling_of_the_dict),
        cmocka_unit_test(refuses_a_bad_dict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
