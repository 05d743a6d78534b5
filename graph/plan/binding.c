#include "graph/plan/binding.h"

#include "graph/plan/batch_axes.h"
#include "graph/plan/plan.h"
#include "graph/plan/weights.h"
#include "graph/tuning.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* What making a binding needs for a while. */
typedef struct binder {
    leat_program *program;
    leat_binding *binding;
    leat_query query;
    leat_region region;

    leat_dim *symbols, *sizes;
    size_t symbol_count;
    leat_table size_table; /* the same, filled for the first formula */
    leat_type *types;      /* per slot; zeroed where late */
    leat_array **operands; /* as the program's */
} binder;

/* Unless the operator says, a row of the result is taken to meet each packed weight once. */
static size_t count_multiply_adds(const leat_decision *decision, const leat_array *result) {
    if (decision->choice.work > 0 || !decision->packed)
        return decision->choice.work;
    return leat_saturating_mul(decision->packed->size_bytes / sizeof(float),
                               leat_array_span(result, 0, result->rank - 1));
}

leat_status leat_decide(const leat_program *program, leat_step *step, const leat_call *call,
                        leat_decision *decision, leat_error *error) {
    *decision = (leat_decision){.empty = true};
    for (size_t i = 0; i < call->output_count && !leat_step_is_view(step); i++) {
        decision->empty &= call->outputs[i]->count == 0;
        decision->work = leat_saturating_add(decision->work, leat_array_bytes(call->outputs[i]));
    }
    if (decision->empty || leat_step_is_queued(step))
        return LEAT_OK;

    if (call->op->choose)
        call->op->choose(call, &decision->choice);
    if (decision->choice.algorithm < 0 || decision->choice.algorithm >= LEAT_MAX_ALGORITHMS)
        return leat_node_blame(step->node,
                               LEAT_FAIL(error, LEAT_UNSUPPORTED,
                                         "it chose algorithm %d; expected 0 to %d",
                                         decision->choice.algorithm, LEAT_MAX_ALGORITHMS - 1),
                               error);
    decision->choice.workspace_bytes =
        leat_round_up(decision->choice.workspace_bytes, LEAT_CACHE_LINE);
    LEAT_TRY(
        leat_weights_packed(program, step, decision->choice.algorithm, &decision->packed, error));
    decision->work =
        leat_saturating_add(decision->work, count_multiply_adds(decision, call->outputs[0]));
    return LEAT_OK;
}

/* ---- Values that no step writes ---- */

static void bind_input(binder *state, size_t slot, const leat_array *input) {
    const leat_type *declared = &state->program->slots[slot].value->type;
    for (int axis = 0; axis < declared->rank; axis++) {
        state->symbols[state->symbol_count] = declared->dims[axis];
        state->sizes[state->symbol_count] = leat_dim_of(input->dims[axis]);
        state->symbol_count += !leat_dim_is_number(declared->dims[axis]);
    }
    state->types[slot] = leat_type_of_array(input);
    state->types[slot].data = NULL;
}

static bool fill_size_table(binder *state) {
    for (size_t i = 0; i < state->symbol_count; i++)
        if (!leat_symbol_table_add(&state->size_table, &state->symbols[i], &state->sizes[i]))
            return false;
    return true;
}

static leat_status work_out_formula(binder *state, const leat_value *formula, leat_type *type,
                                    leat_error *error) {
    size_t count = leat_static_count(type);
    void *data = leat_region_alloc(&state->binding->shared.region, count, sizeof(int64_t));
    if (!data || (state->size_table.count == 0 && !fill_size_table(state)))
        return leat_out_of_memory(error);

    for (size_t i = 0; i < count; i++) {
        leat_dim element = leat_dim_substitute_table(type->elements[i], &state->size_table);
        if (!leat_dim_is_number(element))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "node \"%s\": %s overflows or divides by zero for these inputs",
                             formula->name, leat_dim_phrase(type->elements[i]).chars);
        leat_store_int64(type->dtype, data, i, element.number);
    }
    type->elements = NULL;
    type->data = data;
    return LEAT_OK;
}

