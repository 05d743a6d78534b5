#include "cli/timing.h"

#include "cli/print.h"
#include "cli/samples.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#define NS_PER_SECOND 1e9

static double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / NS_PER_SECOND;
}

void release_outputs(const benchmark *bench) {
    for (size_t i = 0; i < leat_model_output_count(bench->model); i++) {
        leat_tensor_release(bench->outputs[i]);
        bench->outputs[i] = NULL;
    }
}

static leat_status map_copies(const benchmark *bench, leat_map *map, leat_error *error) {
    leat_status status = LEAT_OK;
    for (size_t pushed = 0, received = 0; status == LEAT_OK && received < bench->copy_count;) {
        status = pushed < bench->copy_count ? leat_map_push(map, leat_bundle_tensors(bench->inputs),
                                                            leat_bundle_count(bench->inputs), error)
                                            : LEAT_FULL;
        if (status == LEAT_OK && ++pushed == bench->copy_count)
            leat_map_flush(map);
        if (status == LEAT_FULL) {
            status = leat_map_receive(map, bench->outputs, error);
            release_outputs(bench);
            received++;
        }
    }
    return status;
}

static leat_status map_once(const benchmark *bench, leat_error *error) {
    leat_map_options options = {.size = sizeof options, .mask = bench->mask};
    leat_map *map = NULL;
    leat_status status = leat_map_create(bench->model, &options, &map, error);
    if (status == LEAT_OK)
        status = map_copies(bench, map, error);
    leat_map_destroy(map);
    return status;
}

leat_status run_and_keep(const benchmark *bench, leat_profile *profile, leat_error *error) {
    leat_model_run_options options = {
        .size = sizeof options, .profile = profile, .mask = bench->mask};
    return leat_model_run(bench->model, leat_bundle_tensors(bench->inputs),
                          leat_bundle_count(bench->inputs), bench->outputs, &options, error);
}

static leat_status run_once(const benchmark *bench, leat_profile *profile, leat_error *error) {
    if (bench->copy_count > 0)
        return map_once(bench, error);

    leat_status status = run_and_keep(bench, profile, error);
    release_outputs(bench);
    return status;
}

leat_status run_for(const benchmark *bench, double seconds, leat_profile *profile, timing *result,
                    leat_error *error) {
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
leat_status warm_up(const benchmark *bench, leat_error *error) {
    if (!bench->is_made_up)
        return run_once(bench, NULL, error);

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

size_t count_records(const benchmark *bench) {
    return bench->copy_count ? bench->copy_count
                             : leat_job_count_records(bench->model, bench->inputs);
}

void print_setting(const benchmark *bench) {
    printf("cpu      %s, %s\n", leat_pool_machine(leat_model_pool(bench->model))->cpu_name,
           bench->instruction_set);
    printf("inputs   %s", bench->is_made_up ? "made up: " : "");
    print_shapes(bench->inputs);
}
