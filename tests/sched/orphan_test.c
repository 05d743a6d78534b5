/* Calls of every kind that return before their children. */
#include "sched/pool/pool_state.h"
#include "tests/sched/fixtures.h"

/* One call leaves a child, and whatever comes after that call looks whether the child has ended. */
typedef struct scene {
    leat_status status; /* for the child to give */
    bool is_handed_over;
    meeting place;
    size_t ended_count;
    atomic_size_t look_count;
    leat_taskgraph *body;
} scene;

static leat_status be_child(leat_task *task, void *context) {
    scene *own = context;
    if (own->is_handed_over)
        LEAT_TRY(meet(task, &own->place));
    own->ended_count++;
    return own->status;
}

/* Once another worker has the child, this submits a task without which it cannot end. */
static leat_status leave_child(leat_task *task, void *context) {
    scene *own = context;
    leat_task_spawn(task, "child", be_child, own);
    if (!own->is_handed_over)
        return LEAT_OK;
    await_count(&own->place.arrived_count, 1);
    return leat_pool_submit(leat_task_pool(task), NULL, meet, &own->place, NULL, NULL, NULL);
}

static leat_status look(leat_task *task, void *context) {
    scene *own = context;
    own->look_count++;
    return own->ended_count == 1 ? LEAT_OK : leat_task_fail(task, LEAT_MALFORMED, "too early");
}

/* ---- The kinds ---- */

static leat_status count_one(leat_task *task, void *context, size_t *tile_count) {
    (void)task, (void)context;
    *tile_count = 1;
    return LEAT_OK;
}

static leat_status count_many(leat_task *task, void *context, size_t *tile_count) {
    (void)task, (void)context;
    *tile_count = 100;
    return LEAT_OK;
}

static leat_status count_and_leave(leat_task *task, void *context, size_t *tile_count) {
    *tile_count = 1;
    return leave_child(task, context);
}

static leat_status leave_in_tile_0(leat_task *task, void *context, size_t begin, size_t end) {
    (void)end;
    return begin == 0 ? leave_child(task, context) : LEAT_OK;
}

static leat_status look_in_tiles(leat_task *task, void *context, size_t begin, size_t end) {
    (void)begin, (void)end;
    return look(task, context);
}

static leat_status finish_and_leave(leat_task *task, void *context, leat_completion *completion) {
    leat_completion_finish(completion, LEAT_OK, NULL);
    return leave_child(task, context);
}

static leat_status go_on_once(leat_task *task, void *context, size_t lap_count, bool *goes_on) {
    *goes_on = lap_count == 0;
    return lap_count == 0 ? leave_child(task, context) : LEAT_OK;
}

static leat_status stop_at_once(leat_task *task, void *context, size_t lap_count, bool *goes_on) {
    *goes_on = lap_count > 0;
    return leave_child(task, context);
}

static leat_status make_one(leat_task *task, void *context, size_t index, size_t slot) {
    (void)task, (void)context, (void)slot;
    return index == 0 ? LEAT_OK : LEAT_END;
}

static leat_status leave_in_stage(leat_task *task, void *context, size_t index, size_t slot) {
    (void)slot;
    return index == 0 ? leave_child(task, context) : LEAT_END;
}

static leat_status look_in_stage(leat_task *task, void *context, size_t index, size_t slot) {
    (void)index, (void)slot;
    return look(task, context);
}

static leat_status look_in_next_item(leat_task *task, void *context, size_t index, size_t slot) {
    (void)slot;
    return index == 0 ? LEAT_OK : look(task, context) == LEAT_OK ? LEAT_END : LEAT_MALFORMED;
}

static leat_status end_and_leave(leat_task *task, void *context, size_t index, size_t slot) {
    (void)index, (void)slot;
    LEAT_TRY(leave_child(task, context));
    return LEAT_END;
}

typedef enum kind {
    PLAIN,
    ONE_TILE,
    MANY_TILES,
    ASYNC,
    LAST_CONDITION,
    COUNT,
    CONDITION,
    SOURCE,
    STAGE,
    LAST_STAGE,
    LAST_SOURCE,
    KIND_COUNT
} kind;

static leat_task_id add_task(leat_taskgraph *graph, kind which, scene *own) {
    switch (which) {
    case PLAIN:
        return leat_taskgraph_add(graph, NULL, leave_child, own);
    case ONE_TILE:
        return leat_taskgraph_add_range(graph, NULL, count_one, leave_in_tile_0, own);
    case MANY_TILES:
        return leat_taskgraph_add_range(graph, NULL, count_many, leave_in_tile_0, own);
    case ASYNC:
        return leat_taskgraph_add_async(graph, NULL, finish_and_leave, own);
    case LAST_CONDITION:
        return leat_taskgraph_add_loop(graph, NULL, own->body, stop_at_once, own);
    case COUNT:
        return leat_taskgraph_add_range(graph, NULL, count_and_leave, look_in_tiles, own);
    default:
        return leat_taskgraph_add_loop(graph, NULL, own->body, go_on_once, own);
    }
}

