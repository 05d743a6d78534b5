#include "cli/comparison.h"

#include "cli/print.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 5 /* in which the two take turns, so that a busy machine slows both alike */
};

/* ---- Speed ---- */

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static leat_status print_speed_up(const benchmark *reduced, const benchmark *exact, double seconds,
                                  leat_error *error) {
    double ratios[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        timing ours, theirs;
        leat_status status = run_for(reduced, seconds / ROUNDS / 2, NULL, &ours, error);
        if (status == LEAT_OK)
            status = run_for(exact, seconds / ROUNDS / 2, NULL, &theirs, error);
        if (status != LEAT_OK)
            return status;
        ratios[round] =
            theirs.seconds / (double)theirs.run_count * (double)ours.run_count / ours.seconds;
    }

    qsort(ratios, ROUNDS, sizeof *ratios, ascending);
    printf("\n%s against f32%s\n", leat_precision_name(leat_model_precision(reduced->model)),
           reduced->is_made_up ? ", on made-up inputs; give your own to see their error" : "");
    printf("speed-up %.2fx (%.2f to %.2f in %d rounds)\n", ratios[ROUNDS / 2], ratios[0],
           ratios[ROUNDS - 1], ROUNDS);
    return LEAT_OK;
}

/* ---- Errors. A NaN on one side alone shows as a NaN. ---- */

typedef struct gap {
    double largest, largest_exact;
    double worst_cosine, cosine_sum;
} gap;

static void add_record(gap *so_far, const float *ours, const float *exact, size_t count) {
    double both = 0, our_square = 0, exact_square = 0;
    for (size_t i = 0; i < count; i++) {
        double a = ours[i], b = exact[i];
        if (!isfinite(b) && (a == b || (isnan(a) && isnan(b))))
            continue;
        if (!(fabs(a - b) <= so_far->largest) && !isnan(so_far->largest))
            so_far->largest = fabs(a - b);
        so_far->largest_exact = fmax(so_far->largest_exact, fabs(b));
        both += a * b;
        our_square += a * a;
        exact_square += b * b;
    }

    double lengths = sqrt(our_square * exact_square);
    double cosine = lengths == 0 ? our_square == exact_square : both / lengths;
    so_far->worst_cosine =
        cosine < so_far->worst_cosine || isnan(cosine) ? cosine : so_far->worst_cosine;
    so_far->cosine_sum += cosine;
}

/* A record of one number has no direction to compare. */
static void print_float_error(const leat_array *ours, const leat_array *exact,
                              size_t record_count) {
    bool has_records = ours->rank > 0 && (size_t)ours->dims[0] == record_count;
    size_t parts = has_records ? record_count : 1, length = ours->count / parts;
    gap found = {.worst_cosine = 1};
    for (size_t i = 0; i < ours->count; i += length)
        add_record(&found, (const float *)ours->data + i, (const float *)exact->data + i, length);

    printf("largest error %.3g, of values up to %.3g", found.largest, found.largest_exact);
    if (length > 1)
        printf("; cosine mean %.6f, worst %.6f", found.cosine_sum / (double)parts,
               found.worst_cosine);
    printf("\n");
}

static void print_differing(const leat_array *ours, const leat_array *exact) {
    size_t size = leat_dtype_size(ours->dtype), count = 0;
    for (size_t i = 0; i < ours->count; i++) {
        if (ours->dtype == LEAT_STRING)
            count += strcmp(((char **)ours->data)[i], ((char **)exact->data)[i]) != 0;
        else
            count +=
                memcmp((char *)ours->data + i * size, (char *)exact->data + i * size, size) != 0;
    }
    printf("%zu of %zu elements differ\n", count, ours->count);
}

static void print_error(const char *name, const leat_array *ours, const leat_array *exact,
                        size_t record_count) {
    printf("output   %s: ", name);
    if (ours->rank != exact->rank ||
        memcmp(ours->dims, exact->dims, (size_t)ours->rank * sizeof *ours->dims) != 0)
        printf("its shape differs\n");
    else if (ours->dtype == LEAT_FLOAT32 && ours->count > 0)
        print_float_error(ours, exact, record_count);
    else if (ours->dtype == LEAT_SEQUENCE || ours->dtype == LEAT_OPTIONAL)
        printf("not compared, since it is no tensor\n");
    else
        print_differing(ours, exact);
}

static leat_array array_of(const leat_tensor *tensor) {
    leat_array array = {leat_tensor_data(tensor), leat_tensor_element_count(tensor),
                        leat_tensor_dtype(tensor), .rank = leat_tensor_rank(tensor)};
    memcpy(array.dims, leat_tensor_dims(tensor), (size_t)array.rank * sizeof *array.dims);
    return array;
}

static leat_status print_errors(const benchmark *reduced, const benchmark *exact,
                                leat_error *error) {
    leat_status status = run_and_keep(reduced, NULL, error);
    if (status == LEAT_OK)
        status = run_and_keep(exact, NULL, error);
    for (size_t i = 0; status == LEAT_OK && i < leat_model_output_count(exact->model); i++) {
        leat_array ours = array_of(reduced->outputs[i]), theirs = array_of(exact->outputs[i]);
        print_error(leat_model_output(exact->model, i)->name, &ours, &theirs, count_records(exact));
    }
    release_outputs(reduced);
    release_outputs(exact);
    return status;
}

leat_status compare_with_float32(const cli_request *request, const benchmark *bench,
                                 leat_error *error) {
    benchmark exact = *bench;
    exact.outputs = calloc(leat_model_output_count(bench->model) + 1, sizeof *exact.outputs);
    if (!exact.outputs)
        return out_of_memory(error);

    leat_job_model_options options = request->model;
    options.precision = LEAT_PRECISION_F32;
    exact.model = NULL;
    leat_status status = leat_job_load_model(request->model_path, &options, &exact.model, error);
    if (status == LEAT_OK)
        status = run_for(&exact, 0, NULL, &(timing){0}, error);
    if (status == LEAT_OK)
        status = print_speed_up(bench, &exact, request->seconds, error);
    if (status == LEAT_OK)
        status = print_errors(bench, &exact, error);

    leat_model_destroy(exact.model);
    free(exact.outputs);
    return status;
}
