/* Resize and Upsample: their attributes and rules. Scales and coordinates are worked out in
 * float32, as ONNX Runtime's are, since the rounding decides sizes and nearest pixels. */
#include "kernels/ops/image/resize.h"

#include "kernels/ops/common/moves.h"

#include <math.h>

/* A scale that is a whole number of these parts is applied exactly, so to a symbol too. */
enum {
    SCALE_PARTS = 256
};

/* ---- Attributes ---- */

static leat_interpolation read_interpolation(leat_config *config) {
    static const char *const modes[] = {"nearest", "linear", "cubic", NULL};
    return (leat_interpolation)leat_config_word(config, "mode", modes);
}

static leat_status configure_early(leat_config *config) {
    leat_resize_params *params = config->params;
    *params = (leat_resize_params){read_interpolation(config), LEAT_ASYMMETRIC, LEAT_UP_IF_SHRUNK,
                                   .cubic_a = -0.75F, .scales_input = 1};
    if (config->op->max_inputs == 1) {
        leat_config_require(config, "scales");
        params->scales = leat_config_floats(config, "scales");
    }
    return LEAT_OK;
}

static leat_status configure(leat_config *config) {
    static const char *const coordinates[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
        "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};

    leat_resize_params *params = config->params;
    params->interpolation = read_interpolation(config);
    params->coordinates =
        (leat_coordinates)leat_config_word(config, "coordinate_transformation_mode", coordinates);
    params->rounding = (leat_rounding)leat_config_word(config, "nearest_mode", roundings);
    params->policy =
        (leat_aspect_policy)leat_config_word(config, "keep_aspect_ratio_policy", policies);
    params->antialias = leat_config_int(config, "antialias", 0) != 0;
    params->excludes_outside = leat_config_int(config, "exclude_outside", 0) != 0;
    params->disputes_corners = params->coordinates == LEAT_ALIGN_CORNERS && config->opset >= 19;
    params->cubic_a = leat_config_float(config, "cubic_coeff_a", -0.75F);
    params->extrapolation = leat_config_float(config, "extrapolation_value", 0);
    params->axes = leat_config_ints(config, "axes");
    params->scales_input = LEAT_RESIZE_SCALES;
    return LEAT_OK;
}

/* ---- What the lists ask for ---- */

typedef struct request {
    const leat_resize_params *params;
    const leat_type *x;
    size_t count;                 /* of the axes that are named */
    leat_type scales, sizes, roi; /* zeroed if left out or empty */
} request;

static leat_type unless_empty(const leat_type *type) {
    return type && !leat_dim_is(leat_type_count(type), 0) ? *type : (leat_type){0};
}

static request request_of(const leat_inference *node) {
    const leat_resize_params *params = node->params;
    request asked = {
        params,
        node->inputs[0],
        .count = params->axes.count ? params->axes.count : (size_t)node->inputs[0]->rank,
        .scales = unless_empty(leat_input_type(node, params->scales_input)),
        .sizes = unless_empty(leat_input_type(node, LEAT_RESIZE_SIZES)),
    };
    if (params->scales.count)
        asked.scales = (leat_type){LEAT_FLOAT32,
                                   1,
                                   {leat_dim_of((int64_t)params->scales.count)},
                                   .data = params->scales.items};
    if (params->coordinates == LEAT_TF_CROP)
        asked.roi = unless_empty(leat_input_type(node, LEAT_RESIZE_ROI));
    return asked;
}

static int axis_of(const request *asked, size_t index) {
    leat_ints axes = asked->params->axes;
    int rank = asked->x->rank;
    int axis = axes.count ? leat_resolve_axis(axes.items[index], rank) : (int)index;
    return !asked->params->channels_last || axis == 0 ? axis : axis == 1 ? rank - 1 : axis - 1;
}

static float real_at(const leat_type *list, size_t index) {
    return (float)leat_load_double(list->dtype, list->data, index);
}

/* The one scale that keeps the aspect ratio. False if it is not known yet. */
static bool find_common_scale(const request *asked, float *scale) {
    bool takes_least = asked->params->policy == LEAT_NOT_LARGER;
    *scale = takes_least ? INFINITY : 0;
    for (size_t i = 0; i < asked->count; i++) {
        leat_dim from = asked->x->dims[axis_of(asked, i)], to = leat_type_element(&asked->sizes, i);
        if (!leat_dim_is_number(from) || !leat_dim_is_number(to))
            return false;
        float ratio = from.number ? (float)to.number / (float)from.number : 1;
        *scale = takes_least ? fminf(*scale, ratio) : fmaxf(*scale, ratio);
    }
    return true;
}

void leat_resize_axes(const leat_call *call, leat_resize_axis axes[LEAT_MAX_RANK]) {
    leat_type types[LEAT_RESIZE_INPUT_COUNT] = {0};
    const leat_type *inputs[LEAT_RESIZE_INPUT_COUNT] = {types};
    for (size_t i = 0; i < call->input_count; i++) {
        if (!call->inputs[i])
            continue;
        types[i] = leat_type_of_array(call->inputs[i]);
        inputs[i] = &types[i];
    }
    request asked = request_of(
        &(leat_inference){call->op, call->params, inputs, .input_count = call->input_count});

    for (int axis = 0; axis < LEAT_MAX_RANK; axis++)
        axes[axis] = (leat_resize_axis){1, 0, 1};
    for (size_t i = 0; i < asked.count; i++) {
        int axis = axis_of(&asked, i);
        if (asked.scales.dtype)
            axes[axis].scale = real_at(&asked.scales, i);
        else if (asked.params->policy == LEAT_STRETCH)
            axes[axis].scale =
                (float)call->outputs[0]->dims[axis] / (float)call->inputs[0]->dims[axis];
        else
            find_common_scale(&asked, &axes[axis].scale);

        if (asked.roi.dtype) {
            axes[axis].start = real_at(&asked.roi, i);
            axes[axis].end = real_at(&asked.roi, asked.count + i);
        }
    }
}

/* ---- Rules ---- */

static leat_status size_of_real(leat_inference *node, float real, leat_dim *size) {
    if (!(real < 0x1p63F))
        return LEAT_REFUSE(node, "a dimension of the result does not fit 64 bits");
    *size = leat_dim_of((int64_t)real);
    return LEAT_OK;
}

static leat_status scale_size(leat_inference *node, float scale, leat_dim *size) {
    if (!(scale > 0))
        return LEAT_REFUSE(node, "a scale is %g; expected more than 0", scale);

    float exact = (float)size->number * scale;
    if (((const leat_resize_params *)node->params)->disputes_corners && leat_dim_is_number(*size) &&
        exact != floorf(exact))
        return LEAT_FAIL(node->error, LEAT_UNSUPPORTED,
                         "\"align_corners\" with a scaled size of %g is not supported, since "
                         "ONNX's releases disagree on it; give sizes, not scales",
                         exact);

    float parts = scale * SCALE_PARTS;
    if (parts == floorf(parts) && parts < 0x1p31F) {
        int64_t common = (int64_t)parts & -(int64_t)parts; /* its greatest power of 2 */
        common = common < SCALE_PARTS ? common : SCALE_PARTS;
        LEAT_TRY(leat_grow_size(node, leat_dim_mul, size, leat_dim_of((int64_t)parts / common)));
        *size = leat_dim_div(*size, leat_dim_of(SCALE_PARTS / common));
        return LEAT_OK;
    }
    if (leat_dim_is_number(*size))
        return size_of_real(node, exact, size);
    *size = leat_dim_unknown();
    return LEAT_OK;
}

static leat_status resize_axis(leat_inference *node, const request *asked, size_t index,
                               leat_dim *size) {
    if (asked->scales.data)
        return scale_size(node, real_at(&asked->scales, index), size);

    leat_dim given = *size;
    *size = leat_dim_unknown();
    if (asked->scales.dtype)
        return LEAT_OK;

    float scale;
    if (asked->params->policy == LEAT_STRETCH)
        *size = leat_type_element(&asked->sizes, index);
    else if (find_common_scale(asked, &scale))
        LEAT_TRY(size_of_real(node, roundf(scale * (float)given.number), size));

    if (leat_dim_is(given, 0) && leat_dim_differs(*size, given))
        return LEAT_REFUSE(node, "an empty axis cannot be resized to %s",
                           leat_dim_phrase(*size).chars);
    return LEAT_OK;
}

static leat_status expect_count(leat_inference *node, const leat_type *list, const char *name,
                                size_t count, bool *is_sized) {
    if (!list->dtype)
        return LEAT_OK;
    leat_dim length = leat_type_count(list);
    *is_sized &= leat_dim_is_number(length);
    if (leat_dim_is_number(length) && length.number != (int64_t)count)
        return LEAT_REFUSE(node, "%s has length %s; expected %zu", name,
                           leat_dim_phrase(length).chars, count);
    return LEAT_OK;
}

static leat_status expect_inputs(leat_inference *node) {
    const leat_resize_params *params = node->params;
    LEAT_TRY(leat_expect_dtype(
        node, 0, params->interpolation == LEAT_NEAREST ? LEAT_ANY_DTYPE : LEAT_NUMBERS));
    LEAT_TRY(leat_expect_rank(node, 0, 1, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_dtype(node, LEAT_RESIZE_ROI, LEAT_FLOATS));
    LEAT_TRY(leat_expect_dtype(node, LEAT_RESIZE_SCALES, LEAT_FLOATS));

    unsigned named;
    leat_list sizes, axes = leat_input_list(node, LEAT_RESIZE_INPUT_COUNT, params->axes);
    LEAT_TRY(leat_expect_axes(node, &axes, node->inputs[0]->rank, &named));
    LEAT_TRY(leat_expect_list(node, LEAT_RESIZE_SIZES, LEAT_NO_ATTRIBUTE, &sizes));
    return leat_expect_sizes(node, &sizes, "sizes");
}

static leat_status shape(leat_inference *node) {
    LEAT_TRY(expect_inputs(node));

    bool is_sized = true;
    request asked = request_of(node);
    LEAT_TRY(expect_count(node, &asked.scales, "scales", asked.count, &is_sized));
    LEAT_TRY(expect_count(node, &asked.sizes, "sizes", asked.count, &is_sized));
    LEAT_TRY(expect_count(node, &asked.roi, "roi", 2 * asked.count, &is_sized));
    if (is_sized && !asked.scales.dtype == !asked.sizes.dtype)
        return LEAT_REFUSE(node, "it has %s; expected one of them",
                           asked.sizes.dtype ? "both scales and sizes"
                                             : "neither scales nor sizes");

    leat_output_like(node, 0);
    for (size_t i = 0; i < asked.count; i++) {
        leat_dim *size = &node->outputs[0].dims[axis_of(&asked, i)];
        if (is_sized)
            LEAT_TRY(resize_axis(node, &asked, i, size));
        else
            *size = leat_dim_unknown();
    }
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    return request_of(node).roi.dtype ? LEAT_MIXES
                                      : leat_records_where_size_is_kept(node, input, axis);
}

#define RESIZE(least, most)                                                                        \
    .min_inputs = (least), .max_inputs = (most), .facts = LEAT_OP_PURE,                            \
    .phase_count = LEAT_RESIZE_PHASE_COUNT, .shape_inputs = LEAT_INPUT(LEAT_RESIZE_SIZES),         \
    .params_bytes = sizeof(leat_resize_params), .shape = shape, .records = records,                \
    .choose = leat_resize_choose, .tiles = leat_resize_tiles, .run = leat_resize_run

const leat_op leat_resize_ops[] = {
    {.name = "Upsample", .since = 7, .until = 8, .configure = configure_early, RESIZE(1, 1)},
    {.name = "Upsample", .since = 9, .configure = configure_early, RESIZE(2, 2)},
    {.name = "Resize", .since = 10, .until = 10, .configure = configure_early, RESIZE(2, 2)},
    {.name = "Resize", .since = 11, .configure = configure, RESIZE(1, LEAT_RESIZE_INPUT_COUNT)},
    {0},
};
