/* The targets for files of records. What is read of one depends on the model's inputs, so each goes
 * through several models, whose outputs are their inputs. */
#include "tests/fuzz/targets.h"

#include "base/error.h"
#include "base/sizes.h"

#include <leat/job.h>

#include <unistd.h>

enum {
    MOST_INPUTS = 3
};

typedef struct consumer {
    fuzz_input inputs[MOST_INPUTS];
    const char *output, *kept_column;
    bool keeps_going, takes_records;
    leat_columns columns;
    leat_header header;
    const char *encoding;
} consumer;

#define FREE LEAT_FREE_DIM

static const consumer tensor_consumers[] = {
    {{{"x", LEAT_DTYPE_UNKNOWN, LEAT_UNKNOWN_RANK, {0}}}, .output = "out.npy"},
    {{{"x", LEAT_FLOAT32, 2, {FREE, FREE}}}, .output = "out.jsonl"},
    {{{"x", LEAT_INT32, 3, {FREE, FREE, FREE}}}, .output = "out.npy", .takes_records = true},
    {{{"a", LEAT_FLOAT32, 2, {FREE, FREE}}, {"b", LEAT_INT64, 1, {FREE}}}, .output = "out.jsonl"},
};

static const consumer text_consumers[] = {
    {{{"x", LEAT_FLOAT32, 2, {FREE, FREE}}}, .output = "out.jsonl"},
    {{{"x", LEAT_FLOAT64, 2, {FREE, 3}}},
     .output = "out.csv",
     .kept_column = "id",
     .keeps_going = true},
    {{{"x", LEAT_FLOAT32, 2, {FREE, FREE}}},
     .output = "out.csv",
     .keeps_going = true,
     .columns = {.names = (const char *const[]){"b", "a"}, .name_count = 2},
     .header = LEAT_HEADER_PRESENT},
    {{{"x", LEAT_INT8, 3, {FREE, FREE, FREE}}}, .output = "out.jsonl", .keeps_going = true},
    {{{"id", LEAT_STRING, 1, {FREE}}}, .output = "out.jsonl", .encoding = "cp1255"},
    {{{"a", LEAT_FLOAT16, 1, {FREE}}, {"b", LEAT_INT64, 2, {FREE, FREE}}},
     .output = "out.jsonl",
     .keeps_going = true},
    {{{"id", LEAT_STRING, 1, {FREE}}, {"a", LEAT_BOOL, 1, {FREE}}},
     .output = "out.csv",
     .keeps_going = true},
};

static leat_status consume(const consumer *user, const char *path, leat_error *error) {
    leat_model *model = fuzz_create_copier(user->inputs, MOST_INPUTS);
    leat_bundle *whole;
    leat_job_read_inputs(model, &path, 1, &whole, NULL);
    leat_bundle_destroy(whole);

    char *findings;
    leat_job_options options = {
        .size = sizeof options,
        .inputs = &path,
        .input_count = 1,
        .output = user->output,
        .records = user->takes_records,
        .kept_columns = &user->kept_column,
        .kept_column_count = user->kept_column != NULL,
        .keep_going = user->keeps_going,
        .column_lists = &user->columns,
        .column_list_count = user->columns.name_count > 0,
        .header = user->header,
        .encoding = user->encoding,
        .findings = &findings,
        .timeout_seconds = fuzz_timeout_seconds,
    };
    leat_status status = leat_job_run(model, &options, NULL, error);
    leat_string_free(findings);
    fuzz_require((unlink(user->output) == 0) == (status == LEAT_OK),
                 "a job leaves an output just when it succeeds");
    leat_model_destroy(model);
    return status;
}

/* The result is that of the first consumer. */
static leat_status offer(leat_bytes file, const char *path, const consumer *users, size_t count,
                         leat_error *error) {
    fuzz_write(path, file);
    for (size_t i = 1; i < count; i++)
        consume(&users[i], path, NULL);
    return consume(&users[0], path, error);
}

static leat_status offer_tensors(leat_bytes file, const char *path, leat_error *error) {
    return offer(file, path, tensor_consumers, LEAT_COUNT_OF(tensor_consumers), error);
}

static leat_status offer_text(leat_bytes file, const char *path, leat_error *error) {
    return offer(file, path, text_consumers, LEAT_COUNT_OF(text_consumers), error);
}

leat_status fuzz_npy(leat_bytes file, leat_error *error) {
    return offer_tensors(file, "in.npy", error);
}

leat_status fuzz_npz(leat_bytes file, leat_error *error) {
    return offer_tensors(file, "in.npz", error);
}

leat_status fuzz_safetensors(leat_bytes file, leat_error *error) {
    return offer_tensors(file, "in.safetensors", error);
}

/* Compression and UTF-16 are told from a file's start, so these two reach them. */
leat_status fuzz_jsonl(leat_bytes file, leat_error *error) {
    return offer_text(file, "in.jsonl", error);
}

leat_status fuzz_csv(leat_bytes file, leat_error *error) {
    return offer_text(file, "in.csv", error);
}
