#include "graph/passes/blocks.h"

leat_block_format leat_block_format_of(const leat_type *type, int axis, size_t block) {
    size_t length = (size_t)type->dims[axis].number;
    return (leat_block_format){
        .bits = leat_dtype_bits(type->dtype),
        .length = length,
        .inner = (size_t)leat_dim_product(type->dims + axis + 1, type->rank - axis - 1).number,
        .block = block,
        .zero_count = leat_divide_up(length, block),
        .is_signed = leat_dtype_is_signed(type->dtype),
        .starts_at_zero = !leat_dtype_is_signed(type->dtype),
    };
}

static bool are_constant(const leat_blocks *blocks) {
    return leat_is_constant(blocks->numbers) && leat_is_constant(blocks->scales) &&
           (!blocks->zeros || leat_is_constant(blocks->zeros));
}

static leat_value *paired(leat_editor *editor, const leat_value *nibbles) {
    leat_value *pairs = NULL;
    if (nibbles && editor->status == LEAT_OK)
        leat_edit_ok(editor,
                     leat_graph_insert_pairs(editor->graph, nibbles, &pairs, editor->error));
    return pairs;
}

/* Nibbles that only a run knows have a byte each already. */
static leat_blocks in_bytes(leat_editor *editor, leat_blocks blocks) {
    if (!leat_dtype_in(leat_type_of(blocks.numbers)->dtype, LEAT_NIBBLES))
        return blocks;
    if (are_constant(&blocks))
        return (leat_blocks){blocks.format, paired(editor, blocks.numbers), blocks.scales,
                             paired(editor, blocks.zeros)};

    leat_dtype dtype = blocks.format.is_signed ? LEAT_INT8 : LEAT_UINT8;
    blocks.format.bits = CHAR_BIT;
    return (leat_blocks){blocks.format, leat_emit_cast(editor, blocks.numbers, dtype),
                         blocks.scales, leat_emit_cast(editor, blocks.zeros, dtype)};
}

/* ---- Products ---- */

/* Every depth at which a scale may change is a multiple of this one's lowest bit. It is 0 if no
 * scale does so, and odd if the blocks lie across the columns. */
static size_t block_starts(const leat_block_matrix *matrix) {
    const leat_block_format *format = &matrix->blocks.format;
    if (leat_dim_is(leat_type_count(&matrix->blocks.scales->type), 1))
        return 0;
    bool is_along_depth = format->inner == matrix->depth_stride &&
                          format->length >= matrix->depth; /* one column has both strides alike */
    if (!is_along_depth)
        return 1;
    if (format->inner == 1 && format->length > matrix->column_stride) /* they go on into the next */
        return format->block | matrix->column_stride;
    return format->block < matrix->depth ? format->block : 0;
}

/* The deepest that never has two scales in it; or 0. */
static size_t run_depth_of(const leat_block_matrix *matrix) {
    const size_t starts = block_starts(matrix);
    size_t depth = LEAT_SHALLOWEST_RUN;
    while (depth < LEAT_DEEPEST_RUN && depth < matrix->depth && starts % (2 * depth) == 0)
        depth *= 2;
    return starts % depth == 0 ? depth : 0;
}

/* The products of one x share its bytes, through the editor's notes. */
static leat_value *quantized(leat_editor *editor, leat_value *x, const leat_block_layout *layout) {
    leat_node *node = leat_table_find(&editor->notes, &x->id, sizeof x->id);
    if (leat_node_is(node, "QuantizeBlocks") && node->outputs[0]->use_count > 0) {
        const leat_block_layout *earlier = node->params;
        if (earlier->depth == layout->depth && earlier->run_depth == layout->run_depth)
            return node->outputs[0];
    }

    leat_value *rows = leat_emit_with(editor, "QuantizeBlocks", &x, 1, layout);
    if (rows && !leat_table_put(&editor->notes, &x->id, sizeof x->id, rows->producer))
        leat_edit_ok(editor, leat_out_of_memory(editor->error));
    return rows;
}

leat_value *leat_try_block_product(leat_editor *editor, leat_value *x,
                                   const leat_block_matrix *matrix, bool may_quantize) {
    const size_t run_depth = are_constant(&matrix->blocks) ? run_depth_of(matrix) : 0;
    if (editor->status != LEAT_OK || run_depth == 0)
        return NULL;

    const leat_blocks blocks = in_bytes(editor, matrix->blocks);
    const leat_block_format *format = &blocks.format;
    size_t zero_bytes =
        blocks.zeros ? leat_dtype_size(blocks.zeros->type.dtype) : (size_t)format->starts_at_zero;
    leat_block_dense_params params = {
        .format = *format,
        .columns = matrix->columns,
        .column_stride = matrix->column_stride,
        .depth_stride = matrix->depth_stride,
        .layout = {matrix->depth, run_depth, format->bits, zero_bytes, format->codebook},
        .takes_bytes =
            (may_quantize || editor->precision == LEAT_PRECISION_INT8) && !format->codebook,
    };
    leat_value *inputs[LEAT_BLOCK_DENSE_INPUT_COUNT] = {
        params.takes_bytes ? quantized(editor, x, &params.layout) : x,
        blocks.numbers, [LEAT_BLOCK_DENSE_SCALES] = blocks.scales, blocks.zeros};
    return leat_emit_with(editor, "BlockDense", inputs, LEAT_COUNT_OF(inputs), &params);
}

/* ---- Tables ---- */

leat_value *leat_emit_block_gather(leat_editor *editor, const leat_blocks *blocks,
                                   const leat_type *table, leat_value *indices, int axis,
                                   bool pads) {
    const leat_blocks bytes = in_bytes(editor, *blocks);
    leat_block_gather_params params = {bytes.format, .axis = axis, .pads = pads};
    if (editor->status != LEAT_OK ||
        !leat_edit_ok(editor, leat_array_of_type(table, &params.table, editor->error)))
        return NULL;

    params.table.data = NULL;
    return leat_emit_with(editor, "BlockGather",
                          LEAT_VALUES(bytes.numbers, indices, bytes.scales, bytes.zeros), &params);
}
