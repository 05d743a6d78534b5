#include "graph/passes/lower/recurrent.h"
#include "graph/passes/lower/text.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"

#include <math.h>

static bool is_weight_matrix(const leat_value *value) {
    return leat_is_constant(value) && value->type.dtype == LEAT_FLOAT32 && value->type.rank == 2;
}

static leat_value *lower_matmul(leat_editor *editor, const leat_node *node) {
    if (!is_weight_matrix(node->inputs[1]))
        return NULL;
    return leat_emit(editor, "Dense", node->inputs, 2, LEAT_NO_ATTRIBUTES);
}

static leat_value *scaled(leat_editor *editor, leat_value *value, float factor) {
    if (factor == 1)
        return value;
    float *unused;
    leat_value *constant = leat_emit_vector(editor, 1, factor, &unused);
    return leat_emit(editor, "Mul", LEAT_VALUES(value, constant), LEAT_NO_ATTRIBUTES);
}

/* Gemm takes only a matrix, so exporters flatten the first axes and restore them afterwards. With
 * the two views side by side, they cancel, and what follows can join the product. */
static leat_value *unflattened(leat_value *matrix) {
    leat_value *x = leat_match_view(matrix);
    bool keeps_rows = x && x->type.rank > 2 &&
                      leat_dim_equal(x->type.dims[x->type.rank - 1], matrix->type.dims[1]);
    return keeps_rows ? x : matrix;
}

static leat_value *lower_gemm(leat_editor *editor, const leat_node *node) {
    leat_value *c = leat_node_input(node, 2);
    float beta = leat_node_float(node, "beta", 1);
    if (!is_weight_matrix(node->inputs[1]) || leat_node_int(node, "transA", 0) ||
        (c && (beta == 0 || !leat_is_per_column(c, &node->outputs[0]->type))))
        return NULL;

    leat_value *x = unflattened(node->inputs[0]);
    leat_attribute transposed = leat_int_attribute("transB", leat_node_int(node, "transB", 0));
    leat_value *y = leat_emit(editor, "Dense", LEAT_VALUES(x, node->inputs[1]), &transposed, 1);
    y = scaled(editor, y, leat_node_float(node, "alpha", 1));
    if (c)
        y = leat_emit(editor, "Add", LEAT_VALUES(y, scaled(editor, c, beta)), LEAT_NO_ATTRIBUTES);
    return x == node->inputs[0] ? y : leat_emit_reshape(editor, y, node->outputs[0]->type.dims, 2);
}

/* x * factor + shift, which the product before it can then take in. */
static leat_value *lower_batch_norm(leat_editor *editor, const leat_node *node) {
    enum {
        X,
        SCALE,
        BIAS,
        MEAN,
        VARIANCE,
        INPUT_COUNT
    };
    leat_value *x = node->inputs[X];
    if (x->type.dtype != LEAT_FLOAT32 || x->type.rank < 2 || node->output_count > 1)
        return NULL;

    const float *given[INPUT_COUNT];
    for (size_t i = SCALE; i < INPUT_COUNT; i++) {
        const leat_type *type = &node->inputs[i]->type;
        given[i] = leat_constant_floats(editor, node->inputs[i]);
        if (!given[i] || type->rank != 1 || !leat_dim_equal(type->dims[0], x->type.dims[1]))
            return NULL;
    }

    float *factors, *shifts;
    size_t channels = (size_t)x->type.dims[1].number;
    leat_value *factor = leat_emit_vector(editor, channels, 0, &factors);
    leat_value *shift = leat_emit_vector(editor, channels, 0, &shifts);
    if (!factor || !shift)
        return NULL;

    double epsilon = leat_node_float(node, "epsilon", 1e-5f);
    for (size_t i = 0; i < channels; i++) {
        double ratio = given[SCALE][i] / sqrt(given[VARIANCE][i] + epsilon);
        factors[i] = (float)ratio;
        shifts[i] = (float)(given[BIAS][i] - given[MEAN][i] * ratio);
    }

    /* [channels, 1, ...] lines up with axis 1. */
    factor->type.rank = shift->type.rank = x->type.rank - 1;
    for (int axis = 1; axis < x->type.rank - 1; axis++)
        factor->type.dims[axis] = shift->type.dims[axis] = leat_dim_of(1);

    leat_value *product = leat_emit(editor, "Mul", LEAT_VALUES(x, factor), LEAT_NO_ATTRIBUTES);
    return leat_emit(editor, "Add", LEAT_VALUES(product, shift), LEAT_NO_ATTRIBUTES);
}

void leat_lower(leat_editor *editor, const leat_node *node) {
    if (leat_node_is(node, "MatMul"))
        leat_replace(editor, node->outputs[0], lower_matmul(editor, node));
    else if (leat_node_is(node, "Gemm"))
        leat_replace(editor, node->outputs[0], lower_gemm(editor, node));
    else if (leat_node_is(node, "BatchNormalization"))
        leat_replace(editor, node->outputs[0], lower_batch_norm(editor, node));
    else if (leat_node_is(node, "TfIdfVectorizer"))
        leat_replace(editor, node->outputs[0], leat_lower_ngrams(editor, node));
    else if (leat_node_is(node, "Cast"))
        leat_replace(editor, node->outputs[0], leat_lower_presence(editor, node));
    else if (leat_node_is(node, "Scan"))
        leat_replace(editor, node->outputs[0], leat_lower_string_scan(editor, node));
    else if (leat_node_is(node, "LSTM"))
        leat_lower_recurrent(editor, node, "PackedLSTM");
    else if (leat_node_is(node, "GRU"))
        leat_lower_recurrent(editor, node, "PackedGRU");
    else if (leat_node_is(node, "RNN"))
        leat_lower_recurrent(editor, node, "PackedRNN");
}
