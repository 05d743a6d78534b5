/* ONNX Runtime's operators on weights of a few bits, which stay as small as they came. Each waits
 * until what can be constant among its inputs is. */
#include "kernels/ops/microsoft/few_bits.h"
#include "graph/passes/blocks.h"
#include "graph/passes/expand/expand.h"
#include "graph/passes/passes.h"

static size_t size_setting(const leat_node *node, const char *name) {
    return (size_t)leat_int_setting(node, name);
}

/* For numbers that lie in unsigned bytes, along the last axis. Each line of zeros has whole bytes.
 */
static leat_block_format packed_format(size_t bits, size_t length, size_t block,
                                       const leat_value *zeros) {
    size_t per_byte = leat_type_of(zeros)->dtype == LEAT_UINT8 ? CHAR_BIT / bits : 1;
    return (leat_block_format){bits, length, 1, block,
                               .zero_count =
                                   leat_round_up(leat_divide_up(length, block), per_byte)};
}

/* ---- Products ---- */

/* Float32, with a row for each column. */
static leat_value *dequantized(leat_editor *editor, const leat_block_matrix *matrix) {
    const int64_t columns = (int64_t)matrix->columns;
    const leat_type table = {
        LEAT_FLOAT32, 2,
        .dims = {leat_dim_of(columns), leat_dim_of((int64_t)matrix->column_stride)}};
    leat_value *all = leat_emit_positions(editor, leat_emit_int(editor, columns));
    return leat_emit_slice(
        editor, leat_emit_block_gather(editor, &matrix->blocks, &table, all, 0, false), 1,
        leat_emit_int(editor, 0), leat_emit_int(editor, (int64_t)matrix->depth));
}

/* Weights that cannot be packed are dequantised in each run. */
static leat_value *multiply(leat_editor *editor, leat_value *x, const leat_block_matrix *matrix,
                            bool may_quantize) {
    leat_value *y = leat_try_block_product(editor, x, matrix, may_quantize);
    if (y)
        return y;
    return LEAT_APPLY(editor, "MatMul", x,
                      LEAT_APPLY(editor, "Transpose", dequantized(editor, matrix)));
}

/* A is quantised only if the file or the user allows it. */
static leat_value *expand_few_bits(leat_editor *editor, const leat_node *node) {
    enum {
        INT8_LEVEL = 4
    };
    const size_t depth = size_setting(node, "K"), block = size_setting(node, "block_size");
    const size_t length = leat_round_up(depth, block);
    leat_value *zeros = leat_node_input(node, LEAT_FEW_BITS_ZEROS);
    const leat_block_matrix matrix = {
        {packed_format(size_setting(node, "bits"), length, block, zeros),
         node->inputs[LEAT_FEW_BITS_WEIGHTS], node->inputs[LEAT_FEW_BITS_SCALES], zeros},
        depth,
        size_setting(node, "N"),
        .depth_stride = 1,
        .column_stride = length,
    };

    leat_value *y = multiply(editor, node->inputs[LEAT_FEW_BITS_X], &matrix,
                             leat_int_setting(node, "accuracy_level") == INT8_LEVEL);
    return leat_emit_add(editor, y, leat_node_input(node, LEAT_FEW_BITS_BIAS));
}

/* FP4 is a float of 4 bits, divided by its largest. NF4 has quantiles of the normal distribution.
 */
static const float codebooks[LEAT_CODEBOOK_COUNT][1 << LEAT_NIBBLE_BITS] = {
    {0, 0.0625F / 12, 8.F / 12, 1, 4.F / 12, 6.F / 12, 2.F / 12, 3.F / 12, -0.F, -0.0625F / 12,
     -8.F / 12, -1, -4.F / 12, -6.F / 12, -2.F / 12, -3.F / 12},
    {-1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
     0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1},
};

/* Its blocks go on from one column into the next. */
static leat_value *expand_coded(leat_editor *editor, const leat_node *node) {
    const size_t depth = size_setting(node, "K"), columns = size_setting(node, "N");
    leat_block_matrix matrix = {
        {packed_format(LEAT_NIBBLE_BITS, depth * columns, size_setting(node, "block_size"), NULL),
         node->inputs[LEAT_FEW_BITS_WEIGHTS], .scales = node->inputs[LEAT_FEW_BITS_SCALES]},
        depth,
        columns,
        .depth_stride = 1,
        .column_stride = depth,
    };
    matrix.blocks.format.codebook = codebooks[leat_int_setting(node, "quant_type")];
    matrix.blocks.format.starts_high = true;

    leat_value *x = node->inputs[LEAT_FEW_BITS_X];
    return leat_int_setting(node, "transB")
               ? multiply(editor, x, &matrix, false)
               : LEAT_APPLY(editor, "MatMul", x, dequantized(editor, &matrix));
}

/* ---- Tables ---- */

static leat_value *expand_gather(leat_editor *editor, const leat_node *node) {
    leat_blocks blocks = {.numbers = node->inputs[LEAT_TABLE_NUMBERS],
                          node->inputs[LEAT_TABLE_SCALES],
                          leat_node_input(node, LEAT_TABLE_ZEROS)};
    leat_type table = blocks.numbers->type;
    const size_t bits = size_setting(node, "bits"), block = size_setting(node, "block_size");
    const int axis = leat_resolve_axis(leat_int_setting(node, "quantize_axis"), table.rank);

    if (table.dtype == LEAT_UINT8) {
        table.dims[axis].number *= (int64_t)(CHAR_BIT / bits);
        blocks.format = packed_format(bits, (size_t)table.dims[axis].number, block, blocks.zeros);
    } else {
        blocks.format = leat_block_format_of(&table, axis, block);
    }
    return leat_emit_block_gather(
        editor, &blocks, &table, node->inputs[LEAT_TABLE_INDICES],
        leat_resolve_axis(leat_int_setting(node, "gather_axis"), table.rank), true);
}

bool leat_node_has_few_bits(const leat_node *node) {
    for (const leat_expansion *each = leat_few_bits_expansions; each->name; each++)
        if (leat_node_is(node, each->name))
            return true;
    return false;
}

const leat_expansion leat_few_bits_expansions[] = {
    {"MatMulNBits", .expand = expand_few_bits, .waits = leat_node_has_few_bits},
    {"MatMulBnb4", .expand = expand_coded, .waits = leat_node_has_few_bits},
    {"GatherBlockQuantized", .expand = expand_gather, .waits = leat_node_has_few_bits},
    {0},
};
