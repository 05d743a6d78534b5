/* BlockDense, QuantizeBlocks and BlockGather. The passes that add them have checked that the
 * numbers, scales and zeros are as many as the params say. */
#include "kernels/ops/integer/block_weights.h"
#include "kernels/ops/product/dense.h"
#include "kernels/ops/shape/indexing.h"
#include "kernels/registry.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <string.h>

/* Output 0 has the rows of input 0, at another length. */
static leat_status shape_rows(leat_inference *node, size_t length, leat_dtype dtype,
                              size_t new_length) {
    const leat_type *x = node->inputs[0];
    LEAT_TRY(leat_expect_last_axis(node, 0, leat_dim_of((int64_t)length)));

    leat_output_like(node, 0);
    node->outputs[0].dtype = dtype;
    node->outputs[0].dims[x->rank - 1] = leat_dim_of((int64_t)new_length);
    return LEAT_OK;
}

static size_t row_count(const leat_call *call) {
    return leat_array_span(call->outputs[0], 0, call->outputs[0]->rank - 1);
}

/* ---- QuantizeBlocks ---- */

static leat_status quantize_shape(leat_inference *node) {
    const leat_block_layout *layout = node->params;
    return shape_rows(node, layout->depth, LEAT_INT32, leat_quantized_row_words(layout));
}

static leat_status quantize_run(const leat_call *call, const leat_work *work) {
    const leat_block_layout *layout = call->params;
    const size_t row_words = leat_quantized_row_words(layout);
    const leat_span rows = leat_work_rows(work, call->outputs[0], row_words);
    for (size_t row = rows.begin; row < rows.end; row++)
        call->cpu->bytes->blocks->quantize(
            layout, (const float *)call->inputs[0]->data + row * layout->depth,
            (float *)call->outputs[0]->data + row * row_words);
    return LEAT_OK;
}

/* ---- BlockDense ---- */

static size_t x_stride(const leat_block_dense_params *params) {
    return params->takes_bytes ? leat_quantized_row_words(&params->layout) : params->layout.depth;
}

static leat_status dense_shape(leat_inference *node) {
    const leat_block_dense_params *params = node->params;
    const leat_dim columns = leat_dim_of((int64_t)params->columns);
    LEAT_TRY(shape_rows(node, x_stride(params), LEAT_FLOAT32, params->columns));
    LEAT_TRY(leat_expect_per_column(node, LEAT_PRODUCT_BIAS, columns));
    LEAT_TRY(leat_expect_per_column(node, LEAT_PRODUCT_SCALE, columns));
    return leat_expect_shape(node, LEAT_PRODUCT_RESIDUAL, &node->outputs[0]);
}

static size_t panel_columns(const leat_call *call) {
    const leat_block_dense_params *params = call->params;
    return params->takes_bytes ? call->cpu->bytes->blocks->panel_columns
                               : call->cpu->blocks->panel_columns;
}

static size_t panel_bytes(const leat_call *call) {
    const leat_block_dense_params *params = call->params;
    return panel_columns(call) * leat_block_column_bytes(&params->layout);
}

static size_t panel_count(const leat_call *call) {
    const leat_block_dense_params *params = call->params;
    return leat_divide_up(params->columns, panel_columns(call));
}

static size_t dense_packed_bytes(const leat_call *call) {
    return leat_saturating_mul(panel_count(call), panel_bytes(call));
}

static void dense_pack(const leat_call *call, void *packed) {
    leat_pack_blocks(call, panel_columns(call), packed);
}

/* What is unpacked into memory at once. */
typedef struct unpacked_size {
    size_t panels, runs;
} unpacked_size;

static unpacked_size unpacked_size_of(const leat_call *call) {
    const leat_block_layout *layout = &((const leat_block_dense_params *)call->params)->layout;
    size_t runs = leat_even_step(leat_run_count(layout), LEAT_UNPACKED_DEPTH / layout->run_depth);
    size_t room_floats = call->cpu->l2_bytes / 100 * LEAT_BLOCK_L2_PERCENT / sizeof(float);
    size_t panels = room_floats / (runs * layout->run_depth * panel_columns(call));
    return (unpacked_size){leat_even_step(panel_count(call), leat_max_size(panels, 1)), runs};
}

