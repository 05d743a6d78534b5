/* TreeEnsembleClassifier, TreeEnsembleRegressor and TreeEnsemble. Votes add up as doubles. */
#include "kernels/ops/ml/forest_read.h"
#include "kernels/ops/ml/predictor.h"
#include "kernels/tuning.h"

#include <inttypes.h>

typedef struct tree_params {
    leat_predictor predictor;
    leat_forest forest;
    double *bases; /* by target; or NULL */

    /* Of two classes, where all the votes are for one target. That is the second class's score,
     * whichever target it is. */
    bool has_one_score, is_probability;
    size_t scored_target;
} tree_params;

/* ---- Attributes ---- */

static leat_status set_targets(leat_config *config, int64_t count, leat_aggregate aggregate,
                               leat_transform transform) {
    LEAT_TRY(config->status);
    if (count < 1 || count > INT32_MAX)
        return LEAT_REJECT(config, "it has %" PRId64 " targets; expected 1 to %d", count,
                           INT32_MAX);

    tree_params *params = config->params;
    params->forest.aggregate = aggregate;
    params->forest.target_count = params->predictor.score_count = (size_t)count;
    params->predictor.transform = transform;
    params->predictor.allows_more_features = true;
    return LEAT_OK;
}

/* Two classes may share one. */
static leat_status read_bases(leat_config *config) {
    tree_params *params = config->params;
    size_t count = params->forest.target_count;
    leat_array given =
        LEAT_CONFIG_LIST(config, LEAT_FLOATS, "base_values", "base_values_as_tensor");
    if (given.count == 0)
        return LEAT_OK;
    if (given.count != 1 || params->predictor.labels.count != 2)
        leat_config_expect_count(config, "base_values", given.count, count);
    LEAT_TRY(config->status);

    params->bases = leat_config_alloc(config, count, sizeof *params->bases);
    if (!params->bases)
        return leat_out_of_memory(config->error);
    for (size_t i = 0; i < count; i++)
        params->bases[i] = leat_load_double(given.dtype, given.data, i % given.count);
    return LEAT_OK;
}

static leat_status read_named_trees(leat_config *config, const leat_vote_names *names) {
    tree_params *params = config->params;
    LEAT_TRY(leat_forest_read_named(config, names, &params->forest));
    params->predictor.feature_count = params->forest.feature_count;
    return read_bases(config);
}

/* Such a score is a probability if no weight is negative, and no transform expects a margin. */
static void find_lone_score(leat_config *config, const leat_vote_names *names) {
    tree_params *params = config->params;
    leat_ints targets = leat_config_ints(config, names->targets);
    leat_array weights =
        LEAT_CONFIG_LIST(config, LEAT_FLOATS, names->weights, names->weights_as_tensor);
    leat_transform transform = params->predictor.transform;

    params->has_one_score = params->predictor.labels.count == 2 && targets.count > 0;
    params->is_probability = transform == LEAT_NO_TRANSFORM || transform == LEAT_PROBIT;
    for (size_t i = 0; i < weights.count; i++) {
        params->scored_target = (size_t)targets.items[i];
        params->has_one_score &= targets.items[i] == targets.items[0];
        params->is_probability &= leat_load_double(weights.dtype, weights.data, i) >= 0;
    }
}

static leat_status configure_classifier(leat_config *config) {
    static const leat_vote_names names = {"class_treeids", "class_nodeids", "class_ids",
                                          "class_weights", "class_weights_as_tensor"};
    leat_array *labels = &((tree_params *)config->params)->predictor.labels;
    LEAT_TRY(leat_config_labels(config, "classlabels_int64s", labels));
    LEAT_TRY(set_targets(config, (int64_t)labels->count, LEAT_SUM_OF_TREES,
                         leat_config_transform(config)));
    LEAT_TRY(read_named_trees(config, &names));
    find_lone_score(config, &names);
    return LEAT_OK;
}

static leat_status configure_regressor(leat_config *config) {
    static const leat_vote_names names = {"target_treeids", "target_nodeids", "target_ids",
                                          "target_weights", "target_weights_as_tensor"};
    static const char *const words[] = {"SUM", "AVERAGE", "MIN", "MAX", NULL};
    static const leat_aggregate aggregates[] = {LEAT_SUM_OF_TREES, LEAT_AVERAGE_OF_TREES,
                                                LEAT_MIN_OF_TREES, LEAT_MAX_OF_TREES};
    leat_config_require(config, "n_targets");
    leat_aggregate aggregate = aggregates[leat_config_word(config, "aggregate_function", words)];
    leat_transform transform = leat_config_transform(config);
    LEAT_TRY(set_targets(config, leat_config_int(config, "n_targets", 0), aggregate, transform));
    return read_named_trees(config, &names);
}

