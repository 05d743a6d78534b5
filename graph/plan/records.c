/* The batch axes of all inputs are given one symbol. Each value is then one of three things: it has
 * the records along one axis, whose size is a multiple of that symbol; or all records share it; or
 * it is a formula that counts them, which may shape a result but must not enter one. */
#include "graph/plan/records.h"

#include <string.h>

enum {
    SHARED = LEAT_NO_AXIS,
    COUNTS = -2,
    MIXED = -3
};

typedef struct proof {
    leat_program *program;
    leat_query query;
    leat_region region;

    leat_dim batch;
    leat_table batch_symbols; /* of the batch axes; each stands for `batch` */
    leat_type *types;         /* of each slot, after that */
    int *axes;                /* of each slot, or one of the three above */
} proof;

/* ---- Batch axes ---- */

/* The symbol that is called a batch, or else the first that starts a shape. */
static leat_dim find_batch_symbol(const leat_program *program) {
    leat_dim found = leat_dim_unknown();
    for (size_t i = 0; i < program->input_count; i++) {
        const leat_type *type = &program->slots[i].value->type;
        for (int axis = 0; axis < type->rank; axis++) {
            const char *name = leat_dim_symbol_name(type->dims[axis]);
            if (name && name[0] != '?' && strcasestr(name, "batch"))
                return type->dims[axis];
            if (name && axis == 0 && !leat_dim_is_known(found))
                found = type->dims[axis];
        }
    }
    return found;
}

static int find_batch_axis(const leat_type *type, leat_dim batch, bool any_first_axis) {
    for (int axis = 0; axis < type->rank; axis++)
        if (leat_dim_equal(type->dims[axis], batch))
            return axis;
    return any_first_axis && type->rank > 0 && !leat_dim_is_number(type->dims[0]) ? 0
                                                                                  : LEAT_NO_AXIS;
}

