/* Graphs made through the public builder, with users' operators and chosen outputs. */
#include "tests/graph/builder.h"
#include "tests/support/faults.h"

/* ---- An operator with an attribute, a packed weight, tiles and two outputs: x + by * w, and x
 * ---- */

static leat_status configure(leat_config *config) {
    *(float *)config->params = leat_config_float(config, "by", 1);
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    leat_output_like(node, 0);
    node->outputs[node->output_count - 1] = node->outputs[0];
    return leat_expect_rank(node, 0, 1, 1);
}

static size_t packed_bytes(const leat_call *call) {
    (void)call;
    return sizeof(float);
}

static void pack(const leat_call *call, void *packed) {
    *(float *)packed = *(const float *)call->params * *(const float *)call->inputs[1]->data;
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return call->inputs[0]->count;
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const float *x = call->inputs[0]->data;
    for (size_t i = work->begin; i < work->end; i++) {
        if (x[i] < 0)
            return leat_error_set(work->error, LEAT_INVALID_ARGUMENT, "%g is negative",
                                  (double)x[i]);
        ((float *)call->outputs[call->output_count - 1]->data)[i] = x[i];
        ((float *)call->outputs[0]->data)[i] = x[i] + *(const float *)call->packed;
    }
    return LEAT_OK;
}

static const leat_op shift = {
    .name = "Shift",
    .domain = "com.acme",
    .min_inputs = 2,
    .max_inputs = 2,
    .max_outputs = 2,
    .packed_inputs = LEAT_INPUT(1),
    .params_bytes = sizeof(float),
    .configure = configure,
    .shape = shape,
    .packed_bytes = packed_bytes,
    .pack = pack,
    .tiles = tiles,
    .run = run,
};

/* y = (x + 10 w) * x, and beside it what needs input z and an unknown operator. */
static void add_nodes(leat_graph *graph, leat_tensor *weight) {
    leat_attribute by = {"by", LEAT_ATTRIBUTE_FLOAT, .real = 10};
    leat_node_options options = {sizeof options, &by, 1, (const char *[]){"same"}, 1};

    leat_value_id x =
        leat_graph_add_input(graph, "x", LEAT_FLOAT32, 1, (int64_t[]){LEAT_FREE_DIM}, NULL);
    leat_value_id z = leat_graph_add_input(graph, "z", LEAT_INT64, 0, NULL, NULL);
    leat_value_id w = leat_graph_add_weight(graph, "w", weight);
    leat_value_id sum = leat_graph_add_node(graph, "sum", "com.acme.Shift", IDS(x, w), &options);
    leat_graph_add_output(graph, leat_graph_add_node(graph, "y", "Mul", IDS(sum, sum + 1), NULL));
    leat_graph_add_output(graph, leat_graph_add_node(graph, "odd", "Unheard", IDS(z), NULL));
}

static leat_graph *build_sample(void) {
    leat_graph *graph = build_graph_with(&shift, LEAT_MEMORY_DEFAULT);
    leat_tensor *weight = filled_tensor(2, DIMS(1));
    add_nodes(graph, weight);
    leat_tensor_release(weight);
    assert_ok(leat_graph_seal(graph, &test_error));
    return graph;
}

static leat_model *compile_for(const char *name, leat_memory_mode mode) {
    leat_graph *graph = build_sample();
    leat_value_id id = leat_graph_find(graph, name);
    return build_model_with(
        graph, (leat_model_options){.outputs = &id, .output_count = 1, .memory_mode = mode});
}

/* ---- Tests ---- */

static void chosen_outputs_prune_the_rest_in_every_mode(void **state) {
    (void)state;
    const struct {
        const char *name;
        float value;
    } cases[] = {{"y", 69}, {"sum", 23}, {"same", 3}, {"x", 3}};
    leat_tensor *x = filled_tensor(3, DIMS(100000));

    for (int mode = LEAT_MEMORY_PLANNED; mode <= LEAT_MEMORY_DYNAMIC; mode++) {
        for (size_t i = 0; i < LEAT_COUNT_OF(cases); i++) {
            leat_model *model = compile_for(cases[i].name, (leat_memory_mode)mode);
            assert_int_equal(leat_model_input_count(model), 1);
            const leat_port *input = leat_model_input(model, 0);
            assert_ptr_equal(leat_model_find_input(model, input->name), input);
            assert_null(leat_model_find_input(model, "absent"));
            assert_null(leat_model_find_input(model, NULL));
            assert_string_equal(leat_model_output(model, 0)->name, cases[i].name);

            leat_tensor *y = run_once(model, x),
                        *expected = filled_tensor(cases[i].value, DIMS(100000));
            assert_same_array(&y->array, &expected->array);
            leat_tensor_release(expected);
            leat_tensor_release(y);
            leat_model_destroy(model);
        }
    }
    leat_tensor_release(x);
}

