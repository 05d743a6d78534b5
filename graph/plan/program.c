#include "graph/plan/program.h"

#include "graph/passes/passes.h"
#include "graph/plan/binding.h"
#include "graph/plan/offload.h"
#include "graph/plan/records.h"
#include "graph/plan/weights.h"
#include "graph/tuning.h"
#include "sched/pool/pool.h"

static void *allocate(leat_program *program, size_t count, size_t item_bytes) {
    return leat_region_alloc(&program->graph->region, count, item_bytes);
}

/* ---- Numbering. `slot_of` maps a value's id to its slot plus one, or 0 if it has none yet. ----
 */

static size_t number_value(size_t *slot_of, size_t *slot_count, const leat_value *value) {
    if (!value)
        return LEAT_NONE;
    if (!slot_of[value->id])
        slot_of[value->id] = ++*slot_count;
    return slot_of[value->id] - 1;
}

static void number_operands(leat_program *program, size_t *slot_of) {
    const leat_graph *graph = program->graph;
    size_t *count = &program->slot_count, *operand = program->operands;
    for (size_t i = 0; i < program->input_count; i++)
        number_value(slot_of, count, graph->inputs.items[i].value);

    leat_step *step = program->steps;
    LEAT_FOR_EACH_NODE (node, graph) {
        program->uses_workspace_limit |= (node->op->facts & LEAT_OP_USES_WORKSPACE_LIMIT) != 0;
        program->draws |= (node->op->facts & LEAT_OP_DRAWS) != 0;
        program->is_stepwise |= (node->op->facts & LEAT_OP_STEPWISE) != 0;
        step->node = node;
        step->inputs = operand;
        for (size_t i = 0; i < node->input_count; i++)
            *operand++ = number_value(slot_of, count, node->inputs[i]);
        step->outputs = operand;
        for (size_t i = 0; i < node->output_count; i++)
            *operand++ = number_value(slot_of, count, node->outputs[i]);
        step++;
    }

    for (size_t i = 0; i < program->output_count; i++)
        program->outputs[i] = number_value(slot_of, count, graph->outputs.items[i].value);
}

static bool make_slots(leat_program *program, const size_t *slot_of) {
    program->slots = allocate(program, program->slot_count, sizeof *program->slots);
    for (size_t id = 0; program->slots && id < program->graph->values.count; id++) {
        if (slot_of[id])
            program->slots[slot_of[id] - 1] = (leat_slot){
                .value = program->graph->values.items[id],
                .writer = LEAT_NONE,
                .root = slot_of[id] - 1,
                .place = leat_value_place(program->graph->values.items[id]),
                .record_axis = LEAT_NO_AXIS,
                .direct_output = LEAT_NONE,
            };
    }
    return program->slots != NULL;
}

static bool number(leat_program *program) {
    const leat_graph *graph = program->graph;
    program->step_count = graph->node_count;
    program->input_count = graph->inputs.count;
    program->output_count = graph->outputs.count;
    LEAT_FOR_EACH_NODE (node, graph)
        program->operand_count += node->input_count + node->output_count;

    program->steps = allocate(program, program->step_count, sizeof *program->steps);
    program->operands = allocate(program, program->operand_count, sizeof *program->operands);
    program->outputs = allocate(program, program->output_count, sizeof *program->outputs);
    program->batch_axes = allocate(program, program->input_count, sizeof *program->batch_axes);
    program->input_record_axes = allocate(program, program->input_count, sizeof(int));
    program->output_record_axes = allocate(program, program->output_count, sizeof(int));
    if (!program->steps || !program->operands || !program->outputs || !program->batch_axes ||
        !program->input_record_axes || !program->output_record_axes)
        return false;

    size_t *slot_of = leat_alloc(graph->values.count, sizeof *slot_of);
    if (!slot_of)
        return false;
    number_operands(program, slot_of);
    bool made = make_slots(program, slot_of);
    leat_free(slot_of);
    return made;
}

/* ---- Who writes and reads each slot ---- */

static leat_slot *root_of(leat_program *program, size_t slot) {
    return &program->slots[program->slots[slot].root];
}

/* Leaves an upper bound in each `reader_count`. */
static void find_writers(leat_program *program) {
    for (size_t index = 0; index < program->step_count; index++) {
        const leat_step *step = &program->steps[index];
        for (size_t i = 0; i < step->node->input_count; i++)
            if (step->inputs[i] != LEAT_NONE)
                root_of(program, step->inputs[i])->reader_count++;
        for (size_t i = 0; i < step->node->output_count; i++)
            program->slots[step->outputs[i]].writer = index;
        if (leat_step_is_view(step))
            program->slots[step->outputs[0]].root = program->slots[step->inputs[0]].root;
    }
    for (size_t i = 0; i < program->output_count; i++)
        root_of(program, program->outputs[i])->is_output = true;
}

static bool link_slots(leat_program *program) {
    find_writers(program);
    for (leat_slot *slot = program->slots; slot < program->slots + program->slot_count; slot++) {
        slot->readers = allocate(program, slot->reader_count, sizeof *slot->readers);
        slot->reader_count = 0;
        if (!slot->readers)
            return false;
    }

    program->is_first_read = allocate(program, program->operand_count, sizeof(bool));
    if (!program->is_first_read)
        return false;

    for (size_t index = 0; index < program->step_count; index++) {
        const leat_step *step = &program->steps[index];
        for (size_t i = 0; i < step->node->input_count; i++) {
            if (step->inputs[i] == LEAT_NONE)
                continue;
            leat_slot *root = root_of(program, step->inputs[i]);
            if (root->reader_count > 0 && root->readers[root->reader_count - 1] == index)
                continue;
            root->readers[root->reader_count++] = index;
            program->is_first_read[&step->inputs[i] - program->operands] = true;
        }
    }
    return true;
}

