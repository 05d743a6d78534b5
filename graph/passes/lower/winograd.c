/* Chooses Winograd's method for a channels-last convolution, once its epilogue is settled. */
#include "graph/ir/constant.h"
#include "graph/passes/passes.h"
#include "graph/tuning.h"
#include "kernels/ops/conv/patches.h"
#include "kernels/ops/integer/integer.h"

#include <stdlib.h>

typedef struct convolution {
    const leat_node *node;
    size_t filters, channels;
} convolution;

static bool match_convolution(const leat_node *node, convolution *conv) {
    if (!(leat_node_is(node, "ChannelsLastConv") || leat_node_is(node, "IntegerConv")) ||
        node->outputs[0]->type.rank != 4)
        return false;

    const leat_conv_params *params = node->params;
    const leat_dim *dims = node->inputs[LEAT_PRODUCT_WEIGHTS]->type.dims;
    *conv = (convolution){node, (size_t)dims[0].number, (size_t)dims[1].number};
    return params->groups == 1 &&
           leat_conv_suits_winograd(params, (int64_t[]){dims[2].number, dims[3].number}, 2);
}

/* Larger patches have larger weights, which a small image cannot repay reading. Where the size is
 * free, `deep` channels are taken as the sign of a small one. */
static bool has_patches(convolution conv, size_t side, size_t least, size_t deep) {
    const leat_dim *dims = conv.node->outputs[0]->type.dims;
    if (!leat_dim_is_number(dims[1]) || !leat_dim_is_number(dims[2]))
        return conv.channels < deep;
    return leat_divide_up((size_t)dims[1].number, side) *
               leat_divide_up((size_t)dims[2].number, side) >=
           least;
}

/* A patch's side, or 0; and how many bytes larger it makes each 3x3 filter. */
typedef struct choice {
    size_t side, growth_bytes;
} choice;

/* ---- Floats ---- */

/* A filter has its planes, and a word for its taps' signs. */
static choice of_floats(size_t side) {
    size_t span = side + LEAT_WINOGRAD_WINDOW - 1;
    return (choice){side, (span * span + 1 - LEAT_WINOGRAD_TAPS) * sizeof(float)};
}

static choice choose_for_floats(convolution conv) {
    if (leat_min_size(conv.filters, conv.channels) < LEAT_WINOGRAD_LEAST_CHANNELS)
        return (choice){0};
    if (has_patches(conv, 4, LEAT_WINOGRAD_LEAST_PATCHES, LEAT_WINOGRAD_DEEP_CHANNELS))
        return of_floats(4);
    return has_patches(conv, 2, LEAT_WINOGRAD_LEAST_PATCHES, SIZE_MAX) ? of_floats(2) : (choice){0};
}

/* ---- Bytes ---- */

static int byte_at(const leat_tensor *bytes, size_t index) {
    const void *data = leat_tensor_data(bytes);
    return leat_tensor_dtype(bytes) == LEAT_INT8 ? ((const int8_t *)data)[index]
                                                 : ((const uint8_t *)data)[index];
}

/* The most that the sizes of one filter's weights, less their zero, add up to. */
static int heaviest_filter(convolution conv, const leat_tensor *weights, const leat_tensor *zeros) {
    const size_t count = conv.channels * LEAT_WINOGRAD_TAPS;
    int heaviest = 0;
    for (size_t filter = 0; filter < conv.filters; filter++) {
        int zero = zeros ? byte_at(zeros, filter % leat_tensor_element_count(zeros)) : 0, sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += abs(byte_at(weights, filter * count + i) - zero);
        heaviest = sum > heaviest ? sum : heaviest;
    }
    return heaviest;
}

static bool stays_exact(leat_editor *editor, convolution conv) {
    const leat_value *given_zeros = leat_node_input(conv.node, LEAT_PRODUCT_WEIGHT_ZEROS);
    leat_tensor *weights = NULL, *zeros = NULL;
    leat_status status =
        leat_constant_fetch(conv.node->inputs[LEAT_PRODUCT_WEIGHTS], &weights, editor->error);
    if (status == LEAT_OK && given_zeros)
        status = leat_constant_fetch(given_zeros, &zeros, editor->error);

    bool stays = leat_edit_ok(editor, status) &&
                 heaviest_filter(conv, weights, zeros) <= LEAT_HEAVIEST_BYTE_FILTER;
    leat_tensor_release(weights);
    leat_tensor_release(zeros);
    return stays;
}

/* With fewer channels than a panel has columns, the transforms cost more than they save. The
 * planes are packed from the panels of bytes, and so must be as wide. */
static choice choose_for_bytes(leat_editor *editor, convolution conv) {
    const leat_product_kernels *kernels = editor->cpu->int16;
    const leat_product_kernels *direct = leat_claim_kernels(editor->cpu->int8);
    bool gains = kernels && kernels->panel_columns == direct->panel_columns &&
                 !direct->multiplies_matrices && conv.channels % LEAT_BYTE_PATCH_CHANNELS == 0 &&
                 leat_min_size(conv.filters, conv.channels) >= kernels->panel_columns &&
                 has_patches(conv, LEAT_BYTE_PATCH_SIDE, LEAT_WINOGRAD_LEAST_BYTE_PATCHES,
                             LEAT_WINOGRAD_DEEP_CHANNELS);
    if (!gains || !stays_exact(editor, conv))
        return (choice){0};
    return (choice){LEAT_BYTE_PATCH_SIDE, LEAT_BYTE_PLANES * sizeof(int16_t) - LEAT_WINOGRAD_TAPS};
}

void leat_choose_winograd(leat_editor *editor, const leat_node *node) {
    convolution conv;
    if (!match_convolution(node, &conv))
        return;

    choice best = leat_node_is(node, "IntegerConv") ? choose_for_bytes(editor, conv)
                                                    : choose_for_floats(conv);
    size_t growth_bytes = best.growth_bytes * conv.filters * conv.channels;
    if (best.side == 0 || growth_bytes > editor->spare_bytes)
        return;

    leat_value *chosen = leat_emit_like(editor, node, node->inputs, node->input_count);
    if (chosen)
        ((leat_conv_params *)chosen->producer->params)->patch_side = best.side;
    editor->spare_bytes -= growth_bytes;
    leat_replace(editor, node->outputs[0], chosen);
}
