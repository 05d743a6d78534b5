#include "kernels/ops/ml/forest_read.h"

#include "base/region.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct node_name {
    int64_t tree, node;
    size_t index;
} node_name;

typedef struct reader {
    leat_config *config;
    leat_forest *forest;
    leat_tree_plan plan;
    uint32_t last_vote;
    node_name *names; /* sorted */
    leat_region scratch;
} reader;

/* ---- For both forms ---- */

static const int64_t *ints_of(leat_config *config, const char *name, size_t count) {
    leat_ints ints = leat_config_ints(config, name);
    leat_config_expect_count(config, name, ints.count, count);
    return ints.items;
}

/* NULL if no node lets a missing feature pass. */
static const int64_t *read_missing_passes(leat_config *config, size_t count) {
    const char *name = "nodes_missing_value_tracks_true";
    return leat_config_ints(config, name).count > 0 ? ints_of(config, name, count) : NULL;
}

static leat_status check_index(const reader *in, const char *what, int64_t index, size_t count) {
    if (index >= 0 && (uint64_t)index < count)
        return LEAT_OK;
    return LEAT_REJECT(in->config, "it names %s %" PRId64 ", but has %zu", what, index, count);
}

static leat_status allocate(reader *in, size_t node_count, size_t most_trees, size_t vote_count) {
    LEAT_TRY(in->config->status);
    if (most_trees == 0)
        return LEAT_REJECT(in->config, "it has no trees");
    if (leat_max_size(node_count, vote_count) > LEAT_MOST_TREE_NODES)
        return LEAT_FAIL(in->config->error, LEAT_UNSUPPORTED,
                         "it has %zu nodes and %zu weights; the limit for each is %d", node_count,
                         vote_count, LEAT_MOST_TREE_NODES);

    in->plan.node_count = node_count;
    in->plan.nodes = leat_region_alloc(&in->scratch, node_count, sizeof *in->plan.nodes);
    in->plan.roots = leat_region_alloc(&in->scratch, most_trees, sizeof *in->plan.roots);
    in->forest->votes = leat_config_alloc(in->config, 1 + vote_count, sizeof(leat_vote));
    if (!in->plan.nodes || !in->plan.roots || !in->forest->votes)
        return leat_out_of_memory(in->config->error);
    in->forest->votes[0].weight = leat_forest_adds(in->forest) ? 0 : NAN;
    return LEAT_OK;
}

/* Most of a random forest's weights are zeros. Without them a leaf has one vote, as a rule. */
static leat_status add_vote(reader *in, leat_tree_node *leaf, int64_t target, double weight) {
    LEAT_TRY(check_index(in, "class or target", target, in->forest->target_count));
    if (weight != 0 || !leat_forest_adds(in->forest)) {
        in->forest->votes[++in->last_vote] = (leat_vote){weight, (uint32_t)target, leaf->vote};
        leaf->vote = in->last_vote;
    }
    return LEAT_OK;
}

static leat_status finish(reader *in, leat_status status) {
    if (status == LEAT_OK)
        status = leat_forest_build(in->config, &in->plan, in->forest);
    leat_region_deinit(&in->scratch);
    return status;
}

/* ---- Named nodes ---- */

static int compare_names(const void *a, const void *b) {
    const node_name *left = a, *right = b;
    if (left->tree != right->tree)
        return left->tree < right->tree ? -1 : 1;
    return (left->node > right->node) - (left->node < right->node);
}

/* A tree's root is the first of its nodes to be listed. */
static leat_status sort_names(reader *in, const int64_t *trees, const int64_t *nodes) {
    leat_tree_plan *plan = &in->plan;
    node_name *names = in->names = leat_region_alloc(&in->scratch, plan->node_count, sizeof *names);
    if (!names)
        return leat_out_of_memory(in->config->error);
    for (size_t i = 0; i < plan->node_count; i++)
        names[i] = (node_name){trees[i], nodes[i], i};
    qsort(names, plan->node_count, sizeof *names, compare_names);

    for (size_t i = 0; i < plan->node_count; i++) {
        if (i == 0 || names[i].tree != names[i - 1].tree)
            plan->roots[plan->tree_count++] = names[i].index;
        else if (names[i].node == names[i - 1].node)
            return LEAT_REJECT(in->config, "tree %" PRId64 " has node %" PRId64 " twice",
                               names[i].tree, names[i].node);
        size_t *root = &plan->roots[plan->tree_count - 1];
        *root = leat_min_size(*root, names[i].index);
    }
    return LEAT_OK;
}

