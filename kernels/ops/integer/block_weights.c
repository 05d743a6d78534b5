/* Signed numbers and their zeros are read with their top bits flipped, which makes them unsigned
 * and leaves their differences as they are. */
#include "kernels/ops/integer/block_weights.h"

#include "kernels/ops/product/epilogue.h"

#include <string.h>

static unsigned middle_of(const leat_block_format *format) {
    return 1U << (format->bits - 1);
}

static inline unsigned number_at(const leat_block_format *format, const leat_array *array,
                                 size_t index) {
    const size_t bit = index * format->bits;
    unsigned byte = ((const uint8_t *)array->data)[bit / CHAR_BIT];
    size_t shift = format->starts_high ? CHAR_BIT - format->bits - bit % CHAR_BIT : bit % CHAR_BIT;
    return (byte >> shift & ((1U << format->bits) - 1)) ^
           (format->is_signed ? middle_of(format) : 0);
}

/* That of a number, and how many numbers in a row have it from there on. */
typedef struct block_quantization {
    float scale, zero;
    size_t count;
} block_quantization;

static block_quantization quantization_at(const leat_block_tensor *tensor, size_t index) {
    const leat_block_format *format = tensor->format;
    const size_t line = index / format->inner, across = index % format->inner;
    const size_t outer = line / format->length, position = line % format->length;
    const size_t block = position / format->block;

    size_t scale = outer * leat_divide_up(format->length, format->block) + block;
    size_t end = leat_min_size((block + 1) * format->block, format->length);
    block_quantization found = {
        .scale = ((const float *)tensor->scales->data)[scale * format->inner + across],
        .zero = format->starts_at_zero ? 0 : (float)middle_of(format),
        .count = format->inner == 1 ? end - position : 1,
    };

    size_t zero = (outer * format->zero_count + block) * format->inner + across;
    if (tensor->zeros && tensor->zeros->dtype == LEAT_FLOAT32)
        found.zero = ((const float *)tensor->zeros->data)[zero];
    else if (tensor->zeros)
        found.zero = (float)number_at(format, tensor->zeros, zero);
    return found;
}

/* ---- Into floats ---- */

/* Whole bytes of 4-bit numbers, in a loop that the compiler vectorises. Gives their count. */
static size_t dequantize_pairs(const leat_block_tensor *tensor, size_t first,
                               block_quantization each, float *restrict y) {
    const leat_block_format *format = tensor->format;
    if (format->bits != LEAT_NIBBLE_BITS || first % 2 != 0 || format->starts_high ||
        format->codebook)
        return 0;

    const uint8_t *pairs = (const uint8_t *)tensor->numbers->data + first / 2;
    const int flip = format->is_signed ? (int)middle_of(format) : 0;
#pragma omp simd
    for (size_t i = 0; i < each.count / 2; i++) {
        y[2 * i] = ((float)((pairs[i] & LEAT_NIBBLE_MASK) ^ flip) - each.zero) * each.scale;
        y[2 * i + 1] = ((float)((pairs[i] >> LEAT_NIBBLE_BITS) ^ flip) - each.zero) * each.scale;
    }
    return each.count / 2 * 2;
}

void leat_dequantize_blocks(const leat_block_tensor *tensor, size_t first, size_t count, float *y) {
    const leat_block_format format = *tensor->format;
    for (const size_t end = first + count; first < end;) {
        block_quantization each = quantization_at(tensor, first);
        each.count = leat_min_size(each.count, end - first);

        for (size_t i = dequantize_pairs(tensor, first, each, y); i < each.count; i++) {
            unsigned number = number_at(&format, tensor->numbers, first + i);
            y[i] = (format.codebook ? format.codebook[number] : (float)number - each.zero) *
                   each.scale;
        }
        first += each.count;
        y += each.count;
    }
}

/* ---- Into panels ---- */

static uint32_t swap_bits(uint32_t word, uint32_t mask, unsigned distance) {
    uint32_t differing = (word ^ word >> distance) & mask;
    return word ^ differing ^ differing << distance;
}

