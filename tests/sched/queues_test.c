/* Which task goes first, and where: priorities, node hints and the order of stealing. */
#include "sched/run/run.h"
#include "sched/run/search.h"

#include "sched/run/task.h"
#include "tests/sched/fixtures.h"
#include "tests/support/folder.h"

#include <string.h>

/* ---- Priorities ---- */

/* The argument is a string, to which the task adds the first letter of its context. */
static leat_status sign(leat_task *task, void *context) {
    strncat(leat_task_argument(task), context, 1);
    return LEAT_OK;
}

static leat_task_id add_signer(leat_taskgraph *graph, const char *letter, leat_priority priority) {
    leat_task_id task = leat_taskgraph_add(graph, letter, sign, (void *)letter);
    leat_taskgraph_set_priority(graph, task, priority);
    return task;
}

static void of_the_ready_tasks_the_most_urgent_goes_first(void **state) {
    (void)state;
    leat_taskgraph *graph = make_graph();
    leat_task_id low = add_signer(graph, "l", LEAT_PRIORITY_LOW);
    add_signer(graph, "n", LEAT_PRIORITY_NORMAL);
    leat_task_id high = add_signer(graph, "h", LEAT_PRIORITY_HIGH);
    add_signer(graph, "h", LEAT_PRIORITY_HIGH);
    leat_taskgraph_precede(graph, high, add_signer(graph, "n", LEAT_PRIORITY_NORMAL));
    leat_taskgraph_precede(graph, low, add_signer(graph, "H", LEAT_PRIORITY_HIGH));
    assert_ok(leat_taskgraph_seal(graph, &test_error));

    leat_pool *pool = make_pool(1);
    for (int i = 0; i < 2; i++) {
        char order[8] = "";
        assert_ok(run_with(graph, pool, order));
        assert_string_equal(order, "hhnnlH");
    }
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

static void a_runs_priority_counts_before_its_tasks(void **state) {
    (void)state;
    static const char *const letters[] = {"l", "n", "h"};
    char order[8] = "";
    gate door = {0};
    leat_pool *pool = make_pool(1);
    leat_taskgraph *graphs[3];
    leat_run *blocker, *runs[3];
    assert_ok(leat_pool_submit(pool, NULL, pass_gate, &door, NULL, &blocker, &test_error));
    assert_true(await_count(&door.arrived_count, 1));

    for (int i = 0; i < 3; i++) {
        graphs[i] = make_graph();
        add_signer(graphs[i], letters[i], (leat_priority)(1 - i));
        assert_ok(leat_taskgraph_seal(graphs[i], &test_error));
        runs[i] =
            start_as(graphs[i], pool,
                     (leat_run_options){.argument = order, .priority = (leat_priority)(i - 1)});
    }
    door.is_open = true;
    for (int i = 0; i < 3; i++) {
        assert_ok(leat_run_wait_for(runs[i], 60, &test_error));
        leat_run_destroy(runs[i]);
        leat_taskgraph_destroy(graphs[i]);
    }
    assert_string_equal(order, "hnl");
    assert_ok(finish(blocker));
    leat_pool_destroy(pool);
}

/* ---- An urgent run behind bulk work, in each form that the two can take ---- */

enum {
    BULK_COUNT = 1000
};

typedef enum bulk_form {
    MANY_RUNS,
    STARTED_GRAPH,
    BLOCKING_GRAPH,
    BLOCKING_LOOP,
    FORM_COUNT
} bulk_form;

typedef struct contest {
    leat_pool *pool;
    bulk_form form;
    bool urgent_blocks;
    gate door;
    atomic_size_t count_at_urgent; /* of the bulk items that had started */
} contest;

/* With several workers, one that is not needed for the urgent run must not race ahead meanwhile. */
static leat_status do_bulk(leat_task *task, void *context) {
    contest *self = context;
    bool is_late = self->door.is_open;
    LEAT_TRY(pass_gate(task, &self->door));
    return !is_late || await_count(&self->count_at_urgent, 1) ? LEAT_OK : LEAT_FAILED;
}

static leat_status do_bulk_tile(leat_task *task, void *context, size_t begin, size_t end) {
    return end - begin == 1 ? do_bulk(task, context) : LEAT_FAILED;
}

static leat_status do_urgent(leat_task *task, void *context, size_t begin, size_t end) {
    contest *self = context;
    (void)task, (void)begin, (void)end;
    self->count_at_urgent = self->door.arrived_count;
    return LEAT_OK;
}

static leat_status do_urgent_task(leat_task *task, void *context) {
    return do_urgent(task, context, 0, 1);
}

static leat_status run_many(contest *self) {
    static leat_run *runs[BULK_COUNT];
    for (size_t i = 0; i < BULK_COUNT; i++)
        LEAT_TRY(leat_pool_submit(self->pool, NULL, do_bulk, self, NULL, &runs[i], &test_error));
    for (size_t i = 0; i < BULK_COUNT; i++)
        LEAT_TRY(finish(runs[i]));
    return LEAT_OK;
}

static leat_status run_bulk(contest *self, const leat_taskgraph *graph) {
    leat_run_options one_at_a_time = {.size = sizeof one_at_a_time, .max_tiles_per_call = 1};
    leat_run *run;
    switch (self->form) {
    case MANY_RUNS:
        return run_many(self);
    case STARTED_GRAPH:
        LEAT_TRY(leat_taskgraph_start(graph, self->pool, NULL, &run, &test_error));
        leat_run_wait_for(run, 60, NULL);
        return finish(run);
    case BLOCKING_GRAPH:
        return run_with(graph, self->pool, NULL);
    default:
        return leat_parallel_for(self->pool, NULL, BULK_COUNT, do_bulk_tile, self, &one_at_a_time,
                                 &test_error);
    }
}

static leat_taskgraph *bulk_graph;

static leat_status play_part(void *context, size_t role) {
    contest *self = context;
    leat_run_options urgent = {.size = sizeof urgent, .priority = LEAT_PRIORITY_HIGH};
    if (role == 0)
        return run_bulk(self, bulk_graph);

    await_count(&self->door.arrived_count, leat_pool_worker_count(self->pool));
    if (role == 1 && self->urgent_blocks)
        return leat_parallel_for(self->pool, NULL, 1, do_urgent, self, &urgent, &test_error);
    if (role == 1)
        return LEAT_OK;

    if (self->urgent_blocks)
        await_count(&self->pool->seating.request_counts[LEAT_TIER_COUNT - 1], 1);
    else
        LEAT_TRY(leat_pool_submit(self->pool, NULL, do_urgent_task, self, &urgent, NULL, NULL));
    self->door.is_open = true;
    return LEAT_OK;
}

static void an_urgent_run_starts_when_a_worker_ends_its_present_item(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * 2 * FORM_COUNT; i++) {
        size_t threads = 1 + i % 2;
        contest self = {make_pool(threads), (bulk_form)(i / 4), .urgent_blocks = i / 2 % 2};
        bulk_graph = make_flat_graph(BULK_COUNT, do_bulk, &self);
        call_from_threads(3, play_part, &self);

        assert_in_range(self.count_at_urgent, threads, 2 * threads - 1);
        assert_int_equal(self.door.arrived_count, BULK_COUNT);
        leat_pool_destroy(self.pool);
        leat_taskgraph_destroy(bulk_graph);
    }
}

