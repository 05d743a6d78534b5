/* Where a Gather or a Slice keeps few rows, such as a classifier's first token, the nodes before it
 * compute only those.
 *
 * The search goes back from the selection, and takes in a node once all uses of its outputs want
 * just those rows: so it gets past a residual connection when both branches have come back to it.
 * The nodes are then added again, on rows that are selected from the values where it stopped. */
#include "graph/passes/simplify/rows.h"

#include "graph/passes/match.h"
#include "graph/passes/passes.h"

typedef struct demand_key {
    size_t value_id, axis;
} demand_key;

/* The uses of a value that want only the selected rows along one axis. */
typedef struct demand {
    demand_key key;
    size_t use_count;
    size_t settled_count; /* on a node's first output: how many of its first outputs have no other
                             uses */
    leat_value *rows;     /* once they have been added */
} demand;

/* A node that is to compute only the selected rows. */
typedef struct narrowed {
    const leat_node *node;
    int axis;        /* of its outputs */
    int *input_axes; /* see leat_trace_rows */
} narrowed;

typedef struct search {
    leat_editor *editor;
    leat_selection selection;
    leat_table demands;
    LEAT_LIST_OF(narrowed) nodes; /* each after all that use it */
    leat_query query;
    leat_region region;
} search;

static bool has_memory(search *state, bool succeeded) {
    leat_editor *editor = state->editor;
    return leat_edit_ok(editor, succeeded ? LEAT_OK : leat_out_of_memory(editor->error));
}

/* NULL if there is none. */
static demand *find_demand(const search *state, const leat_value *value, int axis) {
    demand_key key = {value->id, (size_t)axis};
    return leat_table_find(&state->demands, &key, sizeof key);
}

/* ---- Searching, from the selection back ---- */

/* NULL when memory runs out. */
static demand *find_or_add_demand(search *state, const leat_value *value, int axis) {
    demand *found = find_demand(state, value, axis);
    if (found)
        return found;

    found = leat_region_copy(&state->region, &(demand){.key = {value->id, (size_t)axis}}, 1,
                             sizeof *found);
    bool is_added = found && leat_table_put(&state->demands, &found->key, sizeof found->key, found);
    return has_memory(state, is_added) ? found : NULL;
}

/* Demands only grow, so an output that has no other uses need not be looked at again. */
static bool has_other_uses(search *state, const leat_node *node, int axis) {
    demand *first = find_or_add_demand(state, node->outputs[0], axis);
    if (!first)
        return true;

    for (; first->settled_count < node->output_count; first->settled_count++) {
        const leat_value *output = node->outputs[first->settled_count];
        const demand *found = find_demand(state, output, axis);
        if (output->use_count > (found ? found->use_count : 0))
            return true;
    }
    return false;
}

static void try_narrow(search *state, const leat_node *node, int axis) {
    leat_editor *editor = state->editor;
    int *axes = leat_region_alloc(&state->region, node->input_count, sizeof *axes);
    if (has_memory(state, axes) &&
        leat_edit_ok(editor, leat_query_open(&state->query, node, editor->error)) &&
        leat_trace_rows(&state->query, &state->selection, axis, axes))
        has_memory(state, LEAT_APPEND(state->nodes, ((narrowed){node, axis, axes})));
}

static void want_rows(search *state, const leat_value *value, int axis) {
    demand *found = find_or_add_demand(state, value, axis);
    if (!found)
        return;
    found->use_count++;

    const leat_node *node = value->producer;
    if (node && node->input_count > 0 && !has_other_uses(state, node, axis))
        try_narrow(state, node, axis);
}

static void find_nodes(search *state, const leat_value *selected_from) {
    want_rows(state, selected_from, state->selection.axis);
    for (size_t next = 0; next < state->nodes.count; next++) {
        narrowed user = state->nodes.items[next];
        for (size_t i = 0; i < user.node->input_count; i++)
            if (user.input_axes[i] != LEAT_ALL_ROWS_SHARE)
                want_rows(state, user.node->inputs[i], user.input_axes[i]);
    }
}

/* Anything less than a product costs about as much as selecting from each of its inputs. */
static bool saves_a_product(const search *state) {
    for (size_t i = 0; i < state->nodes.count; i++)
        if (state->nodes.items[i].node->op->facts & LEAT_OP_FLUSHES)
            return true;
    return false;
}

/* ---- Rewriting, in the order in which the nodes run ---- */

static leat_value *rows_of(search *state, leat_value *value, int axis) {
    if (axis == LEAT_ALL_ROWS_SHARE)
        return value;

    demand *found = find_demand(state, value, axis);
    if (!found->rows)
        found->rows = leat_emit_selected(state->editor, &state->selection, value, axis);
    return found->rows;
}

static void give_rows(search *state, const narrowed *old, size_t output, leat_value *rows) {
    demand *found = find_demand(state, old->node->outputs[output], old->axis);
    if (found)
        found->rows = rows;
}

static void emit_copy(search *state, const narrowed *old, leat_value *const *inputs) {
    const leat_node *node = old->node;
    leat_node *copy = leat_emit_node(
        state->editor, &(leat_node_spec){node->op, node->opset, node->name, inputs,
                                         node->input_count, node->attributes, node->attribute_count,
                                         node->output_count, node->params});
    if (!copy)
        return;

    copy->has_own_params = node->has_own_params;
    for (size_t i = 0; i < node->output_count; i++)
        give_rows(state, old, i, copy->outputs[i]);
}

static void emit_narrowed(search *state, const narrowed *old) {
    leat_editor *editor = state->editor;
    const leat_node *node = old->node;
    leat_value **inputs = leat_region_alloc(&state->region, node->input_count, sizeof *inputs);
    if (!has_memory(state, inputs))
        return;
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = rows_of(state, node->inputs[i], old->input_axes[i]);

    if (leat_match_view(node->outputs[0]))
        give_rows(state, old, 0,
                  leat_emit_as_selected(editor, &state->selection, inputs[0],
                                        node->outputs[0]->type, old->axis));
    else if (leat_is_causal(node))
        give_rows(state, old, 0, leat_emit_causal(editor, &state->selection, node, inputs));
    else
        emit_copy(state, old, inputs);
}

/* A Gather's indices may have another rank than the one axis that the rows have kept. */
static leat_value *emit_all(search *state, const leat_node *selector) {
    for (size_t i = state->nodes.count; i-- > 0;)
        emit_narrowed(state, &state->nodes.items[i]);

    const leat_type *output = &selector->outputs[0]->type;
    leat_value *rows = rows_of(state, selector->inputs[0], state->selection.axis);
    return !rows || rows->type.rank == output->rank
               ? rows
               : leat_emit_reshape(state->editor, rows, output->dims, output->rank);
}

void leat_drop_rows(leat_editor *editor, const leat_node *node) {
    search state = {.editor = editor};
    if (!leat_match_selection(node, &state.selection))
        return;

    find_nodes(&state, node->inputs[0]);
    if (editor->status == LEAT_OK && saves_a_product(&state))
        leat_replace(editor, node->outputs[0], emit_all(&state, node));

    leat_region_deinit(&state.region);
    leat_query_deinit(&state.query);
    leat_free(state.nodes.items);
    leat_table_deinit(&state.demands);
}
