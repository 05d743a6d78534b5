#include "cli/comparison.h"

#include "cli/difference.h"
#include "cli/print.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ROUNDS = 5, /* in which the precisions take turns, so that a busy machine slows all alike */

    SPEED_WIDTH = 45, /* of the columns before the errors */
    ERROR_WIDTH = 38,
    CELL_BYTES = 96,
};

/* The most exact first, since the others are compared with it. */
static const leat_precision PRECISIONS[] = {LEAT_PRECISION_F32, LEAT_PRECISION_INT16,
                                            LEAT_PRECISION_BF16, LEAT_PRECISION_INT8};

typedef struct contender {
    leat_precision precision;
    benchmark bench;      /* without a model if this CPU lacks the precision */
    leat_model *loaded;   /* that model, unless it is the command's own */
    double rates[ROUNDS]; /* runs a second */
} contender;

/* ---- Measuring ---- */

/* On failure too, it is ready for contender_deinit. */
static leat_status contender_init(contender *entry, leat_precision precision,
                                  const cli_request *request, const benchmark *bench,
                                  leat_error *error) {
    *entry = (contender){.precision = precision};
    leat_model *model = bench->model;
    if (leat_model_precision(model) != precision) {
        leat_job_model_options options = request->model;
        options.precision = precision;
        leat_status status = leat_job_load_model(request->model_path, &options, &model, error);
        if (status != LEAT_OK)
            return status;
        entry->loaded = model;
    }
    if (leat_model_precision(model) != precision)
        return LEAT_OK;

    leat_tensor **outputs = calloc(leat_model_output_count(model) + 1, sizeof *outputs);
    if (!outputs)
        return out_of_memory(error);
    entry->bench = *bench;
    entry->bench.model = model;
    entry->bench.outputs = outputs;
    return run_for(&entry->bench, 0, NULL, &(timing){0}, error);
}

static void contender_deinit(contender *entry) {
    if (entry->bench.model)
        release_outputs(&entry->bench);
    free(entry->bench.outputs);
    leat_model_destroy(entry->loaded);
}

static leat_status take_turn(contender *entry, size_t round, double seconds, leat_error *error) {
    timing timed;
    leat_status status = run_for(&entry->bench, seconds, NULL, &timed, error);
    entry->rates[round] = (double)timed.run_count / timed.seconds;
    return status;
}

/* Leaves each with its rates, and with the outputs of one run. */
static leat_status race(contender *entries, size_t count, double seconds, leat_error *error) {
    leat_status status = LEAT_OK;
    for (size_t turn = 0; status == LEAT_OK && turn < ROUNDS * count; turn++)
        if (entries[turn % count].bench.model)
            status = take_turn(&entries[turn % count], turn / count, seconds / ROUNDS, error);

    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        if (entries[i].bench.model)
            status = run_and_keep(&entries[i].bench, NULL, error);
    return status;
}

/* ---- Printing ---- */

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The result is the width that was printed. */
static int print_speed(const contender *entry, const contender *exact) {
    double rates[ROUNDS], ratios[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        rates[round] = entry->rates[round] * (double)count_records(&entry->bench);
        ratios[round] = entry->rates[round] / exact->rates[round];
    }
    qsort(rates, ROUNDS, sizeof *rates, ascending);
    qsort(ratios, ROUNDS, sizeof *ratios, ascending);

    int width = printf("%-9s %12.1f  %.2fx", leat_precision_name(entry->precision),
                       rates[ROUNDS / 2], ratios[ROUNDS / 2]);
    if (entry != exact)
        width += printf(" (%.2f to %.2f)", ratios[0], ratios[ROUNDS - 1]);
    return width;
}

static void describe_floats(float_difference found, char cell[CELL_BYTES]) {
    int length = snprintf(cell, CELL_BYTES, "%9.2e %14.2e", found.relative_l2, found.largest);
    if (found.has_cosine)
        snprintf(cell + length, CELL_BYTES - (size_t)length, " %13.6f", found.worst_cosine);
}

static void describe_error(const leat_tensor *ours, const leat_tensor *exact, size_t record_count,
                           char cell[CELL_BYTES]) {
    leat_dtype dtype = leat_tensor_dtype(exact);
    if (dtype == LEAT_SEQUENCE || dtype == LEAT_OPTIONAL)
        snprintf(cell, CELL_BYTES, " not compared, since it is no tensor");
    else if (!have_same_shape(ours, exact))
        snprintf(cell, CELL_BYTES, " its shape differs");
    else if (holds_floats(exact))
        describe_floats(compare_floats(ours, exact, record_count), cell);
    else
        snprintf(cell, CELL_BYTES, " %zu of %zu elements differ", count_differing(ours, exact),
                 leat_tensor_element_count(exact));
}

/* A line for each output, of which the first goes on from the speed. */
static void print_row(const contender *entry, const contender *exact) {
    const leat_model *model = entry->bench.model;
    if (!model) {
        printf("%-9s    not available on this CPU\n", leat_precision_name(entry->precision));
        return;
    }

    int width = print_speed(entry, exact);
    for (size_t i = 0; entry != exact && i < leat_model_output_count(model); i++) {
        char cell[CELL_BYTES];
        describe_error(entry->bench.outputs[i], exact->bench.outputs[i],
                       count_records(&exact->bench), cell);
        printf("%s%*s%-*s  %s", i ? "\n" : "", i ? SPEED_WIDTH : SPEED_WIDTH - width, "",
               ERROR_WIDTH, cell, leat_model_output(model, i)->name);
    }
    putchar('\n');
}

static void print_table(const contender *entries, size_t count) {
    printf("\n%-9s %12s  %-21s%9s %14s %13s  %s\n", "precision", "records/s", "speed-up (range)",
           "L2 error", "largest error", "worst cosine", "output");
    for (size_t i = 0; i < count; i++)
        print_row(&entries[i], &entries[0]);

    printf("\nSpeeds are medians of %d rounds. Errors are against f32, and the L2 error is "
           "relative.\n",
           ROUNDS);
    if (entries[0].bench.is_made_up)
        puts("The inputs are made up; give your own to see their error.");
}

/* ---- The whole ---- */

static bool is_compared(leat_precision precision, const cli_request *request) {
    return request->precision.is_all || precision == request->precision.one ||
           precision == LEAT_PRECISION_F32;
}

leat_status compare_precisions(const cli_request *request, const benchmark *bench,
                               leat_error *error) {
    contender entries[COUNT_OF(PRECISIONS)];
    size_t count = 0;
    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < COUNT_OF(PRECISIONS); i++)
        if (is_compared(PRECISIONS[i], request))
            status = contender_init(&entries[count++], PRECISIONS[i], request, bench, error);

    if (status == LEAT_OK)
        status = race(entries, count, request->seconds, error);
    if (status == LEAT_OK)
        print_table(entries, count);

    for (size_t i = 0; i < count; i++)
        contender_deinit(&entries[i]);
    return status;
}
