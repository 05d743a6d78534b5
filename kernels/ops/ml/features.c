/* Scaler, Normalizer, Imputer and Binarizer; and the table of all that prepares features. For any
 * type, these four widen a block of rows to 64 bits, change them in place, and narrow them again.
 */
#include "kernels/cpu/cpu.h"
#include "kernels/ops/ml/columns.h"
#include "kernels/ops/ml/encoders.h"
#include "kernels/ops/ml/sparse.h"

#include <float.h>
#include <math.h>

typedef enum norm_kind {
    BY_MAX,
    BY_L1,
    BY_L2,
} norm_kind;

/* Each list has an element for every column, or one for all. */
typedef struct feature_params {
    leat_array offsets, scales;
    norm_kind norm;
    leat_array fillings;
    float missing_real;
    int64_t missing_integer;
    float threshold;
} feature_params;

typedef struct recipe {
    void (*change)(const leat_call *call, void *row, size_t width);
    void (*on_floats)(const leat_call *call, const float *x, float *y, size_t width); /* or NULL */
    bool keeps_dtype; /* or else it gives float32 */
} recipe;

static size_t step_of(const leat_array *list) {
    return list->count > 1;
}

/* ---- Scaler ---- */

static leat_array list_or(leat_config *config, const char *name, const float *fallback) {
    leat_array list = LEAT_CONFIG_LIST(config, LEAT_ONLY(LEAT_FLOAT32), name);
    return list.count > 0 ? list : (leat_array){(void *)fallback, 1, LEAT_FLOAT32, 1, {1}};
}

static leat_status configure_scaler(leat_config *config) {
    static const float zero = 0, one = 1;
    feature_params *params = config->params;
    params->offsets = list_or(config, "offset", &zero);
    params->scales = list_or(config, "scale", &one);
    return LEAT_OK;
}

/* It rounds as float32 would, since the next node may compare the result with a threshold. */
static void scale(const leat_call *call, void *row, size_t width) {
    const feature_params *params = call->params;
    const float *offsets = params->offsets.data, *scales = params->scales.data;
    size_t offset_step = step_of(&params->offsets), scale_step = step_of(&params->scales);
    bool is_wide = call->inputs[0]->dtype == LEAT_FLOAT64;

    double *x = row;
    for (size_t i = 0; i < width; i++) {
        float offset = offsets[i * offset_step], factor = scales[i * scale_step];
        x[i] = is_wide ? (x[i] - offset) * factor : ((float)x[i] - offset) * factor;
    }
}

static void scale_floats(const leat_call *call, const float *x, float *y, size_t width) {
    const feature_params *params = call->params;
    call->cpu->arithmetic(LEAT_SUB, x, 1, params->offsets.data, step_of(&params->offsets), y,
                          width);
    call->cpu->arithmetic(LEAT_MUL, y, 1, params->scales.data, step_of(&params->scales), y, width);
}

/* ---- Normalizer ---- */

static leat_status configure_normalizer(leat_config *config) {
    static const char *const words[] = {"MAX", "L1", "L2", NULL};
    ((feature_params *)config->params)->norm = (norm_kind)leat_config_word(config, "norm", words);
    return LEAT_OK;
}

static double norm_of(norm_kind kind, const double *x, size_t width) {
    double norm = kind == BY_MAX ? -INFINITY : 0;
    for (size_t i = 0; i < width; i++) {
        if (kind == BY_MAX)
            norm = x[i] > norm ? x[i] : norm;
        else
            norm += kind == BY_L1 ? fabs(x[i]) : x[i] * x[i];
    }
    return kind == BY_L2 ? sqrt(norm) : norm;
}

static void normalize(const leat_call *call, void *row, size_t width) {
    double *x = row, norm = norm_of(((const feature_params *)call->params)->norm, x, width);
    for (size_t i = 0; norm != 0 && i < width; i++)
        x[i] /= norm;
}

/* The sum of sizes or of squares, in lanes. */
static double add_up(norm_kind kind, const float *x, size_t width) {
    double lanes[LEAT_ZERO_RUN] = {0}, total = 0;
    size_t at = leat_skip_zero_runs(x, 0, width);
    for (; at + LEAT_ZERO_RUN <= width; at = leat_skip_zero_runs(x, at + LEAT_ZERO_RUN, width)) {
#pragma omp simd
        for (size_t i = 0; i < LEAT_ZERO_RUN; i++)
            lanes[i] += (double)x[at + i] * (kind == BY_L1 ? copysignf(1, x[at + i]) : x[at + i]);
    }
    for (size_t i = 0; at > 0 && i < LEAT_ZERO_RUN; i++)
        total += lanes[i];
    for (; at < width; at++)
        total += kind == BY_L1 ? fabsf(x[at]) : (double)x[at] * x[at];
    return total;
}

static float highest_of(const float *x, size_t width) {
    float highest = -INFINITY;
    for (size_t i = 0; i < width; i++)
        highest = x[i] > highest ? x[i] : highest;
    return highest;
}

