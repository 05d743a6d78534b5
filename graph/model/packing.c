/* Saving a model as a pack. Its source is written first and then loaded, as a user would load it:
 * so the pack is known to open, and its image is that of the very program that it gives. */
#include "base/draft.h"
#include "graph/formats/pack/pack.h"
#include "graph/model/columns.h"
#include "graph/model/version.h"
#include "graph/plan/image.h"

static leat_status write_source(leat_model *model, const leat_terminal *inputs,
                                leat_pack_writer *writer, leat_error *error) {
    const leat_recipe *recipe = &model->recipe;
    LEAT_TRY(leat_pack_check(recipe->source, error));

    leat_model_version *version = leat_version_current(model);
    bool has_device = recipe->device && leat_is_accelerator(recipe->device);
    leat_pack_contents contents = {
        .graph = recipe->source,
        .inputs = inputs,
        .outputs = recipe->outputs.items,
        .input_count = recipe->inputs.count,
        .output_count = recipe->outputs.count,
        .weights = version->weights->tensors,
        .device = has_device ? recipe->device->name : NULL,
    };
    leat_status status = leat_pack_write_source(writer, &contents, error);
    leat_shared_release(version);
    LEAT_TRY(leat_pack_check(recipe->source, error));
    return status;
}

static leat_status write_image(const leat_recipe *recipe, leat_pack_writer *writer,
                               leat_error *error) {
    leat_program *program;
    LEAT_TRY(leat_program_create(recipe, NULL, NULL, &program, error));

    uint64_t key = leat_image_key(program);
    leat_status status =
        key ? leat_image_save(program, leat_pack_write_piece, writer, error) : LEAT_OK;
    leat_program_destroy(program);
    return status == LEAT_OK ? leat_pack_end_image(writer, key, error) : status;
}

/* Where an input's rank is not declared there is no program yet, and so no image. */
static leat_status load_and_write_image(const leat_recipe *like, leat_pack_writer *writer,
                                        leat_error *error) {
    leat_recipe recipe = *like;
    recipe.inputs = recipe.outputs = (__typeof__(recipe.inputs)){0};
    recipe.ties = (leat_ties){0};
    recipe.has_one_copy = recipe.is_for_pack = true;

    leat_graph_options options = {.size = sizeof options, .registry = like->source->registry};
    leat_status status = leat_graph_read(writer->file->path, &options, &recipe.source, error);
    if (status == LEAT_OK)
        status = leat_recipe_choose(&recipe, NULL, 0, error);
    if (status == LEAT_OK && !recipe.needs_samples)
        status = write_image(&recipe, writer, error);
    leat_recipe_deinit(&recipe);
    return status;
}

/* A slip in the path must not cost the user the model that is being packed. */
static leat_status check_replaceable(const char *path, leat_error *error) {
    leat_file *file;
    if (leat_file_open(path, &file, NULL) != LEAT_OK)
        return LEAT_OK;

    uint8_t start[sizeof LEAT_PACK_MAGIC] = {0};
    leat_file_read(file, 0, start, leat_min_size(sizeof start, file->size_bytes), NULL);
    bool is_spare = file->size_bytes == 0 || leat_is_pack((leat_bytes){start, sizeof start});
    leat_file_close(file);
    return is_spare
               ? LEAT_OK
               : LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                           "\"%s\" exists, and is no pack; remove it, or name another file", path);
}

static leat_status pack(leat_model *model, const leat_terminal *inputs, const char *path,
                        leat_error *error) {
    if (!path)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the pack's path is NULL");
    LEAT_TRY(check_replaceable(path, error));

    leat_draft draft;
    LEAT_TRY(leat_draft_init(&draft, path, error));

    leat_pack_writer writer = {0};
    leat_status status = leat_file_create(draft.path, &writer.file, error);
    if (status == LEAT_OK)
        status = write_source(model, inputs, &writer, error);
    if (status == LEAT_OK)
        status = load_and_write_image(&model->recipe, &writer, error);
    if (status == LEAT_OK)
        status = leat_draft_commit(&draft, error);
    else
        leat_error_prefix(error, "cannot pack \"%s\"", path);

    leat_pack_writer_deinit(&writer);
    leat_file_close(writer.file);
    leat_draft_deinit(&draft);
    return status;
}

leat_status leat_model_pack(leat_model *model, const char *path, leat_error *error) {
    return pack(model, model->recipe.inputs.items, path, error);
}

leat_status leat_model_pack_with_columns(leat_model *model, const char *path,
                                         const leat_columns *columns, size_t count,
                                         leat_error *error) {
    leat_terminal *inputs;
    leat_status status = leat_choose_columns(model, columns, count, &inputs, error);
    if (status == LEAT_OK)
        status = pack(model, inputs, path, error);
    leat_free(inputs);
    return status;
}
