/* Lays trees out from their leaves up. A slot names its children by index, so a copy of it shares
 * them: that serves a node with several parents, and a test that takes several steps. */
#include "kernels/ops/ml/forest.h"

#include "base/region.h"
#include "base/table.h"
#include "kernels/tuning.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct subtree {
    leat_tree_slot top;
    uint32_t depth;
} subtree;

typedef struct builder {
    leat_config *config;
    const leat_tree_plan *plan;
    leat_forest *forest;
    size_t slot_count;

    leat_region scratch;
    subtree *built; /* by node */
    leat_key *cuts;
    leat_key_column *columns;
    leat_table known_columns;
} builder;

/* ---- Order ---- */

/* Parents before children, and depth first, which keeps a subtree's slots together. */
static leat_status order_nodes(builder *state, size_t *order) {
    const leat_tree_plan *plan = state->plan;
    size_t *parents = leat_region_alloc(&state->scratch, plan->node_count, sizeof *parents);
    size_t *ready = leat_region_alloc(&state->scratch, plan->node_count, sizeof *ready);
    if (!parents || !ready)
        return leat_out_of_memory(state->config->error);

    for (size_t i = 0; i < plan->node_count; i++) {
        if (plan->nodes[i].test != LEAT_TREE_LEAF) {
            parents[plan->nodes[i].if_true]++;
            parents[plan->nodes[i].if_false]++;
        }
    }
    size_t ready_count = 0, ordered = 0;
    for (size_t i = 0; i < plan->node_count; i++)
        if (parents[i] == 0)
            ready[ready_count++] = i;

    while (ready_count > 0) {
        order[ordered] = ready[--ready_count];
        const leat_tree_node *node = &plan->nodes[order[ordered++]];
        if (node->test != LEAT_TREE_LEAF && --parents[node->if_true] == 0)
            ready[ready_count++] = node->if_true;
        if (node->test != LEAT_TREE_LEAF && --parents[node->if_false] == 0)
            ready[ready_count++] = node->if_false;
    }
    if (ordered < plan->node_count)
        return LEAT_REJECT(state->config, "a tree has a cycle: a node is its own descendant");
    return LEAT_OK;
}

/* ---- Tests, as cuts in the line of keys. A key lies before a cut that it does not exceed. ---- */

static bool is_ordering(leat_tree_test test) {
    return test < LEAT_TREE_EQUAL;
}

static bool lowest_keys_pass(leat_tree_test test) {
    return test == LEAT_TREE_AT_MOST || test == LEAT_TREE_BELOW || test == LEAT_TREE_UNEQUAL;
}

static size_t most_cuts(const leat_tree_node *node) {
    if (node->test == LEAT_TREE_LEAF)
        return 0;
    return is_ordering(node->test) ? 1 : 2 * (node->values.end - node->values.begin) + 1;
}

static double value_at(const leat_tree_plan *plan, const leat_tree_node *node, size_t index) {
    const leat_array *values = node->test == LEAT_TREE_MEMBER ? &plan->members : &plan->thresholds;
    return leat_load_double(values->dtype, values->data, index);
}

/* A threshold of NaN goes to the end at which no number passes. */
static leat_key ordering_cut(const leat_tree_plan *plan, const leat_tree_node *node) {
    leat_key nan_key = lowest_keys_pass(node->test) ? LEAT_LOWEST_KEY + 1 : LEAT_HIGHEST_KEY - 1;
    leat_key key = leat_key_of(value_at(plan, node, node->values.begin), nan_key);
    return key - (node->test == LEAT_TREE_BELOW || node->test == LEAT_TREE_AT_LEAST);
}

static int compare_keys(const void *a, const void *b) {
    leat_key left = *(const leat_key *)a, right = *(const leat_key *)b;
    return (left > right) - (left < right);
}

/* One on each side of every member; and a last one, if missing features count among them. */
static size_t membership_cuts(const leat_tree_plan *plan, const leat_tree_node *node,
                              leat_key *cuts) {
    size_t member_count = node->values.end - node->values.begin, count = 0;
    leat_key *members = cuts + member_count; /* the cuts never overtake them */
    for (size_t i = 0; i < member_count; i++)
        members[i] = leat_key_of(value_at(plan, node, node->values.begin + i), LEAT_LOWEST_KEY);
    qsort(members, member_count, sizeof *members, compare_keys);

    for (size_t i = 0; i < member_count; i++) {
        leat_key key = members[i];
        if (count == 0 || key != cuts[count - 1]) {
            cuts[count++] = key - 1;
            cuts[count++] = key;
        }
    }
    if (node->missing_passes && node->test != LEAT_TREE_UNEQUAL)
        cuts[count++] = LEAT_HIGHEST_KEY - 1;
    return count;
}

static leat_key nan_key_for(const leat_tree_node *node) {
    bool goes_low = is_ordering(node->test) && node->missing_passes == lowest_keys_pass(node->test);
    return goes_low ? LEAT_LOWEST_KEY : LEAT_HIGHEST_KEY;
}

/* ---- Slots ---- */

static void place(const builder *state, size_t slot, subtree tree) {
    if (tree.depth == 0)
        tree.top.first = (uint32_t)slot;
    state->forest->slots[slot] = tree.top;
}

