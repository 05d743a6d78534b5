#include "tests/graph/builder.h"

static const char unknown_operators[] = "graph(%x, %y):\n"
                                        "  %a = foo(a=%x, b=%y)\n"
                                        "  %b = foo1(a=%x, b=%y)\n"
                                        "  %c = foo2(c=%a, d=%b)\n"
                                        "  return(%c)\n";

/* If `weight` is not NULL, it is bound to %w. */
static leat_graph *parse(const char *text, leat_tensor *weight) {
    leat_graph *graph;
    assert_ok(leat_graph_parse(text, NULL, &graph, &test_error));
    if (weight)
        leat_graph_bind_weight(graph, "w", weight);
    assert_ok(leat_graph_seal(graph, &test_error));
    return graph;
}

static leat_frame *make_frame(leat_graph *graph) {
    leat_frame *frame;
    assert_ok(leat_frame_create(graph, &frame, &test_error));
    return frame;
}

static leat_tensor *get(leat_frame *frame, leat_value_id value) {
    leat_tensor *tensor;
    assert_ok(leat_frame_get(frame, value, &tensor, &test_error));
    return tensor;
}

/* The frame holds the only reference. */
static leat_tensor *put(leat_frame *frame, leat_value_id value, float element,
                        leat_slot_mode mode) {
    leat_tensor *tensor = filled_tensor(element, DIMS(2));
    assert_ok(leat_frame_set(frame, value, tensor, mode, &test_error));
    leat_tensor_release(tensor);
    return get(frame, value);
}

static void moving_outputs_needs_no_kernels_and_empties_the_slot(void **state) {
    (void)state;
    leat_graph *graph = parse(unknown_operators, NULL);
    leat_frame *frame = make_frame(graph);
    leat_value_id c = leat_graph_find(graph, "c");
    assert_int_equal(leat_graph_value_count(graph), 5);
    assert_int_equal(leat_frame_weight_version(frame), -1);
    for (leat_value_id id = 0; id < 5; id++)
        put(frame, id, (float)id, LEAT_SLOT_OWNED);

    leat_tensor *output;
    assert_int_equal(leat_graph_output_count(graph), 1);
    assert_ok(leat_frame_move_outputs(frame, &output, &test_error));
    assert_true(first_element(output) == (float)c);
    assert_int_equal(output->references, 1);
    assert_null(get(frame, c));
    assert_non_null(get(frame, leat_graph_find(graph, "b")));
    leat_tensor_release(output);

    assert_fails(leat_frame_move_outputs(frame, &output, &test_error), LEAT_INVALID_ARGUMENT,
                 "output \"c\" is empty");
    assert_null(output);
    leat_graph_destroy(graph);
    leat_frame_destroy(frame);
}

static void a_borrowed_tensor_keeps_a_count_of_one(void **state) {
    (void)state;
    leat_graph *graph = parse(unknown_operators, NULL);
    leat_frame *frame = make_frame(graph);
    leat_tensor *x = filled_tensor(1, DIMS(2));

    assert_ok(leat_frame_set(frame, 0, x, LEAT_SLOT_BORROWED, &test_error));
    assert_ptr_equal(get(frame, 0), x);
    assert_int_equal(x->references, 1);
    leat_frame_destroy(frame);
    assert_int_equal(x->references, 1);

    leat_tensor_release(x);
    leat_graph_destroy(graph);
}

static void weights_and_persistent_slots_stay(void **state) {
    (void)state;
    leat_tensor *weight = filled_tensor(7, DIMS(2));
    leat_graph *graph = parse("graph(%x, %y, %w):\n %a = foo(a=%x, b=%w)\n return(%a)", weight);
    leat_frame *frame = make_frame(graph);
    leat_value_id w = leat_graph_find(graph, "w");
    assert_int_equal(leat_graph_input_count(graph), 2);
    assert_string_equal(leat_graph_value_name(graph, leat_graph_input(graph, 1)), "y");
    assert_null(leat_graph_value_name(graph, leat_graph_input(graph, 2)));
    assert_int_equal(leat_frame_weight_version(frame), 0);

    assert_ptr_equal(get(frame, w), weight);
    leat_frame_release(frame, w);
    assert_ptr_equal(get(frame, w), weight);
    assert_fails(leat_frame_set(frame, w, weight, LEAT_SLOT_OWNED, &test_error),
                 LEAT_INVALID_ARGUMENT, "\"w\" is a weight");
    assert_fails(leat_frame_set(frame, 4, weight, LEAT_SLOT_OWNED, &test_error),
                 LEAT_INVALID_ARGUMENT, "no value 4");

    put(frame, 0, 1, LEAT_SLOT_OWNED);
    leat_tensor *y = put(frame, 1, 2, LEAT_SLOT_PERSISTENT);
    leat_frame_clear(frame);
    assert_null(get(frame, 0));
    assert_ptr_equal(get(frame, 1), y);

    leat_frame_destroy(frame);
    leat_graph_destroy(graph);
    leat_tensor_release(weight);
}

