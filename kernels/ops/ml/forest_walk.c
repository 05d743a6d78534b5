/* Each step of a walk waits for two loads, so several walks go side by side, in lanes: rows down
 * one tree, or for the last few rows, one row down several trees. Votes are always counted in the
 * trees' order. */
#include "kernels/ops/ml/forest.h"

#include "kernels/cpu/inline.h"
#include "kernels/tuning.h"

#include <math.h>

enum {
    LANES = LEAT_TREE_LANES
};

/* ---- Keys. A group of rows has them column by column, with one for each lane. ---- */

static size_t group_keys(const leat_forest *forest) {
    return forest->column_count * LANES;
}

size_t leat_forest_key_count(const leat_forest *forest, size_t row_count) {
    return leat_divide_up(row_count, LANES) * group_keys(forest);
}

static size_t first_key(const leat_forest *forest, size_t row) {
    return row / LANES * group_keys(forest) + row % LANES;
}

/* Integers are compared as float32, as the thresholds were. */
INLINE double feature_at(leat_dtype dtype, const void *row, size_t index) {
    if (dtype == LEAT_FLOAT64)
        return ((const double *)row)[index];
    return dtype == LEAT_FLOAT32 ? ((const float *)row)[index]
                                 : (float)leat_load_double(dtype, row, index);
}

INLINE void make_row_keys(const leat_forest *forest, leat_dtype dtype, const void *row,
                          leat_key *restrict keys) {
    for (size_t i = 0; i < forest->column_count; i++) {
        leat_key_column column = forest->columns[i];
        keys[i * LANES] = leat_key_of(feature_at(dtype, row, column.feature), column.nan_key);
    }
}

static void make_keys(const leat_forest *forest, const leat_array *table, leat_span rows,
                      leat_key *keys) {
    size_t width = (size_t)table->dims[table->rank - 1];
    for (size_t row = rows.begin; row < rows.end; row++) {
        const void *features = leat_element_at(table, row * width);
        leat_key *own = keys + first_key(forest, row - rows.begin);
        if (table->dtype == LEAT_FLOAT32)
            make_row_keys(forest, LEAT_FLOAT32, features, own);
        else
            make_row_keys(forest, table->dtype, features, own);
    }
}

/* ---- Walks ---- */

INLINE bool all_at_leaves(const leat_tree_slot *slots, const size_t at[LANES]) {
    size_t moving = 0;
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        moving |= slots[at[lane]].first ^ at[lane];
    return moving == 0;
}

/* Takes each lane from its slot to a leaf. `lane_step` is 1, or 0 if they share one row. */
INLINE void walk(const leat_tree_slot *slots, const leat_key *keys, size_t lane_step, size_t depth,
                 size_t at[LANES]) {
    for (size_t level = 1; level <= depth; level++) {
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++) {
            const leat_tree_slot *slot = &slots[at[lane]];
            leat_key key = (keys + slot->key)[lane * lane_step];
            at[lane] = (size_t)slot->first + (key > slot->threshold);
        }
        if (level % LEAT_TREE_STEPS_PER_CHECK == 0 && all_at_leaves(slots, at))
            break;
    }
}

INLINE void count_votes(const leat_forest *forest, leat_aggregate aggregate, size_t leaf,
                        double *scores) {
    size_t index = (size_t)(forest->slots[leaf].threshold - LEAT_HIGHEST_KEY);
    do {
        leat_vote vote = forest->votes[index];
        double *score = &scores[vote.target];
        if (aggregate == LEAT_MIN_OF_TREES)
            *score = fmin(*score, vote.weight);
        else if (aggregate == LEAT_MAX_OF_TREES)
            *score = fmax(*score, vote.weight);
        else
            *score += vote.weight;
        index = vote.next;
    } while (index != 0);
}

INLINE void score_lanes(const leat_forest *forest, leat_aggregate aggregate, size_t tree,
                        const leat_key *keys, double *scores) {
    size_t at[LANES];
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        at[lane] = tree;
    walk(forest->slots, keys, 1, forest->depths[tree], at);
    UNROLLED
    for (size_t lane = 0; lane < LANES; lane++)
        count_votes(forest, aggregate, at[lane], scores + lane * forest->target_count);
}

/* Apart from the loops around it, so that the lanes have the registers. */
NOT_INLINE void score_group(const leat_forest *forest, size_t tree, const leat_key *keys,
                            double *scores) {
    if (leat_forest_adds(forest))
        score_lanes(forest, LEAT_SUM_OF_TREES, tree, keys, scores);
    else
        score_lanes(forest, forest->aggregate, tree, keys, scores);
}

static void score_row(const leat_forest *forest, const leat_key *keys, double *scores) {
    for (size_t first = 0; first < forest->tree_count; first += LANES) {
        size_t at[LANES], depth = 0;
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++) {
            at[lane] = leat_min_size(first + lane, forest->tree_count - 1);
            depth = leat_max_size(depth, forest->depths[at[lane]]);
        }
        walk(forest->slots, keys, 0, depth, at);
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++)
            if (first + lane < forest->tree_count)
                count_votes(forest, forest->aggregate, at[lane], scores);
    }
}

void leat_forest_score(const leat_forest *forest, const leat_array *table, leat_span rows,
                       leat_key *keys, double *scores) {
    size_t row_count = rows.end - rows.begin, grouped = row_count / LANES * LANES;
    size_t score_count = row_count * forest->target_count;
    for (size_t i = 0; i < score_count; i++)
        scores[i] = forest->votes[0].weight;
    make_keys(forest, table, rows, keys);

    /* A tree stays in the cache while all the groups go down it. */
    for (size_t tree = 0; tree < forest->tree_count; tree++)
        for (size_t row = 0; row < grouped; row += LANES)
            score_group(forest, tree, keys + first_key(forest, row),
                        scores + row * forest->target_count);
    for (size_t row = grouped; row < row_count; row++)
        score_row(forest, keys + first_key(forest, row), scores + row * forest->target_count);

    if (forest->aggregate == LEAT_AVERAGE_OF_TREES)
        for (size_t i = 0; i < score_count; i++)
            scores[i] /= (double)forest->tree_count;
    if (!leat_forest_adds(forest))
        for (size_t i = 0; i < score_count; i++)
            scores[i] = isnan(scores[i]) ? 0 : scores[i];
}
