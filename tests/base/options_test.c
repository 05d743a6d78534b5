#include "base/options.h"

#include "tests/support/test.h"

typedef struct options {
    size_t size, old, recent;
} options;

static options read_back;

static leat_status read_words(const size_t *given) {
    read_back = (options){9, 9, 9};
    return leat_options_read(&read_back, sizeof read_back, given, &test_error);
}

static void what_a_caller_lacks_is_zero(void **state) {
    (void)state;
    assert_ok(read_words(NULL));
    assert_true(read_back.old == 0 && read_back.recent == 0);
    assert_ok(read_words((size_t[]){2 * sizeof(size_t), 5}));
    assert_true(read_back.old == 5 && read_back.recent == 0);
}

static void what_the_library_lacks_must_be_zero(void **state) {
    (void)state;
    assert_ok(read_words((size_t[]){4 * sizeof(size_t), 5, 6, 0}));
    assert_true(read_back.old == 5 && read_back.recent == 6);
    assert_fails(read_words((size_t[]){4 * sizeof(size_t), 5, 6, 7}), LEAT_UNSUPPORTED,
                 "does not have");
}

static void a_size_that_was_never_set_is_refused(void **state) {
    (void)state;
    assert_fails(read_words((size_t[]){0}), LEAT_INVALID_ARGUMENT, "size field is 0");
    assert_fails(read_words((size_t[]){SIZE_MAX}), LEAT_INVALID_ARGUMENT, "size field");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_caller_lacks_is_zero),
        cmocka_unit_test(what_the_library_lacks_must_be_zero),
        cmocka_unit_test(a_size_that_was_never_set_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
