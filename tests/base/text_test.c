#include "base/text.h"

#include "base/alloc.h"
#include "base/error.h"
#include "tests/support/faults.h"
#include "tests/support/test.h"

#include <string.h>

static leat_status write_numbers(void *context, leat_error *error) {
    (void)context;
    leat_text text = {0};
    for (int i = 0; i < 100; i++)
        leat_text_append(&text, "%02d,", i);

    char *string;
    LEAT_TRY(leat_text_finish(&text, &string, error));
    assert_int_equal(strlen(string), 300);
    assert_string_equal(string + 291, "97,98,99,");
    leat_free(string);
    return LEAT_OK;
}

static void a_text_is_whole_or_fails(void **state) {
    (void)state;
    faults_sweep(write_numbers, NULL);
}

static void an_empty_text_is_an_empty_string(void **state) {
    (void)state;
    char *string;
    assert_ok(leat_text_finish(&(leat_text){0}, &string, &test_error));
    assert_string_equal(string, "");
    leat_free(string);
}

static void a_phrase_that_overflows_ends_in_dots(void **state) {
    (void)state;
    leat_phrase phrase = {0};
    const size_t room = sizeof phrase.chars - 1;
    leat_phrase_append(&phrase, "%*s", (int)room, "full");
    assert_string_equal(phrase.chars + room - 4, "full");

    leat_phrase_append(&phrase, "more");
    leat_phrase_append(&phrase, "and more");
    assert_string_equal(phrase.chars + room - 4, "f...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_is_whole_or_fails),
        cmocka_unit_test(an_empty_text_is_an_empty_string),
        cmocka_unit_test(a_phrase_that_overflows_ends_in_dots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
