#include "base/region.h"

#include "base/poison.h"
#include "tests/support/faults.h"
#include "tests/support/test.h"

#include <stdalign.h>
enum {
    PIECE_COUNT = 250
};

static void pieces_are_zeroed_aligned_and_apart(void **state) {
    (void)state;
    leat_region region = {0};
    unsigned char *pieces[PIECE_COUNT];
    size_t sizes[PIECE_COUNT];
    uint64_t seed = 1;

    for (size_t i = 0; i < PIECE_COUNT; i++) {
        sizes[i] = i == 100 ? 300000 : test_random_below(&seed, 500);
        pieces[i] = leat_region_alloc(&region, sizes[i], 1);
        assert_non_null(pieces[i]);
        assert_int_equal((uintptr_t)pieces[i] % alignof(max_align_t), 0);
        for (size_t k = 0; k < sizes[i]; k++)
            pieces[i][k] += (unsigned char)(i + 1);
    }
    for (size_t i = 0; i < PIECE_COUNT; i++)
        for (size_t k = 0; k < sizes[i]; k++)
            assert_int_equal(pieces[i][k], i + 1);
#if LEAT_HAS_ASAN
    for (size_t i = 0; i < PIECE_COUNT; i++)
        assert_true(__asan_address_is_poisoned(pieces[i] + sizes[i]));
#endif

    leat_region_deinit(&region);
    assert_int_equal(region.total_bytes, 0);
}

static void copies_survive_a_refusal(void **state) {
    (void)state;
    leat_region region = {0};
    const char *word = leat_region_string(&region, "sluice gate", 6);
    const int *numbers = leat_region_copy(&region, (int[]){4, 5}, 2, sizeof(int));
    assert_non_null(leat_region_copy(&region, NULL, 0, sizeof(int)));

    assert_null(leat_region_alloc(&region, SIZE_MAX / 2, 4));
    faults_fail(0, true);
    assert_null(leat_region_alloc(&region, 100000, 1));
    faults_stop();

    assert_string_equal(word, "sluice");
    assert_int_equal(numbers[1], 5);
    leat_region_deinit(&region);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_are_zeroed_aligned_and_apart),
        cmocka_unit_test(copies_survive_a_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
