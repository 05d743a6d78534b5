/* The memory that a process holds while it runs a text encoder. One measurement a process. */
#include <leat/leat.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RECORDS = 32,
    MOST_TOKENS = 512,
    SHAPE_COUNT = 500,
    FRAME_COUNT = 8,
    MOST_PORTS = 4,
    MOST_TRIES = 20,
};

static const double bytes_per_mb = 1e6;

static _Thread_local leat_error error;

static void check(leat_status status) {
    if (status == LEAT_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

/* ---- The process ---- */

static FILE *open_own(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file)
        check(leat_error_set(&error, LEAT_FAILED, "cannot open %s", path));
    return file;
}

static double status_mb(const char *key) {
    FILE *file = open_own("/proc/self/status", "r");
    double kib = 0;
    for (char line[256]; fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0)
            kib = strtod(line + strlen(key), NULL);
    fclose(file);
    return kib * 1024 / bytes_per_mb;
}

static void forget_peak(void) {
    FILE *file = open_own("/proc/self/clear_refs", "w");
    fputs("5", file);
    fclose(file);
}

/* ---- Runs. Every input is [records, tokens] of int64, and all ones. ---- */

static void run(leat_model *model, int64_t record_count, int64_t token_count) {
    leat_tensor *ones, *outputs[MOST_PORTS];
    check(leat_tensor_create(LEAT_INT64, 2, (int64_t[]){record_count, token_count}, &ones, &error));
    for (int64_t i = 0; i < record_count * token_count; i++)
        ((int64_t *)leat_tensor_data(ones))[i] = 1;

    leat_named_tensor inputs[MOST_PORTS];
    size_t input_count = leat_model_input_count(model);
    for (size_t i = 0; i < input_count; i++)
        inputs[i] = (leat_named_tensor){leat_model_input(model, i)->name, ones};
    check(leat_model_run(model, inputs, input_count, outputs, NULL, &error));

    for (size_t i = 0; i < leat_model_output_count(model); i++)
        leat_tensor_release(outputs[i]);
    leat_tensor_release(ones);
}

/* Last comes the largest, on whatever the others have left. */
static void run_shapes(leat_model *model, int shape_count) {
    unsigned seed = 1;
    for (int i = 0; i < shape_count; i++) {
        int64_t record_count = 1 + rand_r(&seed) % MOST_RECORDS;
        run(model, record_count, 1 + rand_r(&seed) % MOST_TOKENS);
    }
    run(model, MOST_RECORDS, MOST_TOKENS);
}

static void *run_one_record(void *model) {
    run(model, 1, MOST_TOKENS / 4);
    return NULL;
}

static void run_at_once(leat_model *model) {
    for (int try = 0;
         try < MOST_TRIES && leat_model_memory(model, LEAT_MODEL_FRAME_COUNT) < FRAME_COUNT;
         try++) {
        pthread_t threads[FRAME_COUNT];
        for (int i = 0; i < FRAME_COUNT; i++)
            if (pthread_create(&threads[i], NULL, run_one_record, model) != 0)
                check(leat_error_set(&error, LEAT_FAILED, "cannot start a thread"));
        for (int i = 0; i < FRAME_COUNT; i++)
            pthread_join(threads[i], NULL);
    }
}

int main(int argc, char **argv) {
    if (argc != 3)
        check(leat_error_set(&error, LEAT_FAILED,
                             "usage: bench_resident MODEL largest|shapes|frames"));
    bool wants_frames = strcmp(argv[2], "frames") == 0; /* each worker has one */
    leat_model_options options = {.size = sizeof options,
                                  .threads = wants_frames ? FRAME_COUNT : 0};
    leat_model *model;
    check(leat_model_load(argv[1], &options, &model, &error));
    if (leat_model_input_count(model) > MOST_PORTS || leat_model_output_count(model) > MOST_PORTS)
        check(leat_error_set(&error, LEAT_FAILED, "the model has too many inputs or outputs"));
    double loaded_mb = status_mb("RssAnon:");
    forget_peak();

    if (wants_frames)
        run_at_once(model);
    else
        run_shapes(model, strcmp(argv[2], "shapes") == 0 ? SHAPE_COUNT : 0);
    printf("{\"loaded\": %f, \"after\": %f, \"peak\": %f, \"weights\": %f, \"frames\": %zu, ",
           loaded_mb, status_mb("RssAnon:"), status_mb("VmHWM:"),
           (double)leat_model_memory(model, LEAT_MODEL_WEIGHT_BYTES) / bytes_per_mb,
           leat_model_memory(model, LEAT_MODEL_FRAME_COUNT));

    leat_model_trim(model);
    printf("\"trimmed\": %f}\n", status_mb("RssAnon:"));
    leat_model_destroy(model);
    return EXIT_SUCCESS;
}
