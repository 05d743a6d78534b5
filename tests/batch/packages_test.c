/* A machine of two packages, each of two NUMA nodes. */
#include "kernels/rules.h"
#include "sched/pool/pool.h"
#include "tests/graph/builder.h"
#include "tests/support/folder.h"

#include <leat/job.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MACHINE "pack:2 l3:2 numa:1 core:1 pu:1"

enum {
    PACKAGE_COUNT = 2,
    WORKER_COUNT = 4,
    RECORD_COUNT = 24,
    WIDTH = 1 << 16,
    CALL_US = 1000, /* so that every worker gets a share, however few CPUs there are */
    SHARED_RUN_COUNT = 8,
    MOST_TRIES = 500,
};

static leat_pool *create_pool(void) {
    leat_pool *pool;
    leat_pool_options options = {
        .size = sizeof options, .threads = WORKER_COUNT, .topology = MACHINE};
    assert_ok(leat_pool_create(&options, &pool, &test_error));
    assert_int_equal(leat_pool_package_count(pool), PACKAGE_COUNT);
    return pool;
}

/* ---- An operator that shows which copy of its weight it was given ---- */

static leat_status same_shape(leat_inference *node) {
    leat_output_like(node, 0);
    return LEAT_OK;
}

static size_t one_float(const leat_call *call) {
    (void)call;
    return sizeof(float);
}

static void pack_first(const leat_call *call, void *packed) {
    *(float *)packed = *(const float *)call->inputs[1]->data;
}

static atomic_size_t calls_by_weight[PACKAGE_COUNT];

static leat_status write_weight(const leat_call *call, const leat_work *work) {
    (void)work;
    float weight = *(const float *)call->packed;
    calls_by_weight[weight == 1]++;
    for (size_t i = 0; i < call->outputs[0]->count; i++)
        ((float *)call->outputs[0]->data)[i] = weight;
    usleep(CALL_US);
    return LEAT_OK;
}

static const leat_op show = {
    .name = "Show",
    .min_inputs = 2,
    .max_inputs = 2,
    .facts = LEAT_OP_PURE,
    .packed_inputs = LEAT_INPUT(1),
    .shape = same_shape,
    .records = leat_records_broadcast,
    .packed_bytes = one_float,
    .pack = pack_first,
    .run = write_weight,
};

static leat_model *build_show(leat_model_options options) {
    leat_graph *graph = build_graph();
    leat_value *inputs[] = {build_input(graph, "x", DIMS(BATCH, LENGTH)),
                            build_weight(graph, DIMS(1))};
    leat_node *node;
    leat_node_spec spec = {&show, 1, "show", inputs, 2, .output_count = 1};
    assert_ok(leat_graph_insert_node(graph, &spec, NULL, &node, &test_error));
    build_output(graph, node->outputs[0]);
    return build_model_with(graph, options);
}

/* ---- Copies ---- */

static void each_package_has_a_copy_unless_the_user_or_the_budget_forbids(void **state) {
    (void)state;
    leat_pool *pool = create_pool();
    leat_model *own = build_model(build_encoder(false), 1);
    size_t one_copy_bytes = leat_model_memory(own, LEAT_MODEL_WEIGHT_BYTES);
    leat_tensor *x = random_tensor(0, DIMS(400, 5, ENCODER_WIDTH)), *expected = run_once(own, x);

    const leat_model_options settings[] = {{.pool = pool},
                                           {.pool = pool, .one_weight_copy = true},
                                           {.pool = pool, .memory_bytes = 3 * one_copy_bytes}};
    for (size_t i = 0; i < LEAT_COUNT_OF(settings); i++) {
        leat_model *model = build_model_with(build_encoder(false), settings[i]);
        size_t extra_bytes = i == 0 ? program_of(model)->packed_bytes : 0;
        assert_int_equal(program_of(model)->copy_count, i == 0 ? PACKAGE_COUNT : 1);
        assert_int_equal(leat_model_memory(model, LEAT_MODEL_WEIGHT_BYTES),
                         one_copy_bytes + extra_bytes);

        leat_tensor *y = run_once(model, x);
        assert_same_array(&y->array, &expected->array);
        leat_tensor_release(y);
        leat_model_destroy(model);
    }
    leat_tensor_release(x);
    leat_tensor_release(expected);
    leat_model_destroy(own);
    leat_pool_destroy(pool);
}

static void a_pack_is_copied_only_for_a_pool_that_has_every_cpu(void **state) {
    (void)state;
    leat_model *own = build_model(build_encoder(false), 1);
    leat_tensor *x = random_tensor(0, DIMS(400, 5, ENCODER_WIDTH)), *expected = run_once(own, x);
    assert_ok(leat_model_pack(own, "model.leat", &test_error));

    leat_pool *pool = create_pool(), *share;
    leat_pool_options half = {
        .size = sizeof half, .threads = WORKER_COUNT / 2, .topology = MACHINE};
    assert_ok(leat_pool_create(&half, &share, &test_error));
    assert_int_equal(leat_pool_package_count(share), PACKAGE_COUNT);

    leat_model_options settings[] = {
        {.pool = pool}, {.pool = pool, .one_weight_copy = true}, {.pool = share}};
    for (size_t i = 0; i < LEAT_COUNT_OF(settings); i++) {
        leat_model *model;
        settings[i].size = sizeof settings[i];
        assert_ok(leat_model_load("model.leat", &settings[i], &model, &test_error));
        assert_true(program_of(model)->is_mapped);
        assert_int_equal(program_of(model)->copy_count, i == 0 ? PACKAGE_COUNT : 1);

        leat_tensor *y = run_once(model, x);
        assert_same_array(&y->array, &expected->array);
        leat_tensor_release(y);
        leat_model_destroy(model);
    }
    leat_tensor_release(x);
    leat_tensor_release(expected);
    leat_model_destroy(own);
    leat_pool_destroy(share);
    leat_pool_destroy(pool);
}

