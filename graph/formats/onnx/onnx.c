/* The model as a whole. Its parts are read by the files in onnx/. */
#include "graph/formats/onnx/onnx.h"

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
    LEAT_TRY(leat_onnx_read_graph(onnx, leat_wire_bytes(model, ONNX_MODEL_GRAPH), NULL));

    leat_graph *graph = onnx->graph;
    for (size_t id = 0; id < graph->values.count; id++)
        if (graph->values.items[id]->name[0]) /* an output that is left out has no name */
            LEAT_TRY(leat_graph_name_value(graph, graph->values.items[id], onnx->error));
    return leat_onnx_read_metadata(onnx, model);
}

leat_status leat_read_onnx(leat_graph *graph, const leat_file *file, leat_error *error) {
    leat_onnx onnx = {.root = graph, .graph = graph, .file = file, .error = error};
    leat_status status = read_model(&onnx);

    leat_table_deinit(&onnx.opsets);
    leat_table_deinit(&onnx.operators);
    leat_table_deinit(&onnx.functions);
    leat_table_deinit(&onnx.data_files);
    leat_region_deinit(&onnx.scratch);
    return status;
}
