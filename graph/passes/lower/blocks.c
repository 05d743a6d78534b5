/* Constants that DequantizeLinear would make floats of, where they are nibbles or are quantised in
 * blocks. The product or Gather after it takes them as they are. */
#include "graph/passes/blocks.h"
#include "graph/passes/expand/expand.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "kernels/ops/composite/quantize.h"

/* The DequantizeLinear of such a constant. */
static const leat_node *match_dequantized(const leat_value *value) {
    const leat_node *node = leat_made_by(value, "DequantizeLinear");
    if (!node || value->type.dtype != LEAT_FLOAT32 || value->type.rank == 0 ||
        node->inputs[LEAT_QUANTIZED_SCALE]->type.dtype != LEAT_FLOAT32)
        return NULL;

    const leat_value *x = node->inputs[LEAT_QUANTIZED_X];
    const leat_value *zeros = leat_node_input(node, LEAT_QUANTIZED_ZERO);
    if (!leat_is_constant(x) || !leat_is_constant(node->inputs[LEAT_QUANTIZED_SCALE]) ||
        (zeros && !leat_is_constant(zeros)))
        return NULL;

    leat_dtypes taken = LEAT_NIBBLES | (leat_int_setting(node, "block_size") ? LEAT_BYTES : 0);
    return leat_dtype_in(x->type.dtype, taken) && leat_static_count(&x->type) > 0 ? node : NULL;
}

/* One scale for all is one block of everything, and one for each row or column of a matrix is a
 * block along the other axis. */
static bool try_describe(const leat_node *node, leat_blocks *found) {
    leat_value *x = node->inputs[LEAT_QUANTIZED_X], *scales = node->inputs[LEAT_QUANTIZED_SCALE];
    *found = (leat_blocks){.numbers = x, scales, leat_node_input(node, LEAT_QUANTIZED_ZERO)};
    if (found->zeros && leat_static_count(&found->zeros->type) != leat_static_count(&scales->type))
        return false;

    size_t block = (size_t)leat_int_setting(node, "block_size");
    int axis = leat_resolve_axis(leat_int_setting(node, "axis"), x->type.rank);
    if (leat_static_count(&scales->type) == 1) {
        leat_type flat = {x->type.dtype, 1, .dims = {leat_type_count(&x->type)}};
        found->format = leat_block_format_of(&flat, 0, leat_static_count(&x->type));
    } else if (block > 0) {
        found->format = leat_block_format_of(&x->type, axis, block);
    } else if (x->type.rank == 2) {
        found->format = leat_block_format_of(&x->type, 1 - axis, leat_static_count(&x->type));
    }
    return found->format.bits > 0;
}

static leat_value *lower_gather(leat_editor *editor, const leat_node *node) {
    const leat_type *type = &node->inputs[0]->type;
    const leat_node *table = match_dequantized(node->inputs[0]);
    leat_blocks blocks;
    if (!table || !try_describe(table, &blocks))
        return NULL;
    int axis = leat_resolve_axis(leat_node_int(node, "axis", 0), type->rank);
    return leat_emit_block_gather(editor, &blocks, type, node->inputs[1], axis, false);
}

/* ---- Products ---- */

/* The weights of a product, which may come through a Transpose of a matrix. */
typedef struct operand {
    const leat_node *dequantize, *transpose;
    bool is_turned;
} operand;

static operand match_weights(const leat_value *weights) {
    int64_t perm[LEAT_MAX_RANK];
    int rank;
    if (leat_match_transpose(weights->producer, perm, &rank) && rank == 2)
        return (operand){match_dequantized(weights->producer->inputs[0]), weights->producer,
                         perm[0] == 1};
    return (operand){.dequantize = match_dequantized(weights)};
}

static leat_value *as_bytes(leat_editor *editor, const leat_value *nibbles) {
    if (!nibbles)
        return NULL;
    leat_type type = nibbles->type;
    type.dtype = leat_dtype_is_signed(type.dtype) ? LEAT_INT8 : LEAT_UINT8;
    leat_value *bytes = leat_emit_constant(editor, &type);

    leat_tensor *given = NULL;
    if (bytes && leat_edit_ok(editor, leat_constant_fetch(nibbles, &given, editor->error)))
        leat_convert(type.dtype, bytes->tensor->array.data, nibbles->type.dtype, given->array.data,
                     leat_static_count(&nibbles->type));
    leat_tensor_release(given);
    return bytes;
}

/* The same product with weights of bytes, which the `integers` pass then finds. */
static leat_value *with_bytes(leat_editor *editor, const leat_node *node, operand by) {
    const leat_node *old = by.dequantize;
    leat_value *weights =
        leat_emit_like(editor, old,
                       LEAT_VALUES(as_bytes(editor, old->inputs[LEAT_QUANTIZED_X]),
                                   old->inputs[LEAT_QUANTIZED_SCALE],
                                   as_bytes(editor, leat_node_input(old, LEAT_QUANTIZED_ZERO))));
    if (by.transpose)
        weights = leat_emit_like(editor, by.transpose, &weights, 1);

    leat_value *inputs[] = {node->inputs[0], weights, leat_node_input(node, 2)};
    return leat_emit_like(editor, node, inputs, node->input_count);
}

static bool is_dequantized_bytes(const leat_value *x) {
    const leat_node *node = leat_made_by(x, "DequantizeLinear");
    return node && leat_dtype_in(node->inputs[LEAT_QUANTIZED_X]->type.dtype, LEAT_BYTES);
}

static leat_value *lower_product(leat_editor *editor, const leat_node *node) {
    const operand by = match_weights(node->inputs[1]);
    if (!by.dequantize)
        return NULL;
    if (is_dequantized_bytes(node->inputs[0]) && !leat_int_setting(by.dequantize, "block_size"))
        return with_bytes(editor, node, by);

    leat_block_matrix matrix;
    const leat_type *type = &by.dequantize->outputs[0]->type;
    if (type->rank != 2 || leat_node_int(node, "transA", 0) ||
        !try_describe(by.dequantize, &matrix.blocks))
        return NULL;

    const int depth_axis = by.is_turned != (leat_node_int(node, "transB", 0) != 0);
    matrix.depth = (size_t)type->dims[depth_axis].number;
    matrix.columns = (size_t)type->dims[1 - depth_axis].number;
    matrix.depth_stride = depth_axis == 0 ? matrix.columns : 1;
    matrix.column_stride = depth_axis == 0 ? 1 : matrix.depth;
    leat_value *y = leat_try_block_product(editor, node->inputs[0], &matrix, false);
    if (!y)
        return NULL;

    float beta = leat_node_float(node, "beta", 1);
    return leat_emit_add(editor, leat_emit_scaled(editor, y, leat_node_float(node, "alpha", 1)),
                         beta == 0 ? NULL
                                   : leat_emit_scaled(editor, leat_node_input(node, 2), beta));
}

void leat_lower_blocks(leat_editor *editor, const leat_node *node) {
    if (node->outputs[0]->type.dtype != LEAT_FLOAT32)
        return;
    if (leat_node_is(node, "Gather"))
        leat_replace(editor, node->outputs[0], lower_gather(editor, node));
    else if (leat_node_is(node, "MatMul") || leat_node_is(node, "Gemm") ||
             leat_node_is(node, "Conv"))
        leat_replace(editor, node->outputs[0], lower_product(editor, node));
}
