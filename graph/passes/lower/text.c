#include "graph/passes/lower/text.h"

#include "graph/passes/match.h"
#include "kernels/ops/control/control.h"
#include "kernels/ops/text/ngrams.h"

/* The Tokenizer of which each string gives one row of `rows`; or NULL. */
static const leat_node *match_token_rows(const leat_value *rows) {
    const leat_node *flatten = leat_made_by(rows, "Flatten");
    const leat_node *tokenizer = leat_made_by(flatten ? flatten->inputs[0] : rows, "Tokenizer");
    if (!tokenizer || rows->type.rank != 2)
        return NULL;

    const leat_type *strings = &tokenizer->inputs[0]->type;
    int64_t axis = flatten ? leat_node_int(flatten, "axis", 1) : 1;
    bool is_one_each = strings->rank == 1 || leat_dim_is(strings->dims[1], 1);
    return axis == -1 || axis == strings->rank || (axis == 1 && is_one_each) ? tokenizer : NULL;
}

leat_value *leat_lower_ngrams(leat_editor *editor, const leat_node *node) {
    const leat_node *tokenizer = match_token_rows(node->inputs[0]);
    if (!tokenizer)
        return NULL;
    leat_text_ngram_params params = {*(const leat_ngram_params *)node->params,
                                     *(const leat_tokenizer *)tokenizer->params};
    return leat_emit_with(editor, "TextNgrams", tokenizer->inputs, 1, &params);
}

leat_value *leat_lower_presence(leat_editor *editor, const leat_node *node) {
    const leat_value *truths = node->inputs[0], *counts = leat_match_unary(truths, "Cast");
    const leat_node *counter = leat_made_by(counts, "TextNgrams");
    if (!counter || counts->use_count > 1 || truths->use_count > 1 ||
        truths->type.dtype != LEAT_BOOL || node->outputs[0]->type.dtype != LEAT_FLOAT32)
        return NULL;

    leat_text_ngram_params params = *(const leat_text_ngram_params *)counter->params;
    if (params.ngrams.mode != LEAT_TF)
        return NULL;
    params.ngrams.mode = LEAT_IDF;
    params.ngrams.weights.count = 0;
    return leat_emit_with(editor, "TextNgrams", counter->inputs, 1, &params);
}

static bool scans_forwards(leat_scan_ways ways) {
    return leat_item_or_zero(ways.axes, 0) == 0 && leat_item_or_zero(ways.directions, 0) == 0;
}

leat_value *leat_lower_string_scan(leat_editor *editor, const leat_node *node) {
    const leat_control *control = node->params;
    const leat_graph *body = control->bodies[0];
    if (node->input_count != 1 || node->output_count != 1 || control->scanned_count != 1 ||
        !scans_forwards(control->inputs) || !scans_forwards(control->outputs))
        return NULL;

    const leat_type *rows = &node->inputs[0]->type;
    const leat_node *normalizer = leat_made_by(body->outputs.items[0].value, "StringNormalizer");
    if (!normalizer || normalizer->inputs[0] != body->inputs.items[0].value ||
        rows->dtype != LEAT_STRING || rows->rank != 2 || !leat_dim_is(rows->dims[1], 1))
        return NULL;
    return leat_emit(editor, "NormalizeEach", node->inputs, 1, normalizer->attributes,
                     normalizer->attribute_count);
}
