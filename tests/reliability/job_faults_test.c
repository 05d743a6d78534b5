/* A job from files to a file meets each kind of fault. The old output must stay until the new one
 * is whole, and going on from whatever is left must give the bytes of a job that met none. */
#include "base/sizes.h"
#include "tests/reliability/specimens.h"
#include "tests/reliability/sweep.h"
#include "tests/reliability/table_double.h"
#include "tests/support/folder.h"

#include <unistd.h>

#define OLD_OUTPUT "from an earlier job"
#define MANIFEST_PATH "manifest.json"

enum {
    SAMPLE_COUNT = 4,
    RECORD_COUNT = 12,
    BAD_RECORD = 7,
    WIDTH = 32,
    PADDING_BYTES = 20 << 10, /* in each line, so that a budget cuts the job into parts */
    MEMORY_BYTES = 1 << 20,
    FILE_CAPACITY = 4096,

    /* It leaves work for a second worker, which a load under a budget has not started yet. */
    AMPLE_BYTES = 1 << 30,
};

typedef struct contents {
    char bytes[FILE_CAPACITY];
    size_t size_bytes;
} contents;

typedef struct trial {
    leat_job_options options;
    leat_phrase errors_path;
    contents output, errors;
    size_t entry_count;
    size_t memory_bytes;

    leat_model *model;
    leat_job_summary summary;
} trial;

static const specimen *subject(void) {
    return specimen_named("dynamic");
}

static void write_records(const char *path) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    uint64_t seed = 1;
    for (size_t i = 0; i < RECORD_COUNT; i++) {
        fprintf(file, "{\"id\": \"record %zu\",%*s\"x\": [", i, PADDING_BYTES, "");
        for (size_t k = i == BAD_RECORD; k < WIDTH; k++)
            fprintf(file, "%.2f%s", test_random_float(&seed), k + 1 < WIDTH ? ", " : "]}\n");
    }
    assert_int_equal(fclose(file), 0);
}

static contents read_file(const char *path) {
    contents found;
    found.size_bytes = folder_read_bytes(path, found.bytes, sizeof found.bytes);
    return found;
}

static void assert_holds(const char *path, const char *bytes, size_t size_bytes) {
    contents found = read_file(path);
    assert_int_equal(found.size_bytes, size_bytes);
    assert_memory_equal(found.bytes, bytes, size_bytes);
}

/* ---- Steps ---- */

static leat_status run(void *context, leat_error *error) {
    trial *t = context;
    t->summary = (leat_job_summary){.size = sizeof t->summary};
    char *findings;
    leat_job_options options = t->options;
    options.findings = &findings;
    leat_status status = leat_job_run(t->model, &options, &t->summary, error);
    assert_true((findings != NULL) == (status == LEAT_OK));
    leat_string_free(findings);
    return status;
}

static void prepare(void *context) {
    trial *t = context;
    leat_job_model_options options = {.threads = 2, .memory_bytes = t->memory_bytes};
    assert_ok(specimen_load(subject(), options, &t->model, &test_error));
    folder_write(".", t->options.output, OLD_OUTPUT);
}

static void cancel(void *token, const leat_job_summary *so_far) {
    (void)so_far;
    leat_cancel_token_cancel(token);
}

static void prepare_checkpoint(void *context) {
    trial *t = context;
    prepare(t);

    leat_cancel_token *token;
    assert_ok(leat_cancel_token_create(&token, &test_error));
    leat_job_options options = t->options;
    options.cancel_token = options.on_progress_context = token;
    options.on_progress = cancel;
    t->summary.size = sizeof t->summary;
    assert_fails(leat_job_run(t->model, &options, &t->summary, &test_error), LEAT_CANCELLED, "");
    assert_true(t->summary.has_checkpoint);
    assert_in_range(t->summary.record_count, 1, RECORD_COUNT - 1);
    leat_cancel_token_destroy(token);
}

static void clear(trial *t) {
    assert_int_equal(unlink(t->options.output), 0);
    assert_int_equal(unlink(t->errors_path.chars), 0);
    assert_int_equal(unlink(MANIFEST_PATH), 0);
    leat_model_destroy(t->model);
}

static void conclude(void *context, leat_status status) {
    trial *t = context;
    if (status != LEAT_OK) {
        assert_holds(t->options.output, OLD_OUTPUT, strlen(OLD_OUTPUT));
        assert_ok(run(t, &test_error));
    }
    assert_int_equal(t->summary.record_count, RECORD_COUNT);
    assert_int_equal(t->summary.failed_count, 1);
    assert_holds(t->options.output, t->output.bytes, t->output.size_bytes);
    assert_holds(t->errors_path.chars, t->errors.bytes, t->errors.size_bytes);

    clear(t);
    assert_int_equal(folder_entry_count(), t->entry_count);
}

/* ---- Tests ---- */

static void sweep_job(const char *input, const char *output, size_t kept_count) {
    static const sweep_steps starting = {"start", prepare, run, conclude};
    static const sweep_steps resuming = {"resume", prepare_checkpoint, run, conclude};
    static const fault_kind *const kinds[] = {&write_faults, &allocation_faults};
    static const char *const kept = "id", *const feature = "x";
    static const leat_columns columns = {.names = &feature, .name_count = 1};
    specimen_write(subject());
    write_records(input);
    leat_job_tables tables = table_double_init(RECORD_COUNT, WIDTH, BAD_RECORD);

    trial t = {{sizeof t.options, &input, 1, output, .records = true, .kept_columns = &kept,
                .kept_column_count = kept_count, .keep_going = true, .column_lists = &columns,
                .column_list_count = 1, .checkpoint_seconds = 1e-9, .manifest = MANIFEST_PATH,
                .tables = &tables},
               .entry_count = folder_entry_count(),
               .memory_bytes = MEMORY_BYTES};
    leat_phrase_append(&t.errors_path, "%s.errors.jsonl", output);
    prepare(&t);
    assert_ok(run(&t, &test_error));
    t.output = read_file(output);
    t.errors = read_file(t.errors_path.chars);
    clear(&t);

    for (size_t i = 0; i < LEAT_COUNT_OF(kinds); i++) {
        sweep(kinds[i], &starting, &t, SAMPLE_COUNT);
        sweep(kinds[i], &resuming, &t, SAMPLE_COUNT);
    }

    t.memory_bytes = AMPLE_BYTES;
    sweep(&thread_faults, &starting, &t, SAMPLE_COUNT);
    table_double_deinit();
}

static void a_job_that_writes_text_may_fail(void **state) {
    (void)state;
    sweep_job("in.jsonl", "out.jsonl", 1);
    sweep_job("in.jsonl", "out.csv.zst", 1);
}

static void a_job_that_writes_tensors_may_fail(void **state) {
    (void)state;
    sweep_job("in.jsonl", "out.npy", 0);
    sweep_job("in.jsonl", "out.npz", 0);
    sweep_job("in.jsonl", "out.safetensors", 0);
}

static void a_job_on_tables_may_fail(void **state) {
    (void)state;
    sweep_job("in.parquet", "out.parquet", 1);
    sweep_job("in.parquet", "out.csv", 1);
    sweep_job("in.jsonl", "out.arrow", 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_job_that_writes_text_may_fail),
        folder_test(a_job_that_writes_tensors_may_fail),
        folder_test(a_job_on_tables_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
