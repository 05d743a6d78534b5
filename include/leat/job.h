/* Jobs: running a model from files to a file.
 *
 * An input is "FILE" or "NAME=FILE". The arrays of a .npz file go to the inputs of their names, and
 * its other arrays are not read. A lone array without a name (a .npy file, or NumPy's "arr_0") goes
 * to the model's only input. With NAME, the file's one array, or its array of that name, goes to
 * input NAME. Element types are never converted. */
#ifndef LEAT_JOB_H
#define LEAT_JOB_H

#include <leat/model.h>
#include <leat/status.h>
#include <leat/tensor.h>

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Bundles: tensors with distinct names, in order. For one thread at a time. ---- */

typedef struct leat_bundle leat_bundle;

LEAT_API leat_status leat_bundle_create(leat_bundle **bundle, leat_error *error);

/* Accepts NULL. */
LEAT_API void leat_bundle_destroy(leat_bundle *bundle);

/* Copies `name` and takes its own reference to `tensor`. Fails if the name is taken. */
LEAT_API leat_status leat_bundle_add(leat_bundle *bundle, const char *name, leat_tensor *tensor,
                                     leat_error *error);

/* The results are borrowed from the bundle, the array until the next leat_bundle_add. A name that
 * is absent gives NULL. */
LEAT_API size_t leat_bundle_count(const leat_bundle *bundle);
LEAT_API const leat_named_tensor *leat_bundle_tensors(const leat_bundle *bundle);
LEAT_API leat_tensor *leat_bundle_find(const leat_bundle *bundle, const char *name);

/* ---- Models, from what a user types. Any thread may call these. ---- */

/* Reads a positive size: whole bytes, or a number and K, M, G or T, which are powers of 1024, as in
 * "1.5G", "512MiB" or "64kb". `name` is what a message calls the text. */
LEAT_API leat_status leat_job_parse_size(const char *name, const char *text, size_t *bytes,
                                         leat_error *error);

/* The lists are borrowed for the call. */
typedef struct leat_job_model_options {
    size_t size;         /* sizeof(leat_job_model_options) */
    size_t threads;      /* as in leat_model_options */
    size_t memory_bytes; /* likewise */

    const char *const *plugins; /* paths, for leat_registry_load */
    size_t plugin_count;
    const char *const *weight_files; /* paths, for leat_graph_bind_weights_from, in order */
    size_t weight_file_count;
    const char *const *outputs; /* names of values, to have in place of the graph's outputs */
    size_t output_count;
} leat_job_model_options;

/* leat_model_load, with plugins, files of weights and outputs chosen by name. */
LEAT_API leat_status leat_job_load_model(const char *path, const leat_job_model_options *options,
                                         leat_model **model, leat_error *error);

/* ---- Jobs. Any thread may call these. ---- */

/* Reads whole files into a new bundle, named for the inputs of `model`. Whether they suit the model
 * is for a run to say. */
LEAT_API leat_status leat_job_read_inputs(const leat_model *model, const char *const *inputs,
                                          size_t input_count, leat_bundle **bundle,
                                          leat_error *error);

/* The length of the batch axis; in a model that has none, of the first input's first axis. */
LEAT_API size_t leat_job_count_records(const leat_model *model, const leat_bundle *inputs);

typedef struct leat_job_options {
    size_t size;               /* sizeof(leat_job_options) */
    const char *const *inputs; /* borrowed */
    size_t input_count;
    const char *output; /* borrowed; required. Its extension gives the format: .npy or .npz */
} leat_job_options;

typedef struct leat_job_summary {
    size_t size; /* sizeof(leat_job_summary), set by the caller */
    size_t record_count;
    double read_seconds;
    double compute_seconds;
    double write_seconds;
} leat_job_summary;

/* Reads the inputs, runs the model and writes all its outputs. An output that cannot be written is
 * refused before any of that. The file appears under its name only when it is complete: after a
 * failure, one that existed is as it was. `summary` may be NULL. */
LEAT_API leat_status leat_job_run(leat_model *model, const leat_job_options *options,
                                  leat_job_summary *summary, leat_error *error);

#ifdef __cplusplus
}
#endif

#endif
