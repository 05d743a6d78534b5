#include "graph/plan/plan.h"

#include "graph/plan/arena.h"
#include "graph/tuning.h"

#include <string.h>

typedef struct planner {
    const leat_program *program;
    leat_plan *plan;
    leat_order order;
    bool reuses;

    size_t place; /* whose arena is being laid out */
    leat_buffer *buffers;
    size_t buffer_count;
    leat_buffer **buffer_of; /* for each need; NULL if it is 0 */
} planner;

/* ---- Results that overwrite an input ---- */

static bool is_last_reader(const planner *state, const leat_slot *root, size_t step) {
    return !root->is_output && root->readers[root->reader_count - 1] == step &&
           leat_order_all_precede(&state->order, root->readers, root->reader_count - 1, step);
}

/* Whether the step reads the root of input `first` only element by element, from that input on. The
 * shapes are compared as symbols, so this holds for every run that the plan may serve. */
static bool reads_in_step(const planner *state, const leat_step *step, size_t first) {
    const leat_slot *root = leat_input_root(state->program, step, first);
    const leat_type *result = &step->node->outputs[0]->type;
    for (size_t i = first; i < step->node->input_count; i++) {
        if (leat_input_root(state->program, step, i) != root)
            continue;
        const leat_type *type = &step->node->inputs[i]->type;
        if (!leat_type_same_shape(type, result) ||
            leat_dtype_size(type->dtype) != leat_dtype_size(result->dtype))
            return false;
    }
    return true;
}

static leat_buffer *buffer_to_overwrite(const planner *state, size_t index) {
    const leat_step *step = &state->program->steps[index];
    if (!(step->node->op->facts & LEAT_OP_IN_PLACE) || !state->reuses || step->compiled)
        return NULL;

    for (size_t i = 0; i < step->node->input_count; i++) {
        const leat_slot *root = leat_input_root(state->program, step, i);
        if (leat_input_is_first_read(state->program, step, i) && state->buffer_of[root->root] &&
            is_last_reader(state, root, index) && reads_in_step(state, step, i))
            return state->buffer_of[root->root];
    }
    return NULL;
}

/* ---- Buffers ---- */

static size_t place_of_need(const leat_program *program, size_t need) {
    return need < program->slot_count ? program->slots[need].place
                                      : program->steps[need - program->slot_count].node->place;
}

/* In `shared`, if that is not NULL. It lasts for the step alone, so far. */
static leat_buffer *house(planner *state, size_t need, size_t step, leat_buffer *shared) {
    size_t size_bytes = state->plan->capacities[need];
    if (size_bytes == 0 || place_of_need(state->program, need) != state->place)
        return NULL;

    leat_buffer *buffer = shared ? shared : &state->buffers[state->buffer_count++];
    buffer->size_bytes = leat_max_size(buffer->size_bytes, size_bytes);
    buffer->writer = shared ? buffer->writer : step;
    buffer->enders = &state->program->slots[state->program->steps[step].outputs[0]].writer;
    buffer->ender_count = 1;
    state->buffer_of[need] = buffer;
    return buffer;
}

static void add_edges(planner *state, size_t index) {
    const leat_step *step = &state->program->steps[index];
    for (size_t i = 0; i < step->node->input_count; i++)
        if (step->node->inputs[i] && step->node->inputs[i]->producer)
            leat_order_add_edge(&state->order, state->program->slots[step->inputs[i]].writer,
                                index);
}

static void add_buffers(planner *state, size_t index) {
    const leat_program *program = state->program;
    const leat_step *step = &program->steps[index];
    for (size_t i = 0; i < step->node->output_count; i++) {
        const leat_slot *slot = &program->slots[step->outputs[i]];
        leat_buffer *buffer = house(state, step->outputs[i], index,
                                    i == 0 ? buffer_to_overwrite(state, index) : NULL);
        if (buffer && (slot->is_output || slot->reader_count > 0)) {
            buffer->enders = slot->readers;
            buffer->ender_count = slot->is_output ? 0 : slot->reader_count;
        }
    }
    house(state, leat_workspace_need(program, index), index, NULL);
}

/* Up to the next of eight sizes in each doubling, so that lengths which creep up share plans. */
static size_t with_headroom(size_t size_bytes) {
    size_t unit = 1;
    while (size_bytes / unit >= 16)
        unit *= 2;
    return leat_round_up(size_bytes, unit);
}

static bool lay_out_arena(planner *state, size_t *least_bytes, size_t *arena_bytes) {
    size_t count = leat_need_count(state->program);
    state->buffer_count = 0;
    memset(state->buffers, 0, count * sizeof *state->buffers);
    memset(state->buffer_of, 0, count * sizeof *state->buffer_of);
    for (size_t i = 0; i < state->program->step_count; i++)
        add_buffers(state, i);

    if (!leat_peak_of_buffers(state->buffers, state->buffer_count, state->order.step_count,
                              least_bytes))
        return false;
    for (size_t i = 0; i < state->buffer_count && !state->reuses; i++) {
        state->buffers[i].offset = *arena_bytes;
        *arena_bytes = leat_saturating_add(*arena_bytes, state->buffers[i].size_bytes);
    }
    if (state->reuses && !leat_place_buffers(state->buffers, state->buffer_count, &state->order,
                                             *least_bytes, arena_bytes))
        return false;

    for (size_t i = 0; i < count; i++)
        if (state->buffer_of[i])
            state->plan->offsets[i] = state->buffer_of[i]->offset;
    return true;
}

