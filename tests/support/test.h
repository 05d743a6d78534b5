/* cmocka, and what every C test needs beside it. */
#ifndef LEAT_TESTS_SUPPORT_TEST_H
#define LEAT_TESTS_SUPPORT_TEST_H

#include <leat/status.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* An error for calls under test to fill; the two assertions below read it. */
extern _Thread_local leat_error test_error;

#define assert_ok(call) test_expect(call, LEAT_OK, "", __FILE__, __LINE__)

/* The call gives `status`, and a message that holds `words`. */
#define assert_fails(call, status, words) test_expect(call, status, words, __FILE__, __LINE__)

void test_expect(leat_status actual, leat_status expected, const char *words, const char *file,
                 int line);

/* A seeded generator: any number is a valid state. */
uint64_t test_random(uint64_t *state);
size_t test_random_below(uint64_t *state, size_t bound);
float test_random_float(uint64_t *state); /* in [-1, 1) */

#endif
