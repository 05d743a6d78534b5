#include "cli/scaling.h"

#include "cli/print.h"
#include "cli/samples.h"

#include <stdio.h>

enum {
    /* The counts take turns, so that a machine whose speed drifts favours none of them. */
    ROUND_COUNT = 3,

    MOST_POINTS = 13,
};

_Static_assert(1 << (MOST_POINTS - 1) >= LEAT_MAX_THREADS, "a point for each power of two");

typedef struct point {
    size_t worker_count;
    size_t run_count;
    double seconds;
} point;

static size_t choose_points(size_t most_workers, point *points) {
    size_t count = 0;
    for (size_t workers = 1; workers < most_workers; workers *= 2)
        points[count++] = (point){.worker_count = workers};
    points[count++] = (point){.worker_count = most_workers};
    return count;
}

/* As `leat run` does, a model whose batch is fixed at 1 is given records one by one. */
static bool takes_one_record(const leat_model *model) {
    for (size_t i = 0; i < leat_model_input_count(model); i++) {
        const leat_port *port = leat_model_input(model, i);
        if (port->rank < 1 || port->dims[0] != 1)
            return false;
    }
    return leat_model_input_count(model) > 0;
}

/* ---- Measuring ---- */

static leat_status add_time(const benchmark *bench, double seconds, point *at, leat_error *error) {
    timing timed = {0};
    leat_status status = warm_up(bench, error);
    if (status == LEAT_OK)
        status = run_for(bench, seconds, NULL, &timed, error);
    at->run_count += timed.run_count;
    at->seconds += timed.seconds;
    return status;
}

static leat_status measure_point(const cli_request *request, benchmark bench, point *at,
                                 leat_error *error) {
    double seconds = request->seconds / ROUND_COUNT;
    if (at->worker_count == leat_pool_worker_count(leat_model_pool(bench.model)))
        return add_time(&bench, seconds, at, error);

    leat_model_trim(bench.model);
    leat_job_model_options options = request->model;
    options.threads = at->worker_count;
    leat_status status = leat_job_load_model(request->model_path, &options, &bench.model, error);
    if (status == LEAT_OK)
        status = add_time(&bench, seconds, at, error);
    leat_model_destroy(bench.model);
    return status;
}

/* ---- Printing ---- */

static double runs_per_second(const point *at) {
    return (double)at->run_count / at->seconds;
}

static void print_table(const benchmark *bench, const point *points, size_t point_count) {
    size_t record_count = count_records(bench), most_workers = points[point_count - 1].worker_count;
    print_setting(bench);
    printf("records  %zu in each run\n", record_count);
    printf("\n%7s %14s %9s %11s\n", "workers", "records/s", "speed-up", "efficiency");
    for (const point *at = points; at < points + point_count; at++) {
        double speed_up = runs_per_second(at) / runs_per_second(points);
        printf("%7zu %14.1f %8.2fx %10.0f%%\n", at->worker_count,
               (double)record_count * runs_per_second(at), speed_up,
               100 * speed_up / (double)at->worker_count);
    }

    if (most_workers > 1 && record_count < RECORDS_PER_WORKER * most_workers)
        fprintf(
            stderr, "leat: warning: %zu record%s may not keep %zu workers busy; give %zu or more\n",
            record_count, plural(record_count), most_workers, RECORDS_PER_WORKER * most_workers);
}

leat_status measure_scaling(const cli_request *request, benchmark bench, leat_error *error) {
    size_t most_workers = leat_pool_worker_count(leat_model_pool(bench.model));
    if (takes_one_record(bench.model))
        bench.copy_count = RECORDS_PER_WORKER * most_workers;

    point points[MOST_POINTS];
    size_t point_count = choose_points(most_workers, points);
    leat_status status = LEAT_OK;
    for (size_t turn = 0; status == LEAT_OK && turn < ROUND_COUNT * point_count; turn++)
        status = measure_point(request, bench, &points[turn % point_count], error);

    if (status == LEAT_OK)
        print_table(&bench, points, point_count);
    return status;
}
