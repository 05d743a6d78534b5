#include "sched/pool/pool.h"

#include "base/error.h"
#include "sched/graph/tally.h"
#include "tests/sched/fixtures.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static leat_status take_shared(void *context, size_t index) {
    leat_pool **pools = context;
    return leat_pool_create(NULL, &pools[index], &test_error);
}

static void default_options_share_one_pool_while_it_has_a_user(void **state) {
    (void)state;
    leat_pool *pools[10];
    setenv("LEAT_THREADS", "3", 1);
    call_from_threads(LEAT_COUNT_OF(pools), take_shared, pools);
    setenv("LEAT_THREADS", "5", 1);

    leat_pool *kept = leat_pool_retain(pools[0]);
    for (size_t i = 0; i < LEAT_COUNT_OF(pools); i++) {
        assert_ptr_equal(pools[i], kept);
        leat_pool_destroy(pools[i]);
    }
    leat_pool *zeroed = make_pool(0);
    leat_pool *private = make_pool(3);
    assert_ptr_equal(zeroed, kept);
    assert_ptr_not_equal(private, kept);
    assert_int_equal(leat_pool_worker_count(kept), 3);
    assert_string_equal(leat_pool_worker_reason(kept), "LEAT_THREADS");
    leat_pool_destroy(private);
    leat_pool_destroy(zeroed);
    leat_pool_destroy(kept);

    leat_pool *fresh = make_pool(0);
    unsetenv("LEAT_THREADS");
    assert_int_equal(leat_pool_worker_count(fresh), 5);
    leat_pool_destroy(fresh);
}

static void bad_options_give_no_pool(void **state) {
    (void)state;
    leat_pool *pool;
    leat_pool_options options = {.size = sizeof options, .threads = LEAT_MAX_THREADS + 1};
    assert_fails(leat_pool_create(&options, &pool, &test_error), LEAT_INVALID_ARGUMENT, "4097");
    assert_null(pool);

    options = (leat_pool_options){.size = sizeof options, .topology = "huge"};
    assert_fails(leat_pool_create(&options, &pool, &test_error), LEAT_INVALID_ARGUMENT, "huge");
    leat_pool_destroy(pool);
}

/* ---- Affinity ---- */

typedef struct census {
    meeting place;
    pthread_t caller;
    cpu_set_t masks[CPU_SETSIZE]; /* by worker; empty for the caller */
} census;

static leat_status note_mask(leat_task *task, void *context) {
    census *seen = context;
    if (!pthread_equal(pthread_self(), seen->caller))
        sched_getaffinity(0, sizeof(cpu_set_t), &seen->masks[leat_task_worker(task)]);
    return meet(task, &seen->place);
}

/* Each of the pool's threads may use `cpus_each` CPUs; if that is 1, a CPU of its own. */
static void assert_masks(size_t threads, const cpu_set_t *process, int cpus_each) {
    static census seen;
    seen = (census){.place.expected_count = threads, .caller = pthread_self()};
    leat_pool *pool = make_pool(threads);
    leat_taskgraph *graph = make_flat_graph(threads, note_mask, &seen);
    assert_ok(run_with(graph, pool, NULL));
    assert_int_equal(leat_pool_warning_count(pool), 0);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);

    cpu_set_t all;
    size_t total = 0;
    CPU_ZERO(&all);
    for (size_t i = 0; i < threads; i++) {
        total += (size_t)CPU_COUNT(&seen.masks[i]);
        CPU_OR(&all, &all, &seen.masks[i]);
    }
    assert_int_equal(total, (threads - 1) * (size_t)cpus_each);
    assert_int_equal(CPU_COUNT(&all), leat_min_size(total, (size_t)CPU_COUNT(process)));

    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_true(CPU_EQUAL(&all, process));
}

static void threads_are_pinned_when_they_fit_and_the_caller_never(void **state) {
    (void)state;
    cpu_set_t process;
    assert_int_equal(sched_getaffinity(0, sizeof process, &process), 0);
    int cpu_count = CPU_COUNT(&process);
    assert_masks((size_t)cpu_count, &process, 1);
    assert_masks((size_t)cpu_count + 1, &process, cpu_count);
    if (cpu_count > 1)
        assert_masks((size_t)cpu_count - 1, &process, cpu_count);
}

