#include "graph/edit/dense.h"

#include "devices/dtype.h"
#include "graph/formats/safetensors/header.h"

#include <string.h>

#define REFUSE(graph, ...) LEAT_FAIL(&(graph)->failure, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

#define MODULE_PREFIX "linear." /* as sentence-transformers saves a Dense module */

typedef struct dense_weights {
    leat_value *matrix; /* [outputs, inputs] */
    leat_value *bias;   /* or NULL */
} dense_weights;

/* NULL if a dense layer has no such tensor. */
static leat_value **place_for(dense_weights *weights, const char *name) {
    if (strncmp(name, MODULE_PREFIX, strlen(MODULE_PREFIX)) == 0)
        name += strlen(MODULE_PREFIX);
    if (strcmp(name, "weight") == 0)
        return &weights->matrix;
    return strcmp(name, "bias") == 0 ? &weights->bias : NULL;
}

static leat_status add_tensors(leat_splice *splice, const leat_safetensors *header,
                               dense_weights *weights) {
    leat_graph *graph = splice->graph;
    const cJSON *entry;
    cJSON_ArrayForEach(entry, header->entries) {
        if (strcmp(entry->string, LEAT_SAFETENSORS_METADATA) == 0)
            continue;
        leat_value **place = place_for(weights, entry->string);
        if (!place || *place)
            return REFUSE(graph, "it has a tensor \"%s\"; expected one weight, and perhaps a bias",
                          entry->string);

        leat_array array;
        size_t offset;
        LEAT_TRY(leat_safetensors_locate(header, entry, &array, &offset, &graph->failure));
        if (!leat_dtype_in(array.dtype, LEAT_FLOATS))
            return REFUSE(graph, "tensor \"%s\" is %s; expected floats", entry->string,
                          leat_dtype_name(array.dtype));
        *place = leat_splice_stored(splice, &array, header->file, offset);
        LEAT_TRY(graph->failure.status);
    }
    return leat_safetensors_check_whole(header, &graph->failure);
}

static leat_status check_shapes(leat_graph *graph, const dense_weights *weights,
                                const leat_type *input) {
    if (!weights->matrix || weights->matrix->type.rank != 2)
        return REFUSE(graph, "it has no tensor \"weight\" of shape [outputs, inputs]");

    const leat_type *matrix = &weights->matrix->type;
    if (input->rank > 0 && leat_dim_differs(matrix->dims[1], input->dims[input->rank - 1]))
        return REFUSE(graph, "its weight has shape %s; expected [outputs, %s], the input's width",
                      leat_shape_phrase(matrix).chars,
                      leat_dim_phrase(input->dims[input->rank - 1]).chars);

    const leat_type *bias = weights->bias ? &weights->bias->type : NULL;
    if (bias && (bias->rank != 1 || leat_dim_differs(bias->dims[0], matrix->dims[0])))
        return REFUSE(graph, "its bias has shape %s; expected [%s]", leat_shape_phrase(bias).chars,
                      leat_dim_phrase(matrix->dims[0]).chars);
    return LEAT_OK;
}

static leat_status read_weights(leat_splice *splice, const char *path, const leat_type *input,
                                dense_weights *weights) {
    leat_graph *graph = splice->graph;
    leat_file *file;
    LEAT_TRY(graph->failure.status);
    LEAT_TRY(leat_file_open(path, &file, &graph->failure));
    LEAT_TRY(leat_graph_adopt_file(graph, file, &graph->failure));

    leat_safetensors header;
    leat_status status = leat_safetensors_read(&header, file, &graph->failure);
    if (status == LEAT_OK)
        status = add_tensors(splice, &header, weights);
    if (status == LEAT_OK)
        status = check_shapes(graph, weights, input);
    if (status != LEAT_OK)
        leat_error_prefix(&graph->failure, "dense layer \"%s\"", path);
    cJSON_Delete(header.entries);
    return status;
}

leat_value *leat_splice_dense(leat_splice *splice, leat_value *value, const char *path) {
    splice->label = "dense";
    dense_weights weights = {0};
    if (read_weights(splice, path, &value->type, &weights) != LEAT_OK)
        return value;

    leat_value *matrix = leat_splice_cast_like(splice, weights.matrix, value);
    matrix = leat_splice_node(splice, "Transpose", matrix, NULL, NULL);
    value = leat_splice_node(splice, "MatMul", value, matrix, NULL);
    if (!weights.bias)
        return value;
    return leat_splice_node(splice, "Add", value,
                            leat_splice_cast_like(splice, weights.bias, value), NULL);
}
