/* Jobs with a caller's encoder, converter and display. */
#include "tests/jobs/negation.h"
#include "tests/support/faults.h"
#include "tests/support/folder.h"
#include "tests/support/test.h"

#include <leat/job.h>

#include <stdio.h>
#include <string.h>

enum {
    FILE_CAPACITY = 1024
};

/* ---- An encoder: x is the length of the text ---- */

static leat_status add_length(leat_job_records *records, const char *text, leat_error *error) {
    if (strcmp(text, "refused") == 0)
        return leat_job_records_fail(records, "it is unwelcome", error);

    float length = (float)strlen(text);
    leat_named_tensor input = {.name = strcmp(text, "misnamed") == 0 ? "z" : "x"};
    leat_status status =
        leat_tensor_wrap(LEAT_FLOAT32, 0, NULL, &length, NULL, NULL, &input.tensor, error);
    if (status == LEAT_OK)
        status = leat_job_records_add(records, &input, 1, error);
    leat_tensor_release(input.tensor);
    return status;
}

static leat_status encode(void *context, const char *const *texts, size_t record_count,
                          leat_job_records *records, leat_error *error) {
    (void)context;
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < record_count; i++) {
        if (strcmp(texts[i], "end") == 0)
            return LEAT_END;
        if (strcmp(texts[i], "doubled") == 0)
            status = add_length(records, texts[i], error);
        if (status == LEAT_OK && strcmp(texts[i], "dropped") != 0)
            status = add_length(records, texts[i], error);
    }
    return status;
}

static const leat_job_encoder encoder = {
    .size = sizeof encoder,
    .columns = (const char *const[]){"text"},
    .column_count = 1,
    .takes_lines = true,
    .encode = encode,
};

/* ---- A converter: each file gives the same pieces ---- */

typedef struct conversion {
    size_t open_count, next;
} conversion;

static leat_status open_file(void *context, const char *path, leat_error *error) {
    conversion *state = context;
    if (strcmp(path, "locked.odd") == 0)
        return leat_error_set(error, LEAT_IO_ERROR, "it is locked");
    *state = (conversion){.open_count = state->open_count + 1};
    return LEAT_OK;
}

static leat_status read_piece(void *context, const char **text, size_t *size_bytes,
                              double *share_done, leat_error *error) {
    static const char *const pieces[] = {"{\"text\": \"a\"}\n{\"te", "xt\": \"bcd\"}\n", ""};
    conversion *state = context;
    (void)error;
    *text = pieces[state->next++];
    *size_bytes = strlen(*text);
    *share_done = state->next == 1 ? 0.5 : 1;
    return LEAT_OK;
}

static void close_file(void *context) {
    ((conversion *)context)->open_count--;
}

/* ---- Jobs ---- */

typedef struct attempt {
    leat_model *model;
    const char *input, *expected;
    leat_job_options options;
} attempt;

static leat_status run(void *context, leat_error *error) {
    attempt *job = context;
    conversion state = {0};
    leat_job_converter converter = {sizeof converter, ".odd",     open_file,
                                    close_file,       read_piece, &state};
    leat_job_options options = job->options;
    options.size = sizeof options;
    options.inputs = &job->input;
    options.input_count = 1;
    options.output = "out.csv";
    options.encoder = options.encoder ? options.encoder : &encoder;
    options.converter = &converter;

    leat_status status = leat_job_run(job->model, &options, NULL, error);
    assert_int_equal(state.open_count, 0);
    if (status == LEAT_OK) {
        char text[FILE_CAPACITY] = {0};
        folder_read_bytes(options.output, text, sizeof text);
        assert_string_equal(text, job->expected);
    }
    return status;
}

static void any_allocation_may_fail_in_each_format(void **state) {
    (void)state;
    static const char *const files[][2] = {
        {"in.txt", "a\nbcd"},
        {"in.csv", "Title\nid;text\n1;a\n2;bcd\n"},
        {"in.ODD", "anything"},
    };
    attempt job = {negation_load(), .expected = "score\n-1.0\n-3.0\n"};
    job.options.output_names = (const char *const[]){"score"};
    job.options.output_name_count = 1;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        job.input = files[i][0];
        folder_write(".", job.input, files[i][1]);
        assert_ok(run(&job, &test_error));
        faults_sweep(run, &job);
    }

    job.options.shard_index = 1;
    job.options.shard_count = 2;
    job.expected = "score\n-3.0\n";
    assert_ok(run(&job, &test_error));
    leat_model_destroy(job.model);
}

