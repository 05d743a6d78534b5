/* Started runs that follow others, by their handles or by the objects that they use. */
#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"
#include "tests/support/faults.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define AFTER(...)                                                                                 \
    ((leat_dependencies){.after = (leat_run *[]){__VA_ARGS__},                                     \
                         .after_count = sizeof((leat_run *[]){__VA_ARGS__}) / sizeof(leat_run *)})
#define READS(object) ((leat_dependencies){.reads = (const void *[]){object}, .read_count = 1})
#define WRITES(object) ((leat_dependencies){.writes = (const void *[]){object}, .write_count = 1})

static leat_status try_submit(leat_pool *pool, leat_task_fn *function, void *context,
                              leat_dependencies dependencies, leat_run **run) {
    dependencies.size = sizeof dependencies;
    return leat_pool_submit_after(pool, "each", function, context, &dependencies, NULL, run,
                                  &test_error);
}

static leat_run *submit(leat_pool *pool, leat_task_fn *function, void *context,
                        leat_dependencies dependencies) {
    leat_run *run;
    assert_ok(try_submit(pool, function, context, dependencies, &run));
    return run;
}

static leat_status add_one(leat_task *task, void *count) {
    (void)task;
    ++*(size_t *)count;
    return LEAT_OK;
}

static leat_status find_no_disk(leat_task *task, void *context) {
    (void)context;
    return leat_task_fail(task, LEAT_IO_ERROR, "no disk");
}

/* ---- By handles ---- */

static void a_thousand_runs_follow_a_running_one_and_hold_no_thread(void **state) {
    (void)state;
    gate door = {0};
    size_t counts[1000] = {0};
    leat_run *runs[LEAT_COUNT_OF(counts)];
    leat_pool *pool = make_pool(2);
    leat_run *first = submit(pool, pass_gate, &door, AFTER(NULL));
    for (size_t i = 0; i < LEAT_COUNT_OF(runs); i++)
        runs[i] = submit(pool, add_one, &counts[i], AFTER(first, first));
    leat_run *join = submit(pool, NULL, NULL,
                            (leat_dependencies){.after = runs, .after_count = LEAT_COUNT_OF(runs)});

    assert_int_equal(leat_run_wait_for(join, 0.005, NULL), LEAT_PENDING);
    assert_memory_equal(counts, (size_t[LEAT_COUNT_OF(counts)]){0}, sizeof counts);
    door.is_open = true;
    assert_ok(finish(join));
    for (size_t i = 0; i < LEAT_COUNT_OF(runs); i++) {
        assert_int_equal(counts[i], 1);
        leat_run_release(runs[i]);
    }

    assert_ok(finish(submit(pool, add_one, counts, AFTER(first))));
    assert_int_equal(counts[0], 2);
    assert_true(started_thread_count(pool) <= 2);
    leat_run_destroy(first);
    leat_pool_destroy(pool);
}

