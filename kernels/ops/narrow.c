/* Narrow: the rows of a product's input, as bfloat16s. */
#include "kernels/ops/fused.h"
#include "kernels/registry.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

#include <inttypes.h>

static leat_status shape(leat_inference *node) {
    const int64_t *length = node->params;
    const leat_type *x = node->inputs[0];
    if (leat_dim_differs(x->dims[x->rank - 1], leat_dim_of(*length)))
        return LEAT_REFUSE(node, "input 0 has shape %s; expected a last axis of %" PRId64,
                           leat_shape_phrase(x).chars, *length);

    leat_output_like(node, 0);
    node->outputs[0].dtype = LEAT_BFLOAT16;
    node->outputs[0].dims[x->rank - 1] = leat_dim_of(*length + *length % 2);
    return leat_expect_dtype(node, 0, LEAT_ONLY(LEAT_FLOAT32));
}

static size_t length_of(const leat_call *call) {
    return (size_t) * (const int64_t *)call->params;
}

static size_t tile_rows(const leat_call *call) {
    return leat_divide_up(LEAT_TILE_ELEMENTS, length_of(call));
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(call->inputs[0]->count / length_of(call), tile_rows(call));
}

/* Rows of an even length need nothing between them, so they go as one. */
static leat_status run(const leat_call *call, const leat_work *work) {
    size_t length = length_of(call), stride = length + length % 2;
    leat_span rows = leat_work_span(work, tile_rows(call), call->inputs[0]->count / length);
    size_t step = length == stride ? rows.end - rows.begin : 1;

    for (size_t row = rows.begin; row < rows.end; row += step)
        call->cpu->bf16->narrow((const float *)call->inputs[0]->data + row * length,
                                (uint16_t *)call->outputs[0]->data + row * stride, step * length);
    return LEAT_OK;
}

const leat_op leat_narrow_ops[] = {
    {
        .name = "Narrow",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 1,
        .max_inputs = 1,
        .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE,
        .params_bytes = sizeof(int64_t),
        .shape = shape,
        .records = leat_records_before_last_axis,
        .tiles = tiles,
        .run = run,
    },
    {0},
};
