/* LinearClassifier and LinearRegressor, on the product's driver. They compute in float32. */
#include "kernels/ops/ml/linear.h"

#include "kernels/ops/ml/sparse.h"
#include "kernels/ops/ml/svm.h"
#include "kernels/ops/product/product.h"
#include "kernels/tuning.h"

#include <inttypes.h>
#include <math.h>

/* ---- Attributes ---- */

leat_status leat_linear_set_vectors(leat_config *config, const char *name, size_t vector_count) {
    leat_floats weights = leat_config_floats(config, name);
    LEAT_TRY(config->status);
    if (weights.count == 0 || weights.count % vector_count != 0)
        return LEAT_REJECT(config, "attribute \"%s\" has %zu elements; expected %zu equal rows",
                           name, weights.count, vector_count);

    leat_linear *linear = config->params;
    linear->vectors = weights.items;
    linear->vector_count = vector_count;
    linear->predictor.feature_count = weights.count / vector_count;

    linear->skips_zeros = linear->predictor.feature_count >= LEAT_SPARSE_LEAST_FEATURES;
    for (size_t i = 0; linear->skips_zeros && i < weights.count; i++)
        linear->skips_zeros = isfinite(weights.items[i]); /* or else its product with 0 is NaN */
    return LEAT_OK;
}

static leat_status read_model(leat_config *config, size_t vector_count) {
    leat_linear *linear = config->params;
    linear->predictor.transform = leat_config_transform(config);
    leat_floats intercepts = leat_config_floats(config, "intercepts");
    if (intercepts.count > 0) {
        leat_config_expect_count(config, "intercepts", intercepts.count, vector_count);
        linear->biases = intercepts.items;
    }
    return leat_linear_set_vectors(config, "coefficients", vector_count);
}

/* Two classes may share one vector. */
static leat_status configure_classifier(leat_config *config) {
    leat_predictor *predictor = config->params;
    leat_config_ignore(config, "multi_class"); /* says how it was trained */
    LEAT_TRY(leat_config_labels(config, "classlabels_ints", &predictor->labels));
    predictor->score_count = predictor->labels.count;

    bool shares =
        predictor->score_count == 2 && leat_config_floats(config, "intercepts").count == 1;
    return read_model(config, shares ? 1 : predictor->score_count);
}

static leat_status configure_regressor(leat_config *config) {
    int64_t targets = leat_config_int(config, "targets", 1);
    if (targets < 1)
        return LEAT_REJECT(config, "it has %" PRId64 " targets; expected at least 1", targets);
    ((leat_predictor *)config->params)->score_count = (size_t)targets;
    return read_model(config, (size_t)targets);
}

/* ---- Products ---- */

static leat_product_size size_of(const leat_linear *linear) {
    return (leat_product_size){1, linear->vector_count, 1,
                               .depth = linear->predictor.feature_count};
}

size_t leat_linear_packed_bytes(const leat_call *call) {
    return leat_product_packed_bytes(call->cpu, size_of(call->params));
}

void leat_linear_pack(const leat_call *call, void *packed) {
    const leat_linear *linear = call->params;
    leat_weights weights = {{linear->vectors, 1, linear->predictor.feature_count},
                            .bias = linear->biases};
    leat_product_pack(call->cpu, size_of(linear), &weights, packed);
}

static void multiply_dense(const leat_call *call, const float *x, size_t row_count,
                           float *products) {
    if (row_count == 0)
        return;
    leat_product product = {.cpu = call->cpu, .rows = row_count, .size = size_of(call->params)};
    product.a = (leat_matrix){x, product.size.depth, 1};
    product.packed = call->packed;
    product.c = products;
    leat_product_run(&product, (leat_span){0, leat_product_tiles(&product)}, NULL);
}

/* Gives SIZE_MAX if they are too many for the row to count as sparse. */
static size_t find_nonzeros(const float *x, size_t width,
                            size_t places[LEAT_SPARSE_MOST_TERMS + LEAT_ZERO_RUN]) {
    size_t count = 0, most = leat_min_size(width / LEAT_SPARSE_SHARE, LEAT_SPARSE_MOST_TERMS);
    for (size_t at = 0; at < width && count <= most;) {
        at = leat_skip_zero_runs(x, at, width);
        for (size_t end = leat_min_size(at + LEAT_ZERO_RUN, width); at < end; at++)
            if (x[at] != 0)
                places[count++] = at;
    }
    return count <= most ? count : SIZE_MAX;
}