static void a_graph_follows_a_task_and_a_task_a_graph(void **state) {
    (void)state;
    gate door = {0};
    size_t count = 0;
    leat_pool *pool = make_pool(3);
    leat_taskgraph *graph = make_flat_graph(1, add_one, &count);
    leat_run *first = submit(pool, pass_gate, &door, AFTER(NULL)), *second;
    leat_dependencies after_first = {sizeof after_first, &first, .after_count = 1};
    assert_ok(leat_taskgraph_start_after(graph, pool, &after_first, NULL, &second, &test_error));
    leat_run *third = submit(pool, add_one, &count, AFTER(second));
    leat_run_release(first);
    leat_run_release(second);

    assert_int_equal(leat_run_wait_for(third, 0.002, NULL), LEAT_PENDING);
    assert_int_equal(count, 0);
    door.is_open = true;
    assert_ok(finish(third));
    assert_int_equal(count, 2);
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

static leat_run *submit_chain(leat_pool *pool, leat_run *last, size_t length, size_t *count) {
    while (length-- > 0) {
        leat_run *next = submit(pool, add_one, count, AFTER(last));
        leat_run_release(last);
        last = next;
    }
    return last;
}

static void a_waiter_in_a_pool_without_threads_runs_the_leaders_and_nothing_else(void **state) {
    (void)state;
    size_t count = 0, other_count = 0;
    leat_pool *pool = make_pool_as((leat_pool_options){.hosted = true});
    leat_run_release(submit(pool, add_one, &other_count, AFTER(NULL)));

    assert_ok(finish(submit_chain(pool, NULL, 50000, &count)));
    assert_int_equal(count, 50000);
    assert_int_equal(other_count, 0);
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    assert_int_equal(other_count, 1);
    leat_pool_destroy(pool);
}

static void a_run_has_the_result_of_a_leader_that_did_not_succeed(void **state) {
    (void)state;
    size_t count = 0;
    gate door = {0};
    leat_pool *pool = make_pool(2);
    leat_run *slow = submit(pool, pass_gate, &door, AFTER(NULL));
    leat_run *bad = submit(pool, find_no_disk, NULL, AFTER(NULL));
    leat_run *last = submit_chain(pool, submit(pool, NULL, NULL, AFTER(bad, slow)), 20000, &count);

    assert_fails(leat_run_wait(bad, &test_error), LEAT_IO_ERROR, "no disk");
    assert_int_equal(leat_run_wait_for(last, 0.002, NULL), LEAT_PENDING);
    assert_true(leat_run_cancel(slow));
    door.is_open = true;
    assert_fails(finish(last), LEAT_IO_ERROR, "task \"each\": no disk");

    assert_fails(finish(submit(pool, add_one, &count, AFTER(bad))), LEAT_IO_ERROR, "no disk");
    assert_fails(finish(submit(pool, add_one, &count, AFTER(slow))), LEAT_CANCELLED, "cancelled");
    assert_int_equal(count, 0);
    leat_run_release(bad);
    leat_run_release(slow);
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    leat_pool_destroy(pool);
}

/* ---- By objects, against a plain loop ---- */

enum {
    CELL_COUNT = 300,
    STEP_COUNT = 6000
};

typedef struct step {
    uint64_t *written;
    const void *read[2];
} step;

static leat_status take_step(leat_task *task, void *context) {
    const step *own = context;
    (void)task;
    *own->written = *own->written * 3 + *(const uint64_t *)own->read[0] * 5 +
                    *(const uint64_t *)own->read[1] + 1;
    return LEAT_OK;
}

/* A few cells are used by many steps. */
static step draw_step(uint64_t *cells, uint64_t *seed) {
    size_t bound = test_random_below(seed, 2) ? 4 : CELL_COUNT;
    uint64_t *written = &cells[test_random_below(seed, CELL_COUNT)];
    const void *first = &cells[test_random_below(seed, bound)];
    return (step){written, {first, &cells[test_random_below(seed, bound)]}};
}

/* A step that is refused is left out of the plain loop too. Gives the last refusal. */
static leat_status assert_steps_as_in_order(leat_pool *pool, size_t count, uint64_t seed) {
    static step steps[STEP_COUNT];
    uint64_t actual[CELL_COUNT] = {0}, expected[CELL_COUNT] = {0}, same_seed = seed;
    leat_status refusal = LEAT_OK;

    for (step *each = steps; each < steps + count; each++) {
        *each = draw_step(actual, &seed);
        step plain = draw_step(expected, &same_seed);
        const void *written = each->written;
        leat_dependencies uses = {
            .reads = each->read, .read_count = 2, .writes = &written, .write_count = 1};

        leat_status status = try_submit(pool, take_step, each, uses, NULL);
        if (status == LEAT_OK)
            take_step(NULL, &plain);
        else
            refusal = status;
    }
    assert_int_equal(leat_pool_wait(pool, NULL, NULL), LEAT_OK);
    assert_memory_equal(actual, expected, sizeof actual);
    return refusal;
}

static void runs_use_objects_as_if_they_ran_in_order(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 5; threads += 2) {
        leat_pool *pool = make_pool(threads);
        assert_ok(assert_steps_as_in_order(pool, STEP_COUNT, threads));
        leat_pool_destroy(pool);
    }
}

