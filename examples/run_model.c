/* Runs a model on one record: run_model examples/digits/digits.onnx */
#include <leat/model.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 8
};

static float seven[SIDE][SIDE] = {
    {0, 0, 1, 1, 1, 1, 1, 0}, //
    {0, 0, 0, 0, 0, 1, 1, 0}, //
    {0, 0, 0, 0, 0, 1, 0, 0}, //
    {0, 0, 1, 1, 1, 1, 1, 0}, //
    {0, 0, 0, 0, 1, 0, 0, 0}, //
    {0, 0, 0, 1, 1, 0, 0, 0}, //
    {0, 0, 0, 1, 0, 0, 0, 0}, //
    {0, 0, 1, 1, 0, 0, 0, 0}, //
};

static size_t index_of_largest(const leat_tensor *tensor) {
    const float *values = leat_tensor_data(tensor);
    size_t best = 0;
    for (size_t i = 1; i < leat_tensor_element_count(tensor); i++) {
        if (values[i] > values[best])
            best = i;
    }
    return best;
}

static leat_status classify(leat_model *model, float *pixels, leat_error *error) {
    if (leat_model_output_count(model) != 1 || leat_model_output(model, 0)->dtype != LEAT_FLOAT32)
        return leat_error_set(error, LEAT_INVALID_ARGUMENT, "expected one output, of float32");

    const int64_t dims[] = {1, 1, SIDE, SIDE};
    leat_named_tensor input = {.name = "images"};
    leat_status status =
        leat_tensor_wrap(LEAT_FLOAT32, 4, dims, pixels, NULL, NULL, &input.tensor, error);

    leat_tensor *logits = NULL;
    if (status == LEAT_OK)
        status = leat_model_run(model, &input, 1, &logits, NULL, error);
    if (status == LEAT_OK)
        printf("the digit is %zu\n", index_of_largest(logits));

    leat_tensor_release(logits);
    leat_tensor_release(input.tensor);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: run_model digits.onnx\n");
        return EXIT_FAILURE;
    }

    leat_error error;
    leat_model *model = NULL;
    leat_status status = leat_model_load(argv[1], NULL, &model, &error);
    if (status == LEAT_OK)
        status = classify(model, &seven[0][0], &error);
    leat_model_destroy(model);

    if (status != LEAT_OK) {
        fprintf(stderr, "run_model: %s\n", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
