#include "jobs/files/hooks.h"

#include "base/error.h"
#include "base/options.h"

#define REFUSE(error, ...) LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

static leat_status check_encoder(const leat_job_encoder *encoder, leat_error *error) {
    if (!encoder->encode || encoder->column_count == 0)
        return REFUSE(error, "an encoder needs its function, and at least one column");
    if (encoder->takes_lines && encoder->column_count > 1)
        return REFUSE(error, "an encoder of %zu columns cannot take lines; expected one column",
                      encoder->column_count);
    for (size_t i = 0; i < encoder->column_count; i++)
        if (!encoder->columns || !encoder->columns[i])
            return REFUSE(error, "the encoder's column %zu is NULL; expected a name", i);
    for (size_t i = 0; i < encoder->file_count; i++)
        if (!encoder->files || !encoder->files[i])
            return REFUSE(error, "the encoder's file %zu is NULL; expected a path", i);
    return LEAT_OK;
}

static leat_status check_converter(const leat_job_converter *converter, leat_error *error) {
    if (!converter->extension || !converter->open || !converter->read || !converter->close)
        return REFUSE(error, "a converter needs its extension and its three functions");
    return LEAT_OK;
}

static leat_status check_tables(const leat_job_tables *tables, leat_error *error) {
    if (!tables->prepare || !tables->describe || !tables->read || !tables->write)
        return REFUSE(error, "a job's tables need their four functions");
    return LEAT_OK;
}

leat_status leat_hooks_adopt(leat_job_hooks *hooks, leat_job_options *options, leat_error *error) {
    LEAT_TRY(leat_options_read(&hooks->encoder, sizeof hooks->encoder, options->encoder, error));
    LEAT_TRY(
        leat_options_read(&hooks->converter, sizeof hooks->converter, options->converter, error));
    LEAT_TRY(leat_options_read(&hooks->tables, sizeof hooks->tables, options->tables, error));
    options->tables = options->tables ? &hooks->tables : NULL;
    options->encoder = options->encoder ? &hooks->encoder : NULL;
    options->converter = options->converter ? &hooks->converter : NULL;

    if (options->encoder)
        LEAT_TRY(check_encoder(options->encoder, error));
    if (options->tables)
        LEAT_TRY(check_tables(options->tables, error));
    return options->converter ? check_converter(options->converter, error) : LEAT_OK;
}

static leat_status prepare(const leat_job_options *options, leat_paths paths, leat_error *error) {
    const leat_job_tables *tables = options->tables;
    if (paths.count == 0 && !leat_kind_is_table(leat_kind_by_name(options->output, NULL)))
        return LEAT_OK;

    leat_error cause = {.message = "Parquet and Arrow files need the `leat` that pip installs, "
                                   "with pyarrow: pip install 'leat[parquet]'"};
    leat_status status = tables ? tables->prepare(tables->context, paths.items, paths.count, &cause)
                                : LEAT_UNSUPPORTED;
    status = leat_hook_result(status, &cause, error);
    if (status != LEAT_OK)
        leat_error_prefix(error, "cannot %s \"%s\"", paths.count > 0 ? "read" : "write",
                          paths.count > 0 ? paths.items[0] : options->output);
    return status;
}

leat_status leat_hooks_prepare_tables(const leat_job_options *options, const leat_sources *sources,
                                      leat_error *error) {
    leat_paths paths = {0};
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < sources->files.count; i++) {
        const leat_source *source = &sources->files.items[i];
        if (leat_kind_is_table(source->kind) && !source->table)
            is_whole = LEAT_APPEND(paths, source->path);
    }

    leat_status status = is_whole ? prepare(options, paths, error) : leat_out_of_memory(error);
    leat_free(paths.items);
    return status;
}

leat_status leat_hook_result(leat_status status, const leat_error *cause, leat_error *error) {
    if (status == LEAT_OK)
        return LEAT_OK;
    return LEAT_FAIL(error, status < LEAT_PENDING ? status : LEAT_FAILED, "%s", cause->message);
}
