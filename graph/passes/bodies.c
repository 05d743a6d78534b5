/* Fits a node's bodies to their place. Outer constants become their own, to be folded and packed;
 * their inputs get the types that hold in every iteration; and the node learns its results' types.
 */
#include "graph/ir/body.h"
#include "graph/passes/passes.h"
#include "graph/passes/prune.h"
#include "graph/tuning.h"

typedef struct fitting {
    leat_editor *editor;
    const leat_node *node;
    const leat_control *control;
    leat_signature signature;
    leat_region region;

    /* With the outer graph's dimensions, and zeroed where they are not known. */
    leat_type *inputs;  /* of the body */
    leat_type *results; /* of the node */
    leat_dim length;    /* the number of iterations */

    leat_graph *bodies[LEAT_MOST_BODIES];
    leat_graph *trial; /* a copy of the last that was inferred, with its types worked out */
} fitting;

static leat_value *outer_value(const fitting *state, size_t input) {
    return leat_node_input(state->node, state->signature.first_input + input);
}

static bool is_absorbed(const fitting *state, size_t input) {
    return input >= state->signature.first_captured && leat_is_constant(outer_value(state, input));
}

/* ---- What the inputs start as ---- */

static leat_type shape_only(leat_type type) {
    type.elements = NULL;
    type.data = NULL;
    return type;
}

static leat_status slice_type(fitting *state, size_t index, leat_type *type) {
    int axis;
    LEAT_TRY(
        leat_scan_axis(&state->control->inputs, index, type->rank, &axis, state->editor->error));
    if (index == 0)
        state->length = type->dims[axis];
    for (type->rank--; axis < type->rank; axis++)
        type->dims[axis] = type->dims[axis + 1];
    return LEAT_OK;
}

static leat_status assume_inputs(fitting *state) {
    const leat_signature *signature = &state->signature;
    for (size_t i = signature->first_carried; i < signature->input_count; i++) {
        leat_type *type = &state->inputs[i];
        *type = shape_only(outer_value(state, i)->type);
        if (i < signature->first_sliced || i >= signature->first_captured)
            continue;

        if (type->dtype == LEAT_SEQUENCE)
            *type = (leat_type){0};
        else if (signature->kind == LEAT_SCAN && type->dtype != LEAT_DTYPE_UNKNOWN)
            LEAT_TRY(slice_type(state, i - signature->first_sliced, type));
    }
    return LEAT_OK;
}

/* ---- Between outer dimensions and a body's ---- */

/* Sizes that are equal outside share the symbol of the first. */
static leat_dim inner_size(const fitting *state, leat_graph *body, size_t input, int axis) {
    leat_dim size = state->inputs[input].dims[axis];
    if (leat_dim_is_number(size))
        return size;
    for (size_t i = 0; i <= input; i++)
        for (int other = 0; other < (i < input ? state->inputs[i].rank : axis); other++)
            if (leat_dim_equal(state->inputs[i].dims[other], size))
                return body->inputs.items[i].value->type.dims[other];

    leat_phrase name = {0};
    leat_phrase_append(&name, "#%zu", input);
    return leat_unnamed_dim(body, name.chars, axis);
}

static leat_dim outer_size(const fitting *state, leat_dim size) {
    if (leat_dim_is_number(size))
        return size;
    for (size_t i = 0; i < state->signature.input_count; i++)
        for (int axis = 0; axis < state->inputs[i].rank; axis++)
            if (leat_dim_equal(state->trial->inputs.items[i].value->type.dims[axis], size))
                return state->inputs[i].dims[axis];
    return leat_dim_unknown();
}

/* What the body gives for one of the node's outputs, in one iteration. */
static leat_type outer_type(const fitting *state, size_t output) {
    leat_type type =
        shape_only(state->trial->outputs.items[state->signature.first_output + output].value->type);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = outer_size(state, type.dims[axis]);
    return type;
}

/* ---- Inferring ---- */

static void declare_inputs(const fitting *state, leat_graph *body) {
    for (size_t i = state->signature.first_carried; i < state->signature.input_count; i++) {
        leat_value *input = body->inputs.items[i].value;
        if (is_absorbed(state, i)) {
            leat_constant_share(body, input, outer_value(state, i));
            continue;
        }

        input->type = (leat_type){state->inputs[i].dtype, .rank = state->inputs[i].rank};
        for (int axis = 0; axis < input->type.rank; axis++)
            input->type.dims[axis] = inner_size(state, body, i, axis);
        input->revision = ++body->clock;
    }
}

