/* The model as a whole. Its parts are read by the files in onnx/. */
#include "graph/formats/onnx.h"

#include "graph/formats/onnx/reader.h"

#include <inttypes.h>

enum {
    NEWEST_IR_VERSION = 14
};

static leat_status read_model(leat_onnx *onnx) {
    leat_bytes model = {onnx->file->bytes, onnx->file->size_bytes};
    LEAT_TRY(leat_onnx_check(model, onnx->error));

    int64_t ir_version = leat_wire_int(model, ONNX_MODEL_IR_VERSION);
    if (ir_version > NEWEST_IR_VERSION)
        LEAT_TRY(leat_graph_warn(onnx->graph, onnx->error,
                                 "the model has IR version %" PRId64 "; it is read as version %d, "
                                 "the newest that Leat knows",
                                 ir_version, NEWEST_IR_VERSION));

    LEAT_TRY(leat_onnx_find_operators(onnx, model));
    return leat_onnx_read_graph(onnx, leat_wire_bytes(model, ONNX_MODEL_GRAPH));
}

static leat_status read_file(const char *path, leat_graph *graph, leat_error *error) {
    leat_file *file;
    LEAT_TRY(leat_file_open(path, &file, error));
    LEAT_TRY(leat_graph_adopt_file(graph, file, error));
    LEAT_TRY(leat_file_map(file, error));

    leat_onnx onnx = {.graph = graph, .file = file, .error = error};
    leat_status status = read_model(&onnx);
    if (status != LEAT_OK && status != LEAT_OUT_OF_MEMORY)
        leat_error_prefix(error, "\"%s\"", path);

    leat_table_deinit(&onnx.opsets);
    leat_table_deinit(&onnx.operators);
    leat_table_deinit(&onnx.data_files);
    leat_region_deinit(&onnx.scratch);
    leat_file_unmap(file);
    return status;
}

leat_status leat_read_onnx(const char *path, leat_graph **graph, leat_error *error) {
    LEAT_TRY(leat_graph_create(graph, error));
    leat_status status = read_file(path, *graph, error);
    if (status != LEAT_OK) {
        leat_graph_destroy(*graph);
        *graph = NULL;
    }
    return status;
}
