#include "graph/model.h"

#include "base/options.h"
#include "graph/formats/onnx.h"
#include "graph/ports.h"
#include "sched/pool.h"

leat_status leat_instruction_set(const char **name, leat_error *error) {
    leat_cpu cpu;
    LEAT_TRY(leat_cpu_select(0, &cpu, error));
    *name = cpu.name;
    return LEAT_OK;
}

/* ---- Loading ---- */

static leat_status find_pool(const leat_model_options *given, leat_pool **pool, leat_error *error) {
    leat_model_options options;
    LEAT_TRY(leat_options_read(&options, sizeof options, given, error));
    if (options.pool && options.threads)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "both a pool and a thread count are given; expected one at most");

    if (options.pool) {
        *pool = leat_pool_retain(options.pool);
        return LEAT_OK;
    }
    leat_pool_options wanted = {.size = sizeof wanted, .threads = options.threads};
    return leat_pool_create(&wanted, pool, error);
}

static leat_status build(leat_model *model, const leat_model_options *options, leat_error *error) {
    leat_cpu cpu;
    LEAT_TRY(find_pool(options, &model->pool, error));
    LEAT_TRY(leat_cpu_select(leat_pool_machine(model->pool)->l2_bytes, &cpu, error));
    LEAT_TRY(leat_program_create(model->source, &cpu, &model->program, error));
    LEAT_TRY(leat_ports_describe(model, error));
    return leat_runner_init(&model->runner, model->program, model->pool, error);
}

leat_status leat_model_create(leat_graph *source, const leat_model_options *options,
                              leat_model **model, leat_error *error) {
    *model = leat_alloc(1, sizeof **model);
    if (!*model) {
        leat_graph_destroy(source);
        return leat_out_of_memory(error);
    }
    (*model)->source = source;

    leat_status status = build(*model, options, error);
    if (status != LEAT_OK) {
        leat_model_destroy(*model);
        *model = NULL;
    }
    return status;
}

leat_status leat_model_load(const char *path, const leat_model_options *options, leat_model **model,
                            leat_error *error) {
    *model = NULL;
    if (!path)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the model's path is NULL");

    leat_graph *source;
    LEAT_TRY(leat_read_onnx(path, &source, error));
    return leat_model_create(source, options, model, error);
}

void leat_model_destroy(leat_model *model) {
    if (!model)
        return;
    leat_runner_deinit(&model->runner);
    leat_program_destroy(model->program);
    leat_graph_destroy(model->source);
    leat_pool_destroy(model->pool);
    leat_free(model);
}

/* ---- Facts ---- */

size_t leat_model_input_count(const leat_model *model) {
    return model->program->input_count;
}

const leat_port *leat_model_input(const leat_model *model, size_t index) {
    return index < model->program->input_count ? &model->inputs[index] : NULL;
}

size_t leat_model_output_count(const leat_model *model) {
    return model->program->output_count;
}

const leat_port *leat_model_output(const leat_model *model, size_t index) {
    return index < model->program->output_count ? &model->outputs[index] : NULL;
}

size_t leat_model_warning_count(const leat_model *model) {
    return model->source->warnings.count;
}

const char *leat_model_warning(const leat_model *model, size_t index) {
    return index < model->source->warnings.count ? model->source->warnings.items[index] : NULL;
}

leat_pool *leat_model_pool(const leat_model *model) {
    return model->pool;
}

/* ---- Running ---- */

leat_status leat_model_run(leat_model *model, const leat_named_tensor *inputs, size_t input_count,
                           leat_tensor **outputs, const leat_model_run_options *options,
                           leat_error *error) {
    for (size_t i = 0; i < model->program->output_count; i++)
        outputs[i] = NULL;

    leat_model_run_options chosen;
    LEAT_TRY(leat_options_read(&chosen, sizeof chosen, options, error));
    if (chosen.profile && chosen.profile->model != model)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the profile is of another model");

    leat_arguments arguments;
    leat_status status = leat_arguments_init(&arguments, model, inputs, input_count, error);
    if (status == LEAT_OK)
        status = leat_runner_run(&model->runner, arguments.arrays, outputs,
                                 chosen.profile ? chosen.profile->times : NULL, error);
    leat_arguments_deinit(&arguments);

    for (size_t i = 0; status != LEAT_OK && i < model->program->output_count; i++) {
        leat_tensor_release(outputs[i]);
        outputs[i] = NULL;
    }
    return status;
}
