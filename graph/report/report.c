#include "graph/report/report.h"

#include "kernels/ops/attention/attention.h"
#include "kernels/ops/conv/conv.h"

static const char *const activation_names[] = {
    [LEAT_IDENTITY] = "identity",
    [LEAT_CLAMP] = "clamp",
    [LEAT_LEAKY_RELU] = "leaky relu",
    [LEAT_HARD_SIGMOID] = "hard sigmoid",
    [LEAT_HARD_SWISH] = "hard swish",
    [LEAT_SIGMOID] = "sigmoid",
    [LEAT_SWISH] = "swish",
    [LEAT_TANH] = "tanh",
    [LEAT_GELU] = "gelu",
    [LEAT_GELU_TANH] = "gelu (tanh)",
    [LEAT_EXP] = "exp",
    [LEAT_ERF] = "erf",
    [LEAT_SELU] = "selu",
    [LEAT_SOFTPLUS] = "softplus",
};

static void append_precision(leat_phrase *phrase, const leat_node *node) {
    if (leat_node_is(node, "FusedAttention") || leat_node_is(node, "Attention")) {
        const leat_product_kernels *kernels =
            ((const leat_attention_params *)node->params)->lowered;
        if (kernels)
            leat_phrase_append(phrase, " (%s from %zu keys)", kernels->precision,
                               kernels->least_keys);
    } else if (leat_node_is(node, "Dense") || leat_node_is(node, "JoinedDense") ||
               leat_node_is(node, "ChannelsLastConv") || leat_node_is(node, "ExpandedDepthwise")) {
        const leat_product_kernels *kernels = ((const leat_epilogue *)node->params)->lowered;
        if (kernels)
            leat_phrase_append(phrase, " (%s)", kernels->precision);
    }
}

static leat_phrase work_phrase(const leat_step *step) {
    const leat_node *node = step->node;
    leat_phrase phrase = {0};
    leat_phrase_append(&phrase, "%s", node->op->name);
    append_precision(&phrase, node);
    if (leat_node_is(node, "Activation"))
        leat_phrase_append(&phrase, " %s",
                           activation_names[((const leat_activation *)node->params)->kind]);
    if ((leat_node_is(node, "ChannelsLastConv") || leat_node_is(node, "IntegerConv")) &&
        ((const leat_conv_params *)node->params)->patch_side > 0)
        leat_phrase_append(&phrase, " (Winograd)");
    if (!leat_node_is(node, "Dense") && !leat_node_is(node, "ChannelsLastConv") &&
        !leat_node_is(node, "ExpandedDepthwise"))
        return phrase;

    leat_activation_kind kind = ((const leat_epilogue *)node->params)->activation.kind;
    leat_phrase_append(&phrase, "%s%s%s",
                       leat_node_input(node, LEAT_PRODUCT_SCALE) ? " + scale" : "",
                       leat_node_input(node, LEAT_PRODUCT_BIAS) ? " + bias" : "",
                       leat_node_input(node, LEAT_PRODUCT_RESIDUAL) ? " + residual" : "");
    if (kind != LEAT_IDENTITY)
        leat_phrase_append(&phrase, " + %s", activation_names[kind]);
    return phrase;
}

leat_phrase leat_step_phrase(const leat_program *program, const leat_step *step) {
    leat_phrase phrase = work_phrase(step);
    if (step->node->place != LEAT_HOST)
        leat_phrase_append(&phrase, " on %s", program->graph->devices[step->node->place]->name);
    return phrase;
}

static void write_json(const cJSON *facts, leat_text *text) {
    char *json = cJSON_Print(facts);
    text->failed |= !json;
    leat_text_append(text, "%s\n", json ? json : "");
    cJSON_free(json);
}

leat_status leat_report_write(const leat_model *model, leat_program *program,
                              const leat_slice_report *slices, leat_report_format format,
                              char **string, leat_error *error) {
    if (!program && format == LEAT_REPORT_DOT)
        return LEAT_FAIL(
            error, LEAT_INVALID_ARGUMENT,
            "the model declares no rank for an input, so it cannot be drawn without inputs");

    cJSON *facts;
    leat_status status = leat_report_facts(model, program, slices, &facts, error);
    if (status == LEAT_OK) {
        leat_text text = {0};
        if (format == LEAT_REPORT_JSON)
            write_json(facts, &text);
        else if (format == LEAT_REPORT_DOT)
            leat_report_dot(program, &text);
        else
            leat_report_text(model, program, facts, &text);
        status = leat_text_finish(&text, string, error);
    }
    cJSON_Delete(facts);
    return status;
}
