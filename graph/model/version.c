#include "graph/model/version.h"

#include "graph/formats/pack/pack.h"
#include "graph/ir/constant.h"
#include "graph/model/ports.h"
#include "graph/run/bodies.h"
#include "graph/tuning.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

/* ---- Making versions ---- */

static void deinit_weights(void *object) {
    leat_weight_set *weights = object;
    for (size_t id = 0; weights->tensors && id < weights->value_count; id++)
        leat_tensor_release(weights->tensors[id]);
}

static void deinit_version(void *object) {
    leat_model_version *version = object;
    leat_cache_deinit(&version->runners);
    leat_shared_release(version->declared);
    leat_shared_release(version->weights);
}

/* With the weights of `previous`, unless that is NULL. NULL when memory runs out. */
static leat_model_version *create(const leat_model *model, const leat_weight_set *previous) {
    leat_model_version *version = leat_shared_create(sizeof *version);
    if (!version)
        return NULL;
    version->shared.deinit = deinit_version;

    leat_weight_set *weights = version->weights = leat_shared_create(sizeof *weights);
    bool is_whole = weights && leat_cache_init(&version->runners, LEAT_CACHED_RUNNERS);
    if (is_whole && previous) {
        weights->shared.deinit = deinit_weights;
        weights->number = previous->number + 1;
        weights->value_count = model->recipe.source->values.count;
        weights->tensors = leat_region_alloc(&weights->shared.region, weights->value_count,
                                             sizeof *weights->tensors);
        is_whole = weights->tensors != NULL;
        for (size_t id = 0; is_whole && previous->tensors && id < weights->value_count; id++)
            weights->tensors[id] = leat_tensor_retain(previous->tensors[id]);
    }

    if (!is_whole)
        leat_shared_release(version);
    return is_whole ? version : NULL;
}

static leat_status compile(const leat_model *model, leat_model_version *version,
                           const leat_array *samples, leat_runner **runner, leat_error *error) {
    leat_program *program;
    LEAT_TRY(
        leat_program_create(&model->recipe, version->weights->tensors, samples, &program, error));
    return leat_runner_create(program, model->pool, model->frame_limits, runner, error);
}

leat_status leat_version_begin(leat_model *model, leat_error *error) {
    leat_model_version *version = model->version = create(model, NULL);
    if (!version)
        return leat_out_of_memory(error);

    LEAT_TRY(model->recipe.needs_samples
                 ? leat_constants_note(model->recipe.source, error)
                 : compile(model, version, NULL, &version->declared, error));
    return leat_ports_describe(model, version->declared ? version->declared->program : NULL, error);
}

/* ---- Using them ---- */

leat_model_version *leat_version_current(leat_model *model) {
    leat_lock_acquire(&model->lock);
    leat_model_version *version = leat_shared_retain(model->version);
    leat_lock_release(&model->lock);
    return version;
}

static bool takes_inputs(const void *runner, const void *inputs) {
    return leat_program_takes(((const leat_runner *)runner)->program, inputs);
}

/* Inputs that break a tie are mostly a mistake, which should not cost a copy of the weights. */
static leat_status compile_for(const leat_model *model, leat_model_version *version,
                               const leat_array *inputs, leat_runner **runner, leat_error *error) {
    if (leat_ties_find_broken(&model->recipe.ties, inputs))
        LEAT_TRY(leat_recipe_try(&model->recipe, version->weights->tensors, inputs, error));
    LEAT_TRY(compile(model, version, inputs, runner, error));
    leat_cache_add(&version->runners, 0, *runner);
    return LEAT_OK;
}

/* Two threads may compile for the same inputs at once; the cache ages one result out. */
leat_status leat_version_runner(const leat_model *model, leat_model_version *version,
                                const leat_array *inputs, leat_runner **runner, leat_error *error) {
    *runner = version->declared && takes_inputs(version->declared, inputs)
                  ? leat_shared_retain(version->declared)
                  : leat_cache_find(&version->runners, 0, takes_inputs, inputs);
    if (*runner || !inputs)
        return LEAT_OK;

    leat_status status = compile_for(model, version, inputs, runner, error);
    leat_ports_blame_ties(model, inputs, status, error);
    return status;
}

uint64_t leat_model_weight_version(leat_model *model) {
    leat_model_version *version = leat_version_current(model);
    uint64_t number = version->weights->number;
    leat_shared_release(version);
    return number;
}

/* ---- Replacing weights ---- */

static leat_status put_weights(const leat_graph *source, const leat_named_tensor *given,
                               size_t count, leat_tensor **tensors, leat_error *error) {
    for (size_t i = 0; i < count; i++) {
        const leat_value *value = leat_graph_lookup(source, given[i].name);
        if (!leat_is_constant(value))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the model has no weight \"%s\"",
                             given[i].name ? given[i].name : "");
        if (!given[i].tensor)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "weight \"%s\" has no tensor",
                             value->name);
        LEAT_TRY(leat_expect_host(given[i].tensor, "weight", value->name, error));
        LEAT_TRY(leat_check_weight(value, &given[i].tensor->array, error));

        leat_tensor_release(tensors[value->id]);
        tensors[value->id] = leat_tensor_retain(given[i].tensor);
    }
    return LEAT_OK;
}

