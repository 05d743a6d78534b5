#include "kernels/ops/random.h"

#include "kernels/ops/moves.h"

#include <math.h>

leat_status leat_random_shape(leat_inference *node) {
    const leat_random_params *params = node->params;
    leat_list shape;
    LEAT_TRY(leat_expect_shape_list(node, 0, &shape));

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = params->dtype, .rank = (int)shape.count};
    for (size_t axis = 0; axis < shape.count; axis++)
        y->dims[axis] = leat_list_item(&shape, axis);
    return LEAT_OK;
}

/* The output of the SplitMix64 generator, that many steps after a seed. */
static uint64_t bits_at(uint64_t seed, uint64_t steps) {
    uint64_t bits = seed + (steps + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static double fraction_at(uint64_t seed, uint64_t steps) {
    return (double)(bits_at(seed, steps) >> 11) * 0x1p-53;
}

/* By Box and Muller's transform. */
static double normal_at(uint64_t seed, uint64_t position) {
    double radius = sqrt(-2 * log(1 - fraction_at(seed, 2 * position)));
    return radius * cos(2 * M_PI * fraction_at(seed, 2 * position + 1));
}

leat_status leat_random_run(const leat_call *call, const leat_work *work) {
    const leat_random_params *params = call->params;
    const leat_array *y = call->outputs[0];
    const uint64_t seed = bits_at(params->key, 0); /* so that like keys start far apart */

    leat_span span = leat_work_elements(work, y);
    for (size_t i = span.begin; i < span.end; i++) {
        double draw = normal_at(seed, i);
        leat_store_double(y->dtype, y->data, i, draw * params->scale + params->shift);
    }
    return LEAT_OK;
}