static bool lay_out(planner *state, const leat_demand *demand, bool headroom) {
    leat_plan *plan = state->plan;
    size_t count = demand->count;
    plan->parallel = demand->parallel;
    plan->capacities = leat_region_alloc(&plan->shared.region, count, sizeof *plan->capacities);
    plan->offsets = leat_region_alloc(&plan->shared.region, count, sizeof *plan->offsets);
    state->buffers = leat_alloc(count, sizeof *state->buffers);
    state->buffer_of = leat_alloc(count, sizeof *state->buffer_of);
    if (!plan->capacities || !plan->offsets || !state->buffers || !state->buffer_of ||
        !leat_order_init(&state->order, state->program->step_count, demand->parallel))
        return false;

    for (size_t i = 0; i < count; i++) {
        size_t size_bytes = headroom ? with_headroom(demand->needs[i]) : demand->needs[i];
        plan->capacities[i] = leat_round_up(size_bytes, LEAT_CACHE_LINE);
        plan->unshared_bytes = leat_saturating_add(plan->unshared_bytes, plan->capacities[i]);
    }
    for (size_t i = 0; i < state->program->step_count; i++)
        add_edges(state, i);

    for (state->place = 1; state->place < state->program->place_count; state->place++)
        if (!lay_out_arena(state, &(size_t){0}, &plan->device_bytes[state->place]))
            return false;
    state->place = LEAT_HOST;
    return lay_out_arena(state, &plan->least_bytes, &plan->arena_bytes);
}

static leat_status create(const leat_program *program, const leat_demand *demand, bool headroom,
                          leat_plan **plan, leat_error *error) {
    planner state = {.program = program,
                     .plan = leat_shared_create(sizeof **plan),
                     .reuses = program->graph->memory_mode != LEAT_MEMORY_NO_REUSE};
    *plan = state.plan && lay_out(&state, demand, headroom) ? state.plan : NULL;

    leat_order_deinit(&state.order);
    leat_free(state.buffers);
    leat_free(state.buffer_of);
    if (*plan)
        return LEAT_OK;
    leat_shared_release(state.plan);
    return leat_out_of_memory(error);
}

leat_status leat_plan_create(const leat_program *program, const leat_demand *demand,
                             leat_plan **plan, leat_error *error) {
    return create(program, demand, false, plan, error);
}

leat_status leat_plan_measure(const leat_program *program, leat_binding *binding, bool parallel,
                              size_t *size_bytes, leat_error *error) {
    size_t known = atomic_load_explicit(&binding->arena_bytes[parallel], memory_order_relaxed);
    *size_bytes = leat_program_is_dynamic(program) ? binding->live_bytes : known - 1;
    if (known > 0 || leat_program_is_dynamic(program))
        return LEAT_OK;

    leat_plan *plan;
    leat_demand demand = {binding->own_needs, leat_need_count(program), .parallel = parallel};
    LEAT_TRY(leat_plan_create(program, &demand, &plan, error));
    *size_bytes = plan->arena_bytes;
    atomic_store_explicit(&binding->arena_bytes[parallel], *size_bytes + 1, memory_order_relaxed);
    leat_shared_release(plan);
    return LEAT_OK;
}

/* ---- The cache ---- */

bool leat_plan_serves(const leat_plan *plan, const leat_demand *demand) {
    size_t total_bytes = 0;
    for (size_t i = 0; i < demand->count; i++) {
        if (demand->needs[i] > plan->capacities[i])
            return false;
        total_bytes = leat_saturating_add(total_bytes, demand->needs[i] + LEAT_CACHE_LINE);
    }
    return plan->parallel == demand->parallel &&
           (demand->most_bytes == 0 || plan->arena_bytes <= demand->most_bytes) &&
           plan->unshared_bytes / LEAT_PLAN_SLACK <= total_bytes;
}

static bool serves(const void *plan, const void *demand) {
    return leat_plan_serves(plan, demand);
}

static bool same_kind(const void *plan, const void *demand) {
    return ((const leat_plan *)plan)->parallel == ((const leat_demand *)demand)->parallel;
}

leat_status leat_plan_find(leat_program *program, const leat_demand *demand, leat_plan **plan,
                           leat_error *error) {
    *plan = leat_cache_find(&program->plans, demand->parallel, serves, demand);
    if (*plan)
        return LEAT_OK;

    /* The first plan is exact: many programs only ever see one shape. */
    leat_plan *earlier = leat_cache_find(&program->plans, demand->parallel, same_kind, demand);
    bool shapes_vary = earlier != NULL;
    leat_shared_release(earlier);

    LEAT_TRY(create(program, demand, shapes_vary && demand->most_bytes == 0, plan, error));
    leat_cache_add(&program->plans, demand->parallel, *plan);
    return LEAT_OK;
}
