/* Jobs whose records are files or have parts, and whose results a decoder makes. */
#include "tests/jobs/negation.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <leat/job.h>

#include <stdio.h>
#include <string.h>

enum {
    FILE_CAPACITY = 1024,
    MOST_DIGITS = 8
};

/* ---- An encoder: each digit of a text is a part, and a file is the digit that names it ---- */

static leat_status add_digits(leat_job_records *records, const char *digits, size_t count,
                              leat_error *error) {
    float values[MOST_DIGITS];
    int64_t offsets[MOST_DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return leat_job_records_fail(records, "no digit", error);
        values[i] = (float)(digits[i] - '0');
        offsets[i + 1] = (int64_t)i + 1;
    }

    leat_named_tensor input = {.name = "x"};
    leat_status status = leat_tensor_wrap(LEAT_FLOAT32, 1, &offsets[count], values, NULL, NULL,
                                          &input.tensor, error);
    if (status == LEAT_OK)
        status = leat_job_records_add_parts(records, &input, 1, offsets, count, error);
    leat_tensor_release(input.tensor);
    return status;
}

static leat_status encode(void *context, const char *const *texts, size_t record_count,
                          leat_job_records *records, leat_error *error) {
    (void)context;
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < record_count; i++)
        status = add_digits(records, texts[i], strlen(texts[i]), error);
    return status;
}

static leat_status encode_files(void *context, const leat_job_file *files, size_t record_count,
                                leat_job_records *records, leat_error *error) {
    (void)context;
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < record_count; i++)
        status = add_digits(records, strchr(files[i].path, '/') + 1, 1, error);
    return status;
}

static const leat_job_encoder of_texts = {
    .size = sizeof of_texts,
    .columns = (const char *const[]){"text"},
    .column_count = 1,
    .takes_lines = true,
    .encode = encode,
};

static const leat_job_encoder of_files = {
    .size = sizeof of_files,
    .columns = (const char *const[]){"image"},
    .column_count = 1,
    .takes_lines = true,
    .encode_files = encode_files,
    .extensions = (const char *const[]){".pic"},
    .extension_count = 1,
};

/* ---- A decoder: an item for each part. Zero fails, and 9 has a label that there is not. ---- */

static leat_status decode_one(const leat_job_computed *record, leat_job_results *results,
                              leat_error *error) {
    int64_t labels[MOST_DIGITS];
    float scores[MOST_DIGITS];
    for (size_t i = 0; i < record->part_count; i++) {
        scores[i] = *(const float *)record->outputs[i].data;
        labels[i] = scores[i] == -9 ? 2 : (int64_t)-scores[i] % 2;
        assert_true(!record->texts || record->texts[0][i] == '0' - (int)scores[i]);
        if (scores[i] == 0)
            return leat_job_results_fail(results, "a zero", error);
    }
    return leat_job_results_add(results, (const void *const[]){labels, scores}, record->part_count,
                                error);
}

static leat_status decode(void *left_out_count, const leat_job_computed *records,
                          size_t record_count, leat_job_results *results, leat_error *error) {
    leat_status status = LEAT_OK;
    for (size_t i = left_out_count != NULL; status == LEAT_OK && i < record_count; i++)
        status = decode_one(&records[i], results, error);
    return status;
}

static const leat_job_field fields[] = {
    {"label", LEAT_INT64, (const char *const[]){"even", "odd"}, 2},
    {"score", .dtype = LEAT_FLOAT32},
};

/* ---- Jobs ---- */

typedef struct attempt {
    leat_model *model;
    const leat_job_encoder *encoder;
    leat_job_decoder decoder;
    const char *input, *output;
    const char *expected; /* or NULL */
} attempt;

static attempt make_attempt(const leat_job_encoder *encoder, const char *list_name) {
    leat_job_decoder decoder = {sizeof decoder, fields, 2, 0, list_name, .decode = decode};
    return (attempt){negation_load(), encoder, decoder, "in.txt", .output = "out.csv"};
}

static void assert_holds(const char *path, const char *expected) {
    char text[FILE_CAPACITY] = {0};
    folder_read_bytes(path, text, sizeof text);
    assert_string_equal(text, expected);
}

static leat_status run(void *context, leat_error *error) {
    const attempt *job = context;
    leat_job_options options = {sizeof options,
                                &job->input,
                                1,
                                job->output,
                                .keep_going = true,
                                .restart = true,
                                .encoder = job->encoder,
                                .decoder = job->decoder.size > 0 ? &job->decoder : NULL};
    leat_status status = leat_job_run(job->model, &options, NULL, error);
    if (status == LEAT_OK && job->expected)
        assert_holds(job->output, job->expected);
    return status;
}

static void sweep(attempt *job, const char *output, const char *expected) {
    job->output = output;
    job->expected = expected;
    assert_ok(run(job, &test_error));
    faults_sweep(run, job);
}

static void parts_come_back_together(void **state) {
    (void)state;
    attempt job = make_attempt(&of_texts, "items");
    folder_write(".", job.input, "12\nx\n304\n\xff\n5\n");
    sweep(&job, "out.csv",
          "items\n"
          "\"[{\"\"label\"\":\"\"odd\"\",\"\"score\"\":-1.0},"
          "{\"\"label\"\":\"\"even\"\",\"\"score\"\":-2.0}]\"\n"
          "\"\"\n\"\"\n\"\"\n"
          "\"[{\"\"label\"\":\"\"odd\"\",\"\"score\"\":-5.0}]\"\n");
    sweep(&job, "out.npy", NULL);
    sweep(&job, "out.safetensors", NULL);
    leat_model_destroy(job.model);
}

static void files_are_records_that_keep_their_paths(void **state) {
    (void)state;
    static const char expected[] = "path,label,score\nin/0.pic,,\nin/1.pic,odd,-1.0\n";
    attempt job = make_attempt(&of_files, NULL);
    folder_write(".", "in/0.pic", "");
    folder_write(".", "in/1.pic", "pixels");
    folder_write(".", "in/labels.csv", "");
    folder_write(".", "in.csv", "id,path\n7,in/0.pic\n8,in/1.pic\n");

    job.input = "in.csv";
    sweep(&job, "out.csv", expected);
    job.input = "in";
    sweep(&job, "out.csv", expected);
    sweep(&job, "out.npy", NULL);
    assert_holds("out.npy.paths.jsonl", "{\"record\":0,\"path\":\"in/0.pic\"}\n"
                                        "{\"record\":1,\"path\":\"in/1.pic\"}\n");
    leat_model_destroy(job.model);
}

static void a_decoder_that_goes_wrong_stops_the_job(void **state) {
    (void)state;
    attempt job = make_attempt(&of_texts, NULL);
    folder_write(".", job.input, "9\n");
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "which has 2 labels");

    folder_write(".", job.input, "12\n");
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "of 2 items; expected 1");
    job.decoder.context = &job;
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "has made 0 results of 1");
    job.decoder.fields = (leat_job_field[]){{"it's", .dtype = LEAT_INT64}, fields[1]};
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "needs a name");
    job.decoder.size = 0;
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "in 2 parts");
    leat_model_destroy(job.model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(parts_come_back_together),
        folder_test(files_are_records_that_keep_their_paths),
        folder_test(a_decoder_that_goes_wrong_stops_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
