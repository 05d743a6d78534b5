#include "cli/command.h"
#include "cli/print.h"
#include "cli/samples.h"

#include <stdio.h>
#include <string.h>

static leat_report_format choose_format(const cli_request *request) {
    if (request->json)
        return LEAT_REPORT_JSON;
    return request->dot ? LEAT_REPORT_DOT : LEAT_REPORT_TEXT;
}

/* `inputs` may be NULL. */
static leat_status print_report(leat_model *model, const leat_bundle *inputs,
                                leat_report_format format, leat_error *error) {
    char *text;
    leat_status status =
        leat_model_report(model, inputs ? leat_bundle_tensors(inputs) : NULL,
                          inputs ? leat_bundle_count(inputs) : 0, format, &text, error);
    if (status != LEAT_OK)
        return status;

    size_t length = strlen(text);
    printf("%s%s", text, length > 0 && text[length - 1] == '\n' ? "" : "\n");
    leat_string_free(text);
    return LEAT_OK;
}

static leat_status print_with_plan(const cli_request *request, leat_model *model,
                                   leat_error *error) {
    leat_bundle *inputs;
    leat_status status = gather_inputs(request, model, &inputs, error);
    if (status == LEAT_OK)
        status = print_report(model, inputs, choose_format(request), error);

    if (status == LEAT_OK && request->job.input_count == 0 &&
        choose_format(request) == LEAT_REPORT_TEXT) {
        printf("\nThe plan is for made-up inputs: ");
        print_shapes(inputs);
    }
    leat_bundle_destroy(inputs);
    return status;
}

static leat_status info(const cli_request *request, leat_model *model, cli_outcome *outcome) {
    leat_error *error = &outcome->error;
    if (request->job.input_count > 0 || request->dims.count > 0)
        return print_with_plan(request, model, error);

    /* That a guess at the sizes does not suit the model is no reason to say nothing. */
    leat_error guess_error;
    if (print_with_plan(request, model, &guess_error) == LEAT_OK)
        return LEAT_OK;

    leat_status status = print_report(model, NULL, choose_format(request), error);
    if (status == LEAT_OK)
        fprintf(stderr, "leat: warning: no memory plan for made-up inputs: %s\n",
                guess_error.message);
    return status;
}

const cli_command info_command = {
    .name = "info",
    .operands = "MODEL [INPUT...] [--json | --dot] [--dim NAME=SIZE]... [FLAG]...",
    .summary = "show a model's inputs, outputs, operators and memory plan",
    .details = "Shows inputs, outputs, operators before and after optimising, whether batches\n"
               "split, and the memory plan for INPUT or else for made-up inputs.\n",
    .examples = "  leat info model.onnx --dim sequence_length=512\n"
                "  leat info model.onnx --dot | dot -Tsvg > graph.svg\n",
    .flag_groups =
        REPORT_FLAGS | SAMPLE_FLAGS | POOL_FLAGS | SOURCE_FLAGS | MODEL_FLAGS | INPUT_FLAGS,
    .run = info,
};
