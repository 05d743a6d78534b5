/* Trilu, which keeps a triangle of each matrix and zeroes the rest. */
#include "kernels/ops/common/moves.h"

typedef struct trilu_params {
    bool upper;
} trilu_params;

static leat_status trilu_configure(leat_config *config) {
    trilu_params *params = config->params;
    params->upper = leat_config_int(config, "upper", 1) != 0;
    return LEAT_OK;
}

static leat_status trilu_shape(leat_inference *node) {
    LEAT_TRY(leat_expect_rank(node, 0, 2, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_ONLY(LEAT_INT64)));
    LEAT_TRY(leat_expect_scalar(node, 1));
    leat_output_like(node, 0);
    return LEAT_OK;
}

static int trilu_records(const leat_inference *node, size_t input, int axis) {
    return input == 0 && axis < node->inputs[0]->rank - 2 ? axis : LEAT_MIXES;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most) {
    return value < least ? least : value > most ? most : value;
}

static leat_status trilu_run(const leat_call *call, const leat_work *work) {
    const trilu_params *params = call->params;
    const leat_array *x = call->inputs[0], *k = leat_input(call, 1), *y = call->outputs[0];
    int64_t height = y->dims[y->rank - 2], width = y->dims[y->rank - 1];
    int64_t diagonal = k ? clamp(*(const int64_t *)k->data, -height, width) : 0;
    size_t element_bytes = leat_dtype_size(y->dtype), row_bytes = (size_t)width * element_bytes;

    leat_span rows = leat_work_rows(work, y, (size_t)width);
    for (size_t row = rows.begin; row < rows.end; row++) {
        int64_t edge = clamp((int64_t)row % height + diagonal + !params->upper, 0, width);
        size_t left_bytes = (size_t)edge * element_bytes;
        const char *from = (const char *)x->data + row * row_bytes;
        char *to = (char *)y->data + row * row_bytes;

        if (params->upper) {
            memset(to, 0, left_bytes);
            memcpy(to + left_bytes, from + left_bytes, row_bytes - left_bytes);
        } else {
            memcpy(to, from, left_bytes);
            memset(to + left_bytes, 0, row_bytes - left_bytes);
        }
    }
    return LEAT_OK;
}

const leat_op leat_trilu_ops[] = {
    {.name = "Trilu",
     .since = 14,
     .min_inputs = 1,
     .max_inputs = 2,
     .facts = LEAT_OP_PURE,
     .params_bytes = sizeof(trilu_params),
     .configure = trilu_configure,
     .shape = trilu_shape,
     .records = trilu_records,
     .tiles = leat_tiles_of_output,
     .run = trilu_run},
    {0},
};
