/* Models: compile a graph once, then run it from any number of threads. */
#ifndef LEAT_MODEL_H
#define LEAT_MODEL_H

#include <leat/graph.h>
#include <leat/sched.h>
#include <leat/status.h>
#include <leat/tensor.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct leat_model leat_model;
typedef struct leat_profile leat_profile;

/* The instruction set that float32 kernels use here: "avx512", "avx2", "neon" or "portable". The
 * environment variable LEAT_ISA caps it; the call fails if that holds another word. */
LEAT_API leat_status leat_instruction_set(const char **name, leat_error *error);

/* That of a float model's products. Sums, norms, softmax and all else stay as exact as float32. */
typedef enum leat_precision {
    LEAT_PRECISION_F32 = 0,
    LEAT_PRECISION_BF16 = 1, /* a CPU that lacks it uses float32, and the model has a warning */
    LEAT_PRECISION_INT8 = 2,
    LEAT_PRECISION_INT16 = 3, /* as for bfloat16, where it would be no faster */
} leat_precision;

/* "f32", "bf16", "int8" or "int16"; NULL for a number that is none of them. */
LEAT_API const char *leat_precision_name(leat_precision precision);

/* The kernels that multiply at a precision here, such as "amx", "avx512" or "avx-vnni", as far as
 * LEAT_ISA allows. Those of int8 serve quantised files too. The name is static, or NULL if a model
 * would run in float32 instead. This does not ask Linux for AMX, so it says "amx" until a model has
 * asked and been refused. */
LEAT_API leat_status leat_precision_kernels(leat_precision precision, const char **name,
                                            leat_error *error);

typedef struct leat_model_options {
    size_t size;     /* sizeof(leat_model_options) */
    size_t threads;  /* workers in a private pool; by default models share the process's pool */
    leat_pool *pool; /* or a pool of the caller's, to which the model takes its own reference */

    /* Values of the graph, inner ones too, to have as outputs in place of its own. What they do not
     * need is left out, inputs included. The list is copied. */
    const leat_value_id *outputs;
    size_t output_count;

    /* For weights and frames, but not for the caller's inputs and outputs. Under it, slices shrink
     * and runs wait for each other; one that cannot fit is refused, with the bytes that it needs.
     * By default only what exceeds the cgroup's limit or the machine's memory is refused. */
    size_t memory_bytes;
    leat_memory_mode memory_mode;

    size_t frame_limit;  /* the most frames, and so slices in progress; by default there is none */
    double idle_seconds; /* after which the end of any run frees an unused frame; by default 60 */

    bool keep_denormals;  /* in products, convolutions and attention too; can be far slower */
    bool one_weight_copy; /* by default each CPU package has its own, if memory allows */

    /* Optimisations to do without, such as "winograd" or "attention,join".
     * docs/internals/architecture.md has the names. */
    const char *disabled_passes;

    /* Such as "opencl:0": it gets each node that it can run, unless leat_graph_place has put that
     * elsewhere. By default they stay on the CPU. Naming an accelerator also lets a pack's own
     * kernels run where the pack has placed them. */
    const char *device;

    leat_precision precision; /* on the CPU; see docs/reference/precision.md */
} leat_model_options;

/* Optimises a sealed graph and packs its weights; the model takes its own reference to the graph.
 * It fails with the names of all unknown operators that the outputs need. If an input's rank is not
 * declared, the rest of this happens in the first run with each element type and rank. */
LEAT_API leat_status leat_model_create(leat_graph *graph, const leat_model_options *options,
                                       leat_model **model, leat_error *error);

/* leat_graph_read, leat_graph_seal and leat_model_create. */
LEAT_API leat_status leat_model_load(const char *path, const leat_model_options *options,
                                     leat_model **model, leat_error *error);

/* No other call on the model may be in progress. Output tensors outlive it. Accepts NULL. */
LEAT_API void leat_model_destroy(leat_model *model);

/* An input or output of a model. */
typedef struct leat_port {
    const char *name;
    leat_dtype dtype;
    int rank;                             /* or LEAT_UNKNOWN_RANK */
    int64_t dims[LEAT_MAX_RANK];          /* LEAT_FREE_DIM where the size is not fixed */
    const char *dim_names[LEAT_MAX_RANK]; /* of free dimensions, such as "batch"; else NULL */
    int batch_axis;                       /* the free axis that counts records, or -1 */
} leat_port;

