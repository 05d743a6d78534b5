/* The random operators. Each expands into Random, a tensor of draws of the shape in its input.
 *
 * No generator has a state. An element is a function of the node's key, the call's origin and its
 * own place in its record, so neither the workers nor the slices change it. */
#include "kernels/ops/composite/random.h"

#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/composite/composite.h"
#include "kernels/origin.h"
#include "kernels/registry.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* ---- ONNX's operators ---- */

static leat_status shape_like(leat_inference *node) {
    leat_output_like(node, 0);
    return leat_expect_dtype_setting(node, "dtype", LEAT_FLOATS, &node->outputs[0].dtype);
}

static leat_status shape_stated(leat_inference *node) {
    leat_ints shape = leat_composite_setting(node->params, "shape")->ints;
    LEAT_TRY(leat_expect_output_rank(node, (int64_t)shape.count));

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = LEAT_FLOAT32, .rank = (int)shape.count};
    for (int axis = 0; axis < y->rank; axis++) {
        if (shape.items[axis] < 0)
            return LEAT_REFUSE(node, "shape has %" PRId64 "; expected sizes", shape.items[axis]);
        y->dims[axis] = leat_dim_of(shape.items[axis]);
    }
    return leat_expect_dtype_setting(node, "dtype", LEAT_FLOATS, &y->dtype);
}

static leat_status shape_bernoulli(leat_inference *node) {
    LEAT_TRY(leat_shape_like_first(node));
    return leat_expect_dtype_setting(node, "dtype", LEAT_NUMBERS | LEAT_ONLY(LEAT_BOOL),
                                     &node->outputs[0].dtype);
}

static leat_status shape_multinomial(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, 0, 2, 2));
    LEAT_TRY(leat_expect_at_least(node, "sample_size", 1));

    leat_type *y = &node->outputs[0];
    leat_dim samples = leat_dim_of(leat_rule_setting(node, "sample_size"));
    *y = (leat_type){LEAT_INT32, 2, .dims = {node->inputs[0]->dims[0], samples}};
    return leat_expect_dtype_setting(node, "dtype", LEAT_INDICES, &y->dtype);
}

/* ---- Random ---- */

static leat_status shape_random(leat_inference *node) {
    const leat_random_params *params = node->params;
    leat_list shape;
    LEAT_TRY(leat_expect_shape_list(node, 0, &shape));

    leat_type *y = &node->outputs[0];
    *y = (leat_type){.dtype = params->dtype, .rank = (int)shape.count};
    for (size_t axis = 0; axis < shape.count; axis++)
        y->dims[axis] = leat_list_item(&shape, axis);
    return LEAT_OK;
}

/* The type holds it exactly, so it is never rounded to 0 or 1, whose logarithm may be taken. */
static double fraction_at(uint64_t key, uint64_t position, leat_dtype dtype) {
    static const int digits[] = {[LEAT_FLOAT16] = 11,
                                 [LEAT_BFLOAT16] = 8,
                                 [LEAT_FLOAT32] = FLT_MANT_DIG,
                                 [LEAT_FLOAT64] = DBL_MANT_DIG};
    uint64_t odd = leat_subkey(key, position) >> (64 - digits[dtype]) | 1;
    return (double)odd / (double)((uint64_t)1 << digits[dtype]);
}

/* By Box and Muller's transform. */
static double normal_at(uint64_t key, uint64_t position) {
    double radius = sqrt(-2 * log(fraction_at(key, 2 * position, LEAT_FLOAT64)));
    return radius * cos(2 * M_PI * fraction_at(key, 2 * position + 1, LEAT_FLOAT64));
}

static uint64_t key_of_record(const leat_call *call, size_t index) {
    const leat_random_params *params = call->params;
    const leat_origin *origin = call->origin;
    uint64_t node_key = leat_subkey(params->has_seed ? 0 : origin->entropy, params->key);
    return leat_subkey(leat_subkey(node_key, origin->turn), origin->first_record + index);
}

static leat_status run_random(const leat_call *call, const leat_work *work) {
    const leat_random_params *params = call->params;
    const leat_array *y = call->outputs[0];
    size_t each = y->count / call->origin->record_count;

    leat_span span = leat_work_elements(work, y);
    for (size_t i = span.begin; i < span.end;) {
        uint64_t key = key_of_record(call, i / each);
        for (size_t place = i % each; place < each && i < span.end; place++, i++) {
            double draw =
                params->is_normal ? normal_at(key, place) : fraction_at(key, place, y->dtype);
            leat_store_double(y->dtype, y->data, i, draw * params->scale + params->shift);
        }
    }
    return LEAT_OK;
}