static leat_status try_out(fitting *state, const leat_graph *body, leat_error *error) {
    leat_graph_destroy(state->trial);
    LEAT_TRY(leat_graph_copy(body, &state->trial, error));
    state->trial->trial_depth = state->editor->graph->trial_depth + 1;

    bool goes_deeper = state->trial->trial_depth < LEAT_DEEPEST_TRIAL;
    leat_rule *const rules[] = {leat_simplify, leat_trace_item, leat_inline_branch,
                                goes_deeper ? leat_fit_bodies : NULL, NULL};
    leat_prune(state->trial);
    return leat_sweep(state->trial, &(leat_rules){rules, rules},
                      &(leat_sweep_options){.cpu = state->editor->cpu}, error);
}

/* A body that these inputs do not suit may never be run, so it fails only if it is. */
static leat_status infer(fitting *state, leat_graph *body, bool *can_run) {
    leat_error own, *error = state->editor->error;
    declare_inputs(state, body);
    leat_status status =
        body->algebra.out_of_memory ? leat_out_of_memory(&own) : try_out(state, body, &own);

    *can_run = status == LEAT_OK;
    return *can_run || status == LEAT_INVALID_ARGUMENT
               ? LEAT_OK
               : LEAT_FAIL(error, status, "%s", own.message);
}

/* Forgets of `type` whatever is not true of `other` too. True if there was any such thing. */
static bool widen(leat_type *type, const leat_type *other) {
    bool changes = type->dtype != LEAT_DTYPE_UNKNOWN &&
                   (type->dtype != other->dtype || type->rank != other->rank);
    if (changes)
        *type = (leat_type){0};

    for (int axis = 0; axis < type->rank; axis++) {
        if (leat_dim_is_known(type->dims[axis]) &&
            !leat_dim_equal(type->dims[axis], other->dims[axis])) {
            type->dims[axis] = leat_dim_unknown();
            changes = true;
        }
    }
    return changes;
}

/* Until what the body makes of its carried values is no news. */
static leat_status settle_carried(fitting *state, leat_graph *body, bool *can_run) {
    for (bool changes = true; changes;) {
        LEAT_TRY(infer(state, body, can_run));
        changes = false;
        for (size_t i = 0; i < state->signature.carried_count; i++) {
            leat_type next = *can_run ? outer_type(state, i) : (leat_type){0};
            changes |= widen(&state->inputs[state->signature.first_carried + i], &next);
        }
    }
    return LEAT_OK;
}

/* ---- Results ---- */

static leat_status gather_type(const fitting *state, size_t index, leat_type *type) {
    int axis;
    LEAT_TRY(leat_scan_axis(&state->control->outputs, index, type->rank + 1, &axis,
                            state->editor->error));
    for (int later = type->rank++; later > axis; later--)
        type->dims[later] = type->dims[later - 1];
    type->dims[axis] = state->length;
    return LEAT_OK;
}

static leat_status forecast_loop(fitting *state) {
    const leat_signature *signature = &state->signature;
    bool can_run;
    LEAT_TRY(settle_carried(state, state->bodies[0], &can_run));

    for (size_t i = 0; i < state->node->output_count; i++) {
        leat_type *result = &state->results[i];
        if (signature->kind == LEAT_SEQUENCE_MAP)
            result->dtype = LEAT_SEQUENCE;
        else if (i < signature->carried_count)
            *result = state->inputs[signature->first_carried + i];
        else if (can_run)
            *result = outer_type(state, i);

        if (i >= signature->carried_count && result->dtype != LEAT_DTYPE_UNKNOWN &&
            !leat_dtype_is_container(result->dtype))
            LEAT_TRY(gather_type(state, i - signature->carried_count, result));
    }
    return LEAT_OK;
}

static leat_status forecast_if(fitting *state) {
    for (size_t branch = 0, running_count = 0; branch < LEAT_MOST_BODIES; branch++) {
        bool can_run;
        LEAT_TRY(infer(state, state->bodies[branch], &can_run));
        for (size_t i = 0; can_run && i < state->node->output_count; i++) {
            leat_type type = outer_type(state, i);
            if (running_count == 0)
                state->results[i] = type;
            widen(&state->results[i], &type);
        }
        running_count += can_run;
    }
    return LEAT_OK;
}

/* ---- The new node ---- */

