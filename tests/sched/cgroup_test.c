#include "sched/machine/cgroup.h"

#include "base/sizes.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <unistd.h>

#define MOUNT(top, point, type, options)                                                           \
    "30 25 0:26 " top " " point " rw,nosuid shared:4 - " type " cgroup " options "\n"
#define UNIFIED MOUNT("/", "/sys/fs/cgroup", "cgroup2", "rw,nsdelegate")

static void describe(const char *folder, const char *memberships, const char *mounts) {
    folder_write(folder, "proc/self/cgroup", memberships);
    folder_write(folder, "proc/self/mountinfo", mounts);
}

static void no_files_mean_no_quota(void **state) {
    const char *folder = *state;
    assert_int_equal(leat_cgroup_cpu_quota(folder), SIZE_MAX);
    describe(folder, "junk\n\n0:\n0::/gone\n", "junk\n\n1 2 3 / /x - \n" UNIFIED);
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
    describe(folder, "0::/\n", UNIFIED);
    for (size_t i = 0; i < LEAT_COUNT_OF(cases); i++) {
        folder_write(folder, "sys/fs/cgroup/cpu.max", cases[i].text);
        assert_int_equal(leat_cgroup_cpu_quota(folder), cases[i].cpus);
    }
}

static void memory_has_limits_too(void **state) {
    const char *folder = *state;
    describe(folder, "4:memory:/old\n0::/a/b\n",
             UNIFIED MOUNT("/", "/sys/fs/cgroup/memory", "cgroup", "rw,memory"));
    folder_write(folder, "sys/fs/cgroup/a/b/memory.max", "max\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), SIZE_MAX);
    folder_write(folder, "sys/fs/cgroup/a/memory.max", "5000000000\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), 5000000000);
    folder_write(folder, "sys/fs/cgroup/a/b/memory.high", "4000000000\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), 4000000000);
    folder_write(folder, "sys/fs/cgroup/memory/old/memory.limit_in_bytes", "4096\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), 4096);
}

static void parents_count_and_siblings_do_not(void **state) {
    const char *folder = *state;
    describe(folder, "0::/pods/pod:1/app\n", UNIFIED);
    folder_write(folder, "sys/fs/cgroup/pods/pod:1/app/cpu.max", "800000 100000\n");
    folder_write(folder, "sys/fs/cgroup/pods/pod:1/cpu.max", "max 100000\n");
    folder_write(folder, "sys/fs/cgroup/pods/pod:2/cpu.max", "100000 100000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 8);

    folder_write(folder, "sys/fs/cgroup/pods/cpu.max", "150000 50000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 3);
}

static void version_1_has_a_hierarchy_for_the_cpu(void **state) {
    const char *folder = *state;
    describe(folder, "5:cpuset:/other\n4:cpuacct,cpu:/job/step\n0::/\n",
             MOUNT("/", "/sys/fs/cgroup/cpu", "cgroup", "rw,cpu,cpuacct"));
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
    describe(folder, "3:cpu,cpuacct:/docker/5f2a\n",
             MOUNT("/docker/5f2a", "/sys/fs/cgroup/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"));
    folder_write(folder, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "600000\n");
    folder_write(folder, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 6);
}

static void version_1_tells_the_memory_limit_of_hidden_parents(void **state) {
    const char *folder = *state;
    describe(folder, "4:memory:/task/5f2a\n",
             MOUNT("/task/5f2a", "/sys/fs/cgroup/memory", "cgroup", "rw,memory"));
    folder_write(folder, "sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    folder_write(folder, "sys/fs/cgroup/memory/memory.stat",
                 "cache 4096\nhierarchical_memory_limit 8192\nhierarchical_memsw_limit 16384\n");
    assert_int_equal(leat_cgroup_memory_limit(folder), 8192);
}

static void a_group_is_found_through_its_mount(void **state) {
    const char *folder = *state;
    static const struct {
        const char *memberships, *mounts;
        size_t cpus;
    } cases[] = {
        {"0::/app\n", MOUNT("/", "/my\\040groups", "cgroup2", "rw"), 2},
        {"0::/app\n", MOUNT("/", "/sys/fs/cgroup", "tmpfs", "rw"), SIZE_MAX},
        {"0::/box/app\n", MOUNT("/box", "/sys/fs/cgroup", "cgroup2", "rw"), 3},
        {"0::/a\\x2db/app\n", MOUNT("/a\\134x2db", "/sys/fs/cgroup", "cgroup2", "rw"), 3},
        {"0::/boxes/app\n", MOUNT("/box", "/sys/fs/cgroup", "cgroup2", "rw"), SIZE_MAX},

        /* Paths start at the root of the process's namespace, and may lead out of it. */
        {"0::/../app\n", UNIFIED, SIZE_MAX},
        {"0::/../app\n", MOUNT("/..", "/sys/fs/cgroup", "cgroup2", "rw"), 3},
        {"0::/app\n", MOUNT("/../..", "/sys/fs/cgroup", "cgroup2", "rw"), 5},
        {"0::/app\n", MOUNT("/../other", "/sys/fs/cgroup", "cgroup2", "rw"), SIZE_MAX},
    };
    folder_write(folder, "my groups/app/cpu.max", "200000 100000\n");
    folder_write(folder, "sys/fs/cgroup/app/cpu.max", "300000 100000\n");
    folder_write(folder, "sys/fs/cgroup/cpu.max", "500000 100000\n");
    for (size_t i = 0; i < LEAT_COUNT_OF(cases); i++) {
        describe(folder, cases[i].memberships, cases[i].mounts);
        assert_int_equal(leat_cgroup_cpu_quota(folder), cases[i].cpus);
    }
}

/* Between two others, one of whose numbers starts as its own does. */
static void enter(const char *folder, const char *list) {
    char members[64];
    snprintf(members, sizeof members, "%d0\n%d\n0\n", (int)getpid(), (int)getpid());
    folder_write(folder, list, members);
}

static void a_namespace_may_keep_the_mount_of_its_host(void **state) {
    const char *folder = *state;
    static const char *const views[] = {"0::/\n", "0::/../app\n", "0::/../../pod 2/app\n"};
    char stranger[32];
    snprintf(stranger, sizeof stranger, "%d0\n", (int)getpid());
    folder_write(folder, "cg/pod 1/app/cgroup.procs", stranger);
    folder_write(folder, "cg/pod 1/app/cpu.max", "100000 100000\n");
    folder_write(folder, "cg/pod 3/app/cgroup.procs", stranger);
    folder_write(folder, "cg/pod 3/app/cpu.max", "100000 100000\n");
    enter(folder, "cg/pod 2/app/cgroup.procs");
    folder_write(folder, "cg/pod 2/app/cpu.max", "400000 100000\n");
    folder_write(folder, "cg/pod 2/memory.max", "8192\n");

    for (size_t i = 0; i < LEAT_COUNT_OF(views); i++) {
        describe(folder, views[i], MOUNT("/../..", "/cg", "cgroup2", "rw"));
        assert_int_equal(leat_cgroup_cpu_quota(folder), 4);
        assert_int_equal(leat_cgroup_memory_limit(folder), 8192);
    }
}

static void a_threaded_group_below_a_hidden_root_is_found(void **state) {
    const char *folder = *state;
    describe(folder, "0::/workers\n", MOUNT("/..", "/cg", "cgroup2", "rw"));
    enter(folder, "cg/box/workers/cgroup.threads");
    folder_write(folder, "cg/box/workers/cpu.max", "300000 100000\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 3);
}

static void version_1_hides_a_root_in_each_hierarchy(void **state) {
    const char *folder = *state;
    describe(folder, "4:memory:/\n3:cpu,cpuacct:/step\n",
             MOUNT("/../..", "/cpu", "cgroup", "rw,cpu,cpuacct")
                 MOUNT("/..", "/memory", "cgroup", "rw,memory"));
    enter(folder, "cpu/jobs/7/step/cgroup.procs");
    folder_write(folder, "cpu/jobs/7/cpu.cfs_quota_us", "200000\n");
    folder_write(folder, "cpu/jobs/7/cpu.cfs_period_us", "100000\n");
    enter(folder, "memory/seven/cgroup.procs");
    folder_write(folder, "memory/seven/memory.limit_in_bytes", "8192\n");
    folder_write(folder, "memory/eight/memory.limit_in_bytes", "4096\n");
    assert_int_equal(leat_cgroup_cpu_quota(folder), 2);
    assert_int_equal(leat_cgroup_memory_limit(folder), 8192);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(no_files_mean_no_quota),
        folder_test(a_quota_is_rounded_down_to_at_least_one),
        folder_test(memory_has_limits_too),
        folder_test(parents_count_and_siblings_do_not),
        folder_test(version_1_has_a_hierarchy_for_the_cpu),
        folder_test(a_container_sees_its_group_at_the_top),
        folder_test(version_1_tells_the_memory_limit_of_hidden_parents),
        folder_test(a_group_is_found_through_its_mount),
        folder_test(a_namespace_may_keep_the_mount_of_its_host),
        folder_test(a_threaded_group_below_a_hidden_root_is_found),
        folder_test(version_1_hides_a_root_in_each_hierarchy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
