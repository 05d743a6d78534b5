/* The element-wise operators on bytes, and those that find a quantization for floats as they come.
 */
#include "kernels/elementwise.h"
#include "kernels/ops/integer/integer.h"
#include "kernels/registry.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

/* ---- With a quantization that is known ---- */

static leat_status convert_shape(leat_inference *node, leat_dtype from, leat_dtype to) {
    leat_output_like(node, 0);
    node->outputs[0].dtype = to;
    return leat_expect_dtype(node, 0, LEAT_ONLY(from));
}

static leat_status quantize_shape(leat_inference *node) {
    return convert_shape(node, LEAT_FLOAT32, LEAT_UINT8);
}

static leat_status dequantize_shape(leat_inference *node) {
    return convert_shape(node, LEAT_UINT8, LEAT_FLOAT32);
}

static leat_status flip_shape(leat_inference *node) {
    return node->inputs[0]->dtype == LEAT_INT8 ? convert_shape(node, LEAT_INT8, LEAT_UINT8)
                                               : convert_shape(node, LEAT_UINT8, LEAT_INT8);
}

static leat_status lookup_shape(leat_inference *node) {
    return convert_shape(node, LEAT_UINT8, LEAT_UINT8);
}

static leat_status snap_shape(leat_inference *node) {
    return convert_shape(node, LEAT_FLOAT32, LEAT_FLOAT32);
}

static leat_status add_shape(leat_inference *node) {
    LEAT_TRY(leat_expect_shape(node, 1, node->inputs[0]));
    return convert_shape(node, LEAT_UINT8, LEAT_UINT8);
}

static const float *floats_at(const leat_array *array, size_t index) {
    return (const float *)array->data + index;
}

static uint8_t *bytes_at(const leat_array *array, size_t index) {
    return (uint8_t *)array->data + index;
}

static void quantize_span(const leat_call *call, leat_quantization quantization, leat_span span) {
    call->cpu->bytes->quantize(quantization, floats_at(call->inputs[0], span.begin),
                               bytes_at(call->outputs[0], span.begin), span.end - span.begin);
}

static leat_status quantize(const leat_call *call, const leat_work *work) {
    quantize_span(call, *(const leat_quantization *)call->params,
                  leat_elementwise_span(call, work));
    return LEAT_OK;
}

static leat_status dequantize(const leat_call *call, const leat_work *work) {
    leat_span span = leat_elementwise_span(call, work);
    call->cpu->bytes->dequantize(
        *(const leat_quantization *)call->params, bytes_at(call->inputs[0], span.begin),
        (float *)call->outputs[0]->data + span.begin, span.end - span.begin);
    return LEAT_OK;
}

static leat_status flip(const leat_call *call, const leat_work *work) {
    leat_span span = leat_elementwise_span(call, work);
    const uint8_t *x = call->inputs[0]->data;
    uint8_t *y = call->outputs[0]->data;
#pragma omp simd
    for (size_t i = span.begin; i < span.end; i++)
        y[i] = x[i] ^ LEAT_SIGN_FLIP;
    return LEAT_OK;
}

static leat_status add(const leat_call *call, const leat_work *work) {
    leat_span span = leat_elementwise_span(call, work);
    call->cpu->bytes->add(call->params, bytes_at(call->inputs[0], span.begin),
                          bytes_at(call->inputs[1], span.begin),
                          bytes_at(call->outputs[0], span.begin), span.end - span.begin);
    return LEAT_OK;
}

static leat_status look_up(const leat_call *call, const leat_work *work) {
    leat_span span = leat_elementwise_span(call, work);
    call->cpu->bytes->look_up(call->params, bytes_at(call->inputs[0], span.begin),
                              bytes_at(call->outputs[0], span.begin), span.end - span.begin);
    return LEAT_OK;
}

static leat_status snap(const leat_call *call, const leat_work *work) {
    leat_span span = leat_elementwise_span(call, work);
    call->cpu->bytes->snap(*(const leat_grid *)call->params, floats_at(call->inputs[0], span.begin),
                           (float *)call->outputs[0]->data + span.begin, span.end - span.begin);
    return LEAT_OK;
}

/* ---- With a quantization that is found ---- */

static leat_range range_of(const leat_call *call, leat_span span) {
    return call->cpu->bytes->find_range(floats_at(call->inputs[0], span.begin),
                                        span.end - span.begin);
}

static leat_status shape_with_quantization(leat_inference *node, int64_t runs_per_row) {
    LEAT_TRY(leat_expect_rank(node, 0, 1, LEAT_MAX_RANK));
    leat_type *quantization = &node->outputs[1];
    LEAT_TRY(quantize_shape(node));
    *quantization = node->outputs[0];
    quantization->dtype = LEAT_FLOAT32;
    quantization->dims[quantization->rank - 1] = leat_dim_of(2 * runs_per_row);
    return LEAT_OK;
}

