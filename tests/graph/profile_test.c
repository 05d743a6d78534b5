#include "tests/graph/builder.h"

enum {
    WIDTH = 4
};

static leat_model *build_two_nodes(void) {
    leat_graph *graph = build_graph();
    leat_value_id x = leat_graph_add_input(graph, "x", LEAT_FLOAT32, 1, (int64_t[]){WIDTH}, NULL);
    leat_value_id shares = leat_graph_add_node(graph, "shares", "Softmax", IDS(x), NULL);
    leat_graph_add_output(graph, leat_graph_add_node(graph, "best", "Hardmax", IDS(shares), NULL));
    return build_model(graph, 1);
}

static leat_status run_with(leat_model *model, leat_profile *profile) {
    leat_named_tensor x = {"x", filled_tensor(1, DIMS(WIDTH))};
    leat_model_run_options options = {.size = sizeof options, .profile = profile};
    leat_tensor *y = NULL;
    leat_status status = leat_model_run(model, &x, 1, &y, &options, &test_error);
    leat_tensor_release(x.tensor);
    leat_tensor_release(y);
    return status;
}

static void a_profile_names_its_nodes_once_it_has_run(void **state) {
    (void)state;
    leat_model *model = build_two_nodes();
    leat_profile *profile;
    assert_ok(leat_profile_create(model, &profile, &test_error));
    assert_int_equal(leat_profile_node_count(profile), 0);

    assert_ok(run_with(model, profile));
    assert_int_equal(leat_profile_node_count(profile), 2);
    assert_string_equal(leat_profile_node_name(profile, 0), "shares");
    assert_string_equal(leat_profile_operator_name(profile, 0), "Softmax");
    assert_string_equal(leat_profile_node_name(profile, 1), "best");
    assert_string_equal(leat_profile_operator_name(profile, 1), "Hardmax");

    leat_profile_destroy(profile);
    leat_model_destroy(model);
}

static void a_profile_serves_one_model(void **state) {
    (void)state;
    leat_model *model = build_two_nodes(), *other = build_two_nodes();
    leat_profile *profile;
    assert_ok(leat_profile_create(model, &profile, &test_error));
    assert_fails(run_with(other, profile), LEAT_INVALID_ARGUMENT, "of another model");

    leat_profile_destroy(profile);
    leat_model_destroy(other);
    leat_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_names_its_nodes_once_it_has_run),
        cmocka_unit_test(a_profile_serves_one_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
