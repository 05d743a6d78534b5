/* The pool's own threads: their options and their spares. */
#include "base/stack.h"
#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"

#include <sched.h>
#include <unistd.h>

typedef struct census {
    atomic_size_t started_count, ended_count;
    atomic_size_t stack_bytes, cpu_count;
} census;

static _Thread_local size_t hooked_worker = SIZE_MAX;

static void note_start(void *context, size_t worker) {
    census *seen = context;
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    seen->cpu_count = (size_t)CPU_COUNT(&cpus);
    seen->stack_bytes = leat_thread_stack().size_bytes;
    seen->started_count++;
    hooked_worker = worker;
}

static void note_end(void *context, size_t worker) {
    ((census *)context)->ended_count += worker == hooked_worker;
}

static leat_pool *make_counted_pool(leat_pool_options options, census *seen) {
    options.on_thread_start = note_start;
    options.on_thread_end = note_end;
    options.thread_context = seen;
    return make_pool_as(options);
}

static leat_status meet_if_hooked(leat_task *task, void *place) {
    return hooked_worker == leat_task_worker(task) ? meet(task, place) : LEAT_FAILED;
}

/* Gives what the pool's threads saw, once each has run a task. */
static void take_census(leat_pool_options options, census *seen) {
    leat_pool *pool = make_counted_pool(options, seen);
    meeting place = {.expected_count = leat_pool_worker_count(pool)};
    leat_taskgraph *graph = make_flat_graph(place.expected_count, meet_if_hooked, &place);
    leat_run *run = start_as(graph, pool, (leat_run_options){0});
    assert_ok(leat_run_wait_for(run, 60, &test_error));
    leat_run_destroy(run);
    leat_taskgraph_destroy(graph);

    assert_int_equal(seen->ended_count, 0);
    leat_pool_destroy(pool);
    assert_int_equal(seen->started_count, place.expected_count);
    assert_int_equal(seen->ended_count, place.expected_count);
}

static void threads_have_the_hooks_the_stack_and_the_pinning_that_were_asked_for(void **state) {
    (void)state;
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    size_t cpu_count = (size_t)CPU_COUNT(&allowed);

    census large = {0}, automatic = {0}, always = {0}, never = {0};
    take_census((leat_pool_options){.threads = cpu_count + 1, .stack_bytes = 48 << 20}, &large);
    take_census((leat_pool_options){.threads = cpu_count}, &automatic);
    take_census((leat_pool_options){.threads = cpu_count + 1, .pinning = LEAT_PIN_ALWAYS}, &always);
    take_census((leat_pool_options){.threads = cpu_count, .pinning = LEAT_PIN_NEVER}, &never);

    assert_in_range(large.stack_bytes, 48 << 20, 50 << 20);
    assert_int_equal(large.cpu_count, cpu_count);
    assert_int_equal(automatic.cpu_count, 1);
    assert_int_equal(always.cpu_count, 1);
    assert_int_equal(never.cpu_count, cpu_count);
}

static leat_status try_make(leat_pool_options options) {
    leat_pool *pool;
    options.size = sizeof options;
    return leat_pool_create(&options, &pool, &test_error);
}

static void options_for_threads_are_checked_and_give_a_private_pool(void **state) {
    (void)state;
    const leat_status invalid = LEAT_INVALID_ARGUMENT;
    assert_fails(try_make((leat_pool_options){.stack_bytes = 4096}), invalid, "at least 131072");
    assert_fails(try_make((leat_pool_options){.pinning = 3}), invalid, "pinning is 3");
    assert_fails(try_make((leat_pool_options){.hosted = true, .on_thread_end = note_end}), invalid,
                 "a hosted pool starts no thread");

    leat_pool *pools[] = {make_pool(0), make_pool(0),
                          make_pool_as((leat_pool_options){.is_private = true}),
                          make_pool_as((leat_pool_options){.pinning = LEAT_PIN_NEVER})};
    for (size_t i = LEAT_COUNT_OF(pools); i-- > 0;) {
        assert_int_equal(pools[i] == pools[0], i < 2);
        leat_pool_destroy(pools[i]);
    }
}

/* ---- Stretches that block ---- */

/* Some leave it to the return to end the stretch. */
static leat_status meet_while_blocking(leat_task *task, void *place) {
    size_t *scratch = leat_task_scratch(task, sizeof *scratch);
    *scratch = (uintptr_t)task;

    leat_task_begin_blocking(task);
    bool has_no_scratch = !leat_task_scratch(task, 1);
    LEAT_TRY(meet(task, place));
    if (gettid() % 2)
        leat_task_end_blocking(task);
    return has_no_scratch && *scratch == (uintptr_t)task ? LEAT_OK : LEAT_FAILED;
}

static void one_worker_goes_on_while_tasks_block_and_its_spares_then_retire(void **state) {
    (void)state;
    census seen = {0};
    meeting place = {.expected_count = 40};
    leat_pool *pool = make_counted_pool((leat_pool_options){.threads = 1}, &seen);
    leat_taskgraph *graph = make_flat_graph(place.expected_count, meet_while_blocking, &place);
    assert_ok(run_with(graph, pool, NULL));

    assert_true(seen.started_count >= place.expected_count - 1);
    assert_true(await_count(&seen.ended_count, seen.started_count - 1));
    assert_int_equal(started_thread_count(pool), 1);

    place.arrived_count = 0;
    assert_ok(run_with(graph, pool, NULL));
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
    assert_int_equal(seen.ended_count, seen.started_count);
}

static void any_number_of_tasks_may_block_beside_one_that_is_at_work(void **state) {
    (void)state;
    meeting place = {.expected_count = 1 + 3 * LEAT_THREADS_PER_SEAT};
    leat_pool *pool = make_pool(2);
    assert_ok(leat_pool_submit(pool, NULL, meet, &place, NULL, NULL, &test_error));
    for (size_t i = 1; i < place.expected_count; i++)
        assert_ok(
            leat_pool_submit(pool, NULL, meet_while_blocking, &place, NULL, NULL, &test_error));
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_have_the_hooks_the_stack_and_the_pinning_that_were_asked_for),
        cmocka_unit_test(options_for_threads_are_checked_and_give_a_private_pool),
        cmocka_unit_test(one_worker_goes_on_while_tasks_block_and_its_spares_then_retire),
        cmocka_unit_test(any_number_of_tasks_may_block_beside_one_that_is_at_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