/* ---- Nodes ---- */

static leat_status note_node(leat_task *task, void *node) {
    *(size_t *)node = leat_pool_worker_numa_node(leat_task_pool(task), leat_task_worker(task));
    return LEAT_OK;
}

static void a_task_runs_on_the_node_that_it_or_its_run_names(void **state) {
    (void)state;
    leat_pool *pool = make_described_pool("numa:3(indexes=4,0,2) core:2 pu:1");
    for (size_t i = 0; i < 30; i++) {
        size_t wanted = i % 3 * 2, other = (i + 1) % 3 * 2, seen = SIZE_MAX;
        bool by_task = i % 2;
        leat_taskgraph *graph = make_graph();
        leat_task_id task = leat_taskgraph_add(graph, "hinted", note_node, &seen);
        if (by_task)
            leat_taskgraph_set_numa_node(graph, task, wanted);
        assert_ok(leat_taskgraph_seal(graph, &test_error));

        await_rest(pool);
        assert_ok(run_as(
            graph, pool,
            (leat_run_options){.has_numa_node = true, .numa_node = by_task ? other : wanted}));
        assert_int_equal(seen, wanted);
        leat_taskgraph_destroy(graph);
    }
    assert_int_equal(leat_pool_worker_numa_node(pool, 6), SIZE_MAX);
    leat_pool_destroy(pool);
}

/* The levels may be spread over all the threads that two seats can have. */
enum {
    DEPTH = 5 * LEAT_THREADS_PER_SEAT * LEAT_DEEPEST_HINT
};

typedef struct descent {
    size_t level, hinted_count;
} descent;

