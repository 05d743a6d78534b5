/* 16-bit floats, computed in float32, for which the tuned kernels and the fusions are written.
 *
 * A widened node is given a twin on float32, whose results are cast back. A reader that is widened
 * too takes them from before that cast, which is then left only at the graph's outputs and before
 * operators that are not widened. The model's own casts to 16 bits still round. */
#include "graph/passes/expand/expand.h"
#include "graph/passes/passes.h"

#include <string.h>

/* These are widened wherever they are, like composite operators and reductions. */
static const char *const summing_ops[] = {
    "MatMul",
    "Gemm",
    "Conv",
    "ConvTranspose",
    "Softmax",
    "LogSoftmax",
    "LayerNormalization",
    "RMSNormalization",
    "InstanceNormalization",
    "GroupNormalization",
    "LpNormalization",
    "AveragePool",
    "GlobalAveragePool",
    "LpPool",
    "GlobalLpPool",
    "BatchNormalization",
    "LRN",
    "DeformConv",
    "Col2Im",
    "GridSample",
    "AffineGrid",
    "RoiAlign",
    "DFT",
    "STFT",
    "Det",
    "CumSum",
    "CumProd",
    "LinearAttention",
    NULL,
};

/* These, like views and element-wise operators, only after something that is. So a table of
 * embeddings stays narrow. */
static const char *const following_ops[] = {
    "Transpose",    "Concat",
    "Split",        "Slice",
    "Expand",       "Tile",
    "Pad",          "Trilu",
    "Gather",       "GatherElements",
    "GatherND",     "DepthToSpace",
    "SpaceToDepth", "Resize",
    "MaxPool",      "GlobalMaxPool",
    "Dropout",      "Shape",
    "Size",         "Upsample",
    "MaxUnpool",    "CenterCropPad",
    "Compress",     "ReverseSequence",
    "Scatter",      "ScatterElements",
    "ScatterND",    "ArgMax",
    "ArgMin",       "TopK",
    "Hardmax",      NULL,
};

/* ---- The editor's notes give a narrow value's float32 form. ---- */

static leat_value *find_wide(const leat_editor *editor, const leat_value *narrow) {
    leat_value *wide = leat_table_find(&editor->notes, &narrow->id, sizeof narrow->id);
    return wide && wide->use_count > 0 ? wide : NULL; /* else it has been pruned */
}

static void note_wide(leat_editor *editor, const leat_value *narrow, leat_value *wide) {
    if (narrow && wide && !leat_table_put(&editor->notes, &narrow->id, sizeof narrow->id, wide))
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
}

static leat_value *widened(leat_editor *editor, leat_value *value) {
    if (!leat_is_half(value))
        return value;

    leat_value *wide = find_wide(editor, value);
    if (!wide) {
        wide = leat_emit_cast(editor, value, LEAT_FLOAT32);
        note_wide(editor, value, wide);
    }
    return wide;
}

static void narrow_into(leat_editor *editor, leat_value *output, leat_value *wide) {
    if (output->use_count == 0)
        return;
    leat_value *narrow = leat_emit_cast(editor, wide, output->type.dtype);
    if (narrow != wide)
        note_wide(editor, narrow, wide);
    leat_replace(editor, output, narrow);
}

/* ---- Nodes ---- */

/* A scatter that combines what it writes. */
static bool accumulates(const leat_node *node) {
    const leat_attribute *reduction = leat_node_attribute(node, "reduction");
    return (leat_node_is(node, "ScatterElements") || leat_node_is(node, "ScatterND")) &&
           reduction && reduction->kind == LEAT_ATTRIBUTE_STRING &&
           strcmp(reduction->string, "none") != 0;
}

static bool sums(const leat_node *node) {
    static const char reduction[] = "Reduce";
    const leat_expansion *expansion = leat_find_expansion(node);
    if (expansion)
        return !expansion->keeps_halves;
    return leat_node_is_any(node, summing_ops) || accumulates(node) ||
           strncmp(node->op->name, reduction, sizeof reduction - 1) == 0;
}

static bool follows(const leat_node *node) {
    return !leat_node_is(node, "BitCast") &&
           (node->op->facts & (LEAT_OP_VIEW | LEAT_OP_ELEMENT_WISE) ||
            leat_node_is_any(node, following_ops));
}

static bool should_widen(const leat_editor *editor, const leat_node *node) {
    bool has_half = false, has_wide = false;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!leat_is_half(node->inputs[i]))
            continue;
        has_half = true;
        has_wide |= find_wide(editor, node->inputs[i]) != NULL;
    }
    return has_half && (sums(node) || (has_wide && follows(node)));
}

static void widen_node(leat_editor *editor, const leat_node *node) {
    leat_value **inputs = leat_alloc(node->input_count, sizeof *inputs);
    if (!inputs) {
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
        return;
    }
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = widened(editor, node->inputs[i]);

    const leat_node *twin = leat_emit_twin(editor, inputs);
    for (size_t i = 0; twin && i < node->output_count; i++)
        narrow_into(editor, node->outputs[i], twin->outputs[i]);
    leat_free(inputs);
}

static void widen_cast(leat_editor *editor, const leat_node *node) {
    leat_value *x = node->inputs[0], *y = node->outputs[0];
    leat_value *wide = leat_is_half(x) ? find_wide(editor, x) : NULL;
    if (x->type.dtype == y->type.dtype)
        leat_replace(editor, y, x);
    else if (wide || node->input_count > 1) /* CastLike would keep its other input narrow */
        leat_replace(editor, y, leat_emit_cast(editor, wide ? wide : x, y->type.dtype));
}

void leat_widen(leat_editor *editor, const leat_node *node) {
    if (node->op->facts & (LEAT_OP_FOREIGN | LEAT_OP_STAND_IN) ||
        node->outputs[0]->type.dtype == LEAT_DTYPE_UNKNOWN)
        return;

    if (!leat_node_is(node, "Cast") && !leat_node_is(node, "CastLike")) {
        if (should_widen(editor, node))
            widen_node(editor, node);
    } else if (leat_is_half(node->inputs[0]) || leat_is_half(node->outputs[0])) {
        widen_cast(editor, node);
    }
}