/* For the types that `like` was compiled for. */
static leat_status compile_like(const leat_model *model, leat_model_version *version,
                                const leat_program *like, leat_error *error) {
    leat_array *samples = leat_alloc(like->input_count, sizeof *samples);
    if (!samples)
        return leat_out_of_memory(error);
    for (size_t i = 0; i < like->input_count; i++)
        samples[i] = (leat_array){.dtype = like->slots[i].value->type.dtype,
                                  .rank = like->slots[i].value->type.rank};

    leat_runner *runner = NULL;
    leat_status status = leat_version_runner(model, version, samples, &runner, error);
    if (status == LEAT_OK)
        status = leat_ports_check(model, runner->program, error);
    leat_shared_release(runner);
    leat_free(samples);
    return status;
}

/* Programs with cut ties are left until they are wanted again. */
static leat_status compile_like_all(const leat_model *model, leat_model_version *version,
                                    leat_model_version *previous, leat_error *error) {
    if (previous->declared) {
        LEAT_TRY(compile(model, version, NULL, &version->declared, error));
        return leat_ports_check(model, version->declared->program, error);
    }

    leat_status status = LEAT_OK;
    leat_runner *old;
    for (size_t i = 0; status == LEAT_OK && (old = leat_cache_next(&previous->runners, &i));) {
        if (!old->program->broken_ties)
            status = compile_like(model, version, old->program, error);
        leat_shared_release(old);
    }
    return status;
}

/* If it succeeds, `*next` becomes the model's old reference. */
static bool try_install(leat_model *model, const leat_model_version *previous,
                        leat_model_version **next) {
    leat_lock_acquire(&model->lock);
    leat_model_version *current = model->version;
    if (current == previous) {
        model->version = *next;
        *next = current;
    }
    leat_lock_release(&model->lock);
    return current == previous;
}

/* No lock is held while compiling. If another thread's replacement comes first, this one starts
 * again from that, so neither is lost. */
leat_status leat_model_set_weights(leat_model *model, const leat_named_tensor *weights,
                                   size_t weight_count, leat_error *error) {
    leat_status status = leat_pack_check(model->recipe.source, error);
    for (bool is_installed = false; status == LEAT_OK && !is_installed;) {
        leat_model_version *previous = leat_version_current(model);
        leat_model_version *next = create(model, previous->weights);
        status = next ? put_weights(model->recipe.source, weights, weight_count,
                                    next->weights->tensors, error)
                      : leat_out_of_memory(error);
        if (status == LEAT_OK)
            status = compile_like_all(model, next, previous, error);
        if (status == LEAT_OK)
            status = leat_pack_check(model->recipe.source, error);

        is_installed = status == LEAT_OK && try_install(model, previous, &next);
        leat_shared_release(next);
        leat_shared_release(previous);
    }
    return status;
}

/* ---- Memory ---- */

static void count_memory(leat_runner *runner, void *context) {
    size_t *totals = context, frame_count, idle_bytes;
    leat_frame_pool_count(&runner->frames, &frame_count, &idle_bytes);
    totals[LEAT_MODEL_WEIGHT_BYTES] +=
        leat_program_weight_bytes(runner->program) - runner->program->body_bytes;
    totals[LEAT_MODEL_FRAME_COUNT] += frame_count;
    totals[LEAT_MODEL_IDLE_FRAME_BYTES] += idle_bytes;
    totals[LEAT_MODEL_SPARE_OUTPUT_BYTES] += leat_spares_bytes(runner->spares);
}

static void trim(leat_runner *runner, void *context) {
    (void)context;
    leat_frame_pool_trim(&runner->frames);
    leat_spares_trim(runner->spares);
    leat_cache_clear(&runner->program->bindings);
    leat_cache_clear(&runner->program->plans);
}

static void visit_runner(leat_runner *runner, leat_runner_fn *visit, void *context) {
    visit(runner, context);
    leat_visit_bodies(runner->program, visit, context);
}

static void visit_runners(leat_model *model, leat_runner_fn *visit, void *context) {
    leat_model_version *version = leat_version_current(model);
    if (version->declared)
        visit_runner(version->declared, visit, context);

    leat_runner *runner;
    for (size_t i = 0; (runner = leat_cache_next(&version->runners, &i));) {
        visit_runner(runner, visit, context);
        leat_shared_release(runner);
    }
    leat_shared_release(version);
}

size_t leat_model_memory(leat_model *model, leat_memory_figure figure) {
    size_t totals[LEAT_MODEL_SPARE_OUTPUT_BYTES + 1] = {0};
    visit_runners(model, count_memory, totals);
    return (size_t)figure < LEAT_COUNT_OF(totals) ? totals[figure] : 0;
}

void leat_model_trim(leat_model *model) {
    visit_runners(model, trim, NULL);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
