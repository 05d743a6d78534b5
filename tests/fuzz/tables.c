/* The targets for tables. No file holds Arrow's structs, so the bytes are a recipe for them. */
#include "base/sizes.h"
#include "jobs/arrow/unpacker.h"
#include "tests/fuzz/targets.h"
#include "tests/jobs/recipe.h"

#include <leat/job.h>

#include <string.h>
#include <unistd.h>

/* Reads all of the stream, and releases it. Gives the number of its rows, or -1 if it fails. */
static int64_t drain(struct ArrowArrayStream *stream) {
    leat_region region = {0};
    leat_arrow_type type;
    struct ArrowSchema schema = {0};
    bool is_whole = stream->get_schema(stream, &schema) == 0 &&
                    leat_arrow_type_import(&schema, &region, &type, NULL) == LEAT_OK;

    int64_t count = 0;
    struct ArrowArray batch;
    while (is_whole && (is_whole = stream->get_next(stream, &batch) == 0) && batch.release) {
        leat_arrow_range rows = {0, (size_t)batch.length};
        fuzz_require(leat_arrow_check((leat_arrow_column){&type, &batch}, rows, NULL) == LEAT_OK,
                     "results keep to Arrow's rules");
        count += batch.length;
        batch.release(&batch);
    }

    if (schema.release)
        schema.release(&schema);
    stream->release(stream);
    leat_region_deinit(&region);
    return is_whole ? count : -1;
}

/* It reads all of each file that it is given. */
static leat_status fail_files(void *context, const leat_job_file *files, size_t count,
                              leat_job_records *records, leat_error *error) {
    (void)context;
    for (const leat_job_file *file = files; file < files + count; file++) {
        bool is_plain =
            file->path ? leat_is_utf8(file->path) : !memchr(file->bytes, 0, file->size_bytes);
        LEAT_TRY(leat_job_records_fail(records, is_plain ? "plain" : "binary", error));
    }
    return LEAT_OK;
}

static leat_status consume(leat_bytes file, const fuzz_input *input, const char *output,
                           const leat_job_encoder *encoder, leat_error *error) {
    recipe own = {file.data, .end = file.data + file.size};
    struct ArrowSchema schema;
    struct ArrowArray array;
    recipe_make_table(&own, &schema, &array);

    struct ArrowArrayStream rows = recipe_stream(&own, schema, array), results;
    leat_job_options options = {sizeof options,
                                .output = output,
                                .kept_columns = (const char *const[]){"k"},
                                .kept_column_count = 1,
                                .keep_going = true,
                                .encoder = encoder,
                                .input_table = &rows,
                                .output_table = output ? NULL : &results};
    leat_model *model = fuzz_create_copier(input, 1);
    leat_status status = leat_job_run(model, &options, NULL, error);
    if (status == LEAT_OK && !output)
        fuzz_require(drain(&results) == array.length, "each row has its result");
    if (output)
        unlink(output);

    leat_model_destroy(model);
    recipe_deinit(&own);
    return status;
}

leat_status fuzz_arrow(leat_bytes file, leat_error *error) {
    static const fuzz_input inputs[] = {
        {"x", LEAT_FLOAT32, 2, {LEAT_FREE_DIM, LEAT_FREE_DIM}},
        {"x", LEAT_INT8, 3, {LEAT_FREE_DIM, LEAT_FREE_DIM, 2}},
        {"x", LEAT_STRING, 1, {LEAT_FREE_DIM}},
        {"x", LEAT_DTYPE_UNKNOWN, LEAT_UNKNOWN_RANK, {0}},
    };
    for (size_t i = 1; i < LEAT_COUNT_OF(inputs); i++)
        consume(file, &inputs[i], NULL, NULL, NULL);
    consume(file, inputs, "out.jsonl", NULL, NULL);

    leat_job_encoder of_files = {sizeof of_files, (const char *const[]){"x"}, 1,
                                 .encode_files = fail_files};
    consume(file, inputs, NULL, &of_files, NULL);
    return consume(file, inputs, NULL, NULL, error);
}

/* A spool that is damaged, for a table of every kind of column. */
leat_status fuzz_packed_rows(leat_bytes file, leat_error *error) {
    static const char *const formats[] = {"+s", "u", "c", "+l", "+w:2", "+s",
                                          "n",  "U", "f", "b",  "Z"};
    static const size_t child_counts[LEAT_COUNT_OF(formats)] = {6, 0, 1, 1, 1, 1};
    leat_arrow_type types[LEAT_COUNT_OF(formats)];
    for (size_t i = 0, next = 1; i < LEAT_COUNT_OF(formats); next += child_counts[i++]) {
        types[i] =
            (leat_arrow_type){.name = "", .children = types + next, .child_count = child_counts[i]};
        leat_arrow_type_set_format(&types[i], formats[i]);
    }
    types[2].kind = LEAT_ARROW_DICTIONARY;

    leat_file *spool;
    fuzz_write("spool", file);
    LEAT_TRY(leat_file_open("spool", &spool, error));
    leat_unpacker *unpacker = leat_unpacker_create(spool, file.size);
    leat_file_close(spool);
    fuzz_require(unpacker != NULL, "an unpacker can be made");
    unpacker->type = types[0];
    fuzz_require(leat_arrow_builder_init(&unpacker->rows, &unpacker->type),
                 "a builder can be made");

    leat_status status = leat_unpacker_settle(unpacker, error);
    if (status == LEAT_OK) {
        struct ArrowArrayStream stream = leat_unpacker_stream(unpacker);
        fuzz_require(drain(&stream) >= 0, "rows that have been read once can be read again");
    }
    leat_shared_release(unpacker);
    return status;
}