static leat_status descend(leat_task *task, void *context) {
    descent *own = context;
    leat_item item = leat_call_item(task->scope, NULL);
    own->hinted_count += leat_item_route(item).group != LEAT_ANY_GROUP;
    if (++own->level < DEPTH)
        leat_task_spawn(task, NULL, descend, own);
    return leat_task_await_children(task);
}

/* Each hinted task costs time for all the levels above it. */
static void only_the_first_levels_of_a_deep_recursion_are_hinted(void **state) {
    (void)state;
    descent own = {0};
    leat_pool *pool = make_described_pool("numa:2 core:1 pu:1");
    leat_run_options options = {.size = sizeof options, .has_numa_node = true, .numa_node = 1};
    assert_ok(leat_pool_submit(pool, NULL, descend, &own, &options, NULL, &test_error));
    assert_ok(leat_pool_wait(pool, NULL, &test_error));
    assert_int_equal(own.level, DEPTH);
    assert_in_range(own.hinted_count, LEAT_DEEPEST_HINT, DEPTH / 2);
    leat_pool_destroy(pool);
}

static void other_nodes_help_one_that_is_busy_or_has_no_workers(void **state) {
    leat_pool *pool = make_described_pool(write_uneven_machine(*state).chars);
    meeting place = {.expected_count = 8};
    leat_taskgraph *graph = make_flat_graph(8, meet, &place);
    for (size_t node = 0; node < 5; node++) {
        place.arrived_count = 0;
        assert_ok(
            run_as(graph, pool, (leat_run_options){.has_numa_node = true, .numa_node = node}));
    }
    leat_taskgraph_destroy(graph);
    leat_pool_destroy(pool);
}

/* ---- Stealing ---- */

static int distance(const leat_pool *pool, size_t a, size_t b) {
    const unsigned *from = pool->topology.cpus[pool->places[a].cpu].domains;
    const unsigned *to = pool->topology.cpus[pool->places[b].cpu].domains;
    return from[LEAT_LEVEL_PACKAGE] != to[LEAT_LEVEL_PACKAGE] ? 3
           : from[LEAT_LEVEL_NODE] != to[LEAT_LEVEL_NODE]
               ? 2
               : from[LEAT_LEVEL_L3] != to[LEAT_LEVEL_L3];
}

/* The test plays every worker. Each seat has an item, numbered for it, of a run that never starts.
 */
static void assert_steals_nearest_first(leat_pool *pool, leat_run *run, size_t thief) {
    for (uint32_t seat = 0; seat < pool->seat_count; seat++)
        leat_queues_push(&pool->seats[seat], 0, leat_task_item(run, seat, 0));

    size_t found_count = 0;
    int last_distance = 0;
    for (leat_item item; leat_try_find_work(&pool->seats[thief], NULL, &item); found_count++) {
        assert_true(distance(pool, thief, item.task) >= last_distance);
        last_distance = distance(pool, thief, item.task);
    }
    assert_int_equal(found_count, pool->seat_count);
    assert_int_equal(leat_pool_counter(pool, thief, LEAT_COUNTER_STEALS), found_count - 1);
}

static void every_worker_steals_nearest_first(void **state) {
    leat_phrase uneven = write_uneven_machine(*state);
    const char *const machines[] = {uneven.chars, "numa:2 core:3 pu:1(indexes=0,2,4,1,3,5)",
                                    "pack:2 numa:4 core:2 pu:1", "pack:2 numa:4 l3:3 core:8 pu:2"};
    for (size_t i = 0; i < LEAT_COUNT_OF(machines); i++) {
        leat_pool *pool = make_described_pool(machines[i]);
        leat_run *run = leat_run_open_call(pool, &(leat_run_options){0}, NULL);
        for (size_t thief = 0; thief < pool->seat_count; thief += 1 + pool->seat_count / 20)
            assert_steals_nearest_first(pool, run, thief);
        leat_pool_destroy(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(of_the_ready_tasks_the_most_urgent_goes_first),
        cmocka_unit_test(a_runs_priority_counts_before_its_tasks),
        cmocka_unit_test(an_urgent_run_starts_when_a_worker_ends_its_present_item),
        cmocka_unit_test(a_task_runs_on_the_node_that_it_or_its_run_names),
        cmocka_unit_test(only_the_first_levels_of_a_deep_recursion_are_hinted),
        folder_test(other_nodes_help_one_that_is_busy_or_has_no_workers),
        folder_test(every_worker_steals_nearest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
