/* The rows of a product's input, as words of a lower precision: by themselves, or as a norm or
 * another product makes them, while they are in the cache. */
#include "kernels/ops/product/narrow.h"

#include "kernels/registry.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

void leat_narrow_type(leat_type *type, leat_narrowing narrowing) {
    size_t words = narrowing.groups * leat_depth_words(narrowing.kernels, narrowing.depth);
    type->dtype = LEAT_INT32;
    type->dims[type->rank - 1] = leat_dim_of((int64_t)words);
}

/* ---- Narrow. Each group counts as a row. ---- */

static leat_status expect_rows(leat_inference *node) {
    const leat_narrowing *narrowing = node->params;
    size_t length = narrowing->groups * narrowing->depth;
    LEAT_TRY(leat_expect_last_axis(node, 0, leat_dim_of((int64_t)length)));
    return leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_FLOAT32));
}

static leat_status shape(leat_inference *node) {
    leat_output_like(node, 0);
    leat_narrow_type(&node->outputs[0], *(const leat_narrowing *)node->params);
    return expect_rows(node);
}

static size_t depth_of(const leat_call *call) {
    return ((const leat_narrowing *)call->params)->depth;
}

static size_t tile_rows(const leat_call *call) {
    return leat_round_up(leat_divide_up(LEAT_TILE_ELEMENTS, depth_of(call)), LEAT_NARROWED_ROWS);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(call->inputs[0]->count / depth_of(call), tile_rows(call));
}

static leat_span rows_of(const leat_call *call, const leat_work *work) {
    return leat_work_span(work, tile_rows(call), call->inputs[0]->count / depth_of(call));
}

static void narrow_rows(const leat_call *call, const leat_array *x, const leat_array *y,
                        leat_span rows) {
    const leat_product_kernels *kernels = ((const leat_narrowing *)call->params)->kernels;
    size_t depth = depth_of(call), words = leat_depth_words(kernels, depth);
    kernels->prepare(&(leat_plain_rows){leat_span_length(rows), depth,
                                        (const float *)x->data + rows.begin * depth, depth,
                                        (float *)y->data + rows.begin * words, words});
}

static leat_status run(const leat_call *call, const leat_work *work) {
    narrow_rows(call, call->inputs[0], call->outputs[0], rows_of(call, work));
    return LEAT_OK;
}

/* ---- NarrowedNorm ---- */

enum norm_input {
    NORM_X,
    NORM_SCALE,
    NORM_BIAS,
    NORM_INPUT_COUNT
};

static leat_status norm_shape(leat_inference *node) {
    leat_output_like(node, NORM_X);
    node->outputs[1] = node->outputs[0];
    leat_narrow_type(&node->outputs[1], *(const leat_narrowing *)node->params);
    return expect_rows(node);
}

static int norm_records(const leat_inference *node, size_t input, int axis) {
    return input == NORM_X ? leat_records_before_last_axis(node, input, axis) : LEAT_MIXES;
}

static void normalize_rows(const leat_call *call, leat_span span) {
    const leat_narrowed_norm *params = call->params;
    const leat_array *bias = leat_input(call, NORM_BIAS);
    const size_t first = span.begin * depth_of(call);
    const leat_norm_rows rows = {leat_span_length(span),
                                 depth_of(call),
                                 (const float *)call->inputs[NORM_X]->data + first,
                                 (float *)call->outputs[0]->data + first,
                                 call->inputs[NORM_SCALE]->data,
                                 bias ? bias->data : NULL,
                                 params->epsilon};
    if (params->is_rms)
        call->cpu->rms_norm(&rows);
    else
        call->cpu->layer_norm(&rows, NULL);
}

static leat_status norm_run(const leat_call *call, const leat_work *work) {
    leat_span all = rows_of(call, work);
    for (size_t first = all.begin; first < all.end; first += LEAT_NARROWED_ROWS) {
        leat_span rows = leat_span_from(first, LEAT_NARROWED_ROWS, all.end);
        normalize_rows(call, rows);
        narrow_rows(call, call->outputs[0], call->outputs[1], rows);
    }
    return LEAT_OK;
}

/* ---- The results of a product, a stretch of its columns at a time ---- */

enum {
    /* An odd number of cache lines, so that a tile's rows never share a set. */
    STRETCH_STRIDE = LEAT_STRETCH_DEPTH + LEAT_CACHE_LINE / sizeof(float)
};

size_t leat_words_scratch_bytes(const leat_product_kernels *kernels) {
    return leat_product_block_rows(kernels) * STRETCH_STRIDE * sizeof(float);
}

void leat_produce_words(const leat_product *product, leat_gemm_block *block, leat_corner at,
                        void *scratch) {
    const leat_product_kernels *kernels = leat_kernels_for(product->cpu, product->size);
    const leat_product_kernels *next = ((const leat_epilogue *)product->call->params)->narrows;
    const size_t row_words = leat_depth_words(next, product->size.columns);
    const size_t stretch_panels = LEAT_STRETCH_DEPTH / kernels->panel_columns;
    float *y = (float *)product->call->outputs[0]->data + at.row * row_words;

    leat_gemm_block part = *block;
    part.c = scratch;
    part.c_stride = STRETCH_STRIDE;
    for (size_t column = 0; column < block->columns; column += LEAT_STRETCH_DEPTH) {
        bool is_last = column + LEAT_STRETCH_DEPTH >= block->columns;
        part.columns = is_last ? block->columns - column : LEAT_STRETCH_DEPTH;
        part.next_b = is_last ? block->next_b : part.b + stretch_panels * part.panel_stride;
        part.bias = block->bias + column;
        kernels->multiply(&part);
        next->prepare(&(leat_plain_rows){part.rows, part.columns, part.c, part.c_stride,
                                         y + leat_depth_words(next, at.column + column),
                                         row_words});
        part.b = part.next_b;
    }
}

const leat_op leat_narrow_ops[] = {
    {
        .name = "Narrow",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 1,
        .max_inputs = 1,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE,
        .params_bytes = sizeof(leat_narrowing),
        .shape = shape,
        .records = leat_records_before_last_axis,
        .tiles = tiles,
        .run = run,
    },
    {
        .name = "NarrowedNorm",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = NORM_BIAS,
        .max_inputs = NORM_INPUT_COUNT,
        .max_outputs = 2,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE | LEAT_OP_IN_PLACE,
        .params_bytes = sizeof(leat_narrowed_norm),
        .shape = norm_shape,
        .records = norm_records,
        .tiles = tiles,
        .run = norm_run,
    },
    {0},
};