static void normalize_floats(const leat_call *call, const float *x, float *y, size_t width) {
    norm_kind kind = ((const feature_params *)call->params)->norm;
    double norm = kind == BY_MAX ? highest_of(x, width) : add_up(kind, x, width);
    norm = norm == 0 ? 1 : kind == BY_L2 ? sqrt(norm) : norm;
    if (fabs(norm) >= FLT_MIN && fabs(norm) <= FLT_MAX) {
        call->cpu->arithmetic(LEAT_DIV, x, 1, &(float){(float)norm}, 0, y, width);
        return;
    }
    for (size_t i = 0; i < width; i++)
        y[i] = (float)(x[i] / norm);
}

/* ---- Imputer ---- */

static leat_status configure_imputer(leat_config *config) {
    feature_params *params = config->params;
    params->missing_real = leat_config_float(config, "replaced_value_float", 0);
    params->missing_integer = leat_config_int(config, "replaced_value_int64", 0);
    params->fillings = LEAT_CONFIG_LIST(config, LEAT_ONLY(LEAT_FLOAT32) | LEAT_ONLY(LEAT_INT64),
                                        "imputed_value_floats", "imputed_value_int64s");
    LEAT_TRY(config->status);
    return params->fillings.count > 0 ? LEAT_OK : LEAT_REJECT(config, "it has no values to impute");
}

static void impute(const leat_call *call, void *row, size_t width) {
    const feature_params *params = call->params;
    size_t step = step_of(&params->fillings);
    if (params->fillings.dtype == LEAT_INT64) {
        const int64_t *fillings = params->fillings.data;
        int64_t *x = row;
        for (size_t i = 0; i < width; i++)
            x[i] = x[i] == params->missing_integer ? fillings[i * step] : x[i];
        return;
    }

    const float *fillings = params->fillings.data;
    double *x = row, missing = params->missing_real;
    for (size_t i = 0; i < width; i++)
        if (isnan(missing) ? isnan(x[i]) : x[i] == missing)
            x[i] = fillings[i * step];
}

static inline float fill_gap(float x, float missing, float filling) {
    return (isnan(missing) ? isnan(x) : x == missing) ? filling : x;
}

static void impute_floats(const leat_call *call, const float *x, float *y, size_t width) {
    const feature_params *params = call->params;
    const float *fillings = params->fillings.data;
    float missing = params->missing_real, only = fillings[0];
    if (step_of(&params->fillings)) {
#pragma omp simd
        for (size_t i = 0; i < width; i++)
            y[i] = fill_gap(x[i], missing, fillings[i]);
    } else {
#pragma omp simd
        for (size_t i = 0; i < width; i++)
            y[i] = fill_gap(x[i], missing, only);
    }
}

/* ---- Binarizer ---- */

static leat_status configure_binarizer(leat_config *config) {
    ((feature_params *)config->params)->threshold = leat_config_float(config, "threshold", 0);
    return LEAT_OK;
}

static void binarize(const leat_call *call, void *row, size_t width) {
    double *x = row, threshold = ((const feature_params *)call->params)->threshold;
    for (size_t i = 0; i < width; i++)
        x[i] = x[i] > threshold;
}

/* ---- What the four share ---- */

static leat_status expect_columns(leat_inference *node, const leat_array *list) {
    const leat_type *x = node->inputs[0];
    leat_dim width = x->rank > 0 ? x->dims[x->rank - 1] : leat_dim_of(1);
    if (list->count > 1 && leat_dim_differs(width, leat_dim_of(list->dims[0])))
        return LEAT_REFUSE(node, "the input has shape %s; expected %zu features in a row",
                           leat_shape_phrase(x).chars, list->count);
    return LEAT_OK;
}

static leat_status shape(leat_inference *node) {
    const feature_params *params = node->params;
    leat_dtypes allowed = LEAT_NUMBERS;
    if (params->fillings.count > 0)
        allowed = params->fillings.dtype == LEAT_INT64 ? LEAT_INTEGERS : LEAT_FLOATS;
    LEAT_TRY(leat_expect_dtype(node, 0, allowed));
    LEAT_TRY(expect_columns(node, &params->offsets));
    LEAT_TRY(expect_columns(node, &params->scales));
    LEAT_TRY(expect_columns(node, &params->fillings));

    leat_output_like(node, 0);
    if (!((const recipe *)node->op->variant)->keeps_dtype)
        node->outputs[0].dtype = LEAT_FLOAT32;
    return LEAT_OK;
}

static int records(const leat_inference *node, size_t input, int axis) {
    const feature_params *params = node->params;
    bool minds_columns = ((const recipe *)node->op->variant)->change == normalize ||
                         step_of(&params->offsets) || step_of(&params->scales) ||
                         step_of(&params->fillings);
    return minds_columns ? leat_records_before_last_axis(node, input, axis) : axis;
}

