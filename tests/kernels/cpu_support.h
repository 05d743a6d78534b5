/* What the tests of the microkernels share. */
#ifndef LEAT_TESTS_KERNELS_CPU_SUPPORT_H
#define LEAT_TESTS_KERNELS_CPU_SUPPORT_H

#include "base/sizes.h"
#include "kernels/cpu/product.h"
#include "tests/support/test.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The table under test, and the seed of its data. */
extern const leat_cpu *tested_cpu;
extern uint64_t cpu_test_seed;

/* Says which set the tests that follow are for, and gives them the data that every set gets. */
void start_instruction_set(const char *name);

/* Moves on to the next table that this machine can run; false after the last. */
bool next_tested_cpu(void);

/* Floats in [-1, 1) that end where an unreadable page starts. They last until `release_guarded`,
 * which also checks that nothing was written just before them. */
float *guarded_floats(size_t count);
float *guarded_copy(const float *x, size_t count);
void release_guarded(void);

/* One of each kind. */
enum {
    TEST_ACTIVATION_COUNT = LEAT_SOFTPLUS + 1
};
leat_activation test_activation(size_t index);
double plain_activation(leat_activation activation, double x);

/* A NaN matches only a NaN, and an infinity only what rounds to it. */
bool float_is_near(float actual, double expected, double tolerance);

#define assert_near(actual, expected, tolerance)                                                   \
    expect_near(actual, expected, tolerance, __FILE__, __LINE__)
void expect_near(float actual, double expected, double tolerance, const char *file, int line);

#define assert_same_floats(a, b, count) assert_memory_equal(a, b, (count) * sizeof(float))

#endif
