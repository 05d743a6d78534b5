/* Rotary embeddings. */
#include "kernels/ops/attention/decoding.h"
#include "kernels/ops/common/moves.h"
#include "kernels/registry.h"
#include "kernels/rules.h"

enum {
    RANK_WITH_HEADS = 4
};

static leat_status expect_angles(leat_inference *node, size_t input, leat_dim depth) {
    const leat_rotate_params *params = node->params;
    const leat_type *x = node->inputs[LEAT_ROTATE_X], *angles = node->inputs[input];
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_ONLY(LEAT_FLOAT32)));
    LEAT_TRY(leat_expect_rank(node, input, 3, 3));

    const leat_dim one = leat_dim_of(1), sizes[] = {x->dims[0], x->dims[x->rank - 2]};
    const leat_dim turned = leat_dim_mul(angles->dims[2], leat_dim_of(2));
    bool fits = !leat_dim_at_most(leat_dim_add(depth, one), turned);
    if (x->rank < RANK_WITH_HEADS && params->head_count == 0)
        fits &= leat_dim_differs(turned, leat_dim_of(0))
                    ? !leat_dim_differs(leat_dim_mul(leat_dim_div(depth, turned), turned), depth)
                    : !leat_dim_is_number(turned);
    for (int axis = 0; axis < 2; axis++)
        fits &= !leat_dim_differs(angles->dims[axis], sizes[axis]) ||
                !leat_dim_differs(angles->dims[axis], one);
    if (!fits)
        return LEAT_REFUSE(node, "angles of shape %s do not suit an input of %s",
                           leat_shape_phrase(angles).chars, leat_shape_phrase(x).chars);
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    const leat_rotate_params *params = node->params;
    const leat_type *x = node->inputs[LEAT_ROTATE_X];
    LEAT_TRY(leat_expect_dtype(node, LEAT_ROTATE_X, LEAT_ONLY(LEAT_FLOAT32)));
    LEAT_TRY(leat_expect_rank(node, LEAT_ROTATE_X, RANK_WITH_HEADS - 1, RANK_WITH_HEADS));

    leat_dim depth = x->dims[x->rank - 1];
    if (x->rank < RANK_WITH_HEADS && params->head_count > 0)
        LEAT_TRY(leat_expect_heads(node, LEAT_ROTATE_X, params->head_count, &depth));
    LEAT_TRY(expect_angles(node, LEAT_ROTATE_COSINES, depth));
    LEAT_TRY(leat_expect_shape(node, LEAT_ROTATE_SINES, node->inputs[LEAT_ROTATE_COSINES]));
    LEAT_TRY(leat_expect_same_dtype(node, LEAT_ROTATE_SINES, LEAT_ROTATE_COSINES));
    leat_output_like(node, LEAT_ROTATE_X);
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    leat_dim batch = node->inputs[LEAT_ROTATE_X]->dims[0];
    leat_dim angles = node->inputs[LEAT_ROTATE_COSINES]->dims[0];
    (void)input;
    return axis == 0 && (leat_dim_equal(angles, batch) || leat_dim_is(angles, 1)) ? 0 : LEAT_MIXES;
}

/* A pair's elements are `gap` apart, and pairs are `step` apart. */
static inline void turn_pairs(const float *restrict x, const float *cosines, const float *sines,
                              size_t count, size_t step, size_t gap, float *restrict y) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float real = x[i * step], imaginary = x[i * step + gap];
        y[i * step] = real * cosines[i] - imaginary * sines[i];
        y[i * step + gap] = real * sines[i] + imaginary * cosines[i];
    }
}

/* A row is one head at one position. */
static leat_status run(const leat_call *call, const leat_work *work) {
    const leat_rotate_params *params = call->params;
    const leat_array *x = call->inputs[LEAT_ROTATE_X], *cosines = call->inputs[LEAT_ROTATE_COSINES];
    bool has_heads_first = x->rank == RANK_WITH_HEADS;
    size_t length = (size_t)x->dims[x->rank - 2], pairs = (size_t)cosines->dims[2];
    size_t width = (size_t)x->dims[x->rank - 1];
    size_t depth = has_heads_first          ? width
                   : params->head_count > 0 ? width / (size_t)params->head_count
                                            : 2 * pairs;
    size_t heads = has_heads_first ? (size_t)x->dims[1] : width / depth;

    leat_span rows = leat_work_rows(work, x, depth);
    for (size_t row = rows.begin; row < rows.end; row++) {
        size_t record = cosines->dims[0] == 1 ? 0 : row / (heads * length);
        size_t position =
            cosines->dims[1] == 1 ? 0 : (has_heads_first ? row : row / heads) % length;
        size_t angle = (record * (size_t)cosines->dims[1] + position) * pairs;
        bool turns = has_heads_first || row % heads < heads - (size_t)params->still_count;
        size_t turned = turns ? 2 * pairs : 0;

        const float *from = leat_element_at(x, row * depth);
        float *to = leat_element_at(call->outputs[0], row * depth);
        memcpy(to + turned, from + turned, (depth - turned) * sizeof *to);
        if (turned == 0)
            continue;

        const float *c = leat_element_at(cosines, angle);
        const float *s = leat_element_at(call->inputs[LEAT_ROTATE_SINES], angle);
        if (params->is_interleaved)
            turn_pairs(from, c, s, pairs, 2, 1, to);
        else
            turn_pairs(from, c, s, pairs, 1, pairs, to);
    }
    return LEAT_OK;
}

const leat_op leat_rotate_ops[] = {
    {.name = "Rotate",
     .domain = LEAT_OWN_DOMAIN,
     .min_inputs = LEAT_ROTATE_INPUT_COUNT,
     .max_inputs = LEAT_ROTATE_INPUT_COUNT,
     .facts = LEAT_OP_PURE,
     .params_bytes = sizeof(leat_rotate_params),
     .shape = shape,
     .records = records,
     .tiles = leat_tiles_of_output,
     .run = run},
    {0},
};