static leat_status take_a_few_steps(void *pool, leat_error *error) {
    (void)error; /* it is test_error */
    return assert_steps_as_in_order(pool, 150, 1);
}

static void a_run_that_is_refused_for_memory_leaves_the_order_of_the_others(void **state) {
    (void)state;
    leat_pool *pool = make_pool_as((leat_pool_options){.hosted = true});
    faults_sweep(take_a_few_steps, pool);
    leat_pool_destroy(pool);
}

static void readers_run_together(void **state) {
    (void)state;
    meeting place = {.expected_count = 3};
    leat_pool *pool = make_pool(3);
    assert_ok(try_submit(pool, NULL, NULL, WRITES(NULL), NULL));
    for (size_t i = 0; i < place.expected_count; i++)
        assert_ok(try_submit(pool, meet, &place, READS(NULL), NULL));
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    leat_pool_destroy(pool);
}

static void objects_that_are_used_once_take_no_more_and_more_memory(void **state) {
    (void)state;
    static char objects[20000];
    leat_pool *pool = make_pool(1);
    for (size_t i = 0; i < sizeof objects; i++) {
        leat_dependencies uses = WRITES(&objects[i]);
        uses.reads = (const void *[]){pool};
        uses.read_count = 1;
        assert_ok(finish(submit(pool, NULL, NULL, uses)));
    }
    assert_in_range(pool->ledger.capacity, 1, 256);
    assert_in_range(leat_spares_count(&pool->spares[LEAT_RECORD_RUN]), 1, 256);
    leat_pool_destroy(pool);
}

static void an_object_passes_a_failure_on_until_it_is_reported(void **state) {
    (void)state;
    size_t count = 0;
    leat_pool *pool = make_pool(2);
    for (int is_by_pool = 0; is_by_pool < 2; is_by_pool++) {
        assert_ok(try_submit(pool, find_no_disk, NULL, WRITES(&count), NULL));
        await_rest(pool);
        leat_run *reader = submit(pool, add_one, &count, READS(&count));

        if (is_by_pool)
            leat_run_release(reader);
        assert_fails(is_by_pool ? leat_pool_wait(pool, NULL, &test_error) : finish(reader),
                     LEAT_IO_ERROR, "no disk");
        assert_int_equal(count, is_by_pool);
        assert_ok(finish(submit(pool, add_one, &count, WRITES(&count))));
        assert_ok(leat_pool_wait(pool, NULL, &test_error));
    }
    leat_pool_destroy(pool);
}

/* ---- Waiting for all ---- */

static leat_status submit_another(leat_task *task, void *count) {
    if (++*(size_t *)count == 5000)
        return LEAT_OK;
    return leat_pool_submit(leat_task_pool(task), NULL, submit_another, count, NULL, NULL, NULL);
}

static void the_pools_wait_covers_what_tasks_submit(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 3; threads++) {
        size_t count = 0;
        leat_pool *pool = make_pool(threads);
        assert_ok(leat_pool_wait(pool, NULL, &test_error));
        assert_ok(try_submit(pool, submit_another, &count, AFTER(NULL), NULL));
        assert_ok(leat_pool_wait(pool, NULL, &test_error));
        assert_int_equal(count, 5000);
        leat_pool_destroy(pool);
    }
}

static leat_status fail_with_cause(leat_task *task, void *drop_count) {
    return leat_task_fail_with(task, LEAT_NOT_FOUND, "gone", (leat_cause){drop_count, count_drop});
}

