/* Builds y = relu(x * w), runs it into the caller's memory, replaces w, and runs it again. */
#include <leat/graph.h>
#include <leat/model.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 2
};

static const int64_t dims[] = {WIDTH};

/* A model never copies a weight that it need not, so these outlive it and do not change. */
static float first_weights[WIDTH] = {1, 1};
static float second_weights[WIDTH] = {-1, 3};

static leat_status wrap(float *elements, leat_tensor **tensor, leat_error *error) {
    return leat_tensor_wrap(LEAT_FLOAT32, 1, dims, elements, NULL, NULL, tensor, error);
}

/* The graph keeps its first failure, so only sealing is checked. */
static leat_status build(leat_graph *graph, leat_tensor *weights, leat_error *error) {
    leat_value_id x = leat_graph_add_input(graph, "x", LEAT_FLOAT32, 1, dims, NULL);
    leat_value_id w = leat_graph_add_weight(graph, "w", weights);
    leat_value_id factors[] = {x, w};
    leat_value_id product = leat_graph_add_node(graph, "product", "Mul", factors, 2, NULL);
    leat_graph_add_output(graph, leat_graph_add_node(graph, "y", "Relu", &product, 1, NULL));
    return leat_graph_seal(graph, error);
}

static leat_status compile(leat_model **model, leat_error *error) {
    leat_graph *graph = NULL;
    leat_tensor *weights = NULL;
    leat_status status = wrap(first_weights, &weights, error);
    if (status == LEAT_OK)
        status = leat_graph_create(NULL, &graph, error);
    if (status == LEAT_OK)
        status = build(graph, weights, error);
    if (status == LEAT_OK)
        status = leat_model_create(graph, NULL, model, error);

    leat_graph_destroy(graph);
    leat_tensor_release(weights);
    return status;
}

static leat_status run_into(leat_model *model, float *x, float *y, leat_error *error) {
    leat_named_tensor input = {.name = "x"};
    leat_tensor *into = NULL, *output = NULL;
    leat_model_run_options options = {.size = sizeof options, .into = &into};
    leat_status status = wrap(x, &input.tensor, error);
    if (status == LEAT_OK)
        status = wrap(y, &into, error);
    if (status == LEAT_OK)
        status = leat_model_run(model, &input, 1, &output, &options, error);

    leat_tensor_release(output); /* another reference to `into` */
    leat_tensor_release(into);
    leat_tensor_release(input.tensor);
    return status;
}

static leat_status replace_weights(leat_model *model, leat_error *error) {
    leat_named_tensor weights = {.name = "w"};
    leat_status status = wrap(second_weights, &weights.tensor, error);
    if (status == LEAT_OK)
        status = leat_model_set_weights(model, &weights, 1, error);
    leat_tensor_release(weights.tensor);
    return status;
}

int main(void) {
    float x[WIDTH] = {-1, 2}, before[WIDTH] = {0}, after[WIDTH] = {0};
    leat_error error;
    leat_model *model = NULL;
    leat_status status = compile(&model, &error);
    if (status == LEAT_OK)
        status = run_into(model, x, before, &error);
    if (status == LEAT_OK)
        status = replace_weights(model, &error);
    if (status == LEAT_OK)
        status = run_into(model, x, after, &error);
    leat_model_destroy(model);

    if (status != LEAT_OK) {
        fprintf(stderr, "embed: %s\n", error.message);
        return EXIT_FAILURE;
    }
    printf("the first weights gave %g and %g, and the second %g and %g\n", (double)before[0],
           (double)before[1], (double)after[0], (double)after[1]);
    return EXIT_SUCCESS;
}