static void failures_of_operators_are_named(void **state) {
    (void)state;
    leat_model *model = compile_for("y", LEAT_MEMORY_DEFAULT), *whole;
    assert_fails(leat_model_create(leat_model_graph(model), NULL, &whole, &test_error),
                 LEAT_UNSUPPORTED, "Unheard");

    leat_tensor *x = filled_tensor(-4, DIMS(1)), *y;
    assert_fails(leat_model_run(model, &(leat_named_tensor){"x", x}, 1, &y, NULL, &test_error),
                 LEAT_INVALID_ARGUMENT, "node \"sum\" (Shift): -4 is negative");
    leat_tensor_release(x);
    leat_model_destroy(model);
}

static void expect_refusal(const char *name, const char *op, leat_value_id second,
                           const char *words) {
    leat_graph *graph = build_graph_with(&shift, LEAT_MEMORY_DEFAULT);
    leat_value_id x = leat_graph_add_input(graph, "x", LEAT_FLOAT32, 2, (int64_t[]){2, 3}, NULL);
    assert_int_equal(leat_graph_add_node(graph, name, op, IDS(x, second), NULL), LEAT_NO_VALUE);
    leat_graph_add_output(graph, 77); /* a later failure does not hide the first */

    assert_int_not_equal(leat_graph_seal(graph, &test_error), LEAT_OK);
    assert_fails(test_error.status, test_error.status, words);
    leat_graph_destroy(graph);
}

static void the_first_failure_is_reported_on_sealing(void **state) {
    (void)state;
    expect_refusal("y", "Add", 9, "no value 9");
    expect_refusal("x", "Add", 0, "\"x\"");
    expect_refusal("y", "MatMul", 0, "node \"y\" (MatMul)");
    expect_refusal("y", "com.acme.Shift", 0, "node \"y\" (Shift)");
    expect_refusal("y", NULL, 0, "names no operator");
}

static void flawed_descriptors_are_refused(void **state) {
    (void)state;
    leat_registry *registry;
    leat_op no_run = shift, no_pack = shift;
    no_run.run = NULL;
    no_pack.pack = NULL;

    assert_ok(leat_registry_create(&registry, &test_error));
    assert_fails(leat_registry_add(registry, &no_run, sizeof shift, &test_error),
                 LEAT_INVALID_ARGUMENT, "`run`");
    assert_fails(leat_registry_add(registry, &no_pack, sizeof shift, &test_error),
                 LEAT_INVALID_ARGUMENT, "pack");
    assert_fails(leat_registry_add(registry, &shift, 8, &test_error), LEAT_INVALID_ARGUMENT,
                 "sizeof");
    assert_ok(leat_registry_add(registry, &shift, sizeof shift, &test_error));
    assert_fails(leat_registry_add(registry, &shift, sizeof shift, &test_error),
                 LEAT_INVALID_ARGUMENT, "already");
    leat_registry_destroy(registry);
}

typedef struct attempt {
    leat_tensor *x;
    leat_model_options options;
    leat_registry *registry;
    leat_graph *graph;
    leat_model *model;
    leat_frame *frame;
} attempt;

static leat_status take_every_step(attempt *a, leat_error *error) {
    LEAT_TRY(leat_registry_create(&a->registry, error));
    LEAT_TRY(leat_registry_add(a->registry, &shift, sizeof shift, error));
    leat_graph_options options = {.size = sizeof options, .registry = a->registry};
    LEAT_TRY(leat_graph_create(&options, &a->graph, error));
    add_nodes(a->graph, a->x);
    LEAT_TRY(leat_graph_seal(a->graph, error));

    leat_value_id y = leat_graph_find(a->graph, "y");
    a->options.outputs = &y;
    leat_status status = leat_model_create(a->graph, &a->options, &a->model, error);
    a->options.outputs = NULL;
    LEAT_TRY(status);
    LEAT_TRY(leat_frame_create(a->graph, &a->frame, error));
    LEAT_TRY(leat_frame_set(a->frame, 0, a->x, LEAT_SLOT_OWNED, error));
    LEAT_TRY(leat_model_run_frame(a->model, a->frame, NULL, error));

    leat_tensor *result;
    LEAT_TRY(leat_frame_get(a->frame, y, &result, error));
    return first_element(result) == 44 ? LEAT_OK : LEAT_FAILED;
}

static leat_status build_and_run(void *context, leat_error *error) {
    attempt a = *(const attempt *)context;
    leat_status status = take_every_step(&a, error);
    leat_frame_destroy(a.frame);
    leat_model_destroy(a.model);
    leat_graph_destroy(a.graph);
    leat_registry_destroy(a.registry);
    return status;
}

static void running_out_of_memory_is_a_clean_error(void **state) {
    (void)state;
    attempt a = {
        .x = filled_tensor(2, DIMS(1)),
        .options = {
            .size = sizeof a.options, .threads = 1, .output_count = 1, .memory_bytes = 1 << 20}};
    for (int mode = LEAT_MEMORY_PLANNED; mode <= LEAT_MEMORY_DYNAMIC; mode++) {
        a.options.memory_mode = (leat_memory_mode)mode;
        faults_sweep(build_and_run, &a);
    }
    leat_tensor_release(a.x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chosen_outputs_prune_the_rest_in_every_mode),
        cmocka_unit_test(failures_of_operators_are_named),
        cmocka_unit_test(the_first_failure_is_reported_on_sealing),
        cmocka_unit_test(flawed_descriptors_are_refused),
        cmocka_unit_test(running_out_of_memory_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