/* ---- Fork ---- */

/* ThreadSanitizer ends a child that starts threads. */
#if defined(__SANITIZE_THREAD__)
#define CHILD_MAY_START_THREADS 0
#elif defined(__has_feature)
#define CHILD_MAY_START_THREADS !__has_feature(thread_sanitizer)
#else
#define CHILD_MAY_START_THREADS 1
#endif

enum {
    ROLE_COUNT = 3, /* one forks, and the others run */
    FORK_COUNT = 100,
    TASK_COUNT = 2000
};

typedef struct family {
    leat_pool *pool;
    leat_taskgraph *counting, *meeting;
    meeting place;
    atomic_size_t arrived_count;
    atomic_bool is_done;
} family;

static leat_status count_everything(family *shared) {
    atomic_size_t call_count = 0;
    LEAT_TRY(run_with(shared->counting, shared->pool, &call_count));
    return call_count == TASK_COUNT ? LEAT_OK : LEAT_FAILED;
}

static leat_status be_child(family *shared, size_t index) {
    if (index % 10 != 0) { /* the others destroy the pool without having used it */
        LEAT_TRY(count_everything(shared));
        LEAT_TRY(run_with(shared->meeting, shared->pool, NULL));
    }
    leat_pool_destroy(shared->pool);
    return LEAT_OK;
}

static leat_status fork_child(family *shared, size_t index) {
    pid_t child = fork();
    if (child == 0)
        _exit(be_child(shared, index));

    int result = -1;
    if (child < 0 || waitpid(child, &result, 0) != child || result != 0)
        return LEAT_FAIL(&test_error, LEAT_FAILED, "child %zu ended with %d", index, result);
    return LEAT_OK;
}

static leat_status fork_or_run(void *context, size_t role) {
    family *shared = context;
    leat_status status = LEAT_OK;
    shared->arrived_count++;
    await_count(&shared->arrived_count, ROLE_COUNT);

    for (size_t i = 0; status == LEAT_OK && (role == 0 ? i < FORK_COUNT : !shared->is_done); i++)
        status = role == 0 ? fork_child(shared, i) : count_everything(shared);
    shared->is_done = true;
    return status;
}

/* AddressSanitizer's allocator, unlike the C library's, can be left locked by a fork. So the parent
 * gets all its threads and memory first. */
static void warm_up(family *shared) {
    leat_tally *tallies[ROLE_COUNT];
    leat_run *runs[ROLE_COUNT];
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        tallies[i] = leat_tally_lease(shared->counting);
        runs[i] = start_as(shared->meeting, shared->pool, (leat_run_options){0});
        assert_ok(leat_run_wait_for(runs[i], 60, &test_error));
        shared->place.arrived_count = 0;
    }
    for (size_t i = 0; i < ROLE_COUNT; i++) {
        leat_tally_return(shared->counting, tallies[i]);
        leat_run_destroy(runs[i]);
    }
}

static void a_pool_works_in_the_child_of_a_fork_made_while_it_is_busy(void **state) {
    (void)state;
    size_t threads = CHILD_MAY_START_THREADS ? 3 : 1;
    family shared = {.pool = make_pool(threads), .place.expected_count = threads};
    shared.counting = make_flat_graph(TASK_COUNT, count_call, NULL);
    shared.meeting = make_flat_graph(threads, meet, &shared.place);

    warm_up(&shared);
    call_from_threads(ROLE_COUNT, fork_or_run, &shared);
    leat_taskgraph_destroy(shared.meeting);
    leat_taskgraph_destroy(shared.counting);
    leat_pool_destroy(shared.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_options_share_one_pool_while_it_has_a_user),
        cmocka_unit_test(bad_options_give_no_pool),
        cmocka_unit_test(threads_are_pinned_when_they_fit_and_the_caller_never),
        cmocka_unit_test(a_pool_works_in_the_child_of_a_fork_made_while_it_is_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
