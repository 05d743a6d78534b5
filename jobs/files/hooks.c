#include "jobs/files/hooks.h"

#include "base/error.h"
#include "base/options.h"
#include "jobs/files/npy_header.h"

#define REFUSE(error, ...) LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static leat_status check_encoder(const leat_job_encoder *encoder, leat_error *error) {
    if (!encoder->encode == !encoder->encode_files || encoder->column_count == 0)
        return REFUSE(error, "an encoder needs one of its functions, and at least one column");
    if (encoder->encode_files && encoder->column_count > 1)
        return REFUSE(error, "an encoder of files has %zu columns; expected one",
                      encoder->column_count);
    if (encoder->takes_lines && encoder->column_count > 1)
        return REFUSE(error, "an encoder of %zu columns cannot take lines; expected one column",
                      encoder->column_count);
    for (size_t i = 0; i < encoder->column_count; i++)
        if (!encoder->columns || !encoder->columns[i])
            return REFUSE(error, "the encoder's column %zu is NULL; expected a name", i);
    for (size_t i = 0; i < encoder->file_count; i++)
        if (!encoder->files || !encoder->files[i])
            return REFUSE(error, "the encoder's file %zu is NULL; expected a path", i);
    for (size_t i = 0; i < encoder->extension_count; i++)
        if (!encoder->extensions || !encoder->extensions[i])
            return REFUSE(error, "the encoder's extension %zu is NULL", i);
    return LEAT_OK;
}

static leat_status check_field(const leat_job_field *field, size_t index, leat_error *error) {
    if (!field->name || !field->name[0] || field->name[strspn(field->name, NAME_CHARACTERS)])
        return REFUSE(error, "the decoder's field %zu needs a name of letters and digits", index);
    if (leat_npy_check_dtype(field->dtype, NULL) != LEAT_OK ||
        (field->label_count > 0 && field->dtype != LEAT_INT64))
        return REFUSE(error, "the decoder's field \"%s\" is not of %s", field->name,
                      field->label_count > 0 ? "int64, as labels need" : "numbers that NumPy has");
    for (size_t i = 0; i < field->label_count; i++)
        if (!field->labels || !field->labels[i] || !leat_is_utf8(field->labels[i]))
            return REFUSE(error, "label %zu of the decoder's field \"%s\" is not UTF-8 text", i,
                          field->name);
    return LEAT_OK;
}

static leat_status check_decoder(const leat_job_options *options, leat_error *error) {
    const leat_job_decoder *decoder = options->decoder;
    if (!decoder->decode || !decoder->fields || decoder->field_count == 0)
        return REFUSE(error, "a decoder needs its function, and at least one field");
    if (!options->encoder || options->output_name_count > 0)
        return REFUSE(error, "a job with a decoder needs an encoder, and no names of outputs");
    if (decoder->item_count > (decoder->list_name ? 0 : INT32_MAX))
        return REFUSE(error, "the decoder has a count of %zu items; expected %s",
                      decoder->item_count, decoder->list_name ? "none beside a name" : "fewer");
    for (size_t i = 0; i < decoder->field_count; i++)
        LEAT_TRY(check_field(&decoder->fields[i], i, error));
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
    LEAT_TRY(leat_options_read(&hooks->decoder, sizeof hooks->decoder, options->decoder, error));
    LEAT_TRY(
        leat_options_read(&hooks->converter, sizeof hooks->converter, options->converter, error));
    LEAT_TRY(leat_options_read(&hooks->tables, sizeof hooks->tables, options->tables, error));
    options->tables = options->tables ? &hooks->tables : NULL;
    options->encoder = options->encoder ? &hooks->encoder : NULL;
    options->decoder = options->decoder ? &hooks->decoder : NULL;
    options->converter = options->converter ? &hooks->converter : NULL;

    if (options->encoder)
        LEAT_TRY(check_encoder(options->encoder, error));
    if (options->decoder)
        LEAT_TRY(check_decoder(options, error));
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
