/* Programs that mix all of the scheduler's kinds of work, short of memory and of threads. */
#include "base/error.h"
#include "tests/reliability/sweep.h"
#include "tests/sched/mix.h"
#include "tests/support/test.h"

enum {
    SAMPLE_COUNT = 60
};

typedef struct trial {
    uint64_t seed;
    size_t threads;
    leat_pool *pool;
} trial;

static leat_status attempt(void *context, leat_error *error) {
    trial *each = context;
    leat_pool_options options = {.size = sizeof options, .threads = each->threads};
    LEAT_TRY(leat_pool_create(&options, &each->pool, error));
    return mix_run(each->pool, (mix_plan){.seed = each->seed}, error);
}

/* The pool is still usable, and has kept nothing back. */
static void conclude(void *context, leat_status status) {
    trial *each = context;
    if (each->pool && status != LEAT_OK)
        assert_ok(mix_run(each->pool, (mix_plan){.seed = each->seed}, &test_error));
    if (each->pool)
        assert_ok(leat_pool_wait(each->pool, NULL, &test_error));
    leat_pool_destroy(each->pool);
}

static const sweep_steps steps = {"a mix", NULL, attempt, conclude};

static void without_memory(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 3; seed++)
        sweep(&allocation_faults, &steps, &(trial){seed, .threads = 1 + seed}, SAMPLE_COUNT);
}

static void without_threads(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 3; seed++)
        sweep(&thread_faults, &steps, &(trial){seed, .threads = 2 + seed}, SAMPLE_COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_memory),
        cmocka_unit_test(without_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
