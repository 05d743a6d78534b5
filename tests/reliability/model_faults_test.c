/* Each specimen meets each kind of fault at each stage of its life. Whatever comes of that, the
 * model must then give the bytes that it gives without faults. */
#include "base/error.h"
#include "base/sizes.h"
#include "tests/reliability/specimens.h"
#include "tests/reliability/sweep.h"
#include "tests/support/devices.h"
#include "tests/support/folder.h"

#include <stdlib.h>
#include <unistd.h>

#define PACK_PATH "model.leat"
#define OLD_PACK_PATH "old.leat"

enum {
    SAMPLE_COUNT = 3,
    SAMPLED_SLOWLY = 1, /* specimens that a sample gives the slow tests */
    RECORD_COUNT = 3,
    BATCH = RECORD_COUNT, /* the input after the records */
    SMALL_BATCH = 2,
    LARGE_BATCH = 96,      /* which is worth waking workers for */
    LARGE_ROW_COUNT = 768, /* likewise, where a record is one row and may be multiplied as bytes */
};

typedef struct trial {
    const specimen *subject;
    leat_job_model_options options;
    leat_tensor *inputs[RECORD_COUNT + 1], *expected[RECORD_COUNT + 1];
    leat_tensor *other_w, *other_expected; /* of the batch */
    size_t entry_count;

    leat_model *model;
} trial;

/* ---- What is attempted ---- */

/* It takes `y`. */
static leat_status compare(leat_tensor *y, const leat_tensor *expected, leat_error *error) {
    bool is_right = have_same_bytes(y, expected);
    leat_tensor_release(y);
    return is_right ? LEAT_OK : LEAT_FAIL(error, LEAT_MALFORMED, "the result is wrong");
}

static leat_status compute(leat_model *model, leat_tensor *x, leat_tensor **y, leat_error *error) {
    return leat_model_run(model, &(leat_named_tensor){"x", x}, 1, y, NULL, error);
}

static leat_status run_batch(const trial *t, const leat_tensor *expected, leat_error *error) {
    leat_tensor *y;
    LEAT_TRY(compute(t->model, t->inputs[BATCH], &y, error));
    return compare(y, expected, error);
}

static leat_status run(void *context, leat_error *error) {
    const trial *t = context;
    return run_batch(t, t->expected[BATCH], error);
}

static leat_status load(void *context, leat_error *error) {
    trial *t = context;
    return specimen_load(t->subject, t->options, &t->model, error);
}

static leat_status load_pack(void *context, leat_error *error) {
    trial *t = context;
    return specimen_load_pack(t->subject, OLD_PACK_PATH, t->options, &t->model, error);
}

/* The records after one that fails must be right too. */
static leat_status map(void *context, leat_error *error) {
    const trial *t = context;
    leat_map *records;
    LEAT_TRY(leat_map_create(t->model, NULL, &records, error));

    leat_status status = LEAT_OK;
    size_t count = 0;
    while (status == LEAT_OK && count < RECORD_COUNT) {
        status = leat_map_push(records, &(leat_named_tensor){"x", t->inputs[count]}, 1, error);
        count += status == LEAT_OK;
    }

    for (size_t i = 0; i < count && status != LEAT_MALFORMED; i++) {
        leat_tensor *y;
        leat_status received = leat_map_receive(records, &y, error);
        if (received == LEAT_OK)
            received = compare(y, t->expected[i], error);
        status = received == LEAT_OK ? status : received;
    }
    leat_map_destroy(records);
    return status;
}

/* Likewise. */
static leat_status submit(void *context, leat_error *error) {
    const trial *t = context;
    promise calls[RECORD_COUNT + 1];
    leat_status status = LEAT_OK;
    size_t count = 0;
    while (status == LEAT_OK && count < LEAT_COUNT_OF(calls)) {
        status = promise_submit(&calls[count], t->model, t->inputs[count], NULL, error);
        count += status == LEAT_OK;
    }

    for (size_t i = 0; i < count; i++) {
        leat_tensor *y;
        leat_error own;
        leat_status received = promise_await(&calls[i], &y, &own);
        if (received == LEAT_OK)
            received = compare(y, t->expected[i], &own);
        if (received != LEAT_OK && status != LEAT_MALFORMED)
            status = LEAT_FAIL(error, received, "%s", own.message);
    }
    return status;
}

