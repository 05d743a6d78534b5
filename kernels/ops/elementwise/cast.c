/* Cast, CastLike and BitCast. */
#include "kernels/elementwise.h"
#include "kernels/ops/elementwise/string_cast.h"

#include <string.h>

/* These concern only the 8-bit floats. */
static leat_status ignore_rounding(leat_config *config) {
    leat_config_ignore(config, "saturate");
    leat_config_ignore(config, "round_mode");
    return LEAT_OK;
}

static leat_status configure_cast(leat_config *config) {
    leat_config_require(config, "to");
    *(leat_dtype *)config->params = leat_config_dtype(
        config, "to", LEAT_FLOAT32, LEAT_ANY_DTYPE | LEAT_NIBBLES | LEAT_ONLY(LEAT_STRING));
    return ignore_rounding(config);
}

static leat_dim follow_cast(leat_dim value, leat_dtype to) {
    if (to == LEAT_BOOL)
        return leat_truth(leat_dim_differs(value, leat_dim_of(0)), leat_dim_is(value, 0));
    return leat_fit_element(value, to);
}

static leat_status cast_output(leat_inference *node, leat_dtype to) {
    leat_output_like(node, 0);
    node->outputs[0].dtype = to;

    leat_dim *elements = leat_track_output(node);
    for (int64_t i = 0; elements && i < leat_type_count(&node->outputs[0]).number; i++)
        elements[i] = follow_cast(leat_type_element(node->inputs[0], (size_t)i), to);
    return LEAT_OK;
}

static leat_status shape_cast(leat_inference *node) {
    return cast_output(node, *(const leat_dtype *)node->params);
}

static leat_status shape_cast_like(leat_inference *node) {
    return cast_output(node, node->inputs[1]->dtype);
}

/* Input 1 lends only its type, so its records pass wherever input 0 has as many. */
static int records_cast_like(const leat_inference *node, size_t input, int axis) {
    if (input == 0)
        return axis;

    const leat_type *output = &node->outputs[0];
    for (int own_axis = 0; own_axis < output->rank; own_axis++)
        if (leat_dim_equal(output->dims[own_axis], node->inputs[input]->dims[axis]))
            return own_axis;
    return LEAT_MIXES;
}

static leat_status run_cast(const leat_call *call, const leat_work *work) {
    const leat_array *input = call->inputs[0];
    const leat_array *output = call->outputs[0];
    const leat_span span = leat_elementwise_span(call, work);
    if ((input->dtype == LEAT_STRING) != (output->dtype == LEAT_STRING))
        return leat_cast_strings(work, input, output, span);

    leat_convert(output->dtype, leat_element_at(output, span.begin), input->dtype,
                 leat_element_at(input, span.begin), span.end - span.begin);
    return LEAT_OK;
}

static leat_status shape_bit_cast(leat_inference *node) {
    const leat_dtype from = node->inputs[0]->dtype, to = *(const leat_dtype *)node->params;
    if (leat_dtype_bits(from) != leat_dtype_bits(to))
        return LEAT_REFUSE(node, "input 0 is %s; expected a type of the size of %s",
                           leat_dtype_name(from), leat_dtype_name(to));
    leat_output_like(node, 0);
    node->outputs[0].dtype = to;
    return LEAT_OK;
}

static leat_status run_bit_cast(const leat_call *call, const leat_work *work) {
    const leat_array *output = call->outputs[0];
    const leat_span span = leat_elementwise_span(call, work);
    const void *x = leat_element_at(call->inputs[0], span.begin);
    void *y = leat_element_at(output, span.begin);

    if (output->dtype == LEAT_BOOL) /* which is only ever 0 or 1 */
        leat_convert(LEAT_BOOL, y, LEAT_UINT8, x, span.end - span.begin);
    else
        memmove(y, x, (span.end - span.begin) * leat_dtype_size(output->dtype));
    return LEAT_OK;
}

const leat_op leat_cast_ops[] = {
    {
        .name = "Cast",
        LEAT_ELEMENTWISE_WITH(LEAT_OP_STRINGS, 1, 1),
        .params_bytes = sizeof(leat_dtype),
        .configure = configure_cast,
        .shape = shape_cast,
        .records = leat_records_broadcast,
        .run = run_cast,
    },
    {
        .name = "CastLike",
        .since = 15,
        .min_inputs = 2,
        .max_inputs = 2,
        .facts = LEAT_OP_PURE | LEAT_OP_STRINGS | LEAT_OP_IN_PLACE,
        .configure = ignore_rounding,
        .shape = shape_cast_like,
        .records = records_cast_like,
        .tiles = leat_tiles_of_output,
        .run = run_cast,
    },
    {
        .name = "BitCast",
        .since = 26,
        LEAT_ELEMENTWISE(1, 1),
        .params_bytes = sizeof(leat_dtype),
        .configure = configure_cast,
        .shape = shape_bit_cast,
        .records = leat_records_broadcast,
        .run = run_bit_cast,
    },
    {0},
};