/* A binary search among the cuts. The stretches between them lead to the two `ways` in turn. */
static subtree search(builder *state, uint32_t key, leat_span cuts, const subtree ways[2]) {
    if (cuts.begin == cuts.end)
        return ways[cuts.begin % 2];

    size_t middle = cuts.begin + (cuts.end - cuts.begin) / 2;
    subtree low = search(state, key, (leat_span){cuts.begin, middle}, ways);
    subtree high = search(state, key, (leat_span){middle + 1, cuts.end}, ways);

    size_t first = state->slot_count;
    state->slot_count += 2;
    place(state, first, low);
    place(state, first + 1, high);
    return (subtree){{state->cuts[middle], key, (uint32_t)first},
                     1 + (uint32_t)leat_max_size(low.depth, high.depth)};
}

static leat_status find_column(builder *state, const leat_tree_node *node, size_t *index) {
    if (node->feature < 0 || node->feature >= INT32_MAX)
        return LEAT_REJECT(state->config, "a node tests feature %" PRId64, node->feature);

    leat_forest *forest = state->forest;
    leat_key_column *fresh = &state->columns[forest->column_count];
    *fresh = (leat_key_column){(size_t)node->feature, nan_key_for(node)};
    const leat_key_column *known = leat_table_find(&state->known_columns, fresh, sizeof *fresh);
    *index = (size_t)((known ? known : fresh) - state->columns);
    if (known)
        return LEAT_OK;

    forest->column_count++;
    forest->feature_count = leat_max_size(forest->feature_count, fresh->feature + 1);
    return leat_table_put(&state->known_columns, fresh, sizeof *fresh, fresh)
               ? LEAT_OK
               : leat_out_of_memory(state->config->error);
}

static leat_status build_node(builder *state, size_t index) {
    const leat_tree_node *node = &state->plan->nodes[index];
    if (node->test == LEAT_TREE_LEAF) {
        state->built[index].top.threshold = LEAT_HIGHEST_KEY + node->vote;
        return LEAT_OK;
    }

    size_t column, cut_count = 1;
    LEAT_TRY(find_column(state, node, &column));
    if (is_ordering(node->test))
        state->cuts[0] = ordering_cut(state->plan, node);
    else
        cut_count = membership_cuts(state->plan, node, state->cuts);

    subtree ways[2];
    ways[!lowest_keys_pass(node->test)] = state->built[node->if_true];
    ways[lowest_keys_pass(node->test)] = state->built[node->if_false];
    state->built[index] =
        search(state, (uint32_t)column * LEAT_TREE_LANES, (leat_span){0, cut_count}, ways);
    return LEAT_OK;
}

/* ---- The whole ---- */

static leat_status allocate(builder *state) {
    const leat_tree_plan *plan = state->plan;
    size_t all_cuts = 0, longest = 0;
    for (size_t i = 0; i < plan->node_count; i++) {
        all_cuts += most_cuts(&plan->nodes[i]);
        longest = leat_max_size(longest, most_cuts(&plan->nodes[i]));
    }
    if (all_cuts + plan->tree_count > LEAT_MOST_TREE_NODES)
        return LEAT_FAIL(state->config->error, LEAT_UNSUPPORTED,
                         "the trees make %zu comparisons; the limit is %d",
                         all_cuts + plan->tree_count, LEAT_MOST_TREE_NODES);

    leat_forest *forest = state->forest;
    forest->slots =
        leat_config_alloc(state->config, plan->tree_count + 2 * all_cuts, sizeof *forest->slots);
    forest->depths = leat_config_alloc(state->config, plan->tree_count, sizeof *forest->depths);
    state->built = leat_region_alloc(&state->scratch, plan->node_count, sizeof *state->built);
    state->cuts = leat_region_alloc(&state->scratch, longest, sizeof *state->cuts);
    state->columns = leat_region_alloc(&state->scratch, plan->node_count, sizeof *state->columns);
    bool whole = forest->slots && forest->depths && state->built && state->cuts && state->columns;
    return whole ? LEAT_OK : leat_out_of_memory(state->config->error);
}

static leat_status build(builder *state) {
    const leat_tree_plan *plan = state->plan;
    leat_forest *forest = state->forest;
    size_t *order = leat_region_alloc(&state->scratch, plan->node_count, sizeof *order);
    if (!order)
        return leat_out_of_memory(state->config->error);
    LEAT_TRY(order_nodes(state, order));
    LEAT_TRY(allocate(state));

    state->slot_count = forest->tree_count = plan->tree_count;
    for (size_t i = plan->node_count; i-- > 0;)
        LEAT_TRY(build_node(state, order[i]));
    for (size_t tree = 0; tree < plan->tree_count; tree++) {
        place(state, tree, state->built[plan->roots[tree]]);
        forest->depths[tree] = state->built[plan->roots[tree]].depth;
        forest->total_depth += forest->depths[tree];
    }

    forest->columns =
        leat_config_alloc(state->config, forest->column_count, sizeof *state->columns);
    if (!forest->columns)
        return leat_out_of_memory(state->config->error);
    memcpy(forest->columns, state->columns, forest->column_count * sizeof *state->columns);
    return LEAT_OK;
}

leat_status leat_forest_build(leat_config *config, const leat_tree_plan *plan,
                              leat_forest *forest) {
    builder state = {.config = config, .plan = plan, .forest = forest};
    leat_status status = build(&state);
    leat_table_deinit(&state.known_columns);
    leat_region_deinit(&state.scratch);
    return status;
}
