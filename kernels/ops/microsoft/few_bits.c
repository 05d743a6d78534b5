/* The operators that ONNX Runtime's 4-bit quantisers write into files. All are composite. A size of
 * the weights that is not yet known is refused, since nothing checks it later. */
#include "kernels/ops/microsoft/few_bits.h"

#include "kernels/ops/integer/blocks.h"
#include "kernels/ops/microsoft/microsoft.h"
#include "kernels/ops/shape/indexing.h"
#include "kernels/rules.h"

#include <inttypes.h>

enum {
    SCALES = LEAT_FLOATS & ~LEAT_ONLY(LEAT_FLOAT64)
};

static leat_dim size_setting(const leat_inference *node, const char *name) {
    return leat_dim_of(leat_rule_setting(node, name));
}

static leat_status expect_block_size(leat_inference *node) {
    int64_t block = leat_rule_setting(node, "block_size");
    if (block < LEAT_SHALLOWEST_RUN || (block & (block - 1)) != 0)
        return LEAT_FAIL(node->error, LEAT_MALFORMED,
                         "block_size is %" PRId64 "; expected a power of 2, from 16 on", block);
    return LEAT_OK;
}

static leat_status expect_bits(leat_inference *node, leat_dim *per_byte) {
    int64_t bits = leat_rule_setting(node, "bits");
    if (bits != 2 && bits != 4 && bits != CHAR_BIT)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED, "bits is %" PRId64 "; expected 2, 4 or 8",
                         bits);
    *per_byte = leat_dim_of(CHAR_BIT / bits);
    return LEAT_OK;
}

/* ---- Products ---- */

/* Files give these in several shapes. */
static leat_status expect_count(leat_inference *node, size_t input, leat_dim count) {
    const leat_type *type = leat_input_type(node, input);
    if (type && !leat_dim_equal(leat_type_count(type), count))
        return LEAT_REFUSE(node, "input %zu has shape %s; expected %s elements", input,
                           leat_shape_phrase(type).chars, leat_dim_phrase(count).chars);
    return LEAT_OK;
}

/* The two settings are the last axis of x, and that of the result. */
static leat_status shape_product(leat_inference *node, const char *depth, const char *columns) {
    LEAT_TRY(leat_expect_at_least(node, "K", 1));
    LEAT_TRY(leat_expect_at_least(node, "N", 1));
    LEAT_TRY(expect_block_size(node));
    LEAT_TRY(leat_expect_dtype(node, LEAT_FEW_BITS_X, SCALES));
    LEAT_TRY(leat_expect_rank(node, LEAT_FEW_BITS_X, 1, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_dtype(node, LEAT_FEW_BITS_WEIGHTS, LEAT_ONLY(LEAT_UINT8)));
    LEAT_TRY(leat_expect_dtype(node, LEAT_FEW_BITS_SCALES, SCALES));

    const leat_type *x = node->inputs[LEAT_FEW_BITS_X];
    LEAT_TRY(leat_expect_last_axis(node, LEAT_FEW_BITS_X, size_setting(node, depth)));

    leat_output_like(node, LEAT_FEW_BITS_X);
    node->outputs[0].dims[x->rank - 1] = size_setting(node, columns);
    return LEAT_OK;
}

static leat_status shape_few_bits(leat_inference *node) {
    leat_dim per_byte;
    LEAT_TRY(expect_bits(node, &per_byte));
    LEAT_TRY(shape_product(node, "K", "N"));
    if (leat_input_type(node, LEAT_FEW_BITS_ORDER) || leat_rule_setting(node, "weight_prepacked"))
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "weights that are reordered (g_idx) or prepacked are not supported");
    LEAT_TRY(leat_expect_dtype(node, LEAT_FEW_BITS_ZEROS, SCALES | LEAT_ONLY(LEAT_UINT8)));

    const leat_type *zeros = leat_input_type(node, LEAT_FEW_BITS_ZEROS);
    leat_dim block = size_setting(node, "block_size"), columns = size_setting(node, "N");
    leat_dim blocks = leat_dim_div_up(size_setting(node, "K"), block);
    leat_dim bytes = leat_dim_div(leat_dim_mul(blocks, block), per_byte);
    leat_dim zero_count =
        zeros && zeros->dtype == LEAT_UINT8 ? leat_dim_div_up(blocks, per_byte) : blocks;
    LEAT_TRY(expect_count(node, LEAT_FEW_BITS_WEIGHTS, leat_dim_mul(columns, bytes)));
    LEAT_TRY(expect_count(node, LEAT_FEW_BITS_SCALES, leat_dim_mul(columns, blocks)));
    return expect_count(node, LEAT_FEW_BITS_ZEROS, leat_dim_mul(columns, zero_count));
}

