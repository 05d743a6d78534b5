/* What a model is to compute of its graph, and what is refused before any run. */
#include "tests/graph/builder.h"

static leat_status compile(const char *text, leat_model_options options) {
    leat_graph *graph;
    leat_model *model = NULL;
    options.size = sizeof options;
    assert_ok(leat_graph_parse(text, NULL, &graph, &test_error));
    assert_ok(leat_graph_seal(graph, &test_error));
    leat_status status = leat_model_create(graph, &options, &model, &test_error);
    leat_model_destroy(model);
    leat_graph_destroy(graph);
    return status;
}

static leat_status compile_whole(const char *text) {
    return compile(text, (leat_model_options){.threads = 1});
}

static void chosen_outputs_must_be_values(void **state) {
    (void)state;
    const char *text = "graph(%x): %y = Neg(X=%x) return(%y)";
    leat_model_options options = {.threads = 1, .output_count = 2};
    assert_fails(compile(text, options), LEAT_INVALID_ARGUMENT, "chosen output 0 is no value");

    options.outputs = (leat_value_id[]){1, 2};
    assert_fails(compile(text, options), LEAT_INVALID_ARGUMENT,
                 "chosen output 1 is no value; expected a number below 2");
}

static void there_must_be_an_output_and_no_list(void **state) {
    (void)state;
    assert_fails(compile_whole("graph(%x): return()"), LEAT_INVALID_ARGUMENT, "has no outputs");
    assert_fails(compile_whole("graph(%x): %y[] = prim.ListPack(l0=%x) return(%y)"),
                 LEAT_UNSUPPORTED, "output \"y\" is a list");
}

static void unknown_operators_are_counted_where_they_are_needed(void **state) {
    (void)state;
    const char *text = "graph(%x): %a = Neg(X=%x) %b = Mill(X=%a) %c = Sluice(X=%b) "
                       "%d = Mill(X=%c) return(%d)";
    assert_fails(compile_whole(text), LEAT_UNSUPPORTED,
                 "2 unsupported operators: Mill (2 nodes), Sluice (1 node)");

    leat_model_options options = {.threads = 1, .outputs = (leat_value_id[]){1}, .output_count = 1};
    assert_ok(compile(text, options));
}

static void a_long_list_of_unknown_operators_is_cut(void **state) {
    (void)state;
    enum {
        OPERATOR_COUNT = 40
    };
    leat_text text = {0};
    leat_text_append(&text, "graph(%%v0):");
    for (int i = 0; i < OPERATOR_COUNT; i++)
        leat_text_append(&text, " %%v%d = Mill%d(X=%%v%d)", i + 1, i, i);
    leat_text_append(&text, " return(%%v%d)", OPERATOR_COUNT);

    char *chars;
    assert_ok(leat_text_finish(&text, &chars, &test_error));
    assert_fails(compile_whole(chars), LEAT_UNSUPPORTED, "more than 32 unsupported operators");
    leat_string_free(chars);
}

static void the_weights_must_fit_the_budget(void **state) {
    (void)state;
    leat_graph *graph = build_encoder(false);
    leat_model *model;
    leat_model_options options = {.size = sizeof options, .threads = 1, .memory_bytes = 1024};
    assert_ok(leat_graph_seal(graph, &test_error));
    assert_fails(leat_model_create(graph, &options, &model, &test_error), LEAT_OVER_BUDGET,
                 "the memory budget is 1024 bytes; the weights alone need");
    leat_graph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chosen_outputs_must_be_values),
        cmocka_unit_test(there_must_be_an_output_and_no_list),
        cmocka_unit_test(unknown_operators_are_counted_where_they_are_needed),
        cmocka_unit_test(a_long_list_of_unknown_operators_is_cut),
        cmocka_unit_test(the_weights_must_fit_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