/* The results are borrowed from the model; an index past the count, or a name that no input has,
 * gives NULL. */
LEAT_API size_t leat_model_input_count(const leat_model *model);
LEAT_API const leat_port *leat_model_input(const leat_model *model, size_t index);
LEAT_API const leat_port *leat_model_find_input(const leat_model *model, const char *name);
LEAT_API size_t leat_model_output_count(const leat_model *model);
LEAT_API const leat_port *leat_model_output(const leat_model *model, size_t index);
LEAT_API size_t leat_model_warning_count(const leat_model *model);
LEAT_API const char *leat_model_warning(const leat_model *model, size_t index);
LEAT_API leat_precision leat_model_precision(const leat_model *model); /* the one in use */
LEAT_API leat_pool *leat_model_pool(const leat_model *model);
LEAT_API leat_graph *leat_model_graph(const leat_model *model);

/* An output that ZipMap makes comes as a dense tensor, with a column for each label. This gives the
 * labels, as a borrowed vector of int64 or of strings; and NULL for any other output. */
LEAT_API const leat_array *leat_model_output_labels(const leat_model *model, size_t index);

/* An input or output as an ONNX file declares it. Leat ignores the declared shapes of outputs. */
typedef struct leat_declaration {
    const char *name;
    const char *type; /* in ONNX's spelling, such as "seq(tensor(float))"; "" if it has none */

    /* Of a tensor, or of an optional one. */
    int rank;                               /* LEAT_UNKNOWN_RANK for none, or past the limit */
    int64_t dims[LEAT_MAX_RANK];            /* LEAT_FREE_DIM where there is no size */
    const char *dim_names[LEAT_MAX_RANK];   /* or NULL */
    const char *denotations[LEAT_MAX_RANK]; /* such as "DATA_BATCH"; or NULL */
} leat_declaration;

typedef struct leat_metadata_entry {
    const char *key, *value;
    size_t value_bytes; /* before its terminator, since a value may hold zero bytes */
} leat_metadata_entry;

/* What an ONNX file says of itself. A text that it lacks is "", and none is checked to be UTF-8. */
typedef struct leat_metadata {
    const char *producer_name, *domain, *description;
    const char *graph_name, *graph_description;
    int64_t version; /* 0 if it has none */
    bool has_version;

    const leat_metadata_entry *entries;
    size_t entry_count;

    /* In the file's order, whatever steps or outputs the model was loaded with. An initializer that
     * is listed as an input is left out. */
    const leat_declaration *inputs, *outputs;
    size_t input_count, output_count;
} leat_metadata;

/* Borrowed from the model, with all that it points to. NULL unless the graph was read from an ONNX
 * file: a pack keeps none. Any thread may call it. */
LEAT_API const leat_metadata *leat_model_metadata(const leat_model *model);

typedef struct leat_model_run_options {
    size_t size;           /* sizeof(leat_model_run_options) */
    leat_profile *profile; /* of this model: the run adds its times to it */

    /* For each output, a tensor of its type and shape to write it into, or NULL for a new one. None
     * may overlap another or an input. After a failure its elements are unspecified. */
    leat_tensor *const *into;

    uint64_t *weight_version; /* receives the version that the run saw */

    /* The name of an input of shape [batch, length]. It is your word that records are independent,
     * and that a record's positions after the last where this is not zero are padding. Those are
     * dropped from every axis that has the mask's length, and are zero in the outputs. */
    const char *mask;

    /* As in leat_run_options. Once the call has returned, no input or output is touched. */
    double timeout_seconds;
    const leat_cancel_token *cancel_token;
    leat_trace *trace; /* made for leat_model_pool */
} leat_model_run_options;

/* Computes what the model defines for `inputs`, which are borrowed, never written, and may come in
 * any order. `outputs` has room for leat_model_output_count tensors; it receives them in the
 * model's order, for the caller to release, or NULLs on failure. Where batches split, the
 * message names the first record that fails.
 *
 * Any thread may call it. Small calls that wait for a worker share slices, and each gets the result
 * that it would alone. One that stops in a shared slice may return half a second later. */
LEAT_API leat_status leat_model_run(leat_model *model, const leat_named_tensor *inputs,
                                    size_t input_count, leat_tensor **outputs,
                                    const leat_model_run_options *options, leat_error *error);

