#include "cli/columns.h"
#include "cli/command.h"

static leat_status pack(const cli_request *request, leat_model *model, cli_outcome *outcome) {
    column_lists columns;
    leat_status status = read_columns(&request->columns, model, &columns, &outcome->error);
    if (status == LEAT_OK)
        status = leat_model_pack_with_columns(model, request->job.output, columns.items,
                                              columns.count, &outcome->error);
    column_lists_deinit(&columns);
    return status;
}

const cli_command pack_command = {
    .name = "pack",
    .operands = "MODEL -o FILE.leat [FLAG]...",
    .summary = "save a model as one file that loads quickly",
    .details =
        "Saves the graph with its weights, outputs, added steps, placement and device kernels.\n"
        "Any command takes the pack as its MODEL, and processes share its weights.\n",
    .examples = "  leat pack model.onnx -o model.leat\n"
                "  leat pack ranker.onnx --columns age,income,visits -o ranker.leat\n"
                "  leat pack model.onnx --pool mean --normalize -o embedder.leat\n",
    .flag_groups = OUTPUT_FLAGS | COLUMN_FLAGS | POOL_FLAGS | SOURCE_FLAGS | MODEL_FLAGS,
    .run = pack,
};