static leat_status whole_shape(leat_inference *node) {
    return shape_with_quantization(node, 1);
}

/* There is a tile even for rows of nothing, which have a quantization all the same. */
static size_t whole_tiles(const leat_call *call, int phase) {
    return leat_max_size(leat_tiles_of_output(call, phase), 1);
}

static void whole_choose(const leat_call *call, leat_choice *choice) {
    choice->workspace_bytes = whole_tiles(call, 0) * sizeof(leat_range);
}

static leat_quantization quantization_for_all(const leat_range *ranges, size_t count) {
    leat_range all = {0, 0};
    for (size_t i = 0; i < count; i++)
        all = leat_joined_range(all, ranges[i]);
    return leat_quantization_for(all);
}

static leat_status whole_run(const leat_call *call, const leat_work *work) {
    leat_range *ranges = call->workspace;
    if (work->phase == 0) {
        for (size_t tile = work->begin; tile < work->end; tile++)
            ranges[tile] =
                range_of(call, leat_elementwise_span(call, &(leat_work){0, tile, .end = tile + 1}));
        return LEAT_OK;
    }

    leat_quantization quantization = quantization_for_all(ranges, whole_tiles(call, 0));
    quantize_span(call, quantization, leat_elementwise_span(call, work));
    for (size_t row = 0; work->begin == 0 && row < call->outputs[1]->count / 2; row++)
        ((leat_quantization *)call->outputs[1]->data)[row] = quantization;
    return LEAT_OK;
}

static leat_status runs_shape(leat_inference *node) {
    const leat_run_lengths *lengths = node->params;
    const leat_type *x = node->inputs[0];
    LEAT_TRY(shape_with_quantization(node, lengths->row / lengths->run));
    LEAT_TRY(leat_expect_last_axis(node, 0, leat_dim_of(lengths->row)));
    node->outputs[0].dims[x->rank - 1] = leat_dim_of(lengths->row);
    return LEAT_OK;
}

static size_t run_length(const leat_call *call) {
    return (size_t)((const leat_run_lengths *)call->params)->run;
}

static size_t tile_runs(const leat_call *call) {
    return leat_divide_up(LEAT_TILE_ELEMENTS, run_length(call));
}

static size_t runs_tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(call->outputs[1]->count / 2, tile_runs(call));
}

static leat_status runs_run(const leat_call *call, const leat_work *work) {
    leat_quantization *quantization = call->outputs[1]->data;
    leat_span runs = leat_work_span(work, tile_runs(call), call->outputs[1]->count / 2);
    size_t first = runs.begin * run_length(call);
    call->cpu->bytes->quantize_rows(floats_at(call->inputs[0], first), run_length(call),
                                    runs.end - runs.begin, bytes_at(call->outputs[0], first),
                                    quantization + runs.begin);
    return LEAT_OK;
}

#define OWN(input_count)                                                                           \
    .domain = LEAT_OWN_DOMAIN, .min_inputs = (input_count), .max_inputs = (input_count)

#define ELEMENT_WISE(input_count, params_type, rule, kernel)                                       \
    OWN(input_count),                                                                              \
        .facts = LEAT_OP_PURE | LEAT_OP_ELEMENT_WISE | LEAT_OP_ROW_WISE | LEAT_OP_IN_PLACE,        \
        .params_bytes = sizeof(params_type), .shape = (rule), .records = leat_records_broadcast,   \
        .tiles = leat_tiles_of_output, .run = (kernel)

const leat_op leat_byte_conversion_ops[] = {
    {"Quantize", ELEMENT_WISE(1, leat_quantization, quantize_shape, quantize)},
    {"Dequantize", ELEMENT_WISE(1, leat_quantization, dequantize_shape, dequantize)},
    {"FlipSign", ELEMENT_WISE(1, char, flip_shape, flip)},
    {"IntegerAdd", ELEMENT_WISE(2, leat_byte_sum, add_shape, add)},
    {"Lookup", ELEMENT_WISE(1, leat_byte_table, lookup_shape, look_up)},
    {"SnapToGrid", ELEMENT_WISE(1, leat_grid, snap_shape, snap)},
    {"QuantizeWhole", OWN(1), .max_outputs = 2, .facts = LEAT_OP_PURE, .phase_count = 2,
     .shape = whole_shape, .choose = whole_choose, .tiles = whole_tiles, .run = whole_run},
    {"QuantizeRuns", OWN(1), .max_outputs = 2, .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE,
     .params_bytes = sizeof(leat_run_lengths), .shape = runs_shape,
     .records = leat_records_before_last_axis, .tiles = runs_tiles, .run = runs_run},
    {0},
};