/* The same with a frame of the model's graph. It reads the inputs' slots and fills the outputs'; an
 * output whose slot holds a borrowed or persistent tensor is written into that. `into` must be
 * NULL. */
LEAT_API leat_status leat_model_run_frame(leat_model *model, leat_frame *frame,
                                          const leat_model_run_options *options, leat_error *error);

/* Receives what a submitted call has come to: its outputs, in the model's order, or else a message.
 * The other is NULL. Both are borrowed, so retain the tensors that you keep. It is called on a
 * worker, which it holds up. It may run or submit more, but must not wait for another callback, nor
 * destroy the model. */
typedef void leat_result_fn(void *context, leat_status status, const char *message,
                            leat_tensor *const *outputs);

/* Starts leat_model_run, and returns. If it gives LEAT_OK, `on_result` is called once, perhaps
 * before that; otherwise it is not. Wrong names, types and shapes are refused at once. LEAT_FULL
 * means that too many calls have yet to end: submit this one again after one has.
 *
 * It copies `inputs` and `options`, and takes its own references to the tensors. Until the callback
 * begins, the call is in progress: their elements must not change, and the options' profile,
 * version, token and trace are borrowed. The timeout counts from now. A call that is stopped while
 * it waits keeps its place until a worker reaches it. Any thread may call it. */
LEAT_API leat_status leat_model_submit(leat_model *model, const leat_named_tensor *inputs,
                                       size_t input_count, const leat_model_run_options *options,
                                       leat_result_fn *on_result, void *context, leat_error *error);

/* ---- Weights and memory. Any thread may call these, while runs go on. ---- */

/* Replaces some weights, all or none, with tensors of the same types and shapes. It folds and packs
 * anew, and then makes that the next version; each run sees one version, whole. The model takes its
 * own references to the tensors, whose elements must not change afterwards. */
LEAT_API leat_status leat_model_set_weights(leat_model *model, const leat_named_tensor *weights,
                                            size_t weight_count, leat_error *error);

/* 0 for the graph's own weights, and one more after each replacement. */
LEAT_API uint64_t leat_model_weight_version(leat_model *model);

/* A hash of the graph and its present weights, to tell whether two processes with one release of
 * Leat have the same model. It reads the model's files, and fails if one has been overwritten. */
LEAT_API leat_status leat_model_digest(leat_model *model, uint64_t *digest, leat_error *error);

typedef enum leat_memory_figure {
    LEAT_MODEL_WEIGHT_BYTES = 0,       /* packed or as they are, in the present version */
    LEAT_MODEL_FRAME_COUNT = 1,        /* in use or idle */
    LEAT_MODEL_IDLE_FRAME_BYTES = 2,   /* what leat_model_trim would free */
    LEAT_MODEL_SPARE_OUTPUT_BYTES = 3, /* likewise, kept from outputs that have been released */
} leat_memory_figure;

LEAT_API size_t leat_model_memory(leat_model *model, leat_memory_figure figure);

/* Frees idle frames, cached plans and the memory that is kept from released outputs, and has the C
 * library return free memory to the system. */
LEAT_API void leat_model_trim(leat_model *model);

/* Writes one file that leat_model_load reads: the graph with its present weights, its placement and
 * its device kernels, and the weights as they are packed for this machine. Processes that load it
 * share those. A pack at `path` is replaced at once or not at all; any other file there is an
 * error. */
LEAT_API leat_status leat_model_pack(leat_model *model, const char *path, leat_error *error);

/* The columns of a table that feed one input, in the order of its elements. */
typedef struct leat_columns {
    const char *input; /* it may be NULL if the model has one input */
    const char *const *names;
    size_t name_count;
} leat_columns;

/* leat_model_pack, with columns that jobs will then find by name. They are borrowed for the call.
 * An input that is given none keeps those that it has. */
LEAT_API leat_status leat_model_pack_with_columns(leat_model *model, const char *path,
                                                  const leat_columns *columns, size_t count,
                                                  leat_error *error);

/* Those that the model's pack has for an input, borrowed from the model; mostly there are none. */
LEAT_API leat_columns leat_model_input_columns(const leat_model *model, size_t index);

/* ---- Loading with plugins, other weights and added steps. Any thread may call this. ---- */