static void dense_choose(const leat_call *call, leat_choice *choice) {
    const leat_block_dense_params *params = call->params;
    choice->work = leat_saturating_mul(call->outputs[0]->count, params->layout.depth);
    if (params->takes_bytes)
        return;

    unpacked_size size = unpacked_size_of(call);
    size_t column_floats = 1 + size.runs * params->layout.run_depth;
    choice->scratch_bytes = size.panels * panel_columns(call) * column_floats * sizeof(float);
}

static leat_block_product product_of(const leat_call *call, leat_span rows, leat_span panels) {
    const leat_block_dense_params *params = call->params;
    const size_t width = panel_columns(call), column = panels.begin * width;
    const size_t corner = rows.begin * params->columns + column;
    const float *residual = leat_fused_input(call, LEAT_PRODUCT_RESIDUAL);
    return (leat_block_product){
        .layout = &params->layout,
        .panel = (const char *)call->packed + panels.begin * panel_bytes(call),
        .rows = leat_span_length(rows),
        .columns = leat_min_size(panels.end * width, params->columns) - column,
        .a = leat_fused_input(call, LEAT_PRODUCT_X) + rows.begin * x_stride(params),
        .a_stride = x_stride(params),
        .c = (float *)call->outputs[0]->data + corner,
        .c_stride = params->columns,
        .residual = residual ? residual + corner : NULL,
        .activation = params->epilogue.activation,
    };
}

/* The rows come in bands, each of which stays in the cache while the panels pass it. */
static void multiply_packed(const leat_call *call, leat_span rows, leat_span panels) {
    const leat_block_dense_params *params = call->params;
    const size_t band = leat_product_block_rows(call->cpu->f32);
    for (size_t row = rows.begin; row < rows.end; row += band) {
        for (size_t panel = panels.begin; panel < panels.end; panel++) {
            leat_block_product product = product_of(call, leat_span_from(row, band, rows.end),
                                                    (leat_span){panel, panel + 1});
            (params->takes_bytes ? call->cpu->bytes->blocks->multiply
                                 : call->cpu->blocks->multiply)(&product);
        }
    }
}

/* The scratch gets the biases, and then some runs of the panels, as floats. */
static void multiply_runs(const leat_call *call, leat_span rows, leat_span panels, leat_span runs,
                          float *scratch) {
    const leat_block_layout *layout = &((const leat_block_dense_params *)call->params)->layout;
    const leat_product_kernels *f32 = call->cpu->f32;
    const size_t width = panel_columns(call), depth = leat_span_length(runs) * layout->run_depth;
    float *floats = scratch + leat_span_length(panels) * width;
    for (size_t i = 0; i < leat_span_length(panels); i++) {
        const char *panel = (const char *)call->packed + (panels.begin + i) * panel_bytes(call);
        memcpy(scratch + i * width, panel, width * sizeof *scratch);
        call->cpu->blocks->unpack(layout, panel, runs.begin, leat_span_length(runs),
                                  floats + i * width * depth);
    }

    const size_t k = runs.begin * layout->run_depth, band = leat_product_block_rows(f32);
    const bool is_last = k + depth >= layout->depth;
    for (size_t row = rows.begin; row < rows.end; row += band) {
        leat_block_product part = product_of(call, leat_span_from(row, band, rows.end), panels);
        f32->multiply(&(leat_gemm_block){
            part.rows, part.columns, 1, leat_min_size(depth, layout->depth - k), part.a + k,
            .a_stride = part.a_stride, .b = floats, .panel_stride = depth * f32->panel_columns,
            .c = part.c, .c_stride = part.c_stride, .resume = k > 0, .bias = scratch,
            .residual = is_last ? part.residual : NULL,
            .activation = is_last ? part.activation : (leat_activation){0}});
    }
}

static void multiply_unpacked(const leat_call *call, leat_span rows, leat_span panels,
                              float *scratch) {
    const size_t runs = leat_run_count(&((const leat_block_dense_params *)call->params)->layout);
    const unpacked_size size = unpacked_size_of(call);
    for (size_t panel = panels.begin; panel < panels.end; panel += size.panels)
        for (size_t run = 0; run < runs; run += size.runs)
            multiply_runs(call, rows, leat_span_from(panel, size.panels, panels.end),
                          leat_span_from(run, size.runs, runs), scratch);
}

/* Tiles of floats have more rows than others, since each may have to unpack its own weights. */
static leat_tiling tiling_of(const leat_call *call) {
    const leat_block_dense_params *params = call->params;
    const leat_product_size size = {1, params->columns, 1, .depth = params->layout.depth};
    if (params->takes_bytes)
        return leat_tile_product(row_count(call), size, call->cpu->bytes->blocks->tile_rows,
                                 panel_columns(call));
    return leat_tile_product(row_count(call), size,
                             call->cpu->f32->tile_rows * LEAT_TILE_MIN_ROW_TILES,
                             panel_columns(call));
}

