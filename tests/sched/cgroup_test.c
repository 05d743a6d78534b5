#include "sched/cgroup.h"

#include "base/sizes.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

static void no_files_mean_no_quota(void **state) {
    const char *folder = *state;
    assert_int_equal(leat_cgroup_cpu_quota(folder), SIZE_MAX);
    folder_write(folder, "proc/self/cgroup", "junk\n\n0:\n0::/gone\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), SIZE_MAX);
}

static void a_quota_is_rounded_down_to_at_least_one(void **state) {
    const char *folder = *state;
    static const struct {
        const char *text;
        size_t cpus;
    } cases[] = {
        {"200000 100000\n", 2},   {"299999 100000\n", 2},
        {"50000 100000\n", 1},    {"max 100000\n", SIZE_MAX},
        {"100000 0\n", SIZE_MAX}, {"100000", SIZE_MAX},
        {"", SIZE_MAX},
    };
    folder_write(folder, "proc/self/cgroup", "0::/\n");
    for (size_t i = 0; i < LEAT_COUNT_OF(cases); i++) {
        folder_write(folder, "sys/fs/cgroup/cpu.max", cases[i].text);
        assert_int_equal(leat_cgroup_cpu_quota(folder), cases[i].cpus);
    }
}

static void memory_has_limits_too(void **state) {
    const char *folder = *state;
    folder_write(folder, "proc/self/cgroup", "4:memory:/old\n0::/a/b\n");
    folder_write(folder, "sys/fs/cgroup/a/b/memory.max", "max\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), SIZE_MAX);
    folder_write(folder, "sys/fs/cgroup/a/memory.max", "5000000000\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), 5000000000);
    folder_write(folder, "sys/fs/cgroup/memory/old/memory.limit_in_bytes", "4096\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), 4096);
}

static void parents_count_and_siblings_do_not(void **state) {
    const char *folder = *state;
    folder_write(folder, "proc/self/cgroup", "0::/pods/pod:1/app\n");
    folder_write(folder, "sys/fs/cgroup/pods/pod:1/app/cpu.max", "800000 100000\n");
    folder_write(folder, "sys/fs/cgroup/pods/pod:1/cpu.max", "max 100000\n");
    folder_write(folder, "sys/fs/cgroup/pods/pod:2/cpu.max", "100000 100000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 8);

    folder_write(folder, "sys/fs/cgroup/pods/cpu.max", "150000 50000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 3);
}

static void version_1_has_a_hierarchy_for_the_cpu(void **state) {
    const char *folder = *state;
    folder_write(folder, "proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/job/step\n0::/\n");
    folder_write(folder, "sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    folder_write(folder, "sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    folder_write(folder, "sys/fs/cgroup/cpu/job/step/cpu.cfs_quota_us", "-1\n");
    folder_write(folder, "sys/fs/cgroup/cpu/job/step/cpu.cfs_period_us", "100000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), SIZE_MAX);

    folder_write(folder, "sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "450000\n");
    folder_write(folder, "sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 4);
}

static void a_container_sees_its_group_at_the_top(void **state) {
    const char *folder = *state;
    folder_write(folder, "proc/self/cgroup", "3:cpu,cpuacct:/docker/5f2a\n");
    folder_write(folder, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "600000\n");
    folder_write(folder, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(no_files_mean_no_quota),
        folder_test(a_quota_is_rounded_down_to_at_least_one),
        folder_test(memory_has_limits_too),
        folder_test(parents_count_and_siblings_do_not),
        folder_test(version_1_has_a_hierarchy_for_the_cpu),
        folder_test(a_container_sees_its_group_at_the_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
