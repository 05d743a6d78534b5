#include "sched/pool/scratch.h"

#include "base/sizes.h"
#include "tests/support/faults.h"
#include "tests/support/test.h"

#include <string.h>

/* Each level fills its memory, and checks it after the levels above have come and gone. */
static void nest(leat_scratch *scratch, int depth, uint64_t *seed) {
    size_t mark = scratch->used_bytes;
    size_t size_bytes = test_random_below(seed, 3000);
    unsigned char *bytes = leat_scratch_push(scratch, size_bytes);
    assert_non_null(bytes);
    assert_int_equal((uintptr_t)bytes % LEAT_CACHE_LINE, 0);
    memset(bytes, depth, size_bytes);

    for (size_t left = depth > 0 ? test_random_below(seed, 4) : 0; left > 0; left--)
        nest(scratch, depth - 1, seed);

    for (size_t i = 0; i < size_bytes; i++)
        assert_int_equal(bytes[i], depth);
    leat_scratch_pop(scratch, mark);
}

static void memory_lasts_until_it_is_popped_and_a_repeat_allocates_nothing(void **state) {
    (void)state;
    leat_scratch scratch = {0};
    for (uint64_t round = 0; round < 30; round++) {
        uint64_t seed = round;
        nest(&scratch, 5, &seed);

        seed = round;
        faults_count();
        nest(&scratch, 5, &seed);
        assert_int_equal(faults_stop(), 0);
    }
    leat_scratch_deinit(&scratch);
}

static void a_refusal_leaves_the_stack_usable(void **state) {
    (void)state;
    leat_scratch scratch = {0};
    assert_non_null(leat_scratch_push(&scratch, 100));
    assert_null(leat_scratch_push(&scratch, SIZE_MAX));

    faults_fail(0, true);
    assert_null(leat_scratch_push(&scratch, 100));
    leat_scratch_pop(&scratch, 0);
    faults_stop();

    assert_non_null(leat_scratch_push(&scratch, 100));
    leat_scratch_pop(&scratch, 0);
    leat_scratch_deinit(&scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_lasts_until_it_is_popped_and_a_repeat_allocates_nothing),
        cmocka_unit_test(a_refusal_leaves_the_stack_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