static size_t dense_tiles(const leat_call *call, int phase) {
    (void)phase;
    leat_tiling grid = tiling_of(call);
    return grid.bands * grid.panels;
}

static leat_status dense_run(const leat_call *call, const leat_work *work) {
    const leat_block_dense_params *params = call->params;
    const size_t few_rows = LEAT_UNPACKING_ROW_TILES * call->cpu->blocks->tile_rows;
    leat_tiling grid = tiling_of(call);
    leat_span tiles = {work->begin, work->end};
    for (leat_span rows, panels; leat_take_rectangle(&grid, &tiles, &rows, &panels);) {
        if (params->takes_bytes || (leat_span_length(rows) <= few_rows && !params->layout.codebook))
            multiply_packed(call, rows, panels);
        else
            multiply_unpacked(call, rows, panels, work->scratch);
    }
    return LEAT_OK;
}

/* ---- BlockGather ---- */

static leat_status gather_shape(leat_inference *node) {
    const leat_block_gather_params *params = node->params;
    leat_type table = leat_type_of_array(&params->table);
    table.dtype = LEAT_FLOAT32;
    return leat_shape_gathered(node, &table, params->axis);
}

static int gather_records(const leat_inference *node, size_t input, int axis) {
    const leat_block_gather_params *params = node->params;
    return input == LEAT_TABLE_INDICES ? params->axis + axis : LEAT_MIXES;
}

/* The numbers are a stack of tables, and each index picks a row from each table. */
static leat_status gather_run(const leat_call *call, const leat_work *work) {
    const leat_block_gather_params *params = call->params;
    const leat_array *indices = call->inputs[LEAT_TABLE_INDICES], *y = call->outputs[0];
    const leat_block_tensor tensor = {&params->format, call->inputs[LEAT_TABLE_NUMBERS],
                                      call->inputs[LEAT_TABLE_SCALES],
                                      leat_input(call, LEAT_TABLE_ZEROS)};
    const int64_t table_rows = params->table.dims[params->axis];
    const size_t length = leat_array_stride(&params->table, params->axis);

    const leat_span rows = leat_work_rows(work, y, length);
    for (size_t row = rows.begin; row < rows.end; row++) {
        float *to = (float *)y->data + row * length;
        size_t at = row % indices->count, picked;
        int64_t index = leat_load_int64(indices->dtype, indices->data, at);
        if (params->pads && (index < -table_rows || index >= table_rows)) {
            memset(to, 0, length * sizeof *to);
            continue;
        }

        LEAT_TRY(leat_read_index(work, indices, at, table_rows, &picked));
        picked += row / indices->count * (size_t)table_rows;
        leat_dequantize_blocks(&tensor, picked * length, length, to);
    }
    return LEAT_OK;
}

const leat_op leat_block_dense_ops[] = {
    {
        .name = "QuantizeBlocks",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 1,
        .max_inputs = 1,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE | LEAT_OP_FLUSHES,
        .params_bytes = sizeof(leat_block_layout),
        .shape = quantize_shape,
        .records = leat_records_before_last_axis,
        .tiles = leat_tiles_of_output,
        .run = quantize_run,
    },
    {
        .name = "BlockDense",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 2,
        .max_inputs = LEAT_BLOCK_DENSE_INPUT_COUNT,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE | LEAT_OP_FLUSHES,
        .packed_inputs = LEAT_FUSED_PACKED_INPUTS | LEAT_INPUT(LEAT_BLOCK_DENSE_SCALES) |
                         LEAT_INPUT(LEAT_BLOCK_DENSE_ZEROS),
        .params_bytes = sizeof(leat_block_dense_params),
        .shape = dense_shape,
        .records = leat_dense_records,
        .choose = dense_choose,
        .packed_bytes = dense_packed_bytes,
        .pack = dense_pack,
        .tiles = dense_tiles,
        .run = dense_run,
    },
    {
        .name = "BlockGather",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = LEAT_TABLE_ZEROS,
        .max_inputs = LEAT_TABLE_INPUT_COUNT,
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(leat_block_gather_params),
        .shape = gather_shape,
        .records = gather_records,
        .tiles = leat_tiles_of_output,
        .run = gather_run,
    },
    {0},
};
