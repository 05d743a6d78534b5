#include "tests/graph/builder.h"

#include "kernels/registry.h"

#include <string.h>

leat_graph *build_graph(void) {
    leat_graph *graph;
    assert_ok(leat_graph_create(NULL, &graph, &test_error));
    return graph;
}

leat_graph *build_graph_with(const leat_op *users_op, leat_memory_mode mode) {
    leat_graph *graph;
    leat_graph_options options = {.size = sizeof options, .memory_mode = mode};
    assert_ok(leat_registry_create(&options.registry, &test_error));
    assert_ok(leat_registry_add(options.registry, users_op, sizeof *users_op, &test_error));
    assert_ok(leat_graph_create(&options, &graph, &test_error));
    leat_registry_destroy(options.registry);
    return graph;
}

leat_value *build_input(leat_graph *graph, const char *name, const int64_t *dims, size_t rank) {
    leat_type type = {.dtype = LEAT_FLOAT32, .rank = (int)rank};
    for (size_t axis = 0; axis < rank; axis++)
        type.dims[axis] =
            dims[axis] >= 0
                ? leat_dim_of(dims[axis])
                : leat_dim_symbol(&graph->algebra, dims[axis] == BATCH ? "batch" : "length");
    leat_value *value;
    assert_ok(leat_graph_insert_input(graph, name, type.dtype, &type, &value, &test_error));
    return value;
}

leat_tensor *random_tensor(uint64_t seed, const int64_t *dims, size_t rank) {
    leat_tensor *tensor;
    assert_ok(leat_tensor_create(LEAT_FLOAT32, (int)rank, dims, &tensor, &test_error));
    for (size_t i = 0; i < tensor->array.count; i++)
        ((float *)tensor->array.data)[i] = test_random_float(&seed);
    return tensor;
}

leat_tensor *filled_tensor(float value, const int64_t *dims, size_t rank) {
    leat_tensor *tensor;
    assert_ok(leat_tensor_create(LEAT_FLOAT32, (int)rank, dims, &tensor, &test_error));
    for (size_t i = 0; i < tensor->array.count; i++)
        ((float *)tensor->array.data)[i] = value;
    return tensor;
}

float first_element(const leat_tensor *tensor) {
    return *(const float *)tensor->array.data;
}

static leat_value *adopt_constant(leat_graph *graph, leat_tensor *tensor) {
    leat_value *value;
    assert_ok(leat_graph_insert_constant(graph, "constant", tensor, &value, &test_error));
    leat_tensor_release(tensor);
    return value;
}

leat_value *build_weight(leat_graph *graph, const int64_t *dims, size_t rank) {
    return adopt_constant(graph, random_tensor(graph->values.count, dims, rank));
}

leat_value *build_ints(leat_graph *graph, const int64_t *items, size_t count) {
    leat_tensor *tensor;
    assert_ok(leat_tensor_create(LEAT_INT64, 1, &(int64_t){(int64_t)count}, &tensor, &test_error));
    memcpy(tensor->array.data, items, count * sizeof *items);
    return adopt_constant(graph, tensor);
}

static leat_value *add_node(leat_graph *graph, const char *op_name, leat_value *const *inputs,
                            size_t input_count, const leat_attribute *attribute) {
    leat_node_spec spec = {
        .op = leat_find_op("", op_name, LEAT_NEWEST_OPSET),
        .opset = LEAT_NEWEST_OPSET,
        .name = op_name,
        .inputs = inputs,
        .input_count = input_count,
        .attributes = attribute,
        .attribute_count = attribute != NULL,
        .output_count = 1,
    };
    leat_node *node;
    assert_ok(leat_graph_insert_node(graph, &spec, NULL, &node, &test_error));
    return node->outputs[0];
}

leat_value *build_node(leat_graph *graph, const char *op_name, leat_value *const *inputs,
                       size_t input_count) {
    return add_node(graph, op_name, inputs, input_count, NULL);
}

void build_output(leat_graph *graph, leat_value *value) {
    assert_ok(leat_graph_insert_output(graph, value->name, value->type.dtype, value, &test_error));
}

