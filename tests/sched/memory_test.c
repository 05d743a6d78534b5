#include "tests/sched/fixtures.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/mempolicy.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIZE_BYTES = 100000
};

static char *allocate_and_use(leat_pool *pool, size_t node) {
    void *memory;
    if (leat_numa_alloc(pool, node, SIZE_BYTES, &memory, &test_error) != LEAT_OK)
        return NULL;
    char *bytes = memory;
    return bytes[0] == 0 && bytes[SIZE_BYTES - 1] == 0 ? memset(bytes, 1, SIZE_BYTES) : NULL;
}

/* A container may forbid both calls. */
static void memory_is_bound_or_the_pool_says_that_it_is_not(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1);
    char *memory = allocate_and_use(pool, leat_pool_worker_numa_node(pool, 0));
    assert_non_null(memory);

    int policy = MPOL_DEFAULT;
    syscall(SYS_get_mempolicy, &policy, NULL, 0, memory, MPOL_F_ADDR);
    assert_int_equal(leat_pool_warning_count(pool), policy == MPOL_DEFAULT);
    leat_pool_destroy(pool);
    leat_numa_free(memory, SIZE_BYTES);
    leat_numa_free(NULL, 0);
}

/* The filter lasts as long as the calling thread, and holds for it alone. */
static leat_status allocate_where_binding_is_forbidden(void *pool, size_t index) {
    (void)index;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mbind, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {LEAT_COUNT_OF(steps), steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        return LEAT_FAIL(&test_error, LEAT_FAILED, "no filter: %s", strerror(errno));

    char *memory = allocate_and_use(pool, leat_pool_worker_numa_node(pool, 0));
    leat_numa_free(memory, SIZE_BYTES);
    return memory ? LEAT_OK : LEAT_FAILED;
}

static void a_refused_bind_is_reported_and_survived(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1);
    call_from_threads(1, allocate_where_binding_is_forbidden, pool);
    assert_int_equal(leat_pool_warning_count(pool), 1);
    assert_non_null(strstr(leat_pool_warning(pool, 0), "could not be bound to its NUMA node"));
    leat_pool_destroy(pool);
}

static void a_described_machine_has_its_own_nodes(void **state) {
    (void)state;
    leat_pool *pool = make_described_pool("numa:4 pu:1");
    char *bytes = allocate_and_use(pool, 3);
    assert_non_null(bytes);
    assert_int_equal(leat_pool_warning_count(pool), 0);
    leat_numa_free(bytes, SIZE_BYTES);

    void *memory;
    assert_fails(leat_numa_alloc(pool, 4, 1, &memory, &test_error), LEAT_INVALID_ARGUMENT,
                 "node 4");
    assert_fails(leat_numa_alloc(pool, 0, SIZE_MAX / 2, &memory, &test_error), LEAT_OUT_OF_MEMORY,
                 "out of memory");
    assert_null(memory);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_bound_or_the_pool_says_that_it_is_not),
        cmocka_unit_test(a_refused_bind_is_reported_and_survived),
        cmocka_unit_test(a_described_machine_has_its_own_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
