/* The proof that records never mix, and the reasons that it gives when they may. */
#include "tests/graph/builder.h"

#include <string.h>

/* Takes the graph. `words` are in the reason; NULL if batches must split. */
static void assert_hazard(leat_graph *graph, leat_value *output, const char *words) {
    build_output(graph, output);
    leat_model *model = build_model(graph, 1);
    const leat_program *program = program_of(model);
    assert_int_equal(program->splits, !words);
    if (words && !strstr(program->split_hazard.chars, words))
        fail_msg("the reason is: %s", program->split_hazard.chars);
    leat_model_destroy(model);
}

static void an_input_needs_one_batch_axis(void **state) {
    (void)state;
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, BATCH));
    assert_hazard(graph, build_node(graph, "Neg", LEAT_VALUES(x)), "has no single batch axis");
}

static void an_output_may_not_count_the_batch(void **state) {
    (void)state;
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, 3));
    assert_hazard(graph, build_node(graph, "Shape", LEAT_VALUES(x)), "depends on the batch size");
}

static void the_batch_size_may_shape_a_value_but_not_enter_it(void **state) {
    (void)state;
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, 2));
    leat_value *shape = build_node(graph, "Shape", LEAT_VALUES(x));
    leat_value *row = build_weight(graph, DIMS(2));
    assert_hazard(graph, build_node(graph, "Expand", LEAT_VALUES(row, shape)), NULL);

    graph = build_graph();
    shape = build_node(graph, "Shape", LEAT_VALUES(build_input(graph, "x", DIMS(BATCH, 2))));
    assert_hazard(graph, build_node(graph, "Expand", LEAT_VALUES(shape, shape)), "may mix records");
}

static void a_free_axis_under_another_name_may_be_a_table(void **state) {
    (void)state;
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, 3));
    leat_value *table = build_input(graph, "table", DIMS(LENGTH, 3));
    leat_value *columns = build_node(graph, "Transpose", LEAT_VALUES(table));
    assert_hazard(graph, build_node(graph, "MatMul", LEAT_VALUES(x, columns)), NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_input_needs_one_batch_axis),
        cmocka_unit_test(an_output_may_not_count_the_batch),
        cmocka_unit_test(the_batch_size_may_shape_a_value_but_not_enter_it),
        cmocka_unit_test(a_free_axis_under_another_name_may_be_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
