/* Plans of random graphs, against a checker that shares no code with the planner. */
#include "graph/plan/plan.h"

#include "graph/tuning.h"
#include "tests/graph/builder.h"

#include <stdlib.h>

/* ---- The checker ---- */

typedef struct checker {
    const leat_program *program;
    const leat_plan *plan;
    bool *precedes; /* [after][before] */
} checker;

static bool *row(const checker *c, size_t step) {
    return c->precedes + step * c->program->step_count;
}

static void find_order(checker *c) {
    for (size_t after = 0; after < c->program->step_count; after++) {
        const leat_step *step = &c->program->steps[after];
        for (size_t before = 0; before < after && !c->plan->parallel; before++)
            row(c, after)[before] = true;

        for (size_t i = 0; i < step->node->input_count; i++) {
            size_t parent = c->program->slots[step->inputs[i]].writer;
            for (size_t before = 0; parent != LEAT_NONE && before <= parent; before++)
                row(c, after)[before] |= before == parent || row(c, parent)[before];
        }
    }
}

static const leat_value *storage(const leat_value *value) {
    while (value->producer && value->producer->op->facts & LEAT_OP_VIEW)
        value = value->producer->inputs[0];
    return value;
}

/* Nothing needs the bytes of `old` once `new` is being written. */
static bool may_follow(const checker *c, size_t old, size_t new) {
    const leat_program *program = c->program;
    const leat_value *value = program->slots[old].value;
    size_t writer = program->slots[new].writer;

    for (size_t i = 0; i < program->output_count; i++)
        if (storage(program->graph->outputs.items[i].value) == value)
            return false;

    for (size_t step = 0; step < program->step_count; step++) {
        const leat_node *node = program->steps[step].node;
        for (size_t i = 0; i < node->input_count; i++) {
            bool in_place = step == writer && node->op->facts & LEAT_OP_IN_PLACE &&
                            c->plan->offsets[old] == c->plan->offsets[new] &&
                            leat_type_same_shape(&node->inputs[i]->type, &node->outputs[0]->type);
            if (storage(node->inputs[i]) == value && !row(c, writer)[step] && !in_place)
                return false;
        }
    }
    return row(c, writer)[program->slots[old].writer];
}

static bool is_sound(const leat_program *program, const leat_plan *plan, const size_t *needs) {
    checker c = {program, plan,
                 calloc(program->step_count * program->step_count + 1, sizeof(bool))};
    find_order(&c);

    bool sound = true;
    const size_t *offsets = plan->offsets;
    for (size_t a = 0; a < program->slot_count; a++) {
        sound &= offsets[a] % LEAT_CACHE_LINE == 0 && offsets[a] + needs[a] <= plan->arena_bytes;
        for (size_t b = 0; b < a && needs[a] > 0; b++)
            if (needs[b] > 0 && offsets[a] < offsets[b] + needs[b] &&
                offsets[b] < offsets[a] + needs[a])
                sound &= may_follow(&c, b, a);
    }
    free(c.precedes);
    return sound;
}

/* ---- Graphs ---- */

/* Values are [rows, 16], or [1, 16] and the like. Each node reads within `reach` of the end. */
static leat_graph *random_graph(uint64_t seed, size_t node_count, size_t reach) {
    leat_graph *graph = build_graph();
    leat_value **made = calloc(node_count + 1, sizeof *made);
    made[0] = build_input(graph, "x", DIMS(BATCH, 16));

    for (size_t count = 1; count <= node_count; count++) {
        leat_value *a = made[count - 1 - test_random_below(&seed, leat_min_size(count, reach))];
        leat_value *b = made[count - 1 - test_random_below(&seed, leat_min_size(count, reach))];
        leat_value *zero = build_ints(graph, DIMS(0));
        switch (test_random_below(&seed, 6)) {
        case 0:
            made[count] = build_node(graph, "Neg", LEAT_VALUES(a));
            break;
        case 1:
            made[count] = build_node(graph, "ReduceMax", LEAT_VALUES(a, zero));
            break;
        case 2:
            a = build_node(graph, "Unsqueeze", LEAT_VALUES(a, zero));
            a = build_node(graph, "Max", LEAT_VALUES(a, b));
            made[count] = build_node(graph, "Squeeze", LEAT_VALUES(a, zero));
            break;
        case 3:
            a = build_node(graph, "Tile", LEAT_VALUES(a, build_ints(graph, DIMS(1, 3))));
            made[count] =
                build_node(graph, "MatMul", LEAT_VALUES(a, build_weight(graph, DIMS(48, 16))));
            break;
        default:
            made[count] = build_node(graph, "Sub", LEAT_VALUES(a, b));
        }
        if (count == node_count || test_random_below(&seed, 12) == 0)
            build_output(graph, made[count]);
    }
    free(made);
    return graph;
}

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

/* ---- Tests ---- */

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
            assert_true(is_sound(program_of(model), plan, binding->needs));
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
    for (int i = 0; i < 2; i++)
        build_output(graph, build_node(graph, "ReduceMax",
                                       LEAT_VALUES(build_node(graph, "Neg", LEAT_VALUES(x)))));
    leat_model *model = build_model(graph, 1);
    leat_binding *binding = bind_rows(model, 100);

    leat_plan *plan = find_plan(model, binding, false);
    assert_true(is_sound(program_of(model), plan, binding->needs));
    plan->parallel = true;
    assert_false(is_sound(program_of(model), plan, binding->needs));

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
        assert_true(is_sound(program_of(model), plans[i], binding->needs));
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_plans_are_sound_and_share_memory),
        cmocka_unit_test(the_checker_rejects_a_serial_plan_run_in_parallel),
        cmocka_unit_test(a_long_chain_takes_two_buffers),
        cmocka_unit_test(a_plan_serves_smaller_shapes_but_not_far_smaller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