/* ---- Compiling ---- */

/* A slice's share of an output is in one piece if records lie along its first axis. */
static void find_direct_outputs(leat_program *program) {
    for (size_t i = program->output_count; i-- > 0;) {
        leat_slot *root = root_of(program, program->outputs[i]);
        if (root->writer != LEAT_NONE &&
            (!program->splits || program->slots[program->outputs[i]].record_axis == 0))
            root->direct_output = i;
    }
}

/* Passes may trade memory for speed only while that leaves half of a user's budget for runs. */
static leat_status compile(leat_program *program, const leat_recipe *recipe, bool has_own_weights,
                           leat_error *error) {
    leat_aims aims = {&program->cpu,
                      recipe->disabled_passes,
                      program->budget.is_given ? program->budget.bytes / 2 : SIZE_MAX,
                      recipe->device,
                      recipe->source->registry,
                      recipe->precision};
    LEAT_TRY(leat_optimise(program->graph, &aims, error));

    if (!number(program) || !link_slots(program) || !leat_bindings_init(program) ||
        !leat_cache_init(&program->plans, LEAT_CACHE_PLACES))
        return leat_out_of_memory(error);

    LEAT_TRY(leat_trace_records(program, error));
    find_direct_outputs(program);
    LEAT_TRY(leat_offload_compile(program, aims.registry, error));
    LEAT_TRY(leat_weights_load(program, has_own_weights ? &recipe->source->image : NULL, error));
    LEAT_TRY(leat_offload_weights(program, error));
    return program->graph->algebra.out_of_memory ? leat_out_of_memory(error) : LEAT_OK;
}

static leat_status cut_ties(leat_program *program, const leat_array *samples, leat_error *error) {
    const leat_ties *ties = &program->recipe->ties;
    if (!samples || !leat_ties_find_broken(ties, samples))
        return LEAT_OK;

    program->broken_ties = allocate(program, ties->name_count, sizeof *program->broken_ties);
    if (!program->broken_ties)
        return leat_out_of_memory(error);
    leat_ties_mark(ties, samples, program->broken_ties);
    leat_ties_cut(ties, program->broken_ties, program->graph);
    return LEAT_OK;
}

leat_status leat_program_create(const leat_recipe *recipe, leat_tensor *const *weights,
                                const leat_array *samples, leat_program **program,
                                leat_error *error) {
    *program = leat_alloc(1, sizeof **program);
    if (!*program)
        return leat_out_of_memory(error);
    (*program)->recipe = recipe;
    (*program)->pool = recipe->pool;
    (*program)->copy_count = recipe->has_one_copy ? 1 : leat_pool_package_count(recipe->pool);
    (*program)->cpu = recipe->cpu;
    (*program)->budget = recipe->budget;
    (*program)->disabled_passes = recipe->disabled_passes;

    leat_float_state callers = leat_enter_float_state();
    leat_status status = leat_recipe_apply(recipe, weights, samples, &(*program)->graph, error);
    if (status == LEAT_OK)
        status = cut_ties(*program, samples, error);
    if (status == LEAT_OK)
        status = compile(*program, recipe, !weights, error);
    leat_restore_float_state(callers);
    if (status != LEAT_OK) {
        leat_program_destroy(*program);
        *program = NULL;
    }
    return status;
}

void leat_program_destroy(leat_program *program) {
    if (!program)
        return;
    for (size_t i = 0; program->steps && i < program->step_count; i++)
        for (int algorithm = 0; algorithm < LEAT_MAX_ALGORITHMS; algorithm++)
            leat_packed_destroy(program->steps[i].packed[algorithm]);

    leat_offload_deinit(program);
    if (!program->is_mapped)
        leat_free(program->slab);
    leat_cache_deinit(&program->bindings);
    leat_cache_deinit(&program->plans);
    leat_graph_destroy(program->graph);
    leat_free(program);
}

bool leat_program_takes(const leat_program *program, const leat_array *inputs) {
    for (size_t i = 0; inputs && i < program->input_count; i++) {
        const leat_type *type = &program->slots[i].value->type;
        if (type->dtype != inputs[i].dtype || type->rank != inputs[i].rank)
            return false;
    }
    return !inputs || leat_ties_match(&program->recipe->ties, inputs, program->broken_ties);
}

void leat_point_operands(const leat_program *program, leat_array *arrays, leat_array **pointers) {
    for (size_t i = 0; i < program->operand_count; i++)
        pointers[i] = program->operands[i] == LEAT_NONE ? NULL : &arrays[program->operands[i]];
}

leat_status leat_refuse_for_budget(const leat_program *program, size_t frame_bytes,
                                   leat_error *error) {
    size_t weight_bytes = leat_program_weight_bytes(program);
    return LEAT_FAIL(error, LEAT_OVER_BUDGET,
                     "%s; these inputs need %zu: %zu for the weights, and %zu for values",
                     leat_budget_phrase(program->budget).chars,
                     leat_saturating_add(weight_bytes, frame_bytes), weight_bytes, frame_bytes);
}
