#include "graph/passes/bytes.h"

#include "graph/passes/layout.h"
#include "graph/passes/match.h"
#include "graph/passes/products.h"
#include "kernels/registry.h"

#include <math.h>
#include <string.h>

/* ---- Quantization ---- */

bool leat_match_quantization(const leat_value *scale, const leat_value *zero, leat_dtype dtype,
                             leat_quantization *quantization) {
    if (!leat_dtype_in(dtype, LEAT_BYTES) || !leat_match_scalar(scale, &quantization->scale) ||
        !isnormal(quantization->scale) || quantization->scale < 0)
        return false;
    if (zero && (!leat_is_constant(zero) || !zero->type.data ||
                 !leat_dim_is(leat_type_count(&zero->type), 1)))
        return false;

    quantization->zero = dtype == LEAT_INT8 ? LEAT_SIGN_FLIP : 0;
    quantization->zero += zero ? (float)leat_load_double(dtype, zero->type.data, 0) : 0;
    return true;
}

leat_value *leat_match_dequantized(const leat_value *value, leat_quantization *quantization) {
    const leat_node *node = leat_made_by(value, "Dequantize");
    if (node)
        *quantization = *(const leat_quantization *)node->params;
    return node ? node->inputs[0] : NULL;
}

leat_value *leat_emit_signed_as(leat_editor *editor, leat_value *bytes, leat_dtype dtype) {
    if (!bytes || bytes->type.dtype == dtype)
        return bytes;
    leat_value *unflipped = leat_match_unary(bytes, "FlipSign");
    return unflipped ? unflipped : LEAT_APPLY(editor, "FlipSign", bytes);
}

leat_value *leat_emit_quantization(leat_editor *editor, leat_quantization quantization) {
    float *pair;
    leat_value *vector = leat_emit_vector(editor, 2, quantization.scale, &pair);
    if (vector)
        pair[1] = quantization.zero;
    return vector;
}

leat_quantized leat_emit_quantized(leat_editor *editor, leat_value *x,
                                   const leat_run_lengths *lengths) {
    if (editor->status != LEAT_OK)
        return (leat_quantized){0};

    const char *name = lengths ? "QuantizeRuns" : "QuantizeWhole";
    leat_node *node = leat_table_find(&editor->notes, &x->id, sizeof x->id);
    bool serves = leat_node_is(node, name) && node->outputs[0]->use_count > 0 &&
                  (!lengths || memcmp(node->params, lengths, sizeof *lengths) == 0);
    if (!serves) {
        leat_node_spec spec = {leat_find_op(LEAT_OWN_DOMAIN, name, LEAT_NEWEST_OPSET),
                               LEAT_NEWEST_OPSET,
                               editor->node->name,
                               &x,
                               1,
                               .output_count = 2,
                               .params = lengths};
        if (!(node = leat_emit_node(editor, &spec)))
            return (leat_quantized){0};
        if (!leat_table_put(&editor->notes, &x->id, sizeof x->id, node))
            leat_edit_ok(editor, leat_out_of_memory(editor->error));
    }
    return (leat_quantized){node->outputs[0], node->outputs[1]};
}

/* ---- Products ---- */

bool leat_suits_columns(const leat_value *value, const leat_byte_operand *by) {
    leat_dim count = leat_type_count(leat_type_of(value));
    return leat_type_of(value)->rank <= 1 &&
           (leat_dim_is(count, 1) ||
            leat_dim_equal(count, by->weights->type.dims[by->column_axis]));
}

bool leat_can_multiply_bytes(const leat_value *x, const leat_byte_operand *by) {
    const leat_type *type = &by->weights->type;
    if (!leat_is_constant(by->weights) || !leat_is_bytes(by->weights) || x->type.rank == 0 ||
        !(by->convolution ? leat_is_image_rank(type->rank) : type->rank == 2))
        return false;

    int64_t count = leat_type_count(type).number, columns = type->dims[by->column_axis].number;
    if (count == 0 || count / columns > LEAT_DEEPEST_BYTE_SUM)
        return false;
    return !by->zeros || (leat_is_constant(by->zeros) && leat_suits_columns(by->zeros, by));
}

leat_value *leat_emit_byte_product(leat_editor *editor, leat_quantized x,
                                   const leat_byte_operand *by) {
    leat_value *inputs[LEAT_BYTE_PRODUCT_INPUT_COUNT] = {
        x.bytes, by->weights, [LEAT_PRODUCT_QUANTIZATION] = x.quantization, by->zeros};
    if (by->convolution)
        return leat_emit(editor, "IntegerConv", inputs, LEAT_COUNT_OF(inputs),
                         by->convolution->attributes, by->convolution->attribute_count);
    return leat_emit(editor, "IntegerDense", inputs, LEAT_COUNT_OF(inputs),
                     LEAT_ATTRIBUTES(leat_int_attribute("transB", by->column_axis == 0)));
}

leat_value *leat_emit_product_as(leat_editor *editor, const leat_value *product, leat_dtype dtype,
                                 leat_quantization quantization) {
    if (!product)
        return NULL;
    leat_product_params params = leat_params_of_product(product->producer);
    params.epilogue.result = dtype;
    params.epilogue.result_quantization = quantization;

    const leat_node *node = product->producer;
    return leat_emit_product(editor, node, node->inputs, node->input_count, &params);
}