static leat_status bind_given(binder *state, const leat_array *inputs, leat_error *error) {
    for (size_t slot = 0; slot < state->program->slot_count; slot++) {
        const leat_value *value = state->program->slots[slot].value;
        leat_type *type = &state->types[slot];
        if (value->kind == LEAT_VALUE_RESULT)
            continue;

        *type = value->type;
        if (value->kind == LEAT_VALUE_INPUT)
            bind_input(state, slot, &inputs[slot]);
        else if (value->kind == LEAT_VALUE_FORMULA)
            LEAT_TRY(work_out_formula(state, value, type, error));
        LEAT_TRY(leat_array_of_type(type, &state->binding->arrays[slot], error));
    }
    return LEAT_OK;
}

/* Mostly the node that sets a least size has refused already, and said more. */
static leat_status check_least_sizes(const binder *state, leat_error *error) {
    for (size_t i = 0; i < state->symbol_count; i++)
        if (leat_dim_symbol_name(state->symbols[i]) &&
            state->sizes[i].number < leat_symbol_least(state->symbols[i]))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "%s is %" PRId64 "; expected at least %" PRId64
                             ", for a window to fit",
                             leat_dim_symbol_name(state->symbols[i]), state->sizes[i].number,
                             leat_symbol_least(state->symbols[i]));
    return LEAT_OK;
}

/* ---- Steps ---- */

static leat_status infer_step(binder *state, const leat_step *step, bool *late, leat_error *error) {
    LEAT_TRY(leat_query_open(&state->query, step->node, error));
    for (size_t i = 0; i < step->node->input_count; i++)
        if (step->inputs[i] != LEAT_NONE)
            state->query.inputs[i] = state->types[step->inputs[i]];
    LEAT_TRY(leat_query_shape(&state->query, &state->region));

    for (size_t i = 0; i < step->node->output_count; i++)
        *late |= !leat_type_is_static(&state->query.outputs[i]);
    return LEAT_OK;
}

static leat_status bind_step(binder *state, size_t index, leat_error *error) {
    leat_program *program = state->program;
    leat_binding *binding = state->binding;
    leat_step *step = &program->steps[index];
    leat_decision *decision = &binding->decisions[index];

    LEAT_TRY(infer_step(state, step, &decision->late, error));
    binding->has_late_steps |= decision->late;
    if (decision->late)
        return LEAT_OK;

    for (size_t i = 0; i < step->node->output_count; i++) {
        size_t slot = step->outputs[i];
        state->types[slot] = state->query.outputs[i];
        leat_status status = leat_array_of_type(&state->types[slot], &binding->arrays[slot], error);
        LEAT_TRY(leat_node_blame(step->node, status, error));
        binding->needs[slot] =
            leat_step_is_view(step) ? 0 : leat_array_bytes(&binding->arrays[slot]);
    }

    if (state->query.options.is_sizing && step->node->op->facts & LEAT_OP_USES_WORKSPACE_LIMIT)
        return LEAT_OK;

    leat_call call = leat_node_call(step->node, &program->cpu,
                                    state->operands + (step->inputs - program->operands));
    call.workspace_limit = binding->workspace_limit;
    LEAT_TRY(leat_decide(program, step, &call, decision, error));
    bool can_fault = step->compiled && step->compiled->kernel.op->can_fault;
    binding->needs[leat_workspace_need(program, index)] =
        can_fault ? sizeof(leat_fault) : decision->choice.workspace_bytes;
    binding->scratch_bytes = leat_max_size(binding->scratch_bytes, decision->choice.scratch_bytes);
    return LEAT_OK;
}

