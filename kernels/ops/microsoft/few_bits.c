/* The operators that ONNX Runtime's 4-bit quantiser writes into files. All are composite. */
#include "kernels/ops/microsoft/few_bits.h"

#include "kernels/ops/integer/integer.h"
#include "kernels/ops/microsoft/microsoft.h"

#include <inttypes.h>

static leat_status expect_few_bits_settings(leat_inference *node) {
    int64_t bits = leat_rule_setting(node, "bits"), block = leat_rule_setting(node, "block_size");
    LEAT_TRY(leat_expect_at_least(node, "K", 1));
    LEAT_TRY(leat_expect_at_least(node, "N", 1));
    if (bits != 2 && bits != 4 && bits != CHAR_BIT)
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED, "bits is %" PRId64 "; expected 2, 4 or 8",
                         bits);
    if (block < 16 || (block & (block - 1)) != 0)
        return LEAT_FAIL(node->error, LEAT_MALFORMED,
                         "block_size is %" PRId64 "; expected a power of 2, from 16 on", block);
    if (leat_input_type(node, LEAT_FEW_BITS_ORDER) || leat_rule_setting(node, "weight_prepacked"))
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "weights that are reordered (g_idx) or prepacked are not supported");
    return LEAT_OK;
}

/* Files give these in several shapes. A count that is not yet known is refused, since nothing
 * checks it later. */
static leat_status expect_count(leat_inference *node, size_t input, leat_dim per_column) {
    const leat_type *type = leat_input_type(node, input);
    leat_dim count = leat_dim_mul(per_column, leat_dim_of(leat_rule_setting(node, "N")));
    if (type && !leat_dim_equal(leat_type_count(type), count))
        return LEAT_REFUSE(node, "input %zu has shape %s; expected %s elements", input,
                           leat_shape_phrase(type).chars, leat_dim_phrase(count).chars);
    return LEAT_OK;
}

static leat_status shape_few_bits(leat_inference *node) {
    const leat_dtypes floats = LEAT_FLOATS & ~LEAT_ONLY(LEAT_FLOAT64);
    LEAT_TRY(expect_few_bits_settings(node));
    LEAT_TRY(leat_expect_dtype(node, LEAT_BLOCK_X, floats));
    LEAT_TRY(leat_expect_rank(node, LEAT_BLOCK_X, 1, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_dtype(node, LEAT_BLOCK_WEIGHTS, LEAT_ONLY(LEAT_UINT8)));
    LEAT_TRY(leat_expect_dtype(node, LEAT_BLOCK_SCALES, floats));
    LEAT_TRY(leat_expect_dtype(node, LEAT_BLOCK_ZEROS, floats | LEAT_ONLY(LEAT_UINT8)));

    leat_dim block = leat_dim_of(leat_rule_setting(node, "block_size"));
    leat_dim per_byte = leat_dim_of(CHAR_BIT / leat_rule_setting(node, "bits"));
    leat_dim blocks = leat_dim_div_up(leat_dim_of(leat_rule_setting(node, "K")), block);
    const leat_type *zeros = leat_input_type(node, LEAT_BLOCK_ZEROS);
    LEAT_TRY(expect_count(node, LEAT_BLOCK_WEIGHTS,
                          leat_dim_div(leat_dim_mul(blocks, block), per_byte)));
    LEAT_TRY(expect_count(node, LEAT_BLOCK_SCALES, blocks));
    LEAT_TRY(expect_count(node, LEAT_BLOCK_ZEROS,
                          zeros && zeros->dtype == LEAT_UINT8 ? leat_dim_div_up(blocks, per_byte)
                                                              : blocks));

    leat_output_like(node, LEAT_BLOCK_X);
    node->outputs[0].dims[node->outputs[0].rank - 1] = leat_dim_of(leat_rule_setting(node, "N"));
    return LEAT_OK;
}

const leat_op leat_few_bits_ops[] = {
    {"MatMulNBits",
     LEAT_MICROSOFT(shape_few_bits, LEAT_BLOCK_ZEROS, LEAT_FEW_BITS_BIAS + 1,
                    LEAT_INT_SETTING("K", 0), LEAT_INT_SETTING("N", 0), LEAT_INT_SETTING("bits", 4),
                    LEAT_INT_SETTING("block_size", 0), LEAT_INT_SETTING("accuracy_level", 0),
                    LEAT_INT_SETTING("weight_prepacked", 0))},
    {0},
};