static void choose(const leat_call *call, leat_choice *choice) {
    size_t count = leat_rows_at_once(call) * leat_row_width(call->inputs[0]);
    choice->scratch_bytes = leat_min_size(count, call->inputs[0]->count) * sizeof(double);
}

static void change_widened(const leat_call *call, leat_span span, double *room) {
    const feature_params *params = call->params;
    const leat_array *x = call->inputs[0], *y = call->outputs[0];
    leat_dtype wide = params->fillings.dtype == LEAT_INT64 ? LEAT_INT64 : LEAT_FLOAT64;
    size_t width = leat_row_width(x), step = leat_rows_at_once(call);

    for (size_t first = span.begin; first < span.end; first += step) {
        size_t count = leat_min_size(step, span.end - first) * width;
        leat_convert(wide, room, x->dtype, leat_element_at(x, first * width), count);
        for (size_t i = 0; i < count; i += width)
            ((const recipe *)call->op->variant)->change(call, room + i, width);
        leat_convert(y->dtype, leat_element_at(y, first * width), wide, room, count);
    }
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const recipe *how = call->op->variant;
    leat_span rows = leat_output_rows(call, work);
    if (!how->on_floats || call->inputs[0]->dtype != LEAT_FLOAT32) {
        change_widened(call, rows, work->scratch);
        return LEAT_OK;
    }

    const float *x = call->inputs[0]->data;
    float *y = call->outputs[0]->data;
    size_t width = leat_row_width(call->inputs[0]);
    for (size_t row = rows.begin; row < rows.end; row++)
        how->on_floats(call, x + row * width, y + row * width, width);
    return LEAT_OK;
}

/* ---- The table ---- */

static int vectorizer_records(const leat_inference *node, size_t input, int axis) {
    return axis == 0 ? leat_records_before_last_axis(node, input, axis) : LEAT_MIXES;
}

#define ML_OP(op_name, least_inputs, most_inputs)                                                  \
    .name = (op_name), .domain = LEAT_ML_DOMAIN, .min_inputs = (least_inputs),                     \
    .max_inputs = (most_inputs)

#define CHANGE(op_name, configure_fn, ...)                                                         \
    {                                                                                              \
        ML_OP(op_name, 1, 1), .facts = LEAT_OP_PURE, .variant = &(const recipe){__VA_ARGS__},      \
                              .params_bytes = sizeof(feature_params), .configure = (configure_fn), \
                              .shape = shape, .records = records, .choose = choose,                \
                              .tiles = leat_tiles_of_output, .run = run,                           \
    }

#define ENCODER(op_name, since_opset, until_opset, configure_fn)                                   \
    {                                                                                              \
        ML_OP(op_name, 1, 1), .since = (since_opset), .until = (until_opset),                      \
                              .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,                             \
                              .params_bytes = sizeof(leat_encoder), .configure = (configure_fn),   \
                              .shape = leat_encoder_shape, .records = leat_encoder_records,        \
                              .tiles = leat_encoder_tiles, .run = leat_encoder_run,                \
    }

const leat_op leat_features_ops[] = {
    CHANGE("Scaler", configure_scaler, scale, scale_floats, false),
    CHANGE("Normalizer", configure_normalizer, normalize, normalize_floats, false),
    CHANGE("Imputer", configure_imputer, impute, impute_floats, true),
    CHANGE("Binarizer", configure_binarizer, binarize, NULL, true),
    ENCODER("LabelEncoder", 1, 1, leat_configure_class_encoder),
    ENCODER("LabelEncoder", 2, 0, leat_configure_label_encoder),
    ENCODER("CategoryMapper", 1, 0, leat_configure_category_mapper),
    {
        ML_OP("OneHotEncoder", 1, 1),
        .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
        .params_bytes = sizeof(leat_one_hot_encoder),
        .configure = leat_configure_one_hot_encoder,
        .shape = leat_one_hot_encoder_shape,
        .records = leat_encoder_records,
        .tiles = leat_encoder_tiles,
        .run = leat_one_hot_encoder_run,
    },
    {
        ML_OP("ArrayFeatureExtractor", 2, 2),
        .facts = LEAT_OP_PURE | LEAT_OP_STRINGS,
        .shape = leat_extractor_shape,
        .records = leat_extractor_records,
        .tiles = leat_tiles_of_output,
        .run = leat_extractor_run,
    },
    {
        ML_OP("FeatureVectorizer", 1, LEAT_ANY_COUNT),
        .facts = LEAT_OP_PURE,
        .params_bytes = sizeof(leat_ints),
        .configure = leat_configure_vectorizer,
        .shape = leat_vectorizer_shape,
        .records = vectorizer_records,
        .tiles = leat_tiles_of_output,
        .run = leat_vectorizer_run,
    },
    {
        ML_OP("ZipMap", 1, 1),
        .facts = LEAT_OP_PURE | LEAT_OP_VIEW,
        .params_bytes = sizeof(leat_array),
        .configure = leat_configure_zip_map,
        .shape = leat_zip_map_shape,
        .records = leat_records_before_last_axis,
    },
    {0},
};
