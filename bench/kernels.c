/* The speed of the kernels on one core, beside that core's peak of multiply-adds.
 *
 * A clock's speed and a neighbour's load drift over seconds. So each case is timed in many short
 * rounds, spread over the whole run, and each straight after a measure of the peak. */
#include "base/alloc.h"
#include "bench/product_node.h"
#include "bench/timing.h"

#include <leat/sched.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 41,
    PEAK_STEPS = 100000,
    VECTOR_FLOATS = 3072, /* x and y fit in the L1 cache together */
    NAME_BYTES = 64,
};

static const double ROUND_SECONDS = 0.002;
static const double SUSTAINED_SECONDS = 1;

/* ---- The cases. ---- */

#define DENSE(rows, depth, columns) .size = (rows), .inputs = (depth), .outputs = (columns)
#define CONV(side, from, to, taps, step) DENSE(side, from, to), .window = (taps), .stride = (step)
#define RELU .activation = LEAT_CLAMP

static const struct {
    const char *heading; /* of the cases from here on */
    product_shape shape;
} PRODUCTS[] = {
    {"Transformer: rows x depth x columns", {DENSE(128, 384, 384)}},
    {NULL, {DENSE(128, 384, 1536)}},
    {NULL, {DENSE(128, 1536, 384)}},
    {NULL, {DENSE(128, 768, 3072)}},
    {NULL, {DENSE(512, 384, 384)}},
    {NULL, {DENSE(512, 384, 1536)}},
    {NULL, {DENSE(512, 1536, 384)}},
    {NULL, {DENSE(512, 768, 3072)}},
    {NULL, {DENSE(256, 384, 1536), .activation = LEAT_GELU}},
    {NULL, {DENSE(256, 1536, 384), .residual = true}},

    {"ResNet: side, channels, window/stride", {CONV(224, 3, 64, 7, 2), RELU}},
    {NULL, {CONV(56, 64, 64, 3, 1), RELU}},
    {NULL, {CONV(56, 128, 128, 3, 2), RELU}},
    {NULL, {CONV(14, 256, 256, 3, 1), RELU}},
    {NULL, {CONV(7, 512, 512, 3, 1), RELU}},
    {NULL, {CONV(56, 256, 64, 1, 1), RELU}},
    {NULL, {CONV(56, 64, 256, 1, 1), RELU, .residual = true}},
    {NULL, {CONV(14, 256, 1024, 1, 1), RELU, .residual = true}},
    {NULL, {CONV(7, 2048, 512, 1, 1), RELU}},

    {"MobileNetV2", {CONV(224, 3, 32, 3, 2), RELU}},
    {NULL, {CONV(112, 16, 96, 1, 1), RELU}},
    {NULL, {CONV(56, 144, 24, 1, 1), .residual = true}},
    {NULL, {CONV(14, 96, 576, 1, 1), RELU}},
    {NULL, {CONV(112, 96, 96, 3, 2), RELU, .depthwise = true}},
    {NULL, {CONV(56, 144, 144, 3, 1), RELU, .depthwise = true}},
    {NULL, {CONV(14, 384, 384, 3, 1), RELU, .depthwise = true}},
    {NULL, {CONV(7, 960, 960, 3, 1), RELU, .depthwise = true}},
};

typedef struct vector_case {
    const char *name;
    enum {
        ACTIVATE,
        ADD,
        SOFTMAX,
        LAYER_NORM
    } kernel;
    leat_activation_kind activation;
    size_t row_floats;
} vector_case;

static const vector_case VECTORS[] = {
    {"add", ADD, .row_floats = VECTOR_FLOATS},
    {"exp", ACTIVATE, LEAT_EXP, VECTOR_FLOATS},
    {"erf", ACTIVATE, LEAT_ERF, VECTOR_FLOATS},
    {"tanh", ACTIVATE, LEAT_TANH, VECTOR_FLOATS},
    {"sigmoid", ACTIVATE, LEAT_SIGMOID, VECTOR_FLOATS},
    {"GELU", ACTIVATE, LEAT_GELU, VECTOR_FLOATS},
    {"softmax, rows of 16", SOFTMAX, .row_floats = 16},
    {"softmax, rows of 40", SOFTMAX, .row_floats = 40},
    {"softmax, rows of 128", SOFTMAX, .row_floats = 128},
    {"softmax, rows of 1000", SOFTMAX, .row_floats = 1000},
    {"layer norm, rows of 384", LAYER_NORM, .row_floats = 384},
};