static leat_status choose_batch_axes(proof *state, bool any_first_axis, leat_error *error) {
    leat_table_deinit(&state->batch_symbols);
    for (size_t i = 0; i < state->program->input_count; i++) {
        const leat_type *type = &state->program->slots[i].value->type;
        int axis = find_batch_axis(type, state->batch, any_first_axis);
        state->program->batch_axes[i] = axis;
        if (axis != LEAT_NO_AXIS &&
            !leat_symbol_table_add(&state->batch_symbols, &type->dims[axis], &state->batch))
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

static bool has_batch_axis(const proof *state) {
    return state->batch_symbols.count > 0;
}

/* ---- Types ---- */

static void unify(const proof *state, leat_dim *dims, size_t count) {
    for (size_t i = 0; i < count; i++)
        dims[i] = leat_dim_substitute_table(dims[i], &state->batch_symbols);
}

static bool unify_slot(proof *state, size_t slot) {
    const leat_value *value = state->program->slots[slot].value;
    leat_type *type = &state->types[slot];
    *type = value->type;
    unify(state, type->dims, (size_t)type->rank);
    state->axes[slot] = SHARED;
    if (!type->elements)
        return true;

    size_t count = leat_static_count(type);
    leat_dim *elements = leat_region_copy(&state->region, type->elements, count, sizeof *elements);
    if (!elements)
        return false;
    unify(state, elements, count);
    type->elements = elements;

    for (size_t i = 0; i < count && value->kind == LEAT_VALUE_FORMULA; i++)
        if (leat_dim_mentions(elements[i], state->batch))
            state->axes[slot] = COUNTS;
    return true;
}

/* What the shape alone allows. */
static int axis_by_shape(const proof *state, const leat_type *type) {
    if (!leat_type_is_known(type))
        return MIXED;

    int found = SHARED;
    for (int axis = 0; axis < type->rank; axis++) {
        leat_dim dim = type->dims[axis];
        if (!leat_dim_mentions(dim, state->batch))
            continue;
        leat_dim each = leat_dim_substitute(dim, state->batch, leat_dim_of(1));
        if (found != SHARED || !leat_dim_equal(dim, leat_dim_mul(each, state->batch)))
            return MIXED;
        found = axis;
    }
    return found;
}

/* ---- Steps ---- */

/* What the operator does with its inputs: an axis, or SHARED, COUNTS or MIXED. */
static int axis_by_rule(proof *state, const leat_step *step) {
    const leat_op *op = step->node->op;
    int found = SHARED;
    for (size_t i = 0; i < step->node->input_count; i++) {
        int axis = step->inputs[i] == LEAT_NONE ? SHARED : state->axes[step->inputs[i]];
        if (axis == COUNTS && !leat_inputs_include(op->shape_inputs, i))
            return MIXED;
        if (axis == COUNTS && found == SHARED)
            found = COUNTS;
        if (axis < 0)
            continue;

        axis = leat_query_records(&state->query, i, axis);
        if (axis == LEAT_MIXES || (found >= 0 && found != axis))
            return MIXED;
        found = axis;
    }
    return op->facts & LEAT_OP_PURE ? found : MIXED;
}

static bool keeps_records_apart(proof *state, const leat_step *step) {
    const leat_node *node = step->node;
    for (size_t i = 0; i < node->input_count; i++)
        if (step->inputs[i] != LEAT_NONE)
            state->query.inputs[i] = state->types[step->inputs[i]];
    for (size_t i = 0; i < node->output_count; i++) {
        state->query.outputs[i] = state->types[step->outputs[i]];
        state->axes[step->outputs[i]] = axis_by_shape(state, &state->query.outputs[i]);
        if (state->axes[step->outputs[i]] == MIXED)
            return false;
    }

    /* A draw that a batch shares is not the one that each record gets alone. */
    if (node->op->facts & LEAT_OP_DRAWS)
        return state->axes[step->outputs[0]] == 0 && state->axes[step->inputs[0]] == COUNTS;

    int axis = axis_by_rule(state, step);
    if (axis == COUNTS) /* a shared value, stretched to the size of the batch */
        return node->op->facts & LEAT_OP_REPEATS;
    for (size_t i = 0; i < node->output_count; i++)
        if (state->axes[step->outputs[i]] != axis)
            return false;
    return true;
}

/* Leaves `hazard` empty if the proof goes through. */
static leat_status prove(proof *state, leat_phrase *hazard, leat_error *error) {
    const leat_program *program = state->program;
    for (size_t slot = 0; slot < program->slot_count; slot++)
        if (!unify_slot(state, slot))
            return leat_out_of_memory(error);

    for (size_t i = 0; i < program->input_count; i++) {
        state->axes[i] = axis_by_shape(state, &state->types[i]);
        if (state->axes[i] != program->batch_axes[i]) {
            leat_phrase_append(hazard, "input \"%s\", of shape %s, has no single batch axis",
                               program->slots[i].value->name,
                               leat_shape_phrase(&state->types[i]).chars);
            return LEAT_OK;
        }
    }

    for (const leat_step *step = program->steps; step < program->steps + program->step_count;
         step++) {
        LEAT_TRY(leat_query_open(&state->query, step->node, error));
        if (!keeps_records_apart(state, step)) {
            leat_phrase_append(hazard, "node \"%s\" (%s) may mix records", step->node->name,
                               step->node->op->name);
            return LEAT_OK;
        }
    }

    for (size_t i = 0; i < program->output_count && !hazard->chars[0]; i++)
        if (state->axes[program->outputs[i]] == COUNTS)
            leat_phrase_append(hazard, "output \"%s\" depends on the batch size",
                               program->graph->outputs.items[i].name);
    return LEAT_OK;
}

/* A free first axis under another name is most often the batch too, but may be a table's. */
static leat_status find_proof(proof *state, leat_error *error) {
    leat_program *program = state->program;
    LEAT_TRY(choose_batch_axes(state, true, error));
    if (!has_batch_axis(state)) {
        leat_phrase_append(&program->split_hazard, "no input has a free batch axis");
        return LEAT_OK;
    }

    LEAT_TRY(prove(state, &program->split_hazard, error));
    if (program->split_hazard.chars[0]) {
        leat_phrase hazard = {0};
        LEAT_TRY(choose_batch_axes(state, false, error));
        LEAT_TRY(prove(state, &hazard, error));
        if (hazard.chars[0])
            return choose_batch_axes(state, true, error);
    }

    program->splits = true;
    program->split_hazard = (leat_phrase){0};
    for (size_t slot = 0; slot < program->slot_count; slot++)
        program->slots[slot].record_axis = state->axes[slot] < 0 ? SHARED : state->axes[slot];
    return LEAT_OK;
}

/* ---- A record alone ---- */

/* Among the first `axis_count`. */
static int first_axis_of_one(const leat_type *type, int axis_count) {
    for (int axis = 0; axis < type->rank && axis < axis_count; axis++)
        if (leat_dim_is(type->dims[axis], 1))
            return axis;
    return LEAT_NO_AXIS;
}

/* Where the rules cannot tell, it is axis 0, if that turns out to have a size of 1. */
static int output_record_axis(const proof *state, leat_type type) {
    const leat_program *program = state->program;
    unify(state, type.dims, (size_t)type.rank);
    int axis = has_batch_axis(state) ? find_batch_axis(&type, state->batch, false) : LEAT_NO_AXIS;
    if (axis != LEAT_NO_AXIS || program->splits)
        return axis;
    if (type.dtype == LEAT_DTYPE_UNKNOWN || (type.rank > 0 && !leat_dim_is_known(type.dims[0])))
        return 0;
    return first_axis_of_one(&type, has_batch_axis(state) ? 1 : LEAT_MAX_RANK);
}

static void find_record_axes(const proof *state) {
    leat_program *program = state->program;
    for (size_t i = 0; i < program->input_count; i++)
        program->input_record_axes[i] =
            has_batch_axis(state)
                ? program->batch_axes[i]
                : first_axis_of_one(&program->slots[i].value->type, LEAT_MAX_RANK);
    for (size_t i = 0; i < program->output_count; i++)
        program->output_record_axes[i] =
            output_record_axis(state, program->slots[program->outputs[i]].value->type);

    program->has_batch_of_one =
        !has_batch_axis(state) && program->input_count > 0 && program->input_record_axes[0] == 0;
}

/* ---- Rows ---- */

static bool has_rows_of(const leat_type *type, const leat_type *result) {
    if (type->rank != result->rank || !leat_dim_is_number(type->dims[type->rank - 1]))
        return false;
    for (int axis = 0; axis < type->rank - 1; axis++)
        if (!leat_dim_equal(type->dims[axis], result->dims[axis]))
            return false;
    return true;
}

static bool input_joins_rows(const proof *state, const leat_step *step, size_t input) {
    const leat_slot *root = leat_input_root(state->program, step, input);
    if (!root || leat_inputs_include(step->node->op->packed_inputs, input))
        return true;

    const leat_value *value = step->node->inputs[input];
    const leat_type *type = &value->type;
    if (value->kind == LEAT_VALUE_CONSTANT)
        return type->rank == 0 || leat_dim_is(leat_dim_product(type->dims, type->rank - 1), 1);

    /* Only inputs and results lie end to end. */
    if ((root->value->kind != LEAT_VALUE_INPUT && root->value->kind != LEAT_VALUE_RESULT) ||
        !has_rows_of(type, &step->node->outputs[0]->type))
        return false;
    for (int axis = 0; axis < type->rank - 1; axis++)
        if (leat_query_records(&state->query, input, axis) != axis)
            return false;
    return true;
}

static leat_status find_joined_rows(proof *state, leat_step *step, leat_error *error) {
    const leat_node *node = step->node;
    const leat_type *result = &node->outputs[0]->type;
    step->joins_rows = node->op->facts & LEAT_OP_ROW_WISE && result->rank >= 2;
    LEAT_TRY(leat_query_open(&state->query, node, error));

    bool has_rows = false;
    for (size_t i = 0; i < node->output_count && step->joins_rows; i++)
        step->joins_rows = has_rows_of(&node->outputs[i]->type, result);
    for (size_t i = 0; i < node->input_count && step->joins_rows; i++) {
        step->joins_rows = input_joins_rows(state, step, i);
        has_rows |= node->inputs[i] && node->inputs[i]->kind != LEAT_VALUE_CONSTANT;
    }
    step->joins_rows &= has_rows;
    return LEAT_OK;
}

static leat_status trace(proof *state, leat_error *error) {
    const leat_program *program = state->program;
    state->types = leat_region_alloc(&state->region, program->slot_count, sizeof *state->types);
    state->axes = leat_region_alloc(&state->region, program->slot_count, sizeof *state->axes);
    if (!state->types || !state->axes)
        return leat_out_of_memory(error);

    for (size_t i = 0; i < program->step_count; i++)
        LEAT_TRY(find_joined_rows(state, &program->steps[i], error));
    LEAT_TRY(find_proof(state, error));
    find_record_axes(state);
    return LEAT_OK;
}

leat_status leat_trace_records(leat_program *program, leat_error *error) {
    proof state = {.program = program, .batch = find_batch_symbol(program)};
    leat_status status = trace(&state, error);
    leat_table_deinit(&state.batch_symbols);
    leat_query_deinit(&state.query);
    leat_region_deinit(&state.region);
    return status;
}