static void drop_absorbed(const fitting *state, leat_graph *body) {
    size_t kept_count = 0;
    for (size_t i = 0; i < state->signature.input_count; i++)
        if (!is_absorbed(state, i))
            body->inputs.items[kept_count++] = body->inputs.items[i];
    body->inputs.count = kept_count;
    body->capture_count = kept_count - state->signature.first_captured;
}

static bool list_inputs(fitting *state, leat_node_spec *spec, int64_t *forecast) {
    const leat_node *node = state->node;
    leat_value **inputs = leat_region_alloc(&state->region, node->input_count, sizeof *inputs);
    const leat_type **types = leat_region_alloc(&state->region, node->input_count, sizeof *types);
    if (!inputs || !types)
        return false;

    size_t first = state->signature.first_input;
    for (size_t i = 0; i < node->input_count; i++) {
        if (i >= first && is_absorbed(state, i - first))
            continue;
        types[spec->input_count] = node->inputs[i] ? &node->inputs[i]->type : NULL;
        inputs[spec->input_count++] = node->inputs[i];
    }
    spec->inputs = inputs;
    for (size_t i = 0; i < node->output_count; i++)
        leat_forecast_write(forecast + i * LEAT_FORECAST_LENGTH, &state->results[i], types,
                            spec->input_count);
    return true;
}

static bool list_attributes(fitting *state, leat_node_spec *spec, leat_ints forecast) {
    const leat_node *node = state->node;
    leat_attribute *list =
        leat_region_alloc(&state->region, node->attribute_count + 1, sizeof *list);
    if (!list)
        return false;

    for (size_t i = 0; i < node->attribute_count; i++) {
        leat_attribute attribute = node->attributes[i];
        if (attribute.kind == LEAT_ATTRIBUTE_GRAPH)
            attribute.graph = state->bodies[attribute.graph != state->control->bodies[0]];
        if (&node->attributes[i] != leat_node_attribute(node, LEAT_FORECAST_ATTRIBUTE))
            list[spec->attribute_count++] = attribute;
    }
    list[spec->attribute_count++] =
        (leat_attribute){LEAT_FORECAST_ATTRIBUTE, LEAT_ATTRIBUTE_INTS, .ints = forecast};
    spec->attributes = list;
    return true;
}

static leat_status replace_node(fitting *state) {
    leat_editor *editor = state->editor;
    const leat_node *node = state->node;
    size_t length = node->output_count * LEAT_FORECAST_LENGTH;
    int64_t *forecast = leat_region_alloc(&editor->graph->region, length, sizeof *forecast);
    leat_node_spec spec = {node->op, node->opset, node->name, .output_count = node->output_count};
    if (!forecast || !list_inputs(state, &spec, forecast) ||
        !list_attributes(state, &spec, (leat_ints){forecast, length}))
        return leat_out_of_memory(editor->error);

    leat_node *added;
    LEAT_TRY(leat_graph_insert_node(editor->graph, &spec, editor->node, &added, editor->error));
    added->wish = node->wish;
    for (size_t i = 0; i < node->output_count; i++) {
        added->outputs[i]->name = node->outputs[i]->name;
        leat_replace(editor, node->outputs[i], added->outputs[i]);
    }
    return LEAT_OK;
}

static leat_status fit(fitting *state) {
    leat_error *error = state->editor->error;
    state->inputs =
        leat_region_alloc(&state->region, state->signature.input_count, sizeof(leat_type));
    state->results =
        leat_region_alloc(&state->region, state->node->output_count, sizeof(leat_type));
    if (!state->inputs || !state->results)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < state->control->body_count; i++) {
        LEAT_TRY(leat_graph_copy(state->control->bodies[i], &state->bodies[i], error));
        LEAT_TRY(leat_graph_adopt_body(state->editor->graph, state->bodies[i], error));
    }
    LEAT_TRY(assume_inputs(state));
    LEAT_TRY(state->signature.kind == LEAT_IF ? forecast_if(state) : forecast_loop(state));
    for (size_t i = 0; i < state->control->body_count; i++)
        drop_absorbed(state, state->bodies[i]);
    return LEAT_OK;
}

void leat_fit_bodies(leat_editor *editor, const leat_node *node) {
    if (!leat_node_is_control(node))
        return;

    fitting state = {editor, node, node->params, leat_signature_of(node),
                     .length = leat_dim_unknown()};
    if (leat_edit_ok(editor, leat_node_blame(node, fit(&state), editor->error)))
        leat_edit_ok(editor, replace_node(&state));
    leat_graph_destroy(state.trial);
    leat_region_deinit(&state.region);
}
