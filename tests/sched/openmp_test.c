/* Hosted pools. Assertions stay outside parallel regions, which cannot be jumped out of. */
#include <leat/openmp.h>

#include "tests/sched/fixtures.h"

enum {
    TEAM_SIZE = 4
};

static leat_pool *make_hosted_pool(void) {
    leat_pool *pool;
    omp_set_dynamic(0);
    omp_set_num_threads(TEAM_SIZE);
    assert_ok(leat_openmp_pool_create(&pool, &test_error));
    assert_int_equal(leat_pool_worker_count(pool), TEAM_SIZE);
    return pool;
}

typedef struct roll_call {
    meeting place;
    atomic_uint members; /* a bit for each of the team's threads that ran a task */
} roll_call;

static leat_status answer(leat_task *task, void *context) {
    roll_call *roll = context;
    roll->members |= omp_in_parallel() ? 1U << omp_get_thread_num() : 1U << TEAM_SIZE;
    return meet(task, &roll->place);
}

static void the_team_are_the_workers_and_no_thread_is_started(void **state) {
    (void)state;
    roll_call roll = {.place.expected_count = TEAM_SIZE};
    leat_pool *pool = make_hosted_pool();
    leat_taskgraph *graph = make_flat_graph(TEAM_SIZE, answer, &roll);
    for (int i = 0; i < 50; i++) {
        roll.members = 0;
        roll.place.arrived_count = 0;
        assert_ok(leat_openmp_run(graph, pool, NULL, &test_error));
        assert_int_equal(roll.members, (1U << TEAM_SIZE) - 1);
    }
    assert_int_equal(started_thread_count(pool), 0);
    assert_int_equal(leat_pool_warning_count(pool), 0);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

typedef struct session {
    leat_taskgraph *graph;
    atomic_size_t call_count;
} session;

/* A timed wait runs no tasks, so the first of these runs needs a guest, if the team has any. */
static leat_status run_twice_and_fail(leat_pool *pool, void *context, leat_error *error) {
    session *self = context;
    leat_run_options options = {.size = sizeof options, .argument = &self->call_count};
    leat_run *run;
    LEAT_TRY(leat_taskgraph_start(self->graph, pool, &options, &run, error));
    leat_status status = leat_run_wait_for(run, omp_get_num_threads() > 1 ? 60 : 0, NULL);
    leat_run_destroy(run);
    if (status != LEAT_OK && omp_get_num_threads() > 1)
        return status;

    LEAT_TRY(leat_taskgraph_run(self->graph, pool, &options, error));
    return LEAT_FAIL(error, LEAT_UNSUPPORTED, "as planned");
}

static void a_team_of_any_size_hosts_inside_its_own_region(void **state) {
    (void)state;
    leat_pool *pool = make_hosted_pool();
    session self = {make_flat_graph(100, count_call, NULL), 0};
    for (int team_size = 1; team_size <= 2 * TEAM_SIZE; team_size++) {
        atomic_int agreeing_count = 0;
        leat_error error = {0};
        self.call_count = 0;
#pragma omp parallel num_threads(team_size)
        for (int i = 0; i < 5; i++)
            agreeing_count +=
                leat_openmp_host(pool, run_twice_and_fail, &self, &error) == LEAT_UNSUPPORTED;

        assert_int_equal(agreeing_count, 5 * team_size);
        assert_int_equal(self.call_count, 5 * 2 * 100);
        assert_string_equal(error.message, "as planned");
    }
    leat_taskgraph_destroy(self.graph);
    leat_pool_destroy(pool);
}

static leat_status join_own_pool(leat_task *task, void *context) {
    leat_pool *pool = leat_task_pool(task);
    return leat_pool_join_shift(pool, leat_pool_current_shift(pool), context);
}

static void a_late_guest_leaves_at_once_and_some_may_not_join(void **state) {
    (void)state;
    leat_pool *pool = make_hosted_pool();
    uint64_t shift = leat_pool_current_shift(pool);
    leat_pool_end_shift(pool);
    assert_ok(leat_pool_join_shift(pool, shift, &test_error));

    leat_error error;
    leat_taskgraph *graph = make_flat_graph(1, join_own_pool, &error);
    assert_int_equal(run_with(graph, pool, NULL), LEAT_INVALID_ARGUMENT);
    assert_non_null(strstr(error.message, "a task cannot join"));
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);

    pool = make_pool(2);
    assert_fails(leat_pool_join_shift(pool, 0, &test_error), LEAT_INVALID_ARGUMENT,
                 "threads of its own");
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_team_are_the_workers_and_no_thread_is_started),
        cmocka_unit_test(a_team_of_any_size_hosts_inside_its_own_region),
        cmocka_unit_test(a_late_guest_leaves_at_once_and_some_may_not_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