static leat_status measure(binder *state, leat_error *error) {
    const leat_program *program = state->program;
    leat_binding *binding = state->binding;
    size_t *freed = leat_region_alloc(&state->region, program->step_count, sizeof *freed);
    if (!freed)
        return leat_out_of_memory(error);

    size_t live_bytes = 0;
    for (size_t index = 0; index < program->step_count; index++) {
        const leat_step *step = &program->steps[index];
        for (size_t i = 0; i < step->node->output_count; i++) {
            const leat_slot *slot = &program->slots[step->outputs[i]];
            size_t size_bytes = binding->needs[step->outputs[i]];
            live_bytes += size_bytes;
            binding->result_bytes = leat_saturating_add(binding->result_bytes, size_bytes);
            if (!slot->is_output)
                freed[slot->reader_count ? slot->readers[slot->reader_count - 1] : index] +=
                    size_bytes;
        }
        size_t workspace_bytes = binding->needs[leat_workspace_need(program, index)];
        binding->live_bytes =
            leat_max_size(binding->live_bytes, leat_saturating_add(live_bytes, workspace_bytes));
        live_bytes -= freed[index];
        binding->work = leat_saturating_add(binding->work, binding->decisions[index].work);
    }

    for (size_t i = 0; i < program->input_count; i++)
        binding->input_bytes += leat_array_bytes(&binding->arrays[i]);
    for (size_t i = 0; i < program->output_count; i++)
        binding->output_bytes = leat_saturating_add(
            binding->output_bytes, leat_array_bytes(&binding->arrays[program->outputs[i]]));
    binding->work = leat_saturating_add(binding->work, binding->input_bytes);
    return LEAT_OK;
}

/* Dynamic values need nothing of the arena. */
static void settle_needs(const leat_program *program, leat_binding *binding) {
    size_t count = leat_need_count(program);
    if (leat_program_is_dynamic(program))
        memset(binding->needs, 0, count * sizeof *binding->needs);

    memcpy(binding->own_needs, binding->needs, count * sizeof *binding->needs);
    for (size_t i = 0; i < program->slot_count && leat_binding_knows_outputs(program, binding); i++)
        if (program->slots[i].direct_output != LEAT_NONE)
            binding->own_needs[i] = 0;
}

static bool allocate(binder *state) {
    const leat_program *program = state->program;
    leat_binding *binding = state->binding;
    leat_region *lasting = &binding->shared.region, *passing = &state->region;
    size_t most_symbols = program->input_count * LEAT_MAX_RANK;

    binding->arrays = leat_region_alloc(lasting, program->slot_count, sizeof(leat_array));
    binding->decisions = leat_region_alloc(lasting, program->step_count, sizeof(leat_decision));
    binding->needs = leat_region_alloc(lasting, leat_need_count(program), sizeof(size_t));
    binding->own_needs = leat_region_alloc(lasting, leat_need_count(program), sizeof(size_t));
    state->symbols = leat_region_alloc(passing, most_symbols, sizeof(leat_dim));
    state->sizes = leat_region_alloc(passing, most_symbols, sizeof(leat_dim));
    state->types = leat_region_alloc(passing, program->slot_count, sizeof(leat_type));
    state->operands = leat_region_alloc(passing, program->operand_count, sizeof(leat_array *));
    return binding->arrays && binding->decisions && binding->needs && binding->own_needs &&
           state->symbols && state->sizes && state->types && state->operands;
}

static leat_status build(binder *state, const leat_array *inputs, leat_error *error) {
    if (!state->binding || !allocate(state))
        return leat_out_of_memory(error);
    leat_point_operands(state->program, state->binding->arrays, state->operands);
    state->binding->workspace_limit = state->query.options.limit;

    LEAT_TRY(bind_given(state, inputs, error));
    for (size_t i = 0; i < state->program->step_count; i++)
        LEAT_TRY(bind_step(state, i, error));
    LEAT_TRY(check_least_sizes(state, error));
    LEAT_TRY(measure(state, error));
    settle_needs(state->program, state->binding);
    return LEAT_OK;
}

static leat_status create(leat_program *program, const leat_array *inputs,
                          leat_workspace_options options, leat_binding **binding,
                          leat_error *error) {
    binder state = {program, leat_shared_create(sizeof **binding), .query.options = options};
    leat_status status = build(&state, inputs, error);
    leat_table_deinit(&state.size_table);
    leat_query_deinit(&state.query);
    leat_region_deinit(&state.region);

    *binding = status == LEAT_OK ? state.binding : NULL;
    if (status != LEAT_OK)
        leat_shared_release(state.binding);
    return status;
}

/* ---- The workspace limit ---- */

static leat_status size_values(leat_program *program, const leat_array *inputs, size_t *size_bytes,
                               leat_error *error) {
    leat_binding *sizing;
    LEAT_TRY(create(program, inputs, (leat_workspace_options){.is_sizing = true}, &sizing, error));
    leat_status status = leat_plan_measure(program, sizing, false, size_bytes, error);
    leat_shared_release(sizing);
    return status;
}

