#include "kernels/registry.h"

#include <string.h>

/* Element-wise. */
extern const leat_op leat_activations_ops[];
extern const leat_op leat_arithmetic_ops[];
extern const leat_op leat_cast_ops[];
extern const leat_op leat_chain_ops[];
extern const leat_op leat_logic_ops[];
extern const leat_op leat_unary_ops[];

/* Shapes and data movement. */
extern const leat_op leat_views_ops[];
extern const leat_op leat_shapes_ops[];
extern const leat_op leat_transpose_ops[];
extern const leat_op leat_slice_ops[];
extern const leat_op leat_repeat_ops[];
extern const leat_op leat_concat_ops[];
extern const leat_op leat_pad_ops[];
extern const leat_op leat_trilu_ops[];
extern const leat_op leat_gather_ops[];
extern const leat_op leat_scatter_ops[];
extern const leat_op leat_masks_ops[];
extern const leat_op leat_transfer_ops[];

/* Reductions and norms. */
extern const leat_op leat_batch_norm_ops[];
extern const leat_op leat_norms_ops[];
extern const leat_op leat_softmax_ops[];
extern const leat_op leat_reduce_ops[];
extern const leat_op leat_ranking_ops[];
extern const leat_op leat_cumulative_ops[];

/* Products and windows. */
extern const leat_op leat_attention_ops[];
extern const leat_op leat_rotate_ops[];
extern const leat_op leat_keys_ops[];
extern const leat_op leat_conv_ops[];
extern const leat_op leat_dense_ops[];
extern const leat_op leat_matmul_ops[];
extern const leat_op leat_pool_ops[];

/* Sampling, signals and selection. */
extern const leat_op leat_resize_ops[];
extern const leat_op leat_sampling_ops[];
extern const leat_op leat_random_ops[];
extern const leat_op leat_signal_ops[];
extern const leat_op leat_signal_table_ops[];
extern const leat_op leat_selection_ops[];
extern const leat_op leat_determinant_ops[];

/* Recurrent and transposed. */
extern const leat_op leat_recurrent_ops[];
extern const leat_op leat_conv_transpose_ops[];
extern const leat_op leat_unpool_ops[];
extern const leat_op leat_local_response_ops[];

/* Composite and quantised. */
extern const leat_op leat_composite_ops[];
extern const leat_op leat_microsoft_ops[];
extern const leat_op leat_microsoft_decoder_ops[];
extern const leat_op leat_quantize_ops[];
extern const leat_op leat_microsoft_quantize_ops[];
extern const leat_op leat_qlinear_ops[];
extern const leat_op leat_few_bits_ops[];

/* Reduced precision. */
extern const leat_op leat_narrow_ops[];
extern const leat_op leat_byte_conversion_ops[];
extern const leat_op leat_byte_product_ops[];
extern const leat_op leat_byte_pool_ops[];
extern const leat_op leat_block_dense_ops[];

/* Sequences, strings and control flow. */
extern const leat_op leat_sequence_ops[];
extern const leat_op leat_strings_ops[];
extern const leat_op leat_control_ops[];

/* Classical machine learning. */
extern const leat_op leat_trees_ops[];
extern const leat_op leat_linear_ops[];
extern const leat_op leat_features_ops[];

// clang-format off
const leat_op *const leat_op_families[] = {
    /* Element-wise. */
    leat_activations_ops,
    leat_arithmetic_ops,
    leat_cast_ops,
    leat_chain_ops,
    leat_logic_ops,
    leat_unary_ops,

    /* Shapes and data movement. */
    leat_views_ops,
    leat_shapes_ops,
    leat_transpose_ops,
    leat_slice_ops,
    leat_repeat_ops,
    leat_concat_ops,
    leat_pad_ops,
    leat_trilu_ops,
    leat_gather_ops,
    leat_scatter_ops,
    leat_masks_ops,
    leat_transfer_ops,

    /* Reductions and norms. */
    leat_batch_norm_ops,
    leat_norms_ops,
    leat_softmax_ops,
    leat_reduce_ops,
    leat_ranking_ops,
    leat_cumulative_ops,

    /* Products and windows. */
    leat_attention_ops,
    leat_rotate_ops,
    leat_keys_ops,
    leat_conv_ops,
    leat_dense_ops,
    leat_matmul_ops,
    leat_pool_ops,

    /* Sampling, signals and selection. */
    leat_resize_ops,
    leat_sampling_ops,
    leat_random_ops,
    leat_signal_ops,
    leat_signal_table_ops,
    leat_selection_ops,
    leat_determinant_ops,

    /* Recurrent and transposed. */
    leat_recurrent_ops,
    leat_conv_transpose_ops,
    leat_unpool_ops,
    leat_local_response_ops,

    /* Composite and quantised. */
    leat_composite_ops,
    leat_microsoft_ops,
    leat_microsoft_decoder_ops,
    leat_quantize_ops,
    leat_microsoft_quantize_ops,
    leat_qlinear_ops,
    leat_few_bits_ops,

    /* Reduced precision. */
    leat_narrow_ops,
    leat_byte_conversion_ops,
    leat_byte_product_ops,
    leat_byte_pool_ops,
    leat_block_dense_ops,

    /* Sequences, strings and control flow. */
    leat_sequence_ops,
    leat_strings_ops,
    leat_control_ops,

    /* Classical machine learning. */
    leat_trees_ops,
    leat_linear_ops,
    leat_features_ops,

    NULL,
};
// clang-format on

bool leat_op_matches(const leat_op *op, const char *domain, const char *name, int opset) {
    return strcmp(op->name, name) == 0 && strcmp(op->domain ? op->domain : "", domain) == 0 &&
           opset >= op->since && (op->until == 0 || opset <= op->until);
}

const leat_op *leat_find_op(const char *domain, const char *name, int opset) {
    for (const leat_op *const *family = leat_op_families; *family; family++)
        for (const leat_op *op = *family; op->name; op++)
            if (leat_op_matches(op, domain, name, opset))
                return op;
    return NULL;
}