static void a_failure_that_nobody_holds_comes_out_of_the_pools_wait_once(void **state) {
    (void)state;
    atomic_size_t drop_count = 0;
    leat_pool *pool = make_pool(2);
    leat_run *held = submit(pool, fail_with_cause, &drop_count, AFTER(NULL));
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    assert_ptr_equal(leat_run_cause(held).object, &drop_count);

    leat_cause cause;
    leat_run_release(held);
    assert_fails(leat_pool_wait(pool, &cause, &test_error), LEAT_NOT_FOUND, "task \"each\": gone");
    assert_ptr_equal(cause.object, &drop_count);
    assert_ok(leat_pool_wait(pool, &cause, &test_error));
    assert_null(cause.object);
    assert_int_equal(drop_count, 0);

    for (int i = 0; i < 3; i++)
        assert_ok(try_submit(pool, fail_with_cause, &drop_count, AFTER(NULL), NULL));
    assert_fails(leat_pool_wait(pool, NULL, &test_error), LEAT_NOT_FOUND, "gone");
    assert_int_equal(drop_count, 3);
    leat_pool_destroy(pool);
}

/* ---- What could never end, and other refusals ---- */

static leat_status wait_for_all(leat_task *task, void *context) {
    leat_error error;
    (void)context;
    return leat_task_fail(task, leat_pool_wait(leat_task_pool(task), NULL, &error), "%s",
                          error.message);
}

static leat_status wait_for_a_follower(leat_task *task, void *object) {
    leat_run *follower;
    LEAT_TRY(try_submit(leat_task_pool(task), NULL, NULL, READS(object), &follower));
    leat_status status = finish(follower);
    return leat_task_fail(task, status, "%s", test_error.message);
}

static void a_task_may_not_wait_for_what_waits_for_it(void **state) {
    leat_pool *pool = make_pool(2);
    assert_fails(finish(submit(pool, wait_for_all, NULL, AFTER(NULL))), LEAT_INVALID_ARGUMENT,
                 "could never end");
    assert_fails(finish(submit(pool, wait_for_a_follower, state, WRITES(state))),
                 LEAT_INVALID_ARGUMENT, "one that follows it");
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    leat_pool_destroy(pool);
}

static void a_leader_is_of_the_same_pool_and_process(void **state) {
    (void)state;
    gate door = {0};
    leat_pool *pool = make_pool(1), *other = make_pool(1);
    leat_run *slow = submit(pool, pass_gate, &door, WRITES(&door)), *run;
    assert_fails(try_submit(other, NULL, NULL, AFTER(NULL, slow), &run), LEAT_INVALID_ARGUMENT,
                 "after[1] was started on another pool");
    assert_null(run);
    assert_fails(try_submit(pool, NULL, NULL, (leat_dependencies){.read_count = 1}, NULL),
                 LEAT_INVALID_ARGUMENT, "is NULL");

    pid_t child = fork();
    if (child == 0) {
        bool is_refused = try_submit(pool, NULL, NULL, AFTER(slow), NULL) != LEAT_OK &&
                          strstr(test_error.message, "parent");
        _exit(is_refused && leat_pool_wait(pool, NULL, NULL) == LEAT_OK ? 0 : 1);
    }
    int result = -1;
    waitpid(child, &result, 0);
    assert_int_equal(result, 0);

    door.is_open = true;
    assert_ok(finish(slow));
    leat_pool_destroy(other);
    leat_pool_destroy(pool);
}

static void a_handle_may_outlast_its_pool(void **state) {
    (void)state;
    leat_pool *pool = make_pool(1);
    leat_run *good = submit(pool, NULL, NULL, AFTER(NULL));
    leat_run *bad = submit(pool, find_no_disk, NULL, AFTER(good));
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    leat_pool_destroy(pool);

    assert_ok(finish(good));
    assert_fails(finish(bad), LEAT_IO_ERROR, "no disk");
}