leat_model *build_model_with(leat_graph *graph, leat_model_options options) {
    leat_model *model;
    options.size = sizeof options;
    assert_ok(leat_graph_seal(graph, &test_error));
    assert_ok(leat_model_create(graph, &options, &model, &test_error));
    leat_graph_destroy(graph);
    return model;
}

leat_model *build_model(leat_graph *graph, size_t threads) {
    return build_model_with(graph, (leat_model_options){.threads = threads});
}

leat_tensor *run_once(leat_model *model, leat_tensor *x) {
    leat_tensor *y;
    assert_int_equal(leat_model_output_count(model), 1);
    assert_ok(leat_model_run(model, &(leat_named_tensor){"x", x}, 1, &y, NULL, &test_error));
    return y;
}

leat_runner *runner_of(const leat_model *model) {
    if (model->version->declared)
        return model->version->declared;

    leat_runner *runner = leat_cache_next(&model->version->runners, &(size_t){0});
    leat_shared_release(runner); /* the version keeps it */
    return runner;
}

leat_program *program_of(const leat_model *model) {
    return runner_of(model)->program;
}

static leat_value *project(leat_graph *graph, leat_value *x) {
    leat_value *weights = build_weight(graph, DIMS(ENCODER_WIDTH, ENCODER_WIDTH));
    leat_value *product = build_node(graph, "MatMul", LEAT_VALUES(x, weights));
    return build_node(graph, "Add", LEAT_VALUES(product, build_weight(graph, DIMS(ENCODER_WIDTH))));
}

static leat_value *attend(leat_graph *graph, leat_value *x) {
    static const int64_t perm[] = {0, 2, 1};
    leat_attribute swap = {"perm", LEAT_ATTRIBUTE_INTS, .ints = {perm, LEAT_COUNT_OF(perm)}};

    leat_value *query = project(graph, x);
    leat_value *key = add_node(graph, "Transpose", LEAT_VALUES(project(graph, x)), &swap);
    leat_value *scores = build_node(graph, "MatMul", LEAT_VALUES(query, key));
    leat_value *shares = build_node(graph, "Softmax", LEAT_VALUES(scores));
    return build_node(graph, "MatMul", LEAT_VALUES(shares, project(graph, x)));
}

leat_graph *build_encoder(bool late) {
    leat_graph *graph = build_graph();
    leat_value *x = build_input(graph, "x", DIMS(BATCH, LENGTH, ENCODER_WIDTH));
    leat_value *sum = build_node(graph, "Add", LEAT_VALUES(project(graph, attend(graph, x)), x));

    leat_value *scale =
        build_node(graph, "Abs", LEAT_VALUES(build_weight(graph, DIMS(ENCODER_WIDTH))));
    leat_value *normal = build_node(graph, "LayerNormalization", LEAT_VALUES(sum, scale));
    leat_value *folded =
        build_node(graph, "Reshape", LEAT_VALUES(normal, build_ints(graph, DIMS(0, -1))));
    leat_value *shape = build_node(graph, "Shape", LEAT_VALUES(x));
    leat_value *y = build_node(graph, "Reshape",
                               LEAT_VALUES(build_node(graph, "Relu", LEAT_VALUES(folded)), shape));
    build_output(graph, y);

    if (late) {
        leat_value *places = build_node(graph, "NonZero", LEAT_VALUES(y));
        leat_value *flat =
            build_node(graph, "Reshape", LEAT_VALUES(places, build_ints(graph, DIMS(-1))));
        build_output(graph, build_node(graph, "Add", LEAT_VALUES(flat, flat)));
    }
    return graph;
}

void assert_same_array(const leat_array *actual, const leat_array *expected) {
    assert_int_equal(actual->dtype, expected->dtype);
    assert_string_equal(leat_dims_phrase(actual->rank, actual->dims).chars,
                        leat_dims_phrase(expected->rank, expected->dims).chars);
    assert_true(memcmp(actual->data, expected->data, leat_array_bytes(actual)) == 0);
}