static leat_status find_node(const reader *in, int64_t tree, int64_t node, size_t *index) {
    const node_name *found = bsearch(&(node_name){tree, node, 0}, in->names, in->plan.node_count,
                                     sizeof *found, compare_names);
    if (!found)
        return LEAT_REJECT(in->config, "tree %" PRId64 " has no node %" PRId64, tree, node);
    *index = found->index;
    return LEAT_OK;
}

static leat_status find_test(const reader *in, const char *mode, leat_tree_test *test) {
    static const char *const modes[] = {
        [LEAT_TREE_AT_MOST] = "BRANCH_LEQ",  [LEAT_TREE_BELOW] = "BRANCH_LT",
        [LEAT_TREE_AT_LEAST] = "BRANCH_GTE", [LEAT_TREE_ABOVE] = "BRANCH_GT",
        [LEAT_TREE_EQUAL] = "BRANCH_EQ",     [LEAT_TREE_UNEQUAL] = "BRANCH_NEQ",
        [LEAT_TREE_LEAF] = "LEAF",
    };
    for (*test = 0; *test <= LEAT_TREE_LEAF; ++*test)
        if (modes[*test] && strcmp(modes[*test], mode) == 0)
            return LEAT_OK;
    return LEAT_REJECT(in->config, "a node has the unknown mode \"%.100s\"", mode);
}

static leat_status read_named_nodes(reader *in, size_t vote_count) {
    leat_config *config = in->config;
    leat_strings modes = leat_config_strings(config, "nodes_modes");
    const int64_t *trees = ints_of(config, "nodes_treeids", modes.count);
    const int64_t *ids = ints_of(config, "nodes_nodeids", modes.count);
    const int64_t *features = ints_of(config, "nodes_featureids", modes.count);
    const int64_t *if_true = ints_of(config, "nodes_truenodeids", modes.count);
    const int64_t *if_false = ints_of(config, "nodes_falsenodeids", modes.count);
    const int64_t *missing_passes = read_missing_passes(config, modes.count);
    in->plan.thresholds =
        LEAT_CONFIG_LIST(config, LEAT_FLOATS, "nodes_values", "nodes_values_as_tensor");
    leat_config_expect_count(config, "nodes_values", in->plan.thresholds.count, modes.count);
    leat_config_ignore(config, "nodes_hitrates");
    leat_config_ignore(config, "nodes_hitrates_as_tensor");

    LEAT_TRY(allocate(in, modes.count, modes.count, vote_count));
    LEAT_TRY(sort_names(in, trees, ids));
    for (size_t i = 0; i < modes.count; i++) {
        leat_tree_node *node = &in->plan.nodes[i];
        *node = (leat_tree_node){.missing_passes = missing_passes && missing_passes[i],
                                 .feature = features[i],
                                 .values = {i, i + 1}};
        LEAT_TRY(find_test(in, modes.items[i], &node->test));
        if (node->test == LEAT_TREE_LEAF)
            continue;
        LEAT_TRY(find_node(in, trees[i], if_true[i], &node->if_true));
        LEAT_TRY(find_node(in, trees[i], if_false[i], &node->if_false));
    }
    return LEAT_OK;
}

/* Some converters give weights to nodes that are not leaves, where they count for nothing. */
static leat_status read_named(reader *in, const leat_vote_names *names) {
    leat_array weights =
        LEAT_CONFIG_LIST(in->config, LEAT_FLOATS, names->weights, names->weights_as_tensor);
    const int64_t *trees = ints_of(in->config, names->trees, weights.count);
    const int64_t *nodes = ints_of(in->config, names->nodes, weights.count);
    const int64_t *targets = ints_of(in->config, names->targets, weights.count);
    LEAT_TRY(read_named_nodes(in, weights.count));

    for (size_t i = 0; i < weights.count; i++) {
        size_t leaf;
        LEAT_TRY(find_node(in, trees[i], nodes[i], &leaf));
        LEAT_TRY(add_vote(in, &in->plan.nodes[leaf], targets[i],
                          leat_load_double(weights.dtype, weights.data, i)));
    }
    return LEAT_OK;
}

leat_status leat_forest_read_named(leat_config *config, const leat_vote_names *names,
                                   leat_forest *forest) {
    reader in = {.config = config, .forest = forest};
    return finish(&in, read_named(&in, names));
}

