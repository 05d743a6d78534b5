#include "cli/command.h"
#include "cli/comparison.h"
#include "cli/print.h"
#include "cli/samples.h"
#include "cli/scaling.h"
#include "cli/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MS_PER_SECOND 1e3

/* Reading the clock at every node costs time, so profiled runs are apart from the timed ones, and
 * get this share of their time again. */
#define PROFILED_SHARE 0.25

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

static void print_workers(const benchmark *bench) {
    printf("workers  %zu\n", leat_pool_worker_count(leat_model_pool(bench->model)));
}

static void print_speed(const benchmark *bench, const timing *timed) {
    size_t record_count = count_records(bench);
    double mean_seconds = timed->seconds / (double)timed->run_count;

    print_setting(bench);
    print_workers(bench);
    printf("runs     %zu of %zu record%s; mean %.3f ms, best %.3f ms\n", timed->run_count,
           record_count, plural(record_count), mean_seconds * MS_PER_SECOND,
           timed->best_seconds * MS_PER_SECOND);
    printf("speed    %.1f records/s\n", (double)record_count / mean_seconds);
}

/* ---- The command ---- */

static leat_status measure(const cli_request *request, const benchmark *bench, leat_error *error) {
    leat_profile *profile = NULL;
    timing timed, profiled;

    leat_status status = leat_profile_create(bench->model, &profile, error);
    if (status == LEAT_OK)
        status = warm_up(bench, error);
    if (status == LEAT_OK)
        status = run_for(bench, request->seconds, NULL, &timed, error);
    if (status == LEAT_OK)
        status = run_for(bench, request->seconds * PROFILED_SHARE, profile, &profiled, error);
    if (status == LEAT_OK) {
        print_speed(bench, &timed);
        status = print_operators(profile, profiled.run_count, error);
    }
    leat_profile_destroy(profile);
    if (status == LEAT_OK && leat_model_precision(bench->model) != LEAT_PRECISION_F32)
        status = compare_precisions(request, bench, error);
    return status;
}

static leat_status measure_precisions(const cli_request *request, const benchmark *bench,
                                      leat_error *error) {
    leat_status status = warm_up(bench, error);
    if (status != LEAT_OK)
        return status;

    print_setting(bench);
    print_workers(bench);
    return compare_precisions(request, bench, error);
}

static leat_status measure_as_asked(const cli_request *request, const benchmark *bench,
                                    leat_error *error) {
    if (!request->scaling)
        return request->precision.is_all ? measure_precisions(request, bench, error)
                                         : measure(request, bench, error);

    leat_status status = measure_scaling(request, *bench, error);
    if (status == LEAT_OK && request->precision.is_all)
        status = compare_precisions(request, bench, error);
    return status;
}

static leat_status run_benchmark(const cli_request *request, leat_model *model,
                                 cli_outcome *outcome) {
    leat_error *error = &outcome->error;
    benchmark bench = {
        .model = model, .mask = request->job.mask, .is_made_up = request->job.input_count == 0};
    bench.outputs = calloc(leat_model_output_count(model) + 1, sizeof *bench.outputs);
    if (!bench.outputs)
        return out_of_memory(error);

    leat_bundle *inputs = NULL;
    leat_status status = leat_instruction_set(&bench.instruction_set, error);
    if (status == LEAT_OK)
        status = gather_inputs(request, model, &inputs, error);
    bench.inputs = inputs;
    if (status == LEAT_OK)
        status = measure_as_asked(request, &bench, error);

    leat_bundle_destroy(inputs);
    free(bench.outputs);
    return status;
}

const cli_command bench_command = {
    .name = "bench",
    .operands = "MODEL [INPUT...] [--dim NAME=SIZE]... [--seconds S] [--scaling] [FLAG]...",
    .summary = "measure records per second, and time per operator",
    .details = "Runs the model over and over, on INPUT or else on made-up inputs, and prints\n"
               "records per second and the time that each kind of operator takes. With\n"
               "--scaling it prints the speed on 1, 2, 4, ... workers, up to --threads. With\n"
               "--precision it adds the speed-up over float32, and the error beside that.\n"
               "--precision all prints one table of both, with a row for each precision.\n",
    .examples = "  leat bench model.onnx tokens.npz --mask attention_mask\n"
                "  leat bench model.onnx tokens.npz --precision all\n"
                "  leat bench model.onnx --dim sequence_length=32 --scaling\n",
    .flag_groups =
        TIMING_FLAGS | SAMPLE_FLAGS | POOL_FLAGS | SOURCE_FLAGS | MODEL_FLAGS | INPUT_FLAGS,
    .run = run_benchmark,
};