/* ---- PickClasses: for each of a row's fractions, the class at which the probabilities of that
 * row's logits add up to it. A tile is a row. ---- */

enum {
    LOGITS,
    FRACTIONS
};

static leat_status shape_picked(leat_inference *node) {
    leat_output_like(node, FRACTIONS);
    node->outputs[0].dtype = LEAT_INT64;
    return LEAT_OK;
}

static size_t class_count(const leat_call *call) {
    return (size_t)call->inputs[LOGITS]->dims[1];
}

static void choose_picked(const leat_call *call, leat_choice *choice) {
    choice->scratch_bytes = leat_saturating_mul(class_count(call), sizeof(double));
}

static size_t tiles_picked(const leat_call *call, int phase) {
    (void)phase;
    return (size_t)call->outputs[0]->dims[0];
}

/* Writes the running sums of the row's weights, and gives the last. That is NaN if a logit is NaN
 * or +inf, or all are -inf. */
static double add_up_weights(const leat_call *call, size_t row, double *sums) {
    size_t count = class_count(call);
    double highest = -INFINITY, total = 0;
    for (size_t i = 0; i < count; i++) {
        sums[i] = leat_real_at(call->inputs[LOGITS], row * count + i);
        highest = fmax(highest, sums[i]);
    }
    for (size_t i = 0; i < count; i++)
        sums[i] = total += exp(sums[i] - highest);
    return total;
}

/* For a level above 0 that the last sum reaches; so a class without weight is never found. */
static size_t first_to_reach(const double *sums, size_t count, double level) {
    size_t low = 0, high = count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sums[middle] < level)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static leat_status run_picked(const leat_call *call, const leat_work *work) {
    const double *fractions = call->inputs[FRACTIONS]->data;
    int64_t *classes = call->outputs[0]->data;
    size_t samples = (size_t)call->outputs[0]->dims[1];

    for (size_t row = work->begin; row < work->end; row++) {
        double total = add_up_weights(call, row, work->scratch);
        if (!(total > 0))
            return LEAT_REFUSE(work, "a row of logits has NaN or +inf, or nothing above -inf; "
                                     "expected a class that can be drawn");
        for (size_t i = row * samples; i < (row + 1) * samples; i++)
            classes[i] =
                (int64_t)first_to_reach(work->scratch, class_count(call), fractions[i] * total);
    }
    return LEAT_OK;
}

/* ---- Descriptors ---- */

#define DRAWS LEAT_INT_SETTING("dtype", 0), LEAT_FLOAT_SETTING("seed", 0)
#define NORMAL DRAWS, LEAT_FLOAT_SETTING("mean", 0), LEAT_FLOAT_SETTING("scale", 1)
#define UNIFORM DRAWS, LEAT_FLOAT_SETTING("low", 0), LEAT_FLOAT_SETTING("high", 1)

const leat_op leat_random_ops[] = {
    {"RandomNormal", LEAT_COMPOSITE(shape_stated, 0, 0, NORMAL, LEAT_INTS_SETTING("shape"))},
    {"RandomUniform", LEAT_COMPOSITE(shape_stated, 0, 0, UNIFORM, LEAT_INTS_SETTING("shape"))},
    {"RandomNormalLike", LEAT_COMPOSITE(shape_like, 1, 1, NORMAL)},
    {"RandomUniformLike", LEAT_COMPOSITE(shape_like, 1, 1, UNIFORM)},
    {"Bernoulli", .since = 15, LEAT_COMPOSITE(shape_bernoulli, 1, 1, DRAWS)},
    {"Multinomial",
     LEAT_COMPOSITE(shape_multinomial, 1, 1, DRAWS, LEAT_INT_SETTING("sample_size", 1))},
    {
        .name = "Random",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 1,
        .max_inputs = 1,
        .facts = LEAT_OP_DRAWS,
        .shape_inputs = LEAT_INPUT(0),
        .params_bytes = sizeof(leat_random_params),
        .shape = shape_random,
        .tiles = leat_tiles_of_output,
        .run = run_random,
    },
    {
        .name = "PickClasses",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 2,
        .max_inputs = 2,
        .facts = LEAT_OP_PURE,
        .shape = shape_picked,
        .records = leat_records_first_axis_of_all,
        .choose = choose_picked,
        .tiles = tiles_picked,
        .run = run_picked,
    },
    {0},
};
