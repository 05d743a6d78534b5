#include "base/error.h"

#include "tests/support/test.h"

#include <errno.h>
#include <string.h>

static void a_message_is_one_line_and_context_goes_before_it(void **state) {
    (void)state;
    assert_int_equal(leat_error_set(&test_error, LEAT_MALFORMED, "bad %s", "a\n\x7f\xc3\xa9"),
                     LEAT_MALFORMED);
    leat_error_prefix(&test_error, "node %d", 3);
    assert_string_equal(test_error.message, "node 3: bad a\\x0a\\x7f\xc3\xa9");
    assert_int_equal(test_error.status, LEAT_MALFORMED);

    assert_int_equal(leat_error_set(NULL, LEAT_FAILED, "unheard"), LEAT_FAILED);
    leat_error_prefix(NULL, "unheard");
}

static void long_text_is_cut_but_leaves_room_for_the_cause(void **state) {
    (void)state;
    char name[2 * LEAT_ERROR_CAPACITY] = {0};
    memset(name, '\t', sizeof name - 1);
    leat_error_set(&test_error, LEAT_FAILED, "%s", name);
    size_t length = strlen(test_error.message);
    assert_true(length < LEAT_ERROR_CAPACITY);
    assert_string_equal(test_error.message + length - strlen("\\x09..."), "\\x09...");

    memset(name, 'n', sizeof name - 1);
    leat_error_set(&test_error, LEAT_FAILED, "the cause");
    leat_error_prefix(&test_error, "%s", name);
    assert_fails(test_error.status, LEAT_FAILED, "nnn: the cause");
}

static void errno_picks_the_status(void **state) {
    (void)state;
    assert_fails(leat_file_error(&test_error, ENOENT, "open", "x"), LEAT_NOT_FOUND,
                 "cannot open \"x\": No such file");
    assert_int_equal(leat_file_error(NULL, ENOMEM, "map", "x"), LEAT_OUT_OF_MEMORY);
    assert_int_equal(leat_file_error(NULL, EACCES, "open", "x"), LEAT_IO_ERROR);
}

static void only_the_first_error_is_kept(void **state) {
    (void)state;
    leat_first_error first = {0};
    assert_ok(leat_first_error_result(&first, &test_error));
    assert_true(leat_first_error_claim(&first));
    leat_error_set(&first.error, LEAT_IO_ERROR, "first");
    assert_false(leat_first_error_claim(&first));
    assert_fails(leat_first_error_result(&first, &test_error), LEAT_IO_ERROR, "first");
}

static void every_status_has_a_name(void **state) {
    (void)state;
    for (int status = LEAT_OK; status <= LEAT_UNSUPPORTED; status++)
        assert_string_not_equal(leat_status_name((leat_status)status), "unknown status");
    assert_string_equal(leat_status_name((leat_status)99), "unknown status");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_is_one_line_and_context_goes_before_it),
        cmocka_unit_test(long_text_is_cut_but_leaves_room_for_the_cause),
        cmocka_unit_test(errno_picks_the_status),
        cmocka_unit_test(only_the_first_error_is_kept),
        cmocka_unit_test(every_status_has_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
