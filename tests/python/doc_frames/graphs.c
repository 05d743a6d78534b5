/* What the fragments of docs/reference/graphs.md take for granted: a model of y = Relu(x w). */
#include "examples/scale_plugin.c"

#include <leat/leat.h>

#include <semaphore.h>
#include <stdio.h>

static leat_error error;

static leat_tensor *zeros(int64_t row_count) {
    static float elements[64 * 64];
    leat_tensor *tensor;
    leat_tensor_wrap(LEAT_FLOAT32, 2, (int64_t[]){row_count, 64}, elements, NULL, NULL, &tensor,
                     &error);
    return tensor;
}

static void on_result(void *done, leat_status status, const char *message,
                      leat_tensor *const *outputs) {
    if (!outputs)
        leat_error_set(&error, status, "%s", message);
    sem_post(done);
}

int main(void) {
    sem_t done;
    sem_init(&done, 0, 0);
    leat_tensor *weights = zeros(64), *newer = zeros(64), *input = zeros(2), *y;
    int64_t output_dims[] = {2, 64};
    float buffer[2 * 64];

    leat_graph *graph;
    leat_model *model;
    leat_graph_create(NULL, &graph, &error);
    leat_value_id factors[] = {leat_graph_add_input(graph, "x", LEAT_FLOAT32, 2, output_dims, NULL),
                               leat_graph_add_weight(graph, "w", weights)};
    leat_value_id product = leat_graph_add_node(graph, "h", "MatMul", factors, 2, NULL);
    leat_graph_add_output(graph, leat_graph_add_node(graph, "y", "Relu", &product, 1, NULL));
    leat_graph_seal(graph, &error);
    leat_model_create(graph, NULL, &model, &error);

    {
#include "example.c"
        fputs(error.message, stderr);
        return error.status != LEAT_OK;
    }
}