static void inputs_weights_and_repeats_are_shared_not_moved(void **state) {
    (void)state;
    leat_tensor *weight = filled_tensor(7, DIMS(2)), *outputs[4];
    leat_graph *graph = parse("graph(%x, %w):\n %a = foo(a=%x)\n return(%x, %w, %a, %a)", weight);
    leat_frame *frame = make_frame(graph);
    leat_tensor *x = put(frame, 0, 1, LEAT_SLOT_OWNED), *a = put(frame, 2, 2, LEAT_SLOT_OWNED);

    assert_ok(leat_frame_move_outputs(frame, outputs, &test_error));
    assert_memory_equal(outputs, ((leat_tensor *[]){x, weight, a, a}), sizeof outputs);
    assert_ptr_equal(get(frame, 0), x);
    assert_ptr_equal(get(frame, 1), weight);
    assert_int_equal(a->references, 2);

    for (size_t i = 0; i < LEAT_COUNT_OF(outputs); i++)
        leat_tensor_release(outputs[i]);
    leat_frame_destroy(frame);
    leat_graph_destroy(graph);
    leat_tensor_release(weight);
}

static void a_run_fills_the_output_slots_and_sets_the_version(void **state) {
    (void)state;
    leat_tensor *three = filled_tensor(3, DIMS(2)), *five = filled_tensor(5, DIMS(2));
    leat_model *model =
        build_model(parse("graph(%x, %w):\n %y = Mul(A=%x, B=%w)\n return(%y)", three), 1);
    leat_frame *frame = make_frame(leat_model_graph(model));
    assert_fails(leat_model_run_frame(model, frame, NULL, &test_error), LEAT_INVALID_ARGUMENT,
                 "\"x\"");

    put(frame, 0, 2, LEAT_SLOT_OWNED);
    assert_ok(leat_model_run_frame(model, frame, NULL, &test_error));
    assert_true(first_element(get(frame, 2)) == 6);

    leat_tensor *own = filled_tensor(0, DIMS(2));
    assert_ok(leat_frame_set(frame, 2, own, LEAT_SLOT_BORROWED, &test_error));
    assert_ok(leat_model_set_weights(model, &(leat_named_tensor){"w", five}, 1, &test_error));
    assert_ok(leat_model_run_frame(model, frame, NULL, &test_error));
    assert_true(first_element(own) == 10);
    assert_int_equal(own->references, 1);
    assert_int_equal(leat_frame_weight_version(frame), 1);
    assert_ptr_equal(get(frame, 1), five);

    leat_graph *other = parse(unknown_operators, NULL);
    leat_frame *stranger = make_frame(other);
    assert_fails(leat_model_run_frame(model, stranger, NULL, &test_error), LEAT_INVALID_ARGUMENT,
                 "another graph");

    leat_frame_destroy(stranger);
    leat_graph_destroy(other);
    leat_model_destroy(model);
    leat_frame_destroy(frame);
    leat_tensor_release(own);
    leat_tensor_release(three);
    leat_tensor_release(five);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moving_outputs_needs_no_kernels_and_empties_the_slot),
        cmocka_unit_test(a_borrowed_tensor_keeps_a_count_of_one),
        cmocka_unit_test(weights_and_persistent_slots_stay),
        cmocka_unit_test(inputs_weights_and_repeats_are_shared_not_moved),
        cmocka_unit_test(a_run_fills_the_output_slots_and_sets_the_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