typedef enum leat_pooling {
    LEAT_POOLING_NONE = 0,
    LEAT_POOLING_MEAN = 1, /* over axis 1 of [batch, length, width], weighted by the mask */
    LEAT_POOLING_FIRST = 2,
    LEAT_POOLING_LAST = 3, /* the last token whose mask is not 0; zeros if there is none */
    LEAT_POOLING_MAX = 4,  /* over the tokens whose mask is not 0 */
} leat_pooling;

typedef struct leat_setting {
    const char *name, *value;
} leat_setting;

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
    bool keep_denormals; /* these two as in leat_model_options */
    const char *disabled_passes;

    /* Steps after the first output, in this order. Normalising, softmax, top-k and squeezing work
     * along its last axis. Top-k leaves the values under the output's name, and adds an output
     * "NAME_indices". */
    leat_pooling pooling;
    const char *pooling_mask; /* an input, or "" for none; by default any "attention_mask" */
    bool normalize;           /* to an L2 norm of 1 */
    bool softmax;
    bool sigmoid;
    bool squeeze; /* drops the axis, whose length must be 1 */
    size_t top_k;
    bool float16; /* for every output that holds floats */

    /* With these, the input of shape [batch, channels, height, width] takes uint8, and the model
     * gets (x / 255 - mean) / deviation. Each list has a number for each channel, or one for all;
     * if only one list is given, the other is 0 or 1. */
    const float *image_mean;
    size_t image_mean_count;
    const float *image_deviation;
    size_t image_deviation_count;
    bool channels_last; /* the uint8 images come as [batch, height, width, channels] */

    leat_precision precision;
    const char *device;             /* as in leat_model_options */
    const leat_setting *placements; /* nodes and a device, for leat_graph_place, in order */
    size_t placement_count;
    const leat_setting *kernels; /* an operator and source, for leat_registry_add_kernel */
    size_t kernel_count;
    const leat_setting *kernel_files; /* likewise, with the path of the source */
    size_t kernel_file_count;

    const char *const *tvm_libraries; /* paths, for leat_registry_load_tvm */
    size_t tvm_library_count;
    const leat_setting *tvm_functions; /* for leat_registry_map_function */
    size_t tvm_function_count;

    /* Steps between pooling and normalising, along the last axis. A layer's name is "dense",
     * "normalize", "tanh", "relu", "gelu" or "sigmoid". Only a dense one has a value: the path of a
     * .safetensors file with "weight", of shape [outputs, inputs], and perhaps "bias". Both names
     * may start with "linear.". Last, `dimensions` keeps the first so many elements, unless 0. */
    const leat_setting *layers;
    size_t layer_count;
    size_t dimensions;
} leat_job_model_options;

/* leat_model_load, with plugins, files of weights, outputs chosen by name, and small steps added.
 */
LEAT_API leat_status leat_job_load_model(const char *path, const leat_job_model_options *options,
                                         leat_model **model, leat_error *error);

/* ---- Reports ---- */

typedef enum leat_report_format {
    LEAT_REPORT_TEXT = 0,
    LEAT_REPORT_JSON = 1,
    LEAT_REPORT_DOT = 2, /* the optimised graph, for Graphviz */
} leat_report_format;

/* Describes inputs, outputs, operators before and after optimising, and whether batches split. With
 * `inputs`, as for a run, it adds the memory plan for their shapes; their elements are not read.
 * Free `*text` with leat_string_free. */
LEAT_API leat_status leat_model_report(leat_model *model, const leat_named_tensor *inputs,
                                       size_t input_count, leat_report_format format, char **text,
                                       leat_error *error);

/* Time per node of the optimised graph, summed over workers and runs. It has no nodes until its
 * first run, and later ones must have the same weights and input types. Destroy it before the
 * model. */
LEAT_API leat_status leat_profile_create(const leat_model *model, leat_profile **profile,
                                         leat_error *error);
LEAT_API void leat_profile_destroy(leat_profile *profile);

/* For `index` below the count. The strings are borrowed from the profile. */
LEAT_API size_t leat_profile_node_count(const leat_profile *profile);
LEAT_API const char *leat_profile_node_name(const leat_profile *profile, size_t index);
LEAT_API const char *leat_profile_operator_name(const leat_profile *profile, size_t index);
LEAT_API double leat_profile_seconds(const leat_profile *profile, size_t index);

#ifdef __cplusplus
}
#endif

#endif