static int read_choice(leat_config *config, const char *name, int fallback, int last) {
    int64_t choice = leat_config_int(config, name, fallback);
    if (choice >= 0 && choice <= last)
        return (int)choice;
    if (config->status == LEAT_OK)
        config->status = LEAT_REJECT(config, "attribute \"%s\" is %" PRId64 "; expected 0 to %d",
                                     name, choice, last);
    return fallback;
}

static leat_status configure_ensemble(leat_config *config) {
    tree_params *params = config->params;
    leat_config_require(config, "n_targets");
    int aggregate = read_choice(config, "aggregate_function", LEAT_SUM_OF_TREES, LEAT_MAX_OF_TREES);
    int transform = read_choice(config, "post_transform", LEAT_NO_TRANSFORM, LEAT_PROBIT);
    LEAT_TRY(set_targets(config, leat_config_int(config, "n_targets", 0), aggregate, transform));
    LEAT_TRY(leat_forest_read_indexed(config, &params->forest));

    params->predictor.feature_count = params->forest.feature_count;
    params->predictor.keeps_dtype = true;
    return LEAT_OK;
}

/* ---- Running. A tile is a group of rows, and a range of them goes block by block. ---- */

static size_t block_rows(const leat_call *call) {
    const leat_forest *forest = &((const tree_params *)call->params)->forest;
    size_t row_bytes =
        forest->column_count * sizeof(leat_key) + forest->target_count * sizeof(double);
    return leat_min_size(leat_round_up(leat_block_rows(row_bytes), LEAT_TREE_LANES),
                         leat_row_count(call));
}

static void choose(const leat_call *call, leat_choice *choice) {
    const leat_forest *forest = &((const tree_params *)call->params)->forest;
    size_t rows = block_rows(call);
    choice->scratch_bytes = leat_forest_key_count(forest, rows) * sizeof(leat_key) +
                            rows * forest->target_count * sizeof(double);
    choice->work =
        leat_saturating_mul(leat_row_count(call), forest->total_depth * LEAT_TREE_STEP_WORK);
}

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    return leat_divide_up(leat_row_count(call), LEAT_TREE_LANES);
}

static void store_scores(const leat_call *call, leat_span rows, double *sums) {
    const tree_params *params = call->params;
    const leat_array *output = leat_scores_of(call);
    size_t width = params->forest.target_count, row_count = rows.end - rows.begin;
    for (size_t row = 0; params->bases && row < row_count; row++)
        for (size_t i = 0; i < width; i++)
            sums[row * width + i] += params->bases[i];

    void *first = leat_element_at(output, rows.begin * width);
    leat_convert(output->dtype, first, LEAT_FLOAT64, sums, row_count * width);
    for (size_t row = 0; params->has_one_score && row < row_count; row++) {
        float *pair = (float *)first + 2 * row;
        pair[1] = pair[params->scored_target];
        pair[0] = params->is_probability ? 1 - pair[1] : -pair[1];
    }
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const tree_params *params = call->params;
    size_t step = block_rows(call);
    leat_key *keys = work->scratch;
    double *sums = (double *)(keys + leat_forest_key_count(&params->forest, step));

    leat_span span = leat_work_span(work, LEAT_TREE_LANES, leat_row_count(call));
    for (size_t first = span.begin; first < span.end; first += step) {
        leat_span rows = {first, leat_min_size(first + step, span.end)};
        leat_forest_score(&params->forest, call->inputs[0], rows, keys, sums);
        store_scores(call, rows, sums);
        if (params->predictor.labels.count > 0)
            leat_label_highest(call, rows);
        leat_transform_scores(call, rows);
    }
    return LEAT_OK;
}

#define TREES(op_name, output_count, since_opset, configure_fn)                                    \
    {                                                                                              \
        LEAT_PREDICTOR(op_name, output_count, tree_params),                                        \
            .since = (since_opset), .configure = (configure_fn), .choose = choose, .tiles = tiles, \
            .run = run,                                                                            \
    }

const leat_op leat_trees_ops[] = {
    TREES("TreeEnsembleClassifier", 2, 1, configure_classifier),
    TREES("TreeEnsembleRegressor", 1, 1, configure_regressor),
    TREES("TreeEnsemble", 1, 5, configure_ensemble),
    {0},
};