static void keep_text(void *kept, const char *text) {
    snprintf(kept, FILE_CAPACITY, "%s", text);
}

static void bad_records_keep_their_places(void **state) {
    (void)state;
    attempt job = {negation_load(), "in.txt",
                   .expected = "y\n-1.0\n\"\"\n\"\"\n-2.0\n\"\"\n\"\"\n"};
    folder_write(".", job.input, "a\nrefused\n\xff\nbc\nmisnamed\n\xff\n");
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT,
                 "record 1 (line 2 of \"in.txt\"): it is unwelcome");

    char shown[FILE_CAPACITY] = "";
    job.options = (leat_job_options){
        .keep_going = true, .display = keep_text, .display_context = shown, .quiet = true};
    assert_ok(run(&job, &test_error));
    assert_non_null(strstr(shown, "4 failed, listed in out.csv.errors.jsonl\n"));
    leat_model_destroy(job.model);
}

/* x has the digits of a text. The last offset is off by the context's number. */
static leat_status encode_joined(void *excess, const char *const *texts, size_t record_count,
                                 leat_job_records *records, leat_error *error) {
    float digits[FILE_CAPACITY];
    int64_t offsets[FILE_CAPACITY] = {0}, count = 0;
    for (size_t i = 0; i < record_count; offsets[++i] = count)
        for (const char *digit = texts[i]; *digit; digit++)
            digits[count++] = (float)(*digit - '0');
    offsets[record_count] += *(const int64_t *)excess;

    leat_named_tensor input = {.name = "x"};
    leat_status status =
        leat_tensor_wrap(LEAT_FLOAT32, 1, &count, digits, NULL, NULL, &input.tensor, error);
    if (status == LEAT_OK)
        status = leat_job_records_add_joined(records, &input, 1, offsets, record_count, error);
    leat_tensor_release(input.tensor);
    return status;
}

static void joined_records_are_parted_at_their_offsets(void **state) {
    (void)state;
    int64_t excess = 0;
    leat_job_encoder joining = encoder;
    joining.encode = encode_joined;
    joining.context = &excess;
    attempt job = {negation_load(), "in.txt", "y_0,y_1\n-1.0,-2.0\n-3.0,-4.0\n,\n-5.0,-6.0\n",
                   .options = {.encoder = &joining, .keep_going = true}};
    folder_write(".", job.input, "12\n34\n\xff\n56\n");
    assert_ok(run(&job, &test_error));
    faults_sweep(run, &job);

    for (excess = -3; excess <= 1; excess += 4)
        assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "part of its first axis");
    leat_model_destroy(job.model);
}

static void a_hook_that_goes_wrong_stops_the_job(void **state) {
    (void)state;
    attempt job = {negation_load(), "in.txt", .options.keep_going = true};
    folder_write(".", job.input, "dropped\n");
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "has made 0 records of 1");
    folder_write(".", job.input, "doubled\n");
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "has made 2 records of 1");
    folder_write(".", job.input, "a\nend\n");
    assert_fails(run(&job, &test_error), LEAT_FAILED, "the encoder has failed");

    job.input = "locked.odd";
    folder_write(".", job.input, "anything");
    assert_fails(run(&job, &test_error), LEAT_IO_ERROR, "\"locked.odd\": it is locked");

    job.options.encoder = &(leat_job_encoder){.size = sizeof encoder};
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "needs one of its functions");
    job.options =
        (leat_job_options){.output_names = (const char *const[]){"a", "b"}, .output_name_count = 2};
    assert_fails(run(&job, &test_error), LEAT_INVALID_ARGUMENT, "2 outputs are named");
    leat_model_destroy(job.model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(any_allocation_may_fail_in_each_format),
        folder_test(bad_records_keep_their_places),
        folder_test(joined_records_are_parted_at_their_offsets),
        folder_test(a_hook_that_goes_wrong_stops_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