/* ---- Timing. ---- */

/* A case has a place in the products, or after them in the vector functions. */
enum {
    PRODUCT_COUNT = LEAT_COUNT_OF(PRODUCTS),
    CASE_COUNT = PRODUCT_COUNT + LEAT_COUNT_OF(VECTORS)
};

typedef struct bench {
    leat_cpu cpu;
    product_node nodes[PRODUCT_COUNT];
    float *x, *y;

    /* Operations or elements a second, and the peak that was measured just before each. */
    double rates[CASE_COUNT][ROUNDS], peaks[CASE_COUNT][ROUNDS];
} bench;

/* It does not count the time that another process has the core. */
static double thread_seconds(void) {
    return bench_read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns the elements done. */
static size_t run_vectors(const bench *b, const vector_case *vectors) {
    const leat_activation activation = {.kind = vectors->activation};
    size_t length = vectors->row_floats, done = 0;

    for (; done + length <= VECTOR_FLOATS; done += length) {
        const float *x = b->x + done;
        float *y = b->y + done;
        if (vectors->kernel == ACTIVATE)
            b->cpu.activate(&activation, x, y, length);
        else if (vectors->kernel == ADD)
            b->cpu.arithmetic(LEAT_ADD, x, 1, x, 1, y, length);
        else if (vectors->kernel == SOFTMAX)
            b->cpu.softmax(x, y, length);
        else
            b->cpu.layer_norm(&(leat_norm_rows){1, length, x, y, b->x, b->x, 1e-5F}, NULL);
    }
    return done;
}

/* Adds to `work`, by enough that reading the clock afterwards costs little. */
static leat_status run_case(const bench *b, size_t place, double *work) {
    enum {
        VECTOR_REPEATS = 256
    };
    if (place < PRODUCT_COUNT) {
        *work += b->nodes[place].operations;
        return product_node_run(&b->nodes[place]);
    }
    for (int i = 0; i < VECTOR_REPEATS; i++)
        *work += (double)run_vectors(b, &VECTORS[place - PRODUCT_COUNT]);
    return LEAT_OK;
}

static leat_status time_round(bench *b, size_t place, size_t round) {
    double warm_up = 0;
    LEAT_TRY(run_case(b, place, &warm_up));

    double start = thread_seconds();
    double operations = b->cpu.f32->peak(PEAK_STEPS);
    double middle = thread_seconds();
    b->peaks[place][round] = operations / (middle - start);

    double work = 0, seconds = 0;
    while (seconds < ROUND_SECONDS) {
        LEAT_TRY(run_case(b, place, &work));
        seconds = thread_seconds() - middle;
    }
    b->rates[place][round] = work / seconds;
    return LEAT_OK;
}

static leat_status measure(bench *b, leat_error *error) {
    b->x = random_floats(VECTOR_FLOATS);
    b->y = random_floats(VECTOR_FLOATS);
    if (!b->x || !b->y)
        return leat_out_of_memory(error);
    for (size_t i = 0; i < PRODUCT_COUNT; i++)
        LEAT_TRY(product_node_init(&b->nodes[i], &PRODUCTS[i].shape, &b->cpu, error));

    for (size_t round = 0; round < ROUNDS; round++)
        for (size_t place = 0; place < CASE_COUNT; place++)
            LEAT_TRY(time_round(b, place, round));
    return LEAT_OK;
}

/* ---- The report. ---- */

typedef struct summary {
    double median, best;
} summary;

/* Sorts the values. */
static summary summarise(double *values, size_t count) {
    double median = bench_median(values, count);
    return (summary){median, values[count - 1]};
}

static void name_product(const product_shape *shape, char name[NAME_BYTES]) {
    const char *residual = shape->residual ? " + residual" : "";
    if (shape->window)
        snprintf(name, NAME_BYTES,
                 "%3" PRId64 ", %4" PRId64 " to %4" PRId64 ", %" PRId64 "/%" PRId64 "%s",
                 shape->size, shape->inputs, shape->outputs, shape->window, shape->stride,
                 shape->depthwise ? " depthwise" : residual);
    else
        snprintf(name, NAME_BYTES, "%3" PRId64 " x %4" PRId64 " x %4" PRId64 "%s", shape->size,
                 shape->inputs, shape->outputs,
                 shape->activation == LEAT_GELU ? " + GELU" : residual);
}

static void report_product(bench *b, size_t place) {
    if (PRODUCTS[place].heading)
        printf("\n%-40s %8s %8s %8s %8s\n", PRODUCTS[place].heading, "best", "of peak", "median",
               "of peak");

    char name[NAME_BYTES];
    name_product(&PRODUCTS[place].shape, name);
    summary rate = summarise(b->rates[place], ROUNDS), peak = summarise(b->peaks[place], ROUNDS);
    printf("  %-38s %8.1f %7.0f%% %8.1f %7.0f%%\n", name, rate.best * 1e-9,
           100 * rate.best / peak.best, rate.median * 1e-9, 100 * rate.median / peak.median);
}

static void report(bench *b, const leat_machine *machine) {
    double peaks[PRODUCT_COUNT * ROUNDS];
    for (size_t i = 0; i < LEAT_COUNT_OF(peaks); i++)
        peaks[i] = b->peaks[i / ROUNDS][i % ROUNDS];
    summary peak = summarise(peaks, LEAT_COUNT_OF(peaks));

    printf("%s: one core, %s, %zu KiB of L2\n", machine->cpu_name, b->cpu.name,
           b->cpu.l2_bytes / 1024);
    printf("GFLOP/s over %d rounds. The peak's best is %.1f, and its median %.1f.\n", ROUNDS,
           peak.best * 1e-9, peak.median * 1e-9);
    for (size_t place = 0; place < PRODUCT_COUNT; place++)
        report_product(b, place);

    printf("\n%-40s %8s %17s\n", "Billions of elements a second", "best", "median");
    for (size_t place = PRODUCT_COUNT; place < CASE_COUNT; place++) {
        summary rate = summarise(b->rates[place], ROUNDS);
        printf("  %-38s %8.2f %17.2f\n", VECTORS[place - PRODUCT_COUNT].name, rate.best * 1e-9,
               rate.median * 1e-9);
    }
}

/* GFLOP/s, sustained for as long as other benchmarks time an engine. */
static void report_peak(const bench *b) {
    double start = bench_now(), operations = 0;
    while (bench_now() - start < SUSTAINED_SECONDS)
        operations += b->cpu.f32->peak(PEAK_STEPS);
    printf("%.1f\n", operations * 1e-9 / (bench_now() - start));
}

static leat_status run(bench *b, const leat_machine *machine, bool wants_peak_only,
                       leat_error *error) {
    LEAT_TRY(leat_cpu_select(machine->l2_bytes, &b->cpu, error));
    leat_flush_denormals(true);
    if (wants_peak_only) {
        report_peak(b);
        return LEAT_OK;
    }
    LEAT_TRY(measure(b, error));
    report(b, machine);
    return LEAT_OK;
}

int main(int argc, char **argv) {
    bool wants_peak_only = argc == 2 && strcmp(argv[1], "--peak") == 0;
    if (argc > 1 && !wants_peak_only) {
        fprintf(stderr, "usage: [LEAT_ISA=portable|avx2|avx512|neon] %s [--peak]\n", argv[0]);
        return 2;
    }

    static bench b;
    leat_error error;
    leat_pool *pool = NULL; /* only to learn about the machine */
    leat_status status = leat_pool_create(NULL, &pool, &error);
    if (status == LEAT_OK)
        status = run(&b, leat_pool_machine(pool), wants_peak_only, &error);
    if (status != LEAT_OK)
        fprintf(stderr, "bench_kernels: %s\n", error.message);

    for (size_t i = 0; i < PRODUCT_COUNT; i++)
        product_node_deinit(&b.nodes[i]);
    leat_free(b.x);
    leat_free(b.y);
    leat_pool_destroy(pool);
    return status != LEAT_OK;
}