/* With one slot, the second item cannot be made until the first has given that back. */
static leat_taskgraph *make_stream(kind which, scene *own) {
    static leat_stage_fn *const stages[][3] = {{leave_in_stage, look_in_stage},
                                               {make_one, leave_in_stage, look_in_stage},
                                               {look_in_next_item, leave_in_stage},
                                               {end_and_leave, look_in_stage}};
    leat_taskgraph *graph;
    assert_ok(leat_taskgraph_create_stream(1, &graph, &test_error));
    for (size_t i = 0; i < 3 && stages[which - SOURCE][i]; i++)
        leat_taskgraph_add_stage(graph, NULL, i == 0 ? LEAT_STAGE_SERIAL : LEAT_STAGE_PARALLEL,
                                 stages[which - SOURCE][i], own);
    return graph;
}

static leat_taskgraph *make_scene(kind which, scene *own) {
    own->body = make_flat_graph(1, look, own);
    leat_taskgraph *graph = which >= SOURCE ? make_stream(which, own) : make_graph();
    if (which < SOURCE) {
        leat_task_id first = add_task(graph, which, own);
        if (which < COUNT)
            leat_taskgraph_precede(graph, first, leat_taskgraph_add(graph, NULL, look, own));
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    return graph;
}

static void check_scene(leat_taskgraph *graph, const scene *own, size_t look_count) {
    assert_int_equal(own->ended_count, 1);
    assert_int_equal(own->look_count, look_count);
    leat_taskgraph_destroy(graph);
    leat_taskgraph_destroy(own->body);
}

/* ---- Tests ---- */

/* A call that waited for its child would need a third thread to stand in for it. */
static void no_kind_of_call_keeps_its_thread_for_its_children(void **state) {
    (void)state;
    for (kind which = 0; which < KIND_COUNT; which++) {
        scene own = {.is_handed_over = true, .place.expected_count = 2};
        leat_pool *pool = make_pool(2);
        leat_taskgraph *graph = make_scene(which, &own);
        leat_run *run = start_as(graph, pool, (leat_run_options){0});
        assert_ok(leat_run_wait_for(run, 60, &test_error));
        assert_int_equal(started_thread_count(pool), 2);

        leat_run_destroy(run);
        assert_ok(leat_pool_wait(pool, NULL, &test_error));
        check_scene(graph, &own, which != LAST_SOURCE);
        leat_pool_destroy(pool);
    }
}

/* On one worker, a graph starts out on its caller, in order. */
static void what_follows_a_call_follows_its_children_and_is_skipped_if_they_fail(void **state) {
    (void)state;
    for (int round = 0; round < 4 * KIND_COUNT; round++) {
        kind which = round / 4;
        bool fails = round % 2;
        scene own = {.status = fails ? LEAT_IO_ERROR : LEAT_OK};
        leat_pool *pool = make_pool(1 + round / 2 % 2);
        leat_taskgraph *graph = make_scene(which, &own);
        assert_fails(run_as(graph, pool, (leat_run_options){.keep_going = true}), own.status,
                     fails ? "task \"child\"" : "");
        check_scene(graph, &own, !fails && which != LAST_SOURCE);
        leat_pool_destroy(pool);
    }
}

static leat_status spawn_grandchild(leat_task *task, void *context) {
    leat_task_spawn(task, NULL, count_call, context);
    return LEAT_OK;
}

static leat_status spawn_for_tiles(leat_task *task, void *context, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++)
        leat_task_spawn(task, NULL, spawn_grandchild, context);
    return LEAT_OK;
}

static void the_children_of_many_calls_do_not_pile_up(void **state) {
    (void)state;
    const size_t tile_count = 50000;
    atomic_size_t call_count = 0;
    leat_run_options options = {
        .size = sizeof options, .argument = &call_count, .max_tiles_per_call = 1};
    leat_pool *pool = make_pool(1);
    assert_ok(
        leat_parallel_for(pool, NULL, tile_count, spawn_for_tiles, NULL, &options, &test_error));
    assert_int_equal(call_count, tile_count);
    assert_in_range(leat_spares_count(&pool->spares[LEAT_RECORD_GROUP]), 1, LEAT_DEQUE_CAPACITY);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_kind_of_call_keeps_its_thread_for_its_children),
        cmocka_unit_test(what_follows_a_call_follows_its_children_and_is_skipped_if_they_fail),
        cmocka_unit_test(the_children_of_many_calls_do_not_pile_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
