#include "cli/command.h"
#include "cli/print.h"
#include "cli/samples.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MS_PER_SECOND 1e3
#define NS_PER_SECOND 1e9

/* Reading the clock at every node costs time, so profiled runs are apart from the timed ones, and
 * get this share of their time again. */
#define PROFILED_SHARE 0.25

typedef struct benchmark {
    leat_model *model;
    leat_bundle *inputs;
    leat_tensor **outputs;
    leat_profile *profile;
} benchmark;

/* ---- Measuring ---- */

typedef struct timing {
    size_t run_count;
    double seconds;
    double best_seconds; /* of one run */
} timing;

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_SECOND;
}

static leat_status run_once(const benchmark *bench, leat_profile *profile, leat_error *error) {
    leat_model_run_options options = {.size = sizeof options, .profile = profile};
    leat_status status =
        leat_model_run(bench->model, leat_bundle_tensors(bench->inputs),
                       leat_bundle_count(bench->inputs), bench->outputs, &options, error);
    for (size_t i = 0; i < leat_model_output_count(bench->model); i++)
        leat_tensor_release(bench->outputs[i]);
    return status;
}

/* Runs at least once. `profile` may be NULL. */
static leat_status run_for(const benchmark *bench, double seconds, leat_profile *profile,
                           timing *result, leat_error *error) {
    *result = (timing){.best_seconds = INFINITY};
    double start = now_seconds();
    leat_status status;
    do {
        status = run_once(bench, profile, error);
        double elapsed = now_seconds() - start;
        result->best_seconds = fmin(result->best_seconds, elapsed - result->seconds);
        result->seconds = elapsed;
        result->run_count++;
    } while (status == LEAT_OK && result->seconds < seconds);
    return status;
}

/* As integers, ones suit masks, lengths and divisors; but only zero is an index into any table. */
static leat_status warm_up_on_samples(const benchmark *bench, leat_error *error) {
    leat_error cause;
    fill_samples(bench->inputs, 1);
    if (run_once(bench, NULL, &cause) == LEAT_OK)
        return LEAT_OK;

    fill_samples(bench->inputs, 0);
    if (run_once(bench, NULL, NULL) == LEAT_OK)
        return LEAT_OK;
    return leat_error_set(error, cause.status, "made-up inputs fail, so give INPUT or --dim: %s",
                          cause.message);
}

/* ---- Printing ---- */

typedef struct operator_time {
    const char *name;
    size_t node_count;
    double seconds;
} operator_time;

static int longest_first(const void *left, const void *right) {
    const operator_time *a = left;
    const operator_time *b = right;
    if (a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* `rows` is zeroed, and has room for one per node. The result is how many are used. */
static size_t sum_by_operator(const leat_profile *profile, operator_time *rows) {
    size_t row_count = 0;
    for (size_t node = 0; node < leat_profile_node_count(profile); node++) {
        const char *name = leat_profile_operator_name(profile, node);
        size_t row = 0;
        while (row < row_count && strcmp(rows[row].name, name) != 0)
            row++;
        if (row == row_count)
            rows[row_count++].name = name;

        rows[row].node_count++;
        rows[row].seconds += leat_profile_seconds(profile, node);
    }
    qsort(rows, row_count, sizeof *rows, longest_first);
    return row_count;
}

static leat_status print_operators(const leat_profile *profile, size_t run_count,
                                   leat_error *error) {
    operator_time *rows = calloc(leat_profile_node_count(profile) + 1, sizeof *rows);
    if (!rows)
        return out_of_memory(error);

    size_t row_count = sum_by_operator(profile, rows);
    double total_seconds = 0;
    for (size_t i = 0; i < row_count; i++)
        total_seconds += rows[i].seconds;

    printf("\n%-24s %6s %18s %7s\n", "operator", "nodes", "worker ms per run", "share");
    for (size_t i = 0; i < row_count; i++)
        printf("%-24s %6zu %18.3f %6.1f%%\n", rows[i].name, rows[i].node_count,
               rows[i].seconds * MS_PER_SECOND / (double)run_count,
               total_seconds > 0 ? 100 * rows[i].seconds / total_seconds : 0);
    free(rows);
    return LEAT_OK;
}

static void print_speed(const benchmark *bench, bool made_up, const char *instruction_set,
                        const timing *timed) {
    const leat_pool *pool = leat_model_pool(bench->model);
    size_t record_count = leat_job_count_records(bench->model, bench->inputs);
    double mean_seconds = timed->seconds / (double)timed->run_count;

    printf("cpu      %s, %s\n", leat_pool_machine(pool)->cpu_name, instruction_set);
    printf("workers  %zu\n", leat_pool_worker_count(pool));
    printf("inputs   %s", made_up ? "made up: " : "");
    print_shapes(bench->inputs);
    printf("runs     %zu of %zu record%s; mean %.3f ms, best %.3f ms\n", timed->run_count,
           record_count, plural(record_count), mean_seconds * MS_PER_SECOND,
           timed->best_seconds * MS_PER_SECOND);
    printf("speed    %.1f records/s\n", (double)record_count / mean_seconds);
}

/* ---- The command ---- */

static leat_status measure(const cli_request *request, const benchmark *bench, leat_error *error) {
    bool made_up = request->job.input_count == 0;
    const char *instruction_set;
    timing timed, profiled;

    leat_status status = leat_instruction_set(&instruction_set, error);
    if (status == LEAT_OK)
        status = made_up ? warm_up_on_samples(bench, error) : run_once(bench, NULL, error);
    if (status == LEAT_OK)
        status = run_for(bench, request->seconds, NULL, &timed, error);
    if (status == LEAT_OK)
        status =
            run_for(bench, request->seconds * PROFILED_SHARE, bench->profile, &profiled, error);
    if (status != LEAT_OK)
        return status;

    print_speed(bench, made_up, instruction_set, &timed);
    return print_operators(bench->profile, profiled.run_count, error);
}

static leat_status run_benchmark(const cli_request *request, leat_model *model,
                                 cli_outcome *outcome) {
    leat_error *error = &outcome->error;
    benchmark bench = {.model = model};
    bench.outputs = calloc(leat_model_output_count(model) + 1, sizeof *bench.outputs);
    if (!bench.outputs)
        return out_of_memory(error);

    leat_status status = gather_inputs(request, model, &bench.inputs, error);
    if (status == LEAT_OK)
        status = leat_profile_create(model, &bench.profile, error);
    if (status == LEAT_OK)
        status = measure(request, &bench, error);

    leat_profile_destroy(bench.profile);
    leat_bundle_destroy(bench.inputs);
    free(bench.outputs);
    return status;
}

const cli_command bench_command = {
    .name = "bench",
    .operands = "MODEL [INPUT...] [--dim NAME=SIZE]... [--seconds S] [FLAG]...",
    .summary = "measure records per second, and time per operator",
    .details = "Runs the model over and over, on INPUT or else on made-up inputs, and prints\n"
               "records per second and the time that each kind of operator takes.\n",
    .examples = "  leat bench model.onnx tokens.npz --mask attention_mask\n"
                "  leat bench model.onnx --dim sequence_length=32 --scaling\n",
    .flag_groups = TIMING_FLAGS | SAMPLE_FLAGS | POOL_FLAGS | MODEL_FLAGS,
    .run = run_benchmark,
};
