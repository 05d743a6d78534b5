#include "graph/plan/plan.h"

#include "graph/plan/arena.h"
#include "graph/run/loop.h"
#include "graph/tuning.h"
#include "tests/graph/checker.h"
#include "tests/graph/random_graph.h"

#include <stdlib.h>
#include <string.h>

static leat_binding *bind_rows(leat_model *model, int64_t rows) {
    leat_array input;
    leat_binding *binding;
    assert_ok(leat_array_init(&input, LEAT_FLOAT32, 2, (int64_t[]){rows, 16}, &test_error));
    assert_ok(leat_bind(program_of(model), &input, &binding, &test_error));
    return binding;
}

static leat_plan *find_plan(leat_model *model, const leat_binding *binding, bool parallel) {
    leat_plan *plan;
    leat_demand demand = {binding->needs, leat_need_count(program_of(model)), .parallel = parallel};
    assert_ok(leat_plan_find(program_of(model), &demand, &plan, &test_error));
    return plan;
}

/* ---- Running in any legal order, with dead bytes poisoned ---- */

static bool is_ready(const leat_program *program, const bool *done, size_t index) {
    const leat_step *step = &program->steps[index];
    for (size_t i = 0; i < step->node->input_count; i++) {
        size_t writer = program->slots[step->inputs[i]].writer;
        if (writer != LEAT_NONE && !done[writer])
            return false;
    }
    return !done[index];
}

static size_t pick_step(const leat_program *program, const bool *done, uint64_t *seed) {
    size_t index = test_random_below(seed, program->step_count);
    while (!is_ready(program, done, index))
        index = (index + 1) % program->step_count;
    return index;
}

static void spare(const leat_worker_frame *frame, const bool *done, size_t slot, char *kept) {
    const leat_array *array = &frame->lanes.items[0].arrays[slot];
    const leat_slot *root = &frame->program->slots[frame->program->slots[slot].root];
    if (root->writer != LEAT_NONE && done[root->writer])
        memcpy(kept + ((char *)array->data - frame->arena.bytes), array->data,
               leat_array_bytes(array));
}

/* All becomes NaN but the outputs, and what a step that is still to come will read. */
static void poison_the_dead(leat_worker_frame *frame, const bool *done) {
    const leat_program *program = frame->program;
    char *kept = memset(malloc(frame->arena.size_bytes + 1), 0xff, frame->arena.size_bytes);
    for (size_t i = 0; i < program->output_count; i++)
        spare(frame, done, program->outputs[i], kept);
    for (size_t step = 0; step < program->step_count; step++)
        for (size_t i = 0; i < program->steps[step].node->input_count && !done[step]; i++)
            spare(frame, done, program->steps[step].inputs[i], kept);
    memcpy(frame->arena.bytes, kept, frame->arena.size_bytes);
    free(kept);
}

/* A serial plan has one legal order. */
static void run_poisoned(leat_worker_frame *frame, uint64_t seed) {
    const leat_program *program = frame->program;
    bool *done = calloc(program->step_count + 1, sizeof *done);
    for (size_t i = 0; i < program->step_count; i++) {
        size_t step = frame->plan->parallel ? pick_step(program, done, &seed) : i;
        if (!leat_program_is_dynamic(program))
            poison_the_dead(frame, done);
        assert_ok(leat_loop_step(frame, step, NULL, &test_error));
        done[step] = true;
    }
    free(done);
}

static void check_against(leat_graph *graph, leat_memory_mode mode, const leat_tensor *x,
                          leat_tensor *const *expected, uint64_t seed) {
    leat_model *model =
        build_model_with(leat_graph_retain(graph), (leat_model_options){.memory_mode = mode});
    leat_binding *binding = bind_rows(model, x->array.dims[0]);
    leat_piece piece = {binding, .inputs = &x->array};
    leat_worker_frame *frame;
    assert_ok(leat_worker_frame_create(program_of(model), &frame, &test_error));

    for (int parallel = 0; parallel < 2; parallel++) {
        leat_slice slice = {&piece, 1, .width = parallel ? LEAT_WIDE : LEAT_NARROW};
        assert_ok(leat_worker_frame_load(frame, &slice, &test_error));
        slice.width = LEAT_NARROW; /* whatever it is planned for, this thread does it all */
        assert_true(plan_is_sound(frame->program, frame->plan, binding->needs));
        run_poisoned(frame, seed);
        for (size_t i = 0; i < leat_model_output_count(model); i++)
            assert_same_array(leat_worker_frame_output(frame, 0, i), &expected[i]->array);
        leat_worker_frame_unload(frame);
    }
    leat_worker_frame_destroy(frame);
    leat_shared_release(binding);
    leat_model_destroy(model);
}

