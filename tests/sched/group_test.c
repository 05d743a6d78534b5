/* Groups that the application holds, closures, and tasks that return before their children. */
#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"
#include "tests/support/faults.h"

#include <string.h>

static leat_status add_one(leat_task *task, void *count) {
    (void)task;
    ++*(atomic_size_t *)count;
    return LEAT_OK;
}

/* ---- Groups ---- */

static void a_group_outside_any_task_is_a_run_that_can_be_used_again(void **state) {
    (void)state;
    for (int is_hosted = 0; is_hosted < 2; is_hosted++) {
        atomic_size_t count = 0;
        leat_pool *pool = make_pool_as((leat_pool_options){.threads = 2, .hosted = is_hosted});
        leat_task_group *group;
        assert_ok(leat_task_group_create(pool, &group, &test_error));
        for (size_t round = 0; round < 20; round++) {
            for (size_t i = 0; i < 500; i++)
                leat_task_group_spawn(group, NULL, add_one, &count);
            assert_ok(leat_task_group_wait(group, &test_error));
            assert_int_equal(count, (round + 1) * 500);
        }

        leat_task_group_spawn(group, "bad", be_bad, NULL);
        assert_fails(leat_task_group_wait(group, &test_error), LEAT_MALFORMED,
                     "task \"bad\": no good");
        leat_task_group_destroy(group);
        leat_pool_destroy(pool);
    }
}

/* With one worker, the older group's child lies under the newer's. */
static leat_status wait_for_the_older_group(leat_task *task, void *context) {
    atomic_size_t counts[2] = {0};
    leat_task_group *groups[2];
    (void)task, (void)context;
    for (size_t i = 0; i < 2; i++) {
        LEAT_TRY(leat_task_group_create(NULL, &groups[i], NULL));
        leat_task_group_spawn(groups[i], NULL, add_one, &counts[i]);
    }

    bool is_right = leat_task_group_wait(groups[0], NULL) == LEAT_OK && counts[0] > counts[1];
    leat_task_group_destroy(groups[0]);
    leat_task_group_destroy(groups[1]);
    return is_right && counts[1] == 1 ? LEAT_OK : LEAT_FAILED;
}

static void each_group_is_awaited_by_itself(void **state) {
    (void)state;
    assert_ok(run_alone(1, wait_for_the_older_group, NULL, (leat_run_options){0}));
}

static leat_status wait_for_own_group(leat_task *task, void *group) {
    leat_error error;
    return leat_task_fail(task, leat_task_group_wait(group, &error), "%s", error.message);
}

static void a_group_needs_a_pool_and_no_child_waits_for_it(void **state) {
    (void)state;
    leat_task_group *group;
    assert_fails(leat_task_group_create(NULL, &group, &test_error), LEAT_INVALID_ARGUMENT,
                 "outside any task");

    leat_pool *pool = make_pool(2);
    assert_ok(leat_task_group_create(pool, &group, &test_error));
    leat_task_group_spawn(group, NULL, wait_for_own_group, group);
    assert_fails(leat_task_group_wait(group, &test_error), LEAT_INVALID_ARGUMENT, "its own group");
    leat_task_group_destroy(group);
    leat_pool_destroy(pool);
}

/* ---- Closures ---- */

typedef struct closure_counts {
    atomic_size_t call_count, drop_count;
    leat_task_fn *last;
} closure_counts;

typedef struct closure {
    closure_counts *counts;
    size_t size_bytes;
    char filling[300];
} closure;

static leat_status check_closure(leat_task *task, void *context) {
    const closure *own = context;
    size_t count = own->size_bytes - offsetof(closure, filling);
    (void)task;
    own->counts->call_count += (uintptr_t)own % alignof(max_align_t) == 0 &&
                               (count == 0 || own->filling[count - 1] == (char)count);
    return LEAT_OK;
}

static void drop_closure(void *context) {
    ((closure *)context)->counts->drop_count++;
}

static leat_status spawn_every_size(leat_task *task, void *context) {
    closure each = {.counts = context};
    for (size_t count = 0; count < 100; count++) {
        each.size_bytes = offsetof(closure, filling) + count;
        memset(each.filling, (char)count, count);
        leat_closure_type type = {each.size_bytes, check_closure, NULL, drop_closure};
        leat_task_spawn_closure(task, NULL, &type, &each);
    }
    return each.counts->last(task, NULL);
}

static void a_closure_of_any_size_is_dropped_whether_it_ran_or_not(void **state) {
    (void)state;
    closure_counts counts = {.last = do_nothing};
    assert_ok(run_alone(3, spawn_every_size, &counts, (leat_run_options){0}));
    assert_int_equal(counts.call_count, 100);
    assert_int_equal(counts.drop_count, 100);

    counts.last = be_bad;
    assert_fails(run_alone(1, spawn_every_size, &counts, (leat_run_options){0}), LEAT_MALFORMED,
                 "");
    assert_int_equal(counts.call_count, 100);
    assert_int_equal(counts.drop_count, 200);
}

