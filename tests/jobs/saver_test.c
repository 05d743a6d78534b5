/* A checkpoint's flush holds up no record. The linker sends fdatasync through this file. */
#include "tests/batch/probe.h"
#include "tests/support/folder.h"

#include <leat/job.h>

#include <errno.h>
#include <unistd.h>

enum {
    RECORD_COUNT = 200,
    LENGTH_OF_RECORD = 512,
    STEP_US = 200,
    MOST_STEPS = 100000,
};

static atomic_size_t placed_count, flush_count;
static atomic_bool has_held_up, fails;

__typeof__(fdatasync) __wrap_fdatasync;

/* The disk answers only once the job has placed its last record. */
int __wrap_fdatasync(int descriptor) {
    (void)descriptor;
    flush_count++;
    for (size_t step = 0; placed_count < RECORD_COUNT && !has_held_up; step++) {
        has_held_up = step == MOST_STEPS;
        usleep(STEP_US);
    }
    errno = EIO;
    return fails ? -1 : 0;
}

static void note_progress(void *context, const leat_job_summary *so_far) {
    (void)context;
    placed_count = so_far->record_count;
}

static leat_status run_job(leat_job_summary *summary) {
    leat_model *model = probe_model((leat_model_options){.threads = 1}, false, NULL);
    leat_job_options options = {
        sizeof options, (const char *[]){"x.npy"},  1,
        "y.npy",        .checkpoint_seconds = 1e-9, .on_progress = note_progress};
    probe_write_records("x.npy", RECORD_COUNT, LENGTH_OF_RECORD);
    placed_count = flush_count = 0;
    *summary = (leat_job_summary){.size = sizeof *summary};
    leat_status status = leat_job_run(model, &options, summary, &test_error);
    leat_model_destroy(model);

    assert_true(flush_count > 0);
    assert_false(has_held_up);
    return status;
}

static void one_worker_goes_on_while_the_disk_is_slow(void **state) {
    (void)state;
    leat_job_summary summary;
    assert_ok(run_job(&summary));
    assert_int_equal(access("y.npy", F_OK), 0);
    assert_false(summary.has_checkpoint);
}

static void a_flush_that_fails_after_the_last_record_fails_the_job(void **state) {
    (void)state;
    leat_job_summary summary;
    fails = true;
    assert_fails(run_job(&summary), LEAT_IO_ERROR, "Input/output error");
    assert_int_not_equal(access("y.npy", F_OK), 0);
    assert_false(summary.has_checkpoint);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(one_worker_goes_on_while_the_disk_is_slow),
        folder_test(a_flush_that_fails_after_the_last_record_fails_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