static leat_status swap(void *context, leat_error *error) {
    const trial *t = context;
    return leat_model_set_weights(t->model, &(leat_named_tensor){"w", t->other_w}, 1, error);
}

static leat_status pack(void *context, leat_error *error) {
    const trial *t = context;
    return leat_model_pack(t->model, PACK_PATH, error);
}

static leat_status describe(const trial *t, char **text, leat_error *error) {
    leat_named_tensor x = {"x", t->inputs[BATCH]};
    return leat_model_report(t->model, &x, 1, LEAT_REPORT_JSON, text, error);
}

static leat_status report(void *context, leat_error *error) {
    char *text;
    LEAT_TRY(describe(context, &text, error));
    leat_string_free(text);
    return LEAT_OK;
}

static leat_status use_every_door(void *context, leat_error *error) {
    LEAT_TRY(run(context, error));
    LEAT_TRY(map(context, error));
    return submit(context, error);
}

static leat_status load_and_work(void *context, leat_error *error) {
    LEAT_TRY(load(context, error));
    return use_every_door(context, error);
}

/* ---- Before and after ---- */

static void prepare(void *context) {
    assert_ok(load(context, &test_error));
}

static void unload(trial *t) {
    leat_model_destroy(t->model);
    t->model = NULL;
    if (t->options.device) {
        assert_int_equal(test_figure(test_device(0), LEAT_DEVICE_ALLOCATED_BYTES), 0);
        assert_ok(leat_device_empty_cache(test_device(0), &test_error));
    }
}

static void conclude_load(void *context, leat_status status) {
    trial *t = context;
    if (status == LEAT_OK)
        assert_ok(run(t, &test_error));
    else
        assert_null(t->model);
    unload(t);
}

static void conclude_use(void *context, leat_status status) {
    trial *t = context;
    (void)status;
    if (t->model)
        assert_ok(use_every_door(t, &test_error));
    unload(t);
}

static void conclude_swap(void *context, leat_status status) {
    trial *t = context;
    assert_int_equal(leat_model_weight_version(t->model), status == LEAT_OK);
    if (status != LEAT_OK) {
        assert_ok(run(t, &test_error));
        assert_ok(swap(t, &test_error));
    }
    assert_ok(run_batch(t, t->other_expected, &test_error));
    unload(t);
}

/* The pack that is to be replaced has other weights than the new one. */
static void prepare_pack(void *context) {
    assert_int_equal(link(OLD_PACK_PATH, PACK_PATH), 0);
    prepare(context);
    assert_ok(swap(context, &test_error));
}

static void conclude_pack(void *context, leat_status status) {
    trial *t = context;
    assert_ok(run_batch(t, t->other_expected, &test_error));
    unload(t);

    assert_ok(specimen_load_pack(t->subject, PACK_PATH, t->options, &t->model, &test_error));
    assert_ok(
        run_batch(t, status == LEAT_OK ? t->other_expected : t->expected[BATCH], &test_error));
    unload(t);
    assert_int_equal(unlink(PACK_PATH), 0);
    assert_int_equal(folder_entry_count(), t->entry_count);
}

static const sweep_steps loading = {"load", NULL, load, conclude_load};
static const sweep_steps loading_pack = {"load a pack", NULL, load_pack, conclude_load};
static const sweep_steps running = {"run", prepare, run, conclude_use};
static const sweep_steps mapping = {"map", prepare, map, conclude_use};
static const sweep_steps submitting = {"submit", prepare, submit, conclude_use};
static const sweep_steps working = {"load, run, map and submit", NULL, load_and_work, conclude_use};
static const sweep_steps reporting = {"report", prepare, report, conclude_use};
static const sweep_steps swapping = {"swap", prepare, swap, conclude_swap};
static const sweep_steps packing = {"pack", prepare_pack, pack, conclude_pack};

/* ---- Trials ---- */

/* Or the sweep would pass by the code that the specimen is for. */
static void assert_has_its_operators(const trial *t) {
    char *text;
    assert_ok(describe(t, &text, &test_error));
    const char *names = t->subject->operators;
    for (; *(names += strspn(names, " ")); names += strcspn(names, " ")) {
        leat_phrase name = {0};
        leat_phrase_append(&name, "\"%.*s\"", (int)strcspn(names, " "), names);
        if (!strstr(strstr(text, "\"optimised\""), name.chars))
            fail_msg("there is no %s in %s", name.chars, text);
    }
    leat_string_free(text);
}