/* ---- Orphans ---- */

typedef struct chain {
    size_t links_left;
    leat_task_fn *last;
    atomic_size_t call_count;
    size_t seen_count; /* by the successor */
} chain;

static leat_status spawn_next(leat_task *task, void *context) {
    chain *own = context;
    if (--own->links_left > 0)
        leat_task_spawn(task, "link", spawn_next, own);
    else
        leat_task_spawn(task, "last", own->last, &own->call_count);
    return LEAT_OK;
}

static leat_status note_count(leat_task *task, void *context) {
    chain *own = context;
    (void)task;
    own->seen_count = own->call_count + 1;
    return LEAT_OK;
}

static leat_taskgraph *make_chain_and_successor(chain *own) {
    leat_taskgraph *graph = make_graph();
    leat_task_id first = leat_taskgraph_add(graph, "first", spawn_next, own);
    leat_taskgraph_precede(graph, first, leat_taskgraph_add(graph, "after", note_count, own));
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

static void a_chain_of_spawns_holds_no_thread_and_no_ancestor(void **state) {
    (void)state;
    for (size_t round = 0; round < 6; round++) {
        size_t threads = 1 + round / 2;
        chain own = {100000, .last = add_one};
        leat_pool *pool = make_pool(threads);
        leat_taskgraph *graph = make_chain_and_successor(&own);
        leat_run_options none = {0};
        assert_ok(round % 2 ? run_as(graph, pool, none) : finish(start_as(graph, pool, none)));

        assert_int_equal(own.seen_count, 2);
        assert_true(started_thread_count(pool) <= threads);
        assert_in_range(leat_spares_count(&pool->spares[LEAT_RECORD_GROUP]), 1, 2000);
        leat_taskgraph_destroy(graph);
        leat_pool_destroy(pool);
    }
}

static void a_failure_at_the_end_of_a_chain_is_its_first_tasks(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 2; threads++) {
        chain own = {1000, .last = be_bad};
        leat_pool *pool = make_pool(threads);
        leat_taskgraph *graph = make_chain_and_successor(&own);
        assert_fails(run_as(graph, pool, (leat_run_options){.keep_going = true}), LEAT_MALFORMED,
                     "task \"last\": no good");
        assert_int_equal(own.seen_count, 0);
        leat_taskgraph_destroy(graph);
        leat_pool_destroy(pool);
    }
}

/* The leaves stay behind, in the deque and then in the overflow, while their groups are grafted. */
static leat_status spawn_leaf_and_next(leat_task *task, void *context) {
    chain *own = context;
    leat_task_spawn(task, "leaf", add_one, &own->call_count);
    if (--own->links_left > 0)
        leat_task_spawn(task, "link", spawn_leaf_and_next, own);
    return LEAT_OK;
}

static leat_status await_the_comb(leat_task *task, void *context) {
    spawn_leaf_and_next(task, context);
    LEAT_TRY(leat_task_await_children(task));
    return note_count(task, context);
}

static void an_await_covers_what_the_children_left_behind(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 3; threads++) {
        chain own = {.links_left = 20000};
        assert_ok(run_alone(threads, await_the_comb, &own, (leat_run_options){0}));
        assert_int_equal(own.seen_count, 20000 + 1);
    }
}

static leat_status spawn_in_a_new_group(void *context, leat_error *error) {
    leat_pool_options options = {.size = sizeof options, .hosted = true};
    closure_counts counts = {.last = do_nothing};
    leat_task_group *group = NULL;
    leat_pool *pool;
    (void)context;

    leat_status status = leat_pool_create(&options, &pool, error);
    if (status == LEAT_OK)
        status = leat_task_group_create(pool, &group, error);
    if (status == LEAT_OK) {
        leat_task_group_spawn(group, NULL, spawn_every_size, &counts);
        status = leat_task_group_wait(group, error);
    }
    leat_task_group_destroy(group);
    leat_pool_destroy(pool);
    assert_true(status != LEAT_OK || counts.call_count == 100);
    return status;
}

static void a_child_that_gets_no_memory_fails_its_group(void **state) {
    (void)state;
    faults_sweep(spawn_in_a_new_group, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_outside_any_task_is_a_run_that_can_be_used_again),
        cmocka_unit_test(each_group_is_awaited_by_itself),
        cmocka_unit_test(a_group_needs_a_pool_and_no_child_waits_for_it),
        cmocka_unit_test(a_closure_of_any_size_is_dropped_whether_it_ran_or_not),
        cmocka_unit_test(a_chain_of_spawns_holds_no_thread_and_no_ancestor),
        cmocka_unit_test(a_failure_at_the_end_of_a_chain_is_its_first_tasks),
        cmocka_unit_test(an_await_covers_what_the_children_left_behind),
        cmocka_unit_test(a_child_that_gets_no_memory_fails_its_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