/* Eight neighbours of 4 bits, from a byte's start, in the order of leat_number_shift. */
static uint32_t shuffled_word(const leat_block_tensor *tensor, size_t first) {
    const uint32_t second_byte = 0xff00, second_nibbles = 0xf000f0, top_bits = 0x88888888;
    uint32_t word;
    memcpy(&word, (const char *)tensor->numbers->data + first / 2, sizeof word);
    word = swap_bits(swap_bits(word, second_byte, CHAR_BIT), second_nibbles, LEAT_NIBBLE_BITS);
    return tensor->format->is_signed ? word ^ top_bits : word;
}

static uint32_t word_of(const leat_block_tensor *tensor, size_t first, size_t stride,
                        size_t count) {
    const size_t bits = tensor->format->bits;
    if (bits == LEAT_NIBBLE_BITS && stride == 1 && first % 2 == 0 && !tensor->format->starts_high &&
        count == leat_word_numbers(LEAT_NIBBLE_BITS))
        return shuffled_word(tensor, first);

    uint32_t word = 0;
    for (size_t i = 0; i < count; i++)
        word |= number_at(tensor->format, tensor->numbers, first + i * stride)
                << leat_number_shift(bits, i);
    return word;
}

/* The run that starts at a depth of `k`, for the columns of one panel. */
static void pack_run(const leat_call *call, leat_span columns, size_t width, size_t k, char *run) {
    const leat_block_dense_params *params = call->params;
    const leat_block_layout *layout = &params->layout;
    const leat_block_tensor tensor = {&params->format, call->inputs[LEAT_PRODUCT_WEIGHTS],
                                      call->inputs[LEAT_BLOCK_DENSE_SCALES],
                                      leat_input(call, LEAT_BLOCK_DENSE_ZEROS)};
    const float *factors = leat_fused_input(call, LEAT_PRODUCT_SCALE);
    const size_t lanes = width / LEAT_BLOCK_PANEL_VECTORS, step = leat_word_numbers(layout->bits);
    const size_t depth = leat_min_size(layout->run_depth, layout->depth - k);
    float *scales = (float *)run, *zeros = scales + width;
    uint32_t *words = (uint32_t *)((char *)zeros + width * layout->zero_bytes);

    for (size_t i = 0, column = columns.begin; column < columns.end; i++, column++) {
        const size_t first = column * params->column_stride + k * params->depth_stride;
        const block_quantization each = quantization_at(&tensor, first);
        scales[i] = factors ? each.scale * factors[column] : each.scale;
        if (layout->zero_bytes == 1)
            ((uint8_t *)zeros)[i % lanes * LEAT_WORD_BYTES + i / lanes] = (uint8_t)each.zero;
        else if (layout->zero_bytes > 0)
            zeros[i] = each.zero;

        for (size_t done = 0, at = i; done < depth; done += step, at += width)
            words[at] = word_of(&tensor, first + done * params->depth_stride, params->depth_stride,
                                leat_min_size(step, depth - done));
    }
}

void leat_pack_blocks(const leat_call *call, size_t panel_columns, void *packed) {
    const leat_block_dense_params *params = call->params;
    const leat_block_layout *layout = &params->layout;
    const float *bias = leat_fused_input(call, LEAT_PRODUCT_BIAS);
    char *to = packed;

    for (size_t column = 0; column < params->columns; column += panel_columns) {
        leat_span columns = leat_span_from(column, panel_columns, params->columns);
        memset(to, 0, panel_columns * leat_block_column_bytes(layout));
        if (bias)
            memcpy(to, bias + column, leat_span_length(columns) * sizeof *bias);
        to += panel_columns * sizeof *bias;

        for (size_t k = 0; k < layout->depth; k += layout->run_depth) {
            pack_run(call, columns, panel_columns, k, to);
            to += panel_columns * leat_run_bytes(layout);
        }
    }
}
