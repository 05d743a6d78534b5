#include "kernels/ops/ml/predictor.h"

#include "kernels/cpu/cpu.h"
#include "kernels/tuning.h"

#include <math.h>

leat_transform leat_config_transform(leat_config *config) {
    static const char *const words[] = {"NONE",         "SOFTMAX", "LOGISTIC",
                                        "SOFTMAX_ZERO", "PROBIT",  NULL};
    return (leat_transform)leat_config_word(config, "post_transform", words);
}

leat_status leat_config_labels(leat_config *config, const char *ints_name, leat_array *labels) {
    *labels = LEAT_CONFIG_LIST(config, LEAT_LABEL_DTYPES, ints_name, "classlabels_strings");
    LEAT_TRY(config->status);
    if (labels->count == 0)
        return LEAT_REJECT(config, "it has no classes; expected \"%s\" or \"classlabels_strings\"",
                           ints_name);
    return LEAT_OK;
}

/* ---- Shapes ---- */

static leat_status expect_features(leat_inference *node) {
    const leat_predictor *predictor = node->params;
    const leat_type *table = node->inputs[0];
    leat_dim width = table->dims[table->rank - 1];
    size_t needed = predictor->feature_count;
    if (!leat_dim_is_number(width) || (size_t)width.number == needed ||
        (predictor->allows_more_features && (size_t)width.number > needed))
        return LEAT_OK;
    return LEAT_REFUSE(node, "the input has shape %s; expected %s%zu features in a row",
                       leat_shape_phrase(table).chars,
                       predictor->allows_more_features ? "at least " : "", needed);
}

leat_status leat_predictor_shape(leat_inference *node) {
    const leat_predictor *predictor = node->params;
    const leat_type *table = node->inputs[0];
    LEAT_TRY(leat_expect_dtype(node, 0, predictor->keeps_dtype ? LEAT_FLOATS : LEAT_NUMBERS));
    LEAT_TRY(leat_expect_rank(node, 0, 1, 2));
    LEAT_TRY(expect_features(node));

    leat_dim rows = table->rank == 2 ? table->dims[0] : leat_dim_of(1);
    if (predictor->labels.count > 0) {
        if (node->output_count != 2)
            return LEAT_FAIL(node->error, LEAT_MALFORMED, "it has 1 output; expected 2");
        node->outputs[0] = (leat_type){.dtype = predictor->labels.dtype, .rank = 1, .dims = {rows}};
    }
    node->outputs[node->output_count - 1] = (leat_type){
        .dtype = predictor->keeps_dtype ? table->dtype : LEAT_FLOAT32,
        .rank = 2,
        .dims = {rows, leat_dim_of((int64_t)predictor->score_count)},
    };
    return LEAT_OK;
}

int leat_predictor_records(const leat_inference *node, size_t input, int axis) {
    return node->inputs[input]->rank == 2 && axis == 0 ? 0 : LEAT_MIXES;
}

/* ---- Rows ---- */

size_t leat_block_rows(size_t row_bytes) {
    size_t fitting = LEAT_PREDICTED_BYTES / leat_max_size(row_bytes, 1);
    return leat_max_size(leat_min_size(fitting, LEAT_PREDICTED_ROWS), 1);
}

const float *leat_float_rows(const leat_call *call, leat_span rows, float *buffer) {
    const leat_array *table = call->inputs[0];
    size_t width = (size_t)table->dims[table->rank - 1];
    const void *first = leat_element_at(table, rows.begin * width);
    if (table->dtype == LEAT_FLOAT32)
        return first;
    leat_convert(LEAT_FLOAT32, buffer, table->dtype, first, (rows.end - rows.begin) * width);
    return buffer;
}

/* ---- Labels ---- */

void leat_set_label(const leat_call *call, size_t row, size_t class_index) {
    const leat_array *labels = &((const leat_predictor *)call->params)->labels;
    void *chosen = call->outputs[0]->data;
    if (labels->dtype == LEAT_STRING)
        ((const char **)chosen)[row] = ((const char *const *)labels->data)[class_index];
    else
        ((int64_t *)chosen)[row] = ((const int64_t *)labels->data)[class_index];
}

void leat_label_highest(const leat_call *call, leat_span rows) {
    size_t count = ((const leat_predictor *)call->params)->score_count;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const float *scores = (const float *)leat_scores_of(call)->data + row * count;
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = scores[i] > scores[best] ? i : best;
        leat_set_label(call, row, best);
    }
}

/* ---- Transforms ---- */

/* By Winitzki's closed form for the inverse of erf, which is within 0.2%. ONNX's reference has it
 * too, so an exact inverse would disagree. */
static double probit(double probability) {
    const double a = 0.147;
    double x = 2 * probability - 1, logarithm = log(1 - x * x);
    double middle = 2 / (M_PI * a) + logarithm / 2;
    return copysign(sqrt(2 * (sqrt(middle * middle - logarithm / a) - middle)), x);
}

static double softmax_term(leat_transform transform, double score, double highest) {
    const double negligible = 1e-7;
    return transform == LEAT_SOFTMAX_ZERO && fabs(score) <= negligible ? 0 : exp(score - highest);
}

static void softmax(leat_transform transform, leat_dtype dtype, void *scores, size_t count) {
    double highest = -INFINITY, total = 0;
    for (size_t i = 0; i < count; i++)
        highest = fmax(highest, leat_load_double(dtype, scores, i));
    for (size_t i = 0; i < count; i++)
        total += softmax_term(transform, leat_load_double(dtype, scores, i), highest);

    for (size_t i = 0; i < count; i++) {
        double term = softmax_term(transform, leat_load_double(dtype, scores, i), highest);
        leat_store_double(dtype, scores, i, total == 0 ? 1 / (double)count : term / total);
    }
}

static void transform_row(const leat_call *call, void *scores) {
    const leat_predictor *predictor = call->params;
    leat_transform transform = predictor->transform;
    leat_dtype dtype = leat_scores_of(call)->dtype;

    if (transform == LEAT_SOFTMAX && dtype == LEAT_FLOAT32) {
        call->cpu->softmax(scores, scores, predictor->score_count);
    } else if (transform == LEAT_SOFTMAX || transform == LEAT_SOFTMAX_ZERO) {
        softmax(transform, dtype, scores, predictor->score_count);
    } else {
        for (size_t i = 0; i < predictor->score_count; i++) {
            double score = leat_load_double(dtype, scores, i);
            leat_store_double(dtype, scores, i,
                              transform == LEAT_PROBIT ? probit(score) : 1 / (1 + exp(-score)));
        }
    }
}

void leat_transform_scores(const leat_call *call, leat_span rows) {
    const leat_predictor *predictor = call->params;
    const leat_array *scores = leat_scores_of(call);
    size_t width = predictor->score_count;

    if (predictor->transform == LEAT_LOGISTIC && scores->dtype == LEAT_FLOAT32) {
        float *first = leat_element_at(scores, rows.begin * width);
        call->cpu->activate(&(leat_activation){.kind = LEAT_SIGMOID}, first, first,
                            (rows.end - rows.begin) * width);
    } else if (predictor->transform != LEAT_NO_TRANSFORM) {
        for (size_t row = rows.begin; row < rows.end; row++)
            transform_row(call, leat_element_at(scores, row * width));
    }
}
