/* BlockDense. A tile is one panel of columns, whose weights are unpacked as they are needed: to
 * bytes a block at a time if x is of bytes, and otherwise to floats. */
#include "kernels/ops/integer/weights.h"
#include "kernels/registry.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <string.h>

static leat_status shape(leat_inference *node) {
    const leat_block_params *params = node->params;
    const leat_type *x = node->inputs[LEAT_BLOCK_X];
    if (leat_dim_differs(x->dims[x->rank - 1], leat_dim_of((int64_t)params->depth)))
        return LEAT_REFUSE(node, "input 0 has shape %s; expected a last axis of %zu",
                           leat_shape_phrase(x).chars, params->depth);

    leat_output_like(node, LEAT_BLOCK_X);
    node->outputs[0].dtype = LEAT_FLOAT32;
    node->outputs[0].dims[x->rank - 1] = leat_dim_of((int64_t)params->columns);
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    bool has_rows = input == LEAT_BLOCK_X || input == LEAT_BLOCK_QUANTIZATION;
    return has_rows && axis < node->outputs[0].rank - 1 ? axis : LEAT_MIXES;
}

/* ---- The weights. Each column has whole blocks, and its first numbers in the low bits. ---- */

static size_t block_count(const leat_block_params *params) {
    return leat_divide_up(params->depth, params->block_depth);
}

static uint8_t number_at(const uint8_t *packed, size_t bits, size_t index) {
    size_t bit = index * bits;
    return (uint8_t)(packed[bit / CHAR_BIT] >> bit % CHAR_BIT & ((1U << bits) - 1));
}

static int middle_of(const leat_block_params *params) {
    return 1 << (params->bits - 1);
}

static leat_quantization quantization_of(const leat_call *call, size_t column, size_t block) {
    const leat_block_params *params = call->params;
    const leat_array *zeros = leat_input(call, LEAT_BLOCK_ZEROS);
    size_t blocks = block_count(params), index = column * blocks + block;
    leat_quantization quantization = {((const float *)call->inputs[LEAT_BLOCK_SCALES]->data)[index],
                                      (float)middle_of(params)};

    if (zeros && zeros->dtype == LEAT_FLOAT32) {
        quantization.zero = ((const float *)zeros->data)[index];
    } else if (zeros) {
        size_t column_bytes = leat_divide_up(blocks * params->bits, CHAR_BIT);
        quantization.zero =
            number_at((const uint8_t *)zeros->data + column * column_bytes, params->bits, block);
    }
    return quantization;
}

/* A byte for each weight of a column, from a depth that starts a byte. */
static void unpack(const leat_call *call, size_t column, leat_span depth, uint8_t *restrict to) {
    const leat_block_params *params = call->params;
    size_t first = column * block_count(params) * params->block_depth + depth.begin;
    const uint8_t *from =
        (const uint8_t *)call->inputs[LEAT_BLOCK_WEIGHTS]->data + first * params->bits / CHAR_BIT;

    size_t count = leat_span_length(depth), done = params->bits == 4 ? count / 2 * 2 : 0;
#pragma omp simd
    for (size_t i = 0; i < done / 2; i++) {
        to[2 * i] = from[i] & 0xf;
        to[2 * i + 1] = from[i] >> 4;
    }
    for (; done < count; done++)
        to[done] = number_at(from, params->bits, done);
}

static size_t row_count(const leat_call *call) {
    return leat_array_span(call->outputs[0], 0, call->outputs[0]->rank - 1);
}

/* ---- Floats ---- */

static void unpack_floats(const leat_call *call, size_t column, leat_span depth, float *to) {
    size_t block_depth = ((const leat_block_params *)call->params)->block_depth;
    uint8_t bytes[LEAT_UNPACKED_DEPTH];
    unpack(call, column, depth, bytes);

    for (size_t k = depth.begin, end; k < depth.end; k = end) {
        end = leat_min_size(leat_round_up(k + 1, block_depth), depth.end);
        call->cpu->bytes->dequantize(quantization_of(call, column, k / block_depth),
                                     bytes + (k - depth.begin), to + (k - depth.begin), end - k);
    }
}

static void multiply_floats(const leat_call *call, leat_span columns, void *scratch) {
    const leat_block_params *params = call->params;
    const leat_cpu *cpu = call->cpu;
    float *lines = scratch, *panel = lines + cpu->f32->panel_columns * LEAT_UNPACKED_DEPTH;

    for (size_t k = 0; k < params->depth; k += LEAT_UNPACKED_DEPTH) {
        leat_span depth = leat_span_from(k, LEAT_UNPACKED_DEPTH, params->depth);
        size_t length = leat_span_length(depth), count = leat_span_length(columns);
        for (size_t c = 0; c < count; c++)
            unpack_floats(call, columns.begin + c, depth, lines + c * length);

        cpu->pack_columns(lines, length, count, length, panel);
        cpu->f32->multiply(&(leat_gemm_block){row_count(call), count, 1, length,
                                              (const float *)call->inputs[LEAT_BLOCK_X]->data + k,
                                              .a_stride = params->depth, .b = panel,
                                              .c = (float *)call->outputs[0]->data + columns.begin,
                                              .c_stride = params->columns, .resume = k > 0});
    }
}

/* ---- Bytes. Weights and zeros are counted from the middle of their range. ---- */