/* ---- Tests ---- */

static void random_graphs_in_random_orders_equal_their_runs_without_reuse(void **state) {
    (void)state;
    enum {
        GRAPH_COUNT = 2000,
        MOST_NODES = 24
    };
    for (uint64_t seed = 0; seed < GRAPH_COUNT; seed++) {
        leat_model *plain = build_model_with(
            random_graph(seed, 1 + seed % MOST_NODES, 2 + seed % 7),
            (leat_model_options){.threads = 1, .memory_mode = LEAT_MEMORY_NO_REUSE});
        leat_named_tensor x = {"x", random_tensor(seed, DIMS(1 + (int64_t)seed % 5, 16))};
        leat_tensor *expected[MOST_NODES];
        assert_ok(leat_model_run(plain, &x, 1, expected, NULL, &test_error));

        check_against(leat_model_graph(plain), LEAT_MEMORY_PLANNED, x.tensor, expected, seed);
        if (seed % 4 == 0)
            check_against(leat_model_graph(plain), LEAT_MEMORY_DYNAMIC, x.tensor, expected, seed);

        for (size_t i = 0; i < leat_model_output_count(plain); i++)
            leat_tensor_release(expected[i]);
        leat_tensor_release(x.tensor);
        leat_model_destroy(plain);
    }
}

/* Without reuse, and with each value and workspace moved in turn onto the first output's bytes. */
static void the_checker_rejects_a_planted_overlap(void **state) {
    (void)state;
    leat_model *model = build_model_with(random_graph(3, 40, 4),
                                         (leat_model_options){.memory_mode = LEAT_MEMORY_NO_REUSE});
    const leat_program *program = program_of(model);
    leat_binding *binding = bind_rows(model, 9);
    leat_plan *plan = find_plan(model, binding, false);
    assert_int_equal(plan->arena_bytes, plan->unshared_bytes);

    size_t victim = program->slots[program->outputs[0]].root, planted_count = 0;
    for (size_t need = victim + 1; need < leat_need_count(program); need++) {
        bool is_earlier = need >= program->slot_count &&
                          need < leat_workspace_need(program, program->slots[victim].writer);
        if (binding->needs[need] == 0 || is_earlier)
            continue;
        assert_true(plan_is_sound(program, plan, binding->needs));
        size_t offset = plan->offsets[need];
        plan->offsets[need] = plan->offsets[victim];
        assert_false(plan_is_sound(program, plan, binding->needs));
        plan->offsets[need] = offset;
        planted_count++;
    }
    assert_true(planted_count > 0);

    leat_shared_release(plan);
    leat_shared_release(binding);
    leat_model_destroy(model);
}

static void random_plans_are_sound_and_share_memory(void **state) {
    (void)state;
    size_t arena_bytes[2] = {0}, unshared_bytes = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        bool is_long = seed % 50 == 0; /* past the window of ancestors */
        leat_model *model = build_model(
            random_graph(seed, is_long ? LEAT_ANCESTOR_WINDOW + 100 : 40, 2 + seed % 7), 1);
        leat_binding *binding = bind_rows(model, 9);

        for (int parallel = 0; parallel < 2; parallel++) {
            leat_plan *plan = find_plan(model, binding, parallel);
            assert_true(plan_is_sound(program_of(model), plan, binding->needs));
            arena_bytes[parallel] += plan->arena_bytes;
            unshared_bytes += parallel ? plan->unshared_bytes : 0;
            leat_shared_release(plan);
        }
        leat_shared_release(binding);
        leat_model_destroy(model);
    }
    assert_true(arena_bytes[0] < arena_bytes[1]);
    assert_true(arena_bytes[1] < unshared_bytes * 2 / 3);
}

