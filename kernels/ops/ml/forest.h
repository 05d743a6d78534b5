/* Decision trees, laid out so that several rows can walk one without a branch.
 *
 * Features and thresholds become integer keys in the same order, and a missing feature a key beyond
 * one end or the other. Every test is then made of one kind of step: to the first of two slots, or
 * to the second if a key is above a threshold. A leaf steps to itself. */
#ifndef LEAT_KERNELS_OPS_ML_FOREST_H
#define LEAT_KERNELS_OPS_ML_FOREST_H

#include "kernels/ops/ml/attributes.h"

#include <string.h>

/* ---- As a file describes them ---- */

/* The numbers are those of TreeEnsemble's attributes. */
typedef enum leat_tree_test {
    LEAT_TREE_AT_MOST,
    LEAT_TREE_BELOW,
    LEAT_TREE_AT_LEAST,
    LEAT_TREE_ABOVE,
    LEAT_TREE_EQUAL,
    LEAT_TREE_UNEQUAL,
    LEAT_TREE_MEMBER,
    LEAT_TREE_LEAF,
} leat_tree_test;

typedef enum leat_aggregate {
    LEAT_AVERAGE_OF_TREES,
    LEAT_SUM_OF_TREES,
    LEAT_MIN_OF_TREES,
    LEAT_MAX_OF_TREES,
} leat_aggregate;

typedef struct leat_tree_node {
    leat_tree_test test;
    bool missing_passes;
    int64_t feature;
    leat_span values;         /* its threshold, or the members of its set */
    size_t if_true, if_false; /* nodes, which may have several parents */
    uint32_t vote;            /* a leaf's first */
} leat_tree_node;

typedef struct leat_tree_plan {
    leat_tree_node *nodes;
    size_t node_count;
    size_t *roots;
    size_t tree_count;
    leat_array thresholds, members;
} leat_tree_plan;

/* ---- As they run ---- */

enum {
    /* So that the indices below fit, with the slots that a test may need. */
    LEAT_MOST_TREE_NODES = 1 << 26
};

/* Unsigned, so that a comparison leaves a carry to add. Those of numbers lie within the infinite
 * magnitude of the zero key; next come a NaN threshold's, and then a missing feature's. */
typedef uint64_t leat_key;

#define LEAT_ZERO_KEY (UINT64_C(1) << 63)
#define LEAT_INFINITE_MAGNITUDE UINT64_C(0x7FF0000000000000)
#define LEAT_LOWEST_KEY (LEAT_ZERO_KEY - LEAT_INFINITE_MAGNITUDE - 2)
#define LEAT_HIGHEST_KEY (LEAT_ZERO_KEY + LEAT_INFINITE_MAGNITUDE + 2)

static inline leat_key leat_key_of(double value, leat_key nan_key) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t sign = -(bits >> 63), magnitude = bits & INT64_MAX;
    return magnitude > LEAT_INFINITE_MAGNITUDE ? nan_key
                                               : LEAT_ZERO_KEY + (magnitude ^ sign) - sign;
}

typedef struct leat_tree_slot {
    leat_key threshold; /* for a leaf, LEAT_HIGHEST_KEY plus its first vote */
    uint32_t key;       /* where its column starts among a group of rows' keys */
    uint32_t first;     /* of its two children */
} leat_tree_slot;

typedef struct leat_key_column {
    size_t feature;
    leat_key nan_key;
} leat_key_column;

/* Vote 0 changes no score, and ends every list. */
typedef struct leat_vote {
    double weight;
    uint32_t target, next;
} leat_vote;

typedef struct leat_forest {
    leat_aggregate aggregate;
    size_t target_count;
    leat_vote *votes;

    /* leat_forest_build fills in the rest. */
    leat_tree_slot *slots; /* the roots come first */
    uint32_t *depths;      /* the most steps that each tree takes */
    size_t tree_count, total_depth;
    leat_key_column *columns;
    size_t column_count, feature_count;
} leat_forest;

static inline bool leat_forest_adds(const leat_forest *forest) {
    return forest->aggregate == LEAT_SUM_OF_TREES || forest->aggregate == LEAT_AVERAGE_OF_TREES;
}

/* The plan's indices are in range, but for its features. It refuses a cycle. */
leat_status leat_forest_build(leat_config *config, const leat_tree_plan *plan, leat_forest *forest);

/* The keys that leat_forest_score needs room for. */
size_t leat_forest_key_count(const leat_forest *forest, size_t row_count);

/* Gives `target_count` scores for each of those rows of the table. */
void leat_forest_score(const leat_forest *forest, const leat_array *table, leat_span rows,
                       leat_key *keys, double *scores);

#endif
