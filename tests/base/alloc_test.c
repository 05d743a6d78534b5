#include "base/alloc.h"

#include "base/sizes.h"
#include "tests/support/faults.h"
#include "tests/support/test.h"

static void memory_is_zeroed_and_aligned_as_promised(void **state) {
    (void)state;
    static const char zeros[300];
    for (size_t count = 0; count <= 100; count += 25) {
        char *plain = leat_alloc(count, 3);
        char *lines = leat_alloc_lines(count, 3);
        char *aligned = leat_alloc_aligned(count);
        assert_true(plain && lines && aligned);
        assert_memory_equal(plain, zeros, count * 3);
        assert_memory_equal(lines, zeros, count * 3);
        assert_int_equal(((uintptr_t)lines | (uintptr_t)aligned) % LEAT_CACHE_LINE, 0);
        leat_free(aligned);
        leat_free(lines);
        leat_free(plain);
    }
}

static void sizes_that_overflow_are_refused(void **state) {
    (void)state;
    assert_null(leat_alloc(SIZE_MAX / 2 + 1, 2));
    assert_null(leat_alloc_lines(SIZE_MAX / 2 + 1, 2));
    assert_null(leat_alloc_aligned(SIZE_MAX - 1));
}

static void the_hook_sees_every_allocation(void **state) {
    (void)state;
    int *array = NULL;
    size_t capacity = 0;
    faults_fail(0, true);
    assert_null(leat_alloc(1, 1));
    assert_null(leat_alloc_lines(1, 1));
    assert_null(leat_alloc_aligned(1));
    assert_null(leat_copy_string("word"));
    assert_false(leat_reserve(&array, &capacity, 1, sizeof *array));
    assert_int_equal(faults_stop(), 5);
}

static void an_array_grows_by_doubling_and_survives_a_refusal(void **state) {
    (void)state;
    size_t *array = NULL;
    size_t capacity = 0;
    faults_count();
    for (size_t i = 0; i < 10000; i++) {
        assert_true(leat_reserve(&array, &capacity, i + 1, sizeof *array));
        array[i] = i;
    }
    assert_true(faults_stop() < 15);

    size_t before = capacity;
    assert_false(leat_reserve(&array, &capacity, SIZE_MAX / 4, sizeof *array));
    assert_int_equal(capacity, before);
    for (size_t i = 0; i < 10000; i++)
        assert_int_equal(array[i], i);
    leat_free(array);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_zeroed_and_aligned_as_promised),
        cmocka_unit_test(sizes_that_overflow_are_refused),
        cmocka_unit_test(the_hook_sees_every_allocation),
        cmocka_unit_test(an_array_grows_by_doubling_and_survives_a_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
