#include "tests/sched/mix.h"

#include "tests/sched/fixtures.h"

#include <stdlib.h>

static size_t seed_count(void) {
    return getenv("LEAT_TEST_FULL") ? 500 : 40;
}

typedef struct venue {
    leat_pool *pool;
    bool has_threads;
} venue;

static leat_status run_mixes(void *context, size_t caller) {
    const venue *place = context;
    for (uint64_t seed = 0; seed < seed_count(); seed++) {
        mix_plan plan = {seed * 8 + caller, seed % MIX_ENDING_COUNT, place->has_threads};
        LEAT_TRY(mix_run(place->pool, plan, &test_error));
    }
    return leat_pool_wait(place->pool, NULL, &test_error);
}

static void assert_mixes(leat_pool_options options) {
    venue place = {make_pool_as(options), !options.hosted};
    call_from_threads(1, run_mixes, &place);
    call_from_threads(3, run_mixes, &place);
    leat_pool_destroy(place.pool);
}

static void on_pools_of_any_size(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 8; threads *= 2)
        assert_mixes((leat_pool_options){.threads = threads});
}

static void on_a_pool_without_threads(void **state) {
    (void)state;
    assert_mixes((leat_pool_options){.threads = 2, .hosted = true});
}

static void on_stacks_so_small_that_waiters_hand_on(void **state) {
    (void)state;
    assert_mixes((leat_pool_options){.threads = 3, .stack_bytes = LEAT_MIN_STACK_BYTES});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_pools_of_any_size),
        cmocka_unit_test(on_a_pool_without_threads),
        cmocka_unit_test(on_stacks_so_small_that_waiters_hand_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
