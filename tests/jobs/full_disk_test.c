/* Workers write chunks in any order, and a checkpoint must count only what is whole. The linker
 * sends pwrite through this file, which holds the first record back until a later one has been
 * tried. */
#include "jobs/files/npy_header.h"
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

/* These change only between jobs. */
static off_t first_offset;
static bool fails_first, fails_later;

static atomic_bool has_tried_later;

__typeof__(pwrite) __real_pwrite, __wrap_pwrite;

ssize_t __wrap_pwrite(int descriptor, const void *bytes, size_t size_bytes, off_t offset) {
    bool has_records = size_bytes % (sizeof(float) * LENGTH_OF_RECORD * PROBE_WIDTH) == 0;
    bool is_first = has_records && offset == first_offset, is_later = has_records && !is_first;
    for (size_t step = 0; is_first && !has_tried_later && step < MOST_STEPS; step++)
        usleep(STEP_US);
    if (is_later)
        has_tried_later = true;

    errno = ENOSPC;
    return (is_first && fails_first) || (is_later && fails_later)
               ? -1
               : __real_pwrite(descriptor, bytes, size_bytes, offset);
}

static leat_status run_job(leat_job_summary *summary) {
    leat_model *model = probe_model((leat_model_options){.threads = 2}, false, NULL);
    leat_job_options options = {sizeof options, (const char *[]){"x.npy"}, 1, "y.npy",
                                .checkpoint_seconds = 1e-9};
    *summary = (leat_job_summary){.size = sizeof *summary};
    leat_status status = leat_job_run(model, &options, summary, &test_error);
    leat_model_destroy(model);
    return status;
}

/* Gives the records that the next job finds done. */
static size_t count_saved_records(void) {
    leat_job_summary summary;
    leat_array shape = {
        .dtype = LEAT_FLOAT32, .rank = 3, .dims = {1, LENGTH_OF_RECORD, PROBE_WIDTH}};
    first_offset = (off_t)leat_npy_make_header(leat_npy_type(shape.dtype).chars, &shape).size_bytes;
    has_tried_later = false;
    probe_write_records("x.npy", RECORD_COUNT, LENGTH_OF_RECORD);
    assert_fails(run_job(&summary), LEAT_IO_ERROR, "No space left on device");
    assert_true(has_tried_later);

    fails_first = fails_later = false;
    assert_ok(run_job(&summary));
    assert_int_equal(summary.record_count, RECORD_COUNT);
    return summary.resumed_count;
}

static void a_failure_after_a_checkpoint_that_is_due_keeps_it(void **state) {
    (void)state;
    fails_later = true;
    assert_int_equal(count_saved_records(), 1);
}

static void a_failure_within_a_checkpoint_that_is_due_drops_it(void **state) {
    (void)state;
    fails_first = true;
    assert_int_equal(count_saved_records(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_failure_after_a_checkpoint_that_is_due_keeps_it),
        folder_test(a_failure_within_a_checkpoint_that_is_due_drops_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