/* ---- Indexed nodes. In the plan the leaves come after the others. ---- */

static leat_status find_child(const reader *in, size_t branch_count, bool is_leaf, int64_t index,
                              size_t *child) {
    *child = (is_leaf ? branch_count : 0) + (size_t)index;
    return is_leaf ? check_index(in, "leaf", index, in->plan.node_count - branch_count)
                   : check_index(in, "node", index, branch_count);
}

/* The sets lie end to end, with a NaN after each. */
static leat_status take_set(const reader *in, size_t *next, leat_span *set) {
    const leat_array *members = &in->plan.members;
    if (*next >= members->count)
        return LEAT_REJECT(in->config, "attribute \"membership_values\" has too few sets");

    *set = (leat_span){*next, *next};
    while (set->end < members->count &&
           !isnan(leat_load_double(members->dtype, members->data, set->end)))
        set->end++;
    *next = set->end + 1;
    return LEAT_OK;
}

static leat_status read_branches(reader *in, const leat_array *modes) {
    leat_config *config = in->config;
    size_t count = modes->count, next_member = 0;
    const int64_t *features = ints_of(config, "nodes_featureids", count);
    const int64_t *if_true = ints_of(config, "nodes_truenodeids", count);
    const int64_t *if_false = ints_of(config, "nodes_falsenodeids", count);
    const int64_t *true_is_leaf = ints_of(config, "nodes_trueleafs", count);
    const int64_t *false_is_leaf = ints_of(config, "nodes_falseleafs", count);
    const int64_t *missing_passes = read_missing_passes(config, count);
    in->plan.members = LEAT_CONFIG_LIST(config, LEAT_FLOATS, "membership_values");
    in->plan.thresholds = LEAT_CONFIG_LIST(config, LEAT_FLOATS, "nodes_splits");
    leat_config_expect_count(config, "nodes_splits", in->plan.thresholds.count, count);
    leat_config_ignore(config, "nodes_hitrates");
    LEAT_TRY(config->status);

    for (size_t i = 0; i < count; i++) {
        int64_t mode = leat_load_int64(modes->dtype, modes->data, i);
        if (mode < 0 || mode >= LEAT_TREE_LEAF)
            return LEAT_REJECT(config, "a node has the unknown mode %" PRId64, mode);

        leat_tree_node *node = &in->plan.nodes[i];
        *node = (leat_tree_node){.test = (leat_tree_test)mode,
                                 .missing_passes = missing_passes && missing_passes[i],
                                 .feature = features[i],
                                 .values = {i, i + 1}};
        if (node->test == LEAT_TREE_MEMBER)
            LEAT_TRY(take_set(in, &next_member, &node->values));
        LEAT_TRY(find_child(in, count, true_is_leaf[i], if_true[i], &node->if_true));
        LEAT_TRY(find_child(in, count, false_is_leaf[i], if_false[i], &node->if_false));
    }
    return LEAT_OK;
}

static leat_status read_indexed(reader *in) {
    leat_config *config = in->config;
    leat_array modes = LEAT_CONFIG_LIST(config, LEAT_INTEGERS, "nodes_modes");
    leat_array weights = LEAT_CONFIG_LIST(config, LEAT_FLOATS, "leaf_weights");
    const int64_t *targets = ints_of(config, "leaf_targetids", weights.count);
    leat_ints roots = leat_config_ints(config, "tree_roots");
    LEAT_TRY(allocate(in, modes.count + weights.count, roots.count, weights.count));
    LEAT_TRY(read_branches(in, &modes));

    for (size_t i = 0; i < weights.count; i++) {
        leat_tree_node *leaf = &in->plan.nodes[modes.count + i];
        leaf->test = LEAT_TREE_LEAF;
        LEAT_TRY(add_vote(in, leaf, targets[i], leat_load_double(weights.dtype, weights.data, i)));
    }
    in->plan.tree_count = roots.count;
    for (size_t i = 0; i < roots.count; i++)
        LEAT_TRY(find_child(in, modes.count, false, roots.items[i], &in->plan.roots[i]));
    return LEAT_OK;
}

leat_status leat_forest_read_indexed(leat_config *config, leat_forest *forest) {
    reader in = {.config = config, .forest = forest};
    return finish(&in, read_indexed(&in));
}
