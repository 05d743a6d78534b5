/* The little of cmocka that the microkernel tests use, for a cross compiler that has no build of
 * it. The first failure ends the program. */
#ifndef LEAT_TESTS_CROSS_CMOCKA_H
#define LEAT_TESTS_CROSS_CMOCKA_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

static inline void _fail(const char *file, int line) {
    fprintf(stderr, "%s:%d: failed\n", file, line);
    exit(EXIT_FAILURE);
}

static inline int run_each(const struct CMUnitTest *tests, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fprintf(stderr, "  %s\n", tests[i].name);
        tests[i].run(NULL);
    }
    return 0;
}

#define cmocka_unit_test(function)                                                                 \
    { #function, function }
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    run_each(tests, sizeof(tests) / sizeof *(tests))

#define print_message(...) fprintf(stderr, __VA_ARGS__)
#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define fail_msg(format, ...) (print_error(format "\n", __VA_ARGS__), _fail(__FILE__, __LINE__))

#define assert_true(condition) ((condition) ? (void)0 : _fail(__FILE__, __LINE__))
#define assert_int_equal(a, b) assert_true((a) == (b))
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
#define assert_memory_equal(a, b, size_bytes) assert_true(memcmp(a, b, size_bytes) == 0)

#endif