static size_t package_calls(const leat_pool *pool, size_t package) {
    size_t total = 0;
    for (size_t worker = 0; worker < WORKER_COUNT; worker++)
        if (leat_pool_worker_package(pool, worker) == package)
            total += leat_pool_counter(pool, worker, LEAT_COUNTER_CALLS);
    return total;
}

/* A slice is one record, so a package's workers make at least as many calls as read its copy. True
 * if both packages took part. */
static bool run_on_own_copies(leat_model *model, const leat_named_tensor *x, const char *mask) {
    const leat_pool *pool = leat_model_pool(model);
    size_t before[] = {package_calls(pool, 0), package_calls(pool, 1)};
    calls_by_weight[0] = calls_by_weight[1] = 0;

    leat_tensor *y;
    leat_model_run_options options = {.size = sizeof options, .mask = mask};
    assert_ok(leat_model_run(model, x, 1, &y, &options, &test_error));
    leat_tensor_release(y);

    for (size_t i = 0; i < PACKAGE_COUNT; i++)
        assert_true(calls_by_weight[i] <= package_calls(pool, i) - before[i]);
    return calls_by_weight[0] > 0 && calls_by_weight[1] > 0;
}

static void each_worker_reads_the_copy_of_its_package(void **state) {
    (void)state;
    leat_pool *pool = create_pool();
    leat_model *model = build_show((leat_model_options){.pool = pool});
    leat_packed *packed = program_of(model)->steps[0].packed[0];
    assert_memory_equal(packed->copies[0], packed->copies[1], sizeof(float));
    for (size_t i = 0; i < PACKAGE_COUNT; i++)
        *(float *)packed->copies[i] = (float)i;

    leat_named_tensor x = {"x", filled_tensor(1, DIMS(WORKER_COUNT, WIDTH))};
    for (size_t try = 0, shared_count = 0; shared_count < SHARED_RUN_COUNT; try++) {
        assert_true(try < MOST_TRIES);
        shared_count += run_on_own_copies(model, &x, shared_count % 2 ? "x" : NULL);
    }

    leat_tensor_release(x.tensor);
    leat_model_destroy(model);
    leat_pool_destroy(pool);
}

/* ---- A job's trace ---- */

static void write_records(const char *path) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (size_t record = 0; record < RECORD_COUNT; record++)
        for (size_t i = 0; i < WIDTH; i++)
            fputs(i == 0 ? "[1," : i + 1 < WIDTH ? "1," : "1]\n", file);
    assert_int_equal(fclose(file), 0);
}

static bool is_call(const char *line, const char *name) {
    leat_phrase field = {0};
    leat_phrase_append(&field, "\"name\":\"%s\"", name);
    return strstr(line, "\"cat\":\"task\"") && strstr(line, field.chars);
}

/* The trace has one line for each call, by worker and then by time; its "pid" is the NUMA node. A
 * chunk stays on its node if each parse follows a read there, and so on. Gives the nodes used. */
static size_t count_nodes_of_unbroken_chunks(char *trace) {
    static const char *const stages[] = {"read", "parse", "compute", "format"};
    size_t last_stage = 0, last_node = 0, chunk_count = 0;
    unsigned nodes = 0;
    for (char *line; (line = strsep(&trace, "\n"));) {
        for (size_t stage = 0; stage < LEAT_COUNT_OF(stages); stage++) {
            if (!is_call(line, stages[stage]))
                continue;
            size_t node = strtoul(strstr(line, "\"pid\":") + strlen("\"pid\":"), NULL, 10);
            assert_true(stage == 0 || (stage == last_stage + 1 && node == last_node));
            chunk_count += stage == LEAT_COUNT_OF(stages) - 1;
            nodes |= stage > 0 ? 1U << node : 0;
            last_stage = stage;
            last_node = node;
        }
    }
    assert_true(chunk_count > 1);
    return (size_t)__builtin_popcount(nodes);
}

static size_t trace_job(leat_model *model) {
    leat_job_options options = {
        .size = sizeof options,
        .inputs = (const char *[]){"x=in.jsonl"},
        .input_count = 1,
        .output = "out.jsonl",
    };
    char *text;
    assert_ok(leat_trace_create(leat_model_pool(model), NULL, &options.trace, &test_error));
    assert_ok(leat_job_run(model, &options, NULL, &test_error));
    assert_ok(leat_trace_json(options.trace, &text, &test_error));

    size_t node_count = count_nodes_of_unbroken_chunks(text);
    leat_string_free(text);
    leat_trace_destroy(options.trace);
    return node_count;
}

static void a_chunk_stays_on_one_node_from_reading_to_formatting(void **state) {
    (void)state;
    leat_pool *pool = create_pool();
    leat_model *model = build_show((leat_model_options){.pool = pool});
    write_records("in.jsonl");
    for (size_t try = 0; trace_job(model) < 2; try++)
        assert_true(try < MOST_TRIES);
    leat_model_destroy(model);
    leat_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_package_has_a_copy_unless_the_user_or_the_budget_forbids),
        folder_test(a_pack_is_copied_only_for_a_pool_that_has_every_cpu),
        cmocka_unit_test(each_worker_reads_the_copy_of_its_package),
        folder_test(a_chunk_stays_on_one_node_from_reading_to_formatting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
