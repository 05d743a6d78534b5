#include "graph/run/bodies.h"

#include "base/handover.h"
#include "graph/ir/body.h"

/* None is ever dropped, since the results of runs in progress may point into its constants. */
typedef struct form {
    leat_runner *runner;
    struct form *older;
} form;

typedef struct leat_body {
    leat_recipe recipe;
    leat_frame_limits limits;
    _Atomic(form *) newest; /* published with release order */
} body;

static size_t body_count(const leat_step *step) {
    return step->bodies ? ((const leat_control *)step->node->params)->body_count : 0;
}

static const form *newest_form(body *compiled) {
    const form *newest = atomic_load_explicit(&compiled->newest, memory_order_acquire);
    leat_take_over(&compiled->newest);
    return newest;
}

/* Two threads may compile for the same types at once; then both results are kept. */
static leat_status compile(body *compiled, const leat_array *samples, leat_runner **runner,
                           leat_error *error) {
    leat_program *program;
    LEAT_TRY(leat_program_create(&compiled->recipe, NULL, samples, &program, error));
    LEAT_TRY(leat_runner_create(program, program->pool, compiled->limits, runner, error));
    form *added = leat_alloc(1, sizeof *added);
    if (!added) {
        leat_shared_release(*runner);
        return leat_out_of_memory(error);
    }

    *added = (form){*runner, atomic_load_explicit(&compiled->newest, memory_order_relaxed)};
    leat_hand_over(&compiled->newest);
    while (!atomic_compare_exchange_weak_explicit(&compiled->newest, &added->older, added,
                                                  memory_order_release, memory_order_relaxed))
        continue;
    return LEAT_OK;
}

leat_status leat_body_runner(const leat_step *step, size_t index, const leat_array *inputs,
                             leat_runner **runner, leat_error *error) {
    for (const form *known = newest_form(&step->bodies[index]); known; known = known->older) {
        *runner = known->runner;
        if (leat_program_takes(known->runner->program, inputs))
            return LEAT_OK;
    }
    return compile(&step->bodies[index], inputs, runner, error);
}

static void visit_forms(body *compiled, leat_runner_fn *visit, void *context) {
    for (const form *known = newest_form(compiled); known; known = known->older) {
        visit(known->runner, context);
        leat_visit_bodies(known->runner->program, visit, context);
    }
}

void leat_visit_bodies(const leat_program *program, leat_runner_fn *visit, void *context) {
    for (size_t index = 0; index < program->step_count; index++)
        for (size_t i = 0; i < body_count(&program->steps[index]); i++)
            visit_forms(&program->steps[index].bodies[i], visit, context);
}

/* ---- Beginning and end ---- */

/* A body that its inputs do not suit may never be run, so it fails only if it is. A program with
 * cut ties often serves one branch alone, as a decoder's first step does, so its bodies wait for a
 * run. */
static leat_status init_body(leat_program *program, const leat_graph *source, body *compiled,
                             leat_error *error) {
    leat_recipe_inherit(&compiled->recipe, program->recipe, (leat_graph *)source);
    compiled->recipe.is_body = true;
    compiled->recipe.budget.bytes = leat_program_room(program);
    LEAT_TRY(leat_recipe_choose(&compiled->recipe, NULL, 0, error));
    if (compiled->recipe.needs_samples || program->broken_ties)
        return LEAT_OK;

    leat_error own;
    leat_runner *runner;
    leat_status status = compile(compiled, NULL, &runner, &own);
    if (status == LEAT_OK)
        program->body_bytes += leat_program_weight_bytes(runner->program);
    return status == LEAT_OK || status == LEAT_INVALID_ARGUMENT
               ? LEAT_OK
               : LEAT_FAIL(error, status, "%s", own.message);
}

leat_status leat_bodies_init(leat_program *program, uint64_t idle_ns, leat_error *error) {
    for (leat_step *step = program->steps; step < program->steps + program->step_count; step++) {
        if (!leat_node_is_control(step->node))
            continue;
        const leat_control *control = step->node->params;
        program->has_bodies = true;
        step->bodies = leat_alloc(control->body_count, sizeof *step->bodies);
        if (!step->bodies)
            return leat_out_of_memory(error);

        for (size_t i = 0; i < control->body_count; i++) {
            step->bodies[i].limits.idle_ns = idle_ns;
            leat_status status = init_body(program, control->bodies[i], &step->bodies[i], error);
            LEAT_TRY(leat_node_blame(step->node, status, error));
        }
    }
    return LEAT_OK;
}

static void deinit_body(body *compiled) {
    for (const form *known = newest_form(compiled), *older; known; known = older) {
        older = known->older;
        leat_shared_release(known->runner);
        leat_free((form *)known);
    }
    leat_recipe_deinit(&compiled->recipe);
}

void leat_bodies_deinit(leat_program *program) {
    for (leat_step *step = program->steps; step < program->steps + program->step_count; step++) {
        for (size_t i = 0; i < body_count(step); i++)
            deinit_body(&step->bodies[i]);
        leat_free(step->bodies);
    }
}