/* Two branches, which a serial run takes in turn. */
static void the_checker_rejects_a_serial_plan_run_in_parallel(void **state) {
    (void)state;
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, 16));
    for (int i = 0; i < 2; i++) {
        leat_value *branch = build_node(graph, i == 0 ? "Neg" : "Abs", LEAT_VALUES(x));
        build_output(graph, build_node(graph, "ReduceMax", LEAT_VALUES(branch)));
    }
    leat_model *model = build_model(graph, 1);
    leat_binding *binding = bind_rows(model, 100);

    leat_plan *plan = find_plan(model, binding, false);
    assert_true(plan_is_sound(program_of(model), plan, binding->needs));
    plan->parallel = true;
    assert_false(plan_is_sound(program_of(model), plan, binding->needs));

    leat_shared_release(plan);
    leat_shared_release(binding);
    leat_model_destroy(model);
}

static void a_long_chain_takes_two_buffers(void **state) {
    (void)state;
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, 16)), *ones = build_ints(graph, DIMS(1, 1));
    for (size_t i = 0; i < LEAT_MOST_PACKED_BUFFERS + 10; i++)
        x = build_node(graph, "Tile", LEAT_VALUES(x, ones));
    build_output(graph, x);
    leat_model *model = build_model(graph, 1);
    leat_binding *binding = bind_rows(model, 10);

    for (int parallel = 0; parallel < 2; parallel++) {
        leat_plan *plan = find_plan(model, binding, parallel);
        assert_int_equal(plan->arena_bytes, 2 * sizeof(float[10][16]));
        leat_shared_release(plan);
    }
    leat_shared_release(binding);
    leat_model_destroy(model);
}

static void a_plan_serves_smaller_shapes_but_not_far_smaller(void **state) {
    (void)state;
    leat_model *model = build_model(random_graph(1, 30, 3), 1);
    const int64_t rows[] = {1000, 900, 1001, 1010, 10};
    leat_plan *plans[LEAT_COUNT_OF(rows)];
    for (size_t i = 0; i < LEAT_COUNT_OF(rows); i++) {
        leat_binding *binding = bind_rows(model, rows[i]);
        plans[i] = find_plan(model, binding, false);
        assert_true(plan_is_sound(program_of(model), plans[i], binding->needs));
        leat_shared_release(binding);
    }

    assert_ptr_equal(plans[1], plans[0]);
    assert_ptr_not_equal(plans[2], plans[0]);
    assert_ptr_equal(plans[3], plans[2]);
    assert_true(plans[4]->arena_bytes < plans[0]->arena_bytes / 10);
    for (size_t i = 0; i < LEAT_COUNT_OF(rows); i++)
        leat_shared_release(plans[i]);
    leat_model_destroy(model);
}

/* Largest first, the third would find no gap between the second and the fourth. */
static void a_chain_that_narrows_and_widens_takes_its_peak(void **state) {
    (void)state;
    static const size_t steps[] = {1, 2, 3, 4};
    leat_buffer buffers[] = {{256, 0, &steps[0], 1, 0},
                             {256, 1, &steps[1], 1, 0},
                             {128, 2, &steps[2], 1, 0},
                             {192, 3, &steps[3], 1, 0}};
    size_t peak_bytes, arena_bytes;
    assert_true(leat_peak_of_buffers(buffers, LEAT_COUNT_OF(buffers), 5, &peak_bytes));
    assert_true(leat_place_buffers(buffers, LEAT_COUNT_OF(buffers), &(leat_order){.step_count = 5},
                                   peak_bytes, &arena_bytes));
    assert_int_equal(arena_bytes, 512);
    for (const leat_buffer *each = buffers + 1; each < buffers + LEAT_COUNT_OF(buffers); each++)
        assert_true(each->offset >= each[-1].offset + each[-1].size_bytes ||
                    each[-1].offset >= each->offset + each->size_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_in_random_orders_equal_their_runs_without_reuse),
        cmocka_unit_test(the_checker_rejects_a_planted_overlap),
        cmocka_unit_test(random_plans_are_sound_and_share_memory),
        cmocka_unit_test(the_checker_rejects_a_serial_plan_run_in_parallel),
        cmocka_unit_test(a_long_chain_takes_two_buffers),
        cmocka_unit_test(a_chain_that_narrows_and_widens_takes_its_peak),
        cmocka_unit_test(a_plan_serves_smaller_shapes_but_not_far_smaller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