static void trial_init(trial *t, int64_t batch) {
    specimen_write(t->subject);
    prepare(t);
    for (size_t i = 0; i <= RECORD_COUNT; i++) {
        t->inputs[i] = specimen_input(t->subject, i == BATCH ? batch : 1, 2 + (int64_t)i, i);
        assert_ok(compute(t->model, t->inputs[i], &t->expected[i], &test_error));
    }
    if (!t->options.device)
        assert_has_its_operators(t);
    assert_ok(leat_model_pack(t->model, OLD_PACK_PATH, &test_error));
    t->entry_count = folder_entry_count();

    t->other_w = specimen_weight(1);
    assert_ok(swap(t, &test_error));
    assert_ok(compute(t->model, t->inputs[BATCH], &t->other_expected, &test_error));
    assert_false(have_same_bytes(t->other_expected, t->expected[BATCH]));
    unload(t);
}

static void trial_deinit(trial *t) {
    for (size_t i = 0; i <= RECORD_COUNT; i++) {
        leat_tensor_release(t->inputs[i]);
        leat_tensor_release(t->expected[i]);
    }
    leat_tensor_release(t->other_w);
    leat_tensor_release(t->other_expected);
}

static void allocations_and_writes_may_fail(void **state) {
    static const sweep_steps *const stages[] = {&loading,  &running,   &mapping, &submitting,
                                                &swapping, &reporting, &packing, &loading_pack};
    trial t = {.subject = *state};
    trial_init(&t, SMALL_BATCH);
    for (size_t i = 0; i < LEAT_COUNT_OF(stages); i++)
        sweep(&allocation_faults, stages[i], &t, SAMPLE_COUNT);
    sweep(&write_faults, &packing, &t, SAMPLE_COUNT);
    trial_deinit(&t);
}

static void a_large_batch_survives_on_a_pool_of_its_own(void **state) {
    trial t = {*state, .options.threads = 4};
    trial_init(&t, t.subject->rank == 2 ? LARGE_ROW_COUNT : LARGE_BATCH);
    sweep(&thread_faults, &working, &t, SAMPLE_COUNT);
    sweep(&allocation_faults, &running, &t, SAMPLE_COUNT);
    trial_deinit(&t);
}

static void a_device_may_fail(void **state) {
    trial t = {*state, .options.device = "cuda:0"};
    trial_init(&t, SMALL_BATCH);
    sweep(&device_faults, &working, &t, SAMPLE_COUNT);
    if (t.subject->describe) /* a text graph is compiled only when it runs */
        sweep(&device_faults, &swapping, &t, SAMPLE_COUNT);
    trial_deinit(&t);
}

/* Pools and devices are slow to set up, so a sample has few specimens on them. */
static int test_specimen(size_t index) {
    void *subject = (void *)specimen_at(index);
    const struct CMUnitTest quick[] = {
        cmocka_unit_test_prestate(allocations_and_writes_may_fail, subject)};
    const struct CMUnitTest slow[] = {
        cmocka_unit_test_prestate(a_large_batch_survives_on_a_pool_of_its_own, subject),
        cmocka_unit_test_prestate(a_device_may_fail, subject),
    };

    print_message("%s\n", specimen_at(index)->name);
    int failure_count = cmocka_run_group_tests(quick, NULL, NULL);
    if (sweep_is_full() || index < SAMPLED_SLOWLY)
        failure_count += cmocka_run_group_tests(slow, NULL, NULL);
    return failure_count;
}

int main(void) {
    leat_pool *shared; /* is kept, so that no load has to look at the machine again */
    void *folder;
    setenv("LEAT_THREADS", "2", true);
    if (leat_pool_create(NULL, &shared, NULL) != LEAT_OK || folder_setup(&folder) != 0)
        return EXIT_FAILURE;

    int failure_count = 0;
    for (size_t i = 0; specimen_at(i); i++)
        failure_count += test_specimen(i);
    leat_pool_destroy(shared);
    return folder_teardown(&folder) || failure_count > 0;
}