static leat_status shape_coded(leat_inference *node) {
    int64_t codebook = leat_rule_setting(node, "quant_type");
    if (codebook < 0 || codebook >= LEAT_CODEBOOK_COUNT)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "quant_type is %" PRId64 "; expected 0 for FP4, or 1 for NF4", codebook);
    LEAT_TRY(leat_rule_setting(node, "transB") ? shape_product(node, "K", "N")
                                               : shape_product(node, "N", "K"));

    leat_dim count = leat_dim_mul(size_setting(node, "K"), size_setting(node, "N"));
    LEAT_TRY(expect_count(node, LEAT_FEW_BITS_WEIGHTS, leat_dim_div_up(count, leat_dim_of(2))));
    return expect_count(node, LEAT_FEW_BITS_SCALES,
                        leat_dim_div_up(count, size_setting(node, "block_size")));
}

/* ---- Tables ---- */

static leat_status expect_fixed_shapes(leat_inference *node) {
    for (size_t input = 0; input < node->input_count; input++) {
        const leat_type *type = node->inputs[input];
        if (type && input != LEAT_TABLE_INDICES && !leat_type_is_static(type))
            return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                             "input %zu has shape %s; expected fixed sizes", input,
                             leat_shape_phrase(type).chars);
    }
    return LEAT_OK;
}

/* Bytes have several numbers each, along the last axis. Nibbles have one. */
static leat_status expect_packing(leat_inference *node, int axis, leat_dim *per_element) {
    const leat_type *data = node->inputs[LEAT_TABLE_NUMBERS];
    LEAT_TRY(expect_bits(node, per_element));
    if (data->dtype == LEAT_UINT8 && axis != data->rank - 1)
        return LEAT_REFUSE(node, "quantize_axis is %d; expected the last, since input 0 is uint8",
                           axis);
    if (data->dtype == LEAT_UINT8)
        return LEAT_OK;

    *per_element = leat_dim_of(1);
    if (leat_rule_setting(node, "bits") != LEAT_NIBBLE_BITS)
        return LEAT_REFUSE(node, "bits is %" PRId64 "; expected 4, since input 0 is %s",
                           leat_rule_setting(node, "bits"), leat_dtype_name(data->dtype));
    return LEAT_OK;
}

static leat_status shape_gather(leat_inference *node) {
    LEAT_TRY(expect_block_size(node));
    LEAT_TRY(leat_expect_dtype(node, LEAT_TABLE_NUMBERS, LEAT_NIBBLES | LEAT_ONLY(LEAT_UINT8)));
    LEAT_TRY(leat_expect_dtype(node, LEAT_TABLE_SCALES, SCALES));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_TABLE_ZEROS, LEAT_TABLE_NUMBERS));
    LEAT_TRY(expect_fixed_shapes(node));

    leat_type table = *node->inputs[LEAT_TABLE_NUMBERS];
    leat_dim per_element;
    int axis;
    LEAT_TRY(leat_expect_axis(node, leat_rule_setting(node, "quantize_axis"), table.rank, &axis));
    LEAT_TRY(expect_packing(node, axis, &per_element));
    table.dims[axis] = leat_dim_mul(table.dims[axis], per_element);
    if (!leat_type_is_static(&table))
        return LEAT_REFUSE(node, "input 0 has too many numbers to count");

    leat_type blocks = table;
    blocks.dims[axis] = leat_dim_div_up(table.dims[axis], size_setting(node, "block_size"));
    LEAT_TRY(leat_expect_shape(node, LEAT_TABLE_SCALES, &blocks));
    blocks.dims[axis] = leat_dim_div_up(blocks.dims[axis], per_element);
    LEAT_TRY(leat_expect_shape(node, LEAT_TABLE_ZEROS, &blocks));

    table.dtype = node->inputs[LEAT_TABLE_SCALES]->dtype;
    return leat_shape_gathered(node, &table, leat_rule_setting(node, "gather_axis"));
}

#define PRODUCT_SETTINGS                                                                           \
    LEAT_INT_SETTING("K", 0), LEAT_INT_SETTING("N", 0), LEAT_INT_SETTING("block_size", 0)

const leat_op leat_few_bits_ops[] = {
    {"MatMulNBits",
     LEAT_MICROSOFT(shape_few_bits, LEAT_FEW_BITS_ZEROS, LEAT_FEW_BITS_BIAS + 1, PRODUCT_SETTINGS,
                    LEAT_INT_SETTING("bits", 4), LEAT_INT_SETTING("accuracy_level", 0),
                    LEAT_INT_SETTING("weight_prepacked", 0))},
    {"MatMulBnb4",
     LEAT_MICROSOFT(shape_coded, LEAT_FEW_BITS_ZEROS, LEAT_FEW_BITS_ZEROS, PRODUCT_SETTINGS,
                    LEAT_INT_SETTING("quant_type", -1), LEAT_INT_SETTING("transB", 1),
                    LEAT_INT_SETTING("training_mode", 0))},
    {"GatherBlockQuantized",
     LEAT_MICROSOFT(shape_gather, LEAT_TABLE_ZEROS, LEAT_TABLE_INPUT_COUNT,
                    LEAT_INT_SETTING("gather_axis", 0), LEAT_INT_SETTING("quantize_axis", 1),
                    LEAT_INT_SETTING("block_size", 128), LEAT_INT_SETTING("bits", 4))},
    {0},
};
