#include "sched/machine/budget.h"

#include "base/sizes.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <leat/sched.h>

#include <stdlib.h>

static void set_variables(const char *leat_threads, const char *omp_num_threads) {
    setenv("LEAT_THREADS", leat_threads, 1);
    setenv("OMP_NUM_THREADS", omp_num_threads, 1);
}

static void assert_budget(size_t threads, size_t cpu_count, const char *root, size_t worker_count,
                          const char *reason) {
    leat_budget budget;
    assert_ok(leat_budget_decide(threads, cpu_count, root, &budget, &test_error));
    assert_int_equal(budget.worker_count, worker_count);
    assert_string_equal(budget.reason, reason);
}

static void set_quota(const char *folder, const char *text) {
    folder_write(folder, "proc/self/cgroup", "0::/\n");
    folder_write(folder, "proc/self/mountinfo", "2 1 0:3 / /sys/fs/cgroup rw - cgroup2 none rw\n");
    folder_write(folder, "sys/fs/cgroup/cpu.max", text);
}

static void the_least_limit_decides(void **state) {
    const char *folder = *state;
    unsetenv("LEAT_THREADS");
    unsetenv("OMP_NUM_THREADS");
    assert_budget(0, 64, folder, 64, "the affinity mask");
    assert_budget(0, LEAT_MAX_THREADS + 1, folder, LEAT_MAX_THREADS, "the limit on threads");

    set_quota(folder, "max 100000");
    assert_budget(0, 64, folder, 64, "the affinity mask");
    set_quota(folder, "50000 100000");
    assert_budget(0, 64, folder, 1, "the cgroup's CPU quota");
    set_quota(folder, "200000 100000");
    assert_budget(0, 64, folder, 2, "the cgroup's CPU quota");

    set_quota(folder, "800000 100000");
    assert_budget(0, 64, folder, 8, "the cgroup's CPU quota");
    set_variables("", "9");
    assert_budget(0, 64, folder, 8, "the cgroup's CPU quota");
    set_variables("0", " 4 ,2");
    assert_budget(0, 64, folder, 4, "OMP_NUM_THREADS");
    assert_budget(0, 3, folder, 3, "the affinity mask");
    assert_budget(0, 64, NULL, 64, "the topology");
}

static void what_the_user_asks_of_leat_overrides_the_limits(void **state) {
    const char *folder = *state;
    set_quota(folder, "100000 100000");
    set_variables("12", "1");
    assert_budget(0, 2, folder, 12, "LEAT_THREADS");
    assert_budget(7, 2, folder, 7, "the threads option");
}

static void junk_for_openmp_is_ignored(void **state) {
    const char *folder = *state;
    static const char *const junk[] = {"", "0", "-2", "many", "4x", ",4", "99999999999999999999"};
    for (size_t i = 0; i < LEAT_COUNT_OF(junk); i++) {
        set_variables("", junk[i]);
        assert_budget(0, 64, folder, 64, "the affinity mask");
    }
}

static void junk_for_leat_is_refused(void **state) {
    const char *folder = *state;
    static const char *const junk[] = {"-2", "many", "4,2", "4097", "99999999999999999999"};
    leat_budget budget;
    for (size_t i = 0; i < LEAT_COUNT_OF(junk); i++) {
        set_variables(junk[i], "");
        assert_fails(leat_budget_decide(0, 2, folder, &budget, &test_error), LEAT_INVALID_ARGUMENT,
                     "\"; expected a number from 1 to 4096");
    }
    assert_fails(leat_budget_decide(5000, 2, folder, &budget, &test_error), LEAT_INVALID_ARGUMENT,
                 "5000 threads were asked for; expected 1 to 4096");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(the_least_limit_decides),
        folder_test(what_the_user_asks_of_leat_overrides_the_limits),
        folder_test(junk_for_openmp_is_ignored),
        folder_test(junk_for_leat_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