/* A batch takes the limit of one of its records, so that a record gets the same algorithm in any
 * company. False if the model works for no single record. */
static bool try_limit_of_one(leat_program *program, const leat_array *inputs, size_t *limit,
                             leat_status *status, leat_error *error) {
    leat_binding *one = NULL;
    leat_array *alone = leat_alloc(program->input_count, sizeof *alone);
    *status = alone ? LEAT_OK : leat_out_of_memory(error);
    if (alone) {
        leat_resize_batch(program, memcpy(alone, inputs, program->input_count * sizeof *alone), 1);
        *status = leat_bind(program, alone, &one, error);
    }

    *limit = one ? one->workspace_limit : 0;
    leat_shared_release(one);
    leat_free(alone);
    return *status != LEAT_INVALID_ARGUMENT;
}

/* The first of the two passes, which only a program that can use its answer pays for. */
static leat_status find_limit(leat_program *program, const leat_array *inputs, size_t *limit,
                              leat_error *error) {
    leat_status status;
    *limit = program->budget.is_given ? leat_program_room(program) : LEAT_DEFAULT_WORKSPACE_BYTES;
    if (!program->uses_workspace_limit || program->graph->memory_mode == LEAT_MEMORY_NO_REUSE)
        return LEAT_OK;

    size_t value_bytes, limit_of_one;
    if (leat_count_records(program, inputs) > 1 &&
        try_limit_of_one(program, inputs, &limit_of_one, &status, error)) {
        *limit = limit_of_one;
        return status;
    }

    LEAT_TRY(size_values(program, inputs, &value_bytes, error));
    if (program->budget.is_given) /* a workspace is rounded up to whole cache lines */
        *limit = (*limit - leat_min_size(*limit, value_bytes)) / LEAT_CACHE_LINE * LEAT_CACHE_LINE;
    return LEAT_OK;
}

/* ---- The cache ---- */

typedef struct wanted_shapes {
    const leat_array *inputs;
    size_t count;
} wanted_shapes;

static bool has_shapes(const void *object, const void *wanted) {
    const leat_array *bound = ((const leat_binding *)object)->arrays;
    const wanted_shapes *shapes = wanted;
    for (const leat_array *given = shapes->inputs; given < shapes->inputs + shapes->count;
         given++, bound++)
        if (given->dtype != bound->dtype || given->rank != bound->rank ||
            memcmp(given->dims, bound->dims, (size_t)given->rank * sizeof *given->dims) != 0)
            return false;
    return true;
}

static uint64_t hash_shapes(wanted_shapes shapes) {
    uint64_t hash = 0;
    for (const leat_array *input = shapes.inputs; input < shapes.inputs + shapes.count; input++)
        hash = XXH3_64bits_withSeed(input->dims, (size_t)input->rank * sizeof *input->dims, hash);
    return hash;
}

bool leat_bindings_init(leat_program *program) {
    size_t binding_bytes = program->slot_count * sizeof(leat_array) +
                           program->step_count * sizeof(leat_decision) +
                           2 * leat_need_count(program) * sizeof(size_t) + sizeof(leat_binding);
    size_t count =
        leat_min_size(LEAT_CACHED_BINDING_BYTES / binding_bytes,
                      program->recipe->is_body ? LEAT_MOST_BODY_BINDINGS : LEAT_MOST_BINDINGS);
    return leat_cache_init(&program->bindings, leat_max_size(count, LEAT_CACHE_PLACES));
}

leat_status leat_bind(leat_program *program, const leat_array *inputs, leat_binding **binding,
                      leat_error *error) {
    wanted_shapes wanted = {inputs, program->input_count};
    uint64_t hash = hash_shapes(wanted);
    *binding = leat_cache_find(&program->bindings, hash, has_shapes, &wanted);
    if (*binding)
        return LEAT_OK;

    leat_workspace_options options = {0};
    LEAT_TRY(find_limit(program, inputs, &options.limit, error));
    LEAT_TRY(create(program, inputs, options, binding, error));
    leat_cache_add(&program->bindings, hash, *binding);
    return LEAT_OK;
}