/* The second leader has room for no more followers, when the first has taken this one already. */
static void a_run_that_finds_no_memory_for_its_links_never_runs(void **state) {
    (void)state;
    size_t count = 0;
    leat_pool *pool = make_pool_as((leat_pool_options){.hosted = true});
    leat_run *first = submit(pool, NULL, NULL, AFTER(NULL)), *run;
    leat_run *second = submit(pool, NULL, NULL, AFTER(NULL));
    for (size_t i = 0; i < LEAT_FEW_FOLLOWERS; i++)
        assert_ok(try_submit(pool, add_one, &count, AFTER(second), NULL));

    faults_fail(0, true);
    leat_status status = try_submit(pool, add_one, &count, AFTER(first, second), &run);
    faults_stop();
    assert_fails(status, LEAT_OUT_OF_MEMORY, "memory");
    assert_null(run);

    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    assert_int_equal(count, LEAT_FEW_FOLLOWERS);
    leat_run_release(first);
    leat_run_release(second);
    leat_pool_destroy(pool);
}

static void a_held_or_cancelled_writer_spoils_its_object_until_that_is_reported(void **state) {
    (void)state;
    size_t count = 0;
    leat_pool *pool = make_pool_as((leat_pool_options){.hosted = true});
    for (int is_cancelled = 0; is_cancelled < 2; is_cancelled++) {
        leat_run *writer = submit(pool, find_no_disk, NULL, WRITES(&count));
        if (is_cancelled)
            leat_run_cancel(writer);
        assert_ok(leat_pool_wait(pool, NULL, &test_error));
        assert_true(leat_run_ends_within(writer, 0));

        assert_int_equal(finish(submit(pool, add_one, &count, READS(&count))),
                         is_cancelled ? LEAT_CANCELLED : LEAT_IO_ERROR);
        assert_ok(finish(submit(pool, add_one, &count, READS(&count))));
        assert_int_equal(count, 1 + is_cancelled);
        leat_run_release(writer);
    }
    leat_pool_destroy(pool);
}

static void a_deadline_does_not_hide_a_later_failure_from_the_pools_wait(void **state) {
    (void)state;
    leat_pool *pool = make_pool_as((leat_pool_options){.hosted = true});
    leat_run_options late = {.size = sizeof late, .timeout_seconds = 1e-9};
    assert_ok(leat_pool_submit(pool, NULL, do_nothing, NULL, &late, NULL, &test_error));
    assert_ok(try_submit(pool, find_no_disk, NULL, AFTER(NULL), NULL));
    assert_fails(leat_pool_wait(pool, NULL, &test_error), LEAT_IO_ERROR, "no disk");
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_runs_follow_a_running_one_and_hold_no_thread),
        cmocka_unit_test(a_graph_follows_a_task_and_a_task_a_graph),
        cmocka_unit_test(a_waiter_in_a_pool_without_threads_runs_the_leaders_and_nothing_else),
        cmocka_unit_test(a_run_has_the_result_of_a_leader_that_did_not_succeed),
        cmocka_unit_test(runs_use_objects_as_if_they_ran_in_order),
        cmocka_unit_test(a_run_that_is_refused_for_memory_leaves_the_order_of_the_others),
        cmocka_unit_test(readers_run_together),
        cmocka_unit_test(objects_that_are_used_once_take_no_more_and_more_memory),
        cmocka_unit_test(an_object_passes_a_failure_on_until_it_is_reported),
        cmocka_unit_test(the_pools_wait_covers_what_tasks_submit),
        cmocka_unit_test(a_failure_that_nobody_holds_comes_out_of_the_pools_wait_once),
        cmocka_unit_test(a_task_may_not_wait_for_what_waits_for_it),
        cmocka_unit_test(a_leader_is_of_the_same_pool_and_process),
        cmocka_unit_test(a_handle_may_outlast_its_pool),
        cmocka_unit_test(a_run_that_finds_no_memory_for_its_links_never_runs),
        cmocka_unit_test(a_held_or_cancelled_writer_spoils_its_object_until_that_is_reported),
        cmocka_unit_test(a_deadline_does_not_hide_a_later_failure_from_the_pools_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