static bool try_multiply_sparse(const leat_linear *linear, const float *x, float *products) {
    size_t places[LEAT_SPARSE_MOST_TERMS + LEAT_ZERO_RUN], width = linear->predictor.feature_count;
    size_t count = find_nonzeros(x, width, places);
    if (count == SIZE_MAX)
        return false;

    for (size_t vector = 0; vector < linear->vector_count; vector++) {
        const float *weights = linear->vectors + vector * width;
        double sum = linear->biases ? linear->biases[vector] : 0;
        for (size_t i = 0; i < count; i++)
            sum += (double)x[places[i]] * weights[places[i]];
        products[vector] = (float)sum;
    }
    return true;
}

/* A row's own values choose its method. The dense ones between two sparse ones go together. */
void leat_linear_multiply(const leat_call *call, const float *x, size_t row_count,
                          float *products) {
    const leat_linear *linear = call->params;
    size_t width = linear->predictor.feature_count, count = linear->vector_count, first = 0;
    for (size_t row = 0; linear->skips_zeros && row < row_count; row++) {
        if (!try_multiply_sparse(linear, x + row * width, products + row * count))
            continue;
        multiply_dense(call, x + first * width, row - first, products + first * count);
        first = row + 1;
    }
    multiply_dense(call, x + first * width, row_count - first, products + first * count);
}

/* ---- Running ---- */

static size_t row_floats(const leat_linear *linear) {
    return linear->predictor.feature_count + linear->vector_count;
}

size_t leat_linear_block_rows(const leat_call *call) {
    return leat_min_size(leat_block_rows(row_floats(call->params) * sizeof(float)),
                         leat_row_count(call));
}

void leat_linear_choose(const leat_call *call, leat_choice *choice) {
    const leat_linear *linear = call->params;
    choice->scratch_bytes = leat_linear_block_rows(call) * row_floats(linear) * sizeof(float);
    choice->work = leat_saturating_mul(call->inputs[0]->count, linear->vector_count);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(leat_row_count(call), leat_linear_block_rows(call));
}

/* From the end, so that it can be done in place. */
static void pair_margins(float *scores, size_t row_count) {
    for (size_t row = row_count; row-- > 0;) {
        scores[2 * row + 1] = scores[row];
        scores[2 * row] = -scores[row];
    }
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const leat_linear *linear = call->params;
    size_t step = leat_linear_block_rows(call), width = linear->predictor.score_count;

    leat_span span = leat_work_span(work, step, leat_row_count(call));
    for (size_t first = span.begin; first < span.end; first += step) {
        leat_span rows = {first, leat_min_size(first + step, span.end)};
        float *scores = leat_element_at(leat_scores_of(call), first * width);
        leat_linear_multiply(call, leat_float_rows(call, rows, work->scratch), rows.end - first,
                             scores);
        if (linear->vector_count < width)
            pair_margins(scores, rows.end - first);
        if (linear->predictor.labels.count > 0)
            leat_label_highest(call, rows);
        leat_transform_scores(call, rows);
    }
    return LEAT_OK;
}

#define LINEAR(op_name, output_count, configure_fn)                                                \
    {                                                                                              \
        LEAT_PREDICTOR(op_name, output_count, leat_linear),                                        \
            .configure = (configure_fn), .choose = leat_linear_choose,                             \
            .packed_bytes = leat_linear_packed_bytes, .pack = leat_linear_pack, .tiles = tiles,    \
            .run = run,                                                                            \
    }

#define SVM(op_name, output_count, configure_fn)                                                   \
    {                                                                                              \
        LEAT_PREDICTOR(op_name, output_count, leat_svm),                                           \
            .configure = (configure_fn), .choose = leat_svm_choose,                                \
            .packed_bytes = leat_svm_packed_bytes, .pack = leat_svm_pack, .tiles = tiles,          \
            .run = leat_svm_run,                                                                   \
    }

const leat_op leat_linear_ops[] = {
    LINEAR("LinearClassifier", 2, configure_classifier),
    LINEAR("LinearRegressor", 1, configure_regressor),
    SVM("SVMClassifier", 2, leat_svm_configure_classifier),
    SVM("SVMRegressor", 1, leat_svm_configure_regressor),
    {0},
};