typedef struct byte_panel {
    float scales[LEAT_WIDEST_PANEL], biases[LEAT_WIDEST_PANEL];
    int32_t zeros[LEAT_WIDEST_PANEL], totals[LEAT_WIDEST_PANEL];
    int8_t plain[LEAT_WIDEST_PANEL * LEAT_DEEPEST_BYTE_BLOCK];
    _Alignas(LEAT_CACHE_LINE) float packed[];
} byte_panel;

static void unpack_block(const leat_call *call, leat_span columns, size_t block, byte_panel *to) {
    const leat_block_params *params = call->params;
    const leat_byte_kernels *kernels = call->cpu->bytes;
    const size_t depth = params->block_depth, width = kernels->product.panel_columns;
    const uint8_t middle = (uint8_t)middle_of(params);

    for (size_t c = 0; c < leat_span_length(columns); c++) {
        uint8_t bytes[LEAT_DEEPEST_BYTE_BLOCK];
        unpack(call, columns.begin + c, (leat_span){block * depth, (block + 1) * depth}, bytes);
        for (size_t k = 0; k < depth; k++)
            bytes[k] -= middle;
        for (size_t k = 0; k < depth; k += LEAT_WORD_BYTES)
            memcpy(to->plain + k * width + c * LEAT_WORD_BYTES, bytes + k, LEAT_WORD_BYTES);

        leat_quantization quantization = quantization_of(call, columns.begin + c, block);
        to->scales[c] = quantization.scale;
        to->zeros[c] = (int32_t)quantization.zero - middle;
    }
    leat_total_bytes(kernels, to->plain, depth / LEAT_WORD_BYTES, depth, to->zeros, to->totals);
    kernels->product.pack((const float *)to->plain, width, width, depth, to->packed);
}

/* Each block's results are the residual of the next. */
static void multiply_bytes(const leat_call *call, leat_span columns, void *scratch) {
    const leat_block_params *params = call->params;
    const leat_product_kernels *kernels = &call->cpu->bytes->product;
    const uint8_t *x = call->inputs[LEAT_BLOCK_X]->data;
    const leat_quantization *quantization = call->inputs[LEAT_BLOCK_QUANTIZATION]->data;
    const size_t rows = row_count(call), blocks = block_count(params);
    byte_panel *panel = memset(scratch, 0, sizeof *panel);

    for (size_t block = 0; block < blocks; block++) {
        unpack_block(call, columns, block, panel);
        for (size_t row = 0; row < rows; row += LEAT_MOST_BYTE_ROWS) {
            float *y = (float *)call->outputs[0]->data + row * params->columns + columns.begin;
            leat_byte_product rest = {
                .run_bytes = params->block_depth,
                .a_quantization = quantization + row * blocks + block,
                .a_quantization_stride = blocks,
                .b_zeros = leat_input(call, LEAT_BLOCK_ZEROS) ? panel->zeros : NULL,
                .b_totals = panel->totals,
                .output = {LEAT_FLOAT32, y, params->columns, panel->scales, panel->biases,
                           .residual = block > 0 ? y : NULL},
            };
            kernels->multiply(&(leat_gemm_block){
                .rows = leat_min_size(LEAT_MOST_BYTE_ROWS, rows - row),
                .columns = leat_span_length(columns),
                .taps = 1,
                .depth = params->block_depth / LEAT_WORD_BYTES,
                .a = x + row * params->depth + block * params->block_depth,
                .a_stride = params->depth / LEAT_WORD_BYTES,
                .b = panel->packed,
                .bytes = &rest,
            });
        }
    }
}

/* ---- The steps ---- */

static bool has_bytes(const leat_call *call) {
    return leat_input(call, LEAT_BLOCK_QUANTIZATION);
}

static const leat_product_kernels *kernels_of(const leat_call *call) {
    return has_bytes(call) ? &call->cpu->bytes->product : call->cpu->f32;
}

static size_t panel_columns(const leat_call *call) {
    return kernels_of(call)->panel_columns;
}

static void choose(const leat_call *call, leat_choice *choice) {
    const leat_block_params *params = call->params;
    choice->work = leat_saturating_mul(call->outputs[0]->count, params->depth);
    choice->scratch_bytes =
        has_bytes(call)
            ? sizeof(byte_panel) +
                  LEAT_WORD_BYTES *
                      leat_panel_words(kernels_of(call), params->block_depth / LEAT_WORD_BYTES)
            : 2 * panel_columns(call) * LEAT_UNPACKED_DEPTH * sizeof(float);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(((const leat_block_params *)call->params)->columns, panel_columns(call));
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const leat_block_params *params = call->params;
    size_t width = panel_columns(call);
    leat_enter_products(kernels_of(call));
    for (size_t panel = work->begin; panel < work->end; panel++)
        (has_bytes(call) ? multiply_bytes : multiply_floats)(
            call, leat_span_from(panel * width, width, params->columns), work->scratch);
    leat_leave_products(kernels_of(call));
    return LEAT_OK;
}

const leat_op leat_block_dense_ops[] = {
    {
        .name = "BlockDense",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = LEAT_BLOCK_ZEROS,
        .max_inputs = LEAT_BLOCK_INPUT_COUNT,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE | LEAT_OP_FLUSHES,
        .params_bytes = sizeof(leat_block_params),
        .shape = shape,
        .records = records,
        .choose = choose,
        .tiles = tiles,
        .run = run,
    },
    {0},
};
