/* Jobs: running a model over any number of records from files, in bounded memory.
 * docs/reference/jobs.md describes jobs, and docs/reference/files.md their files. */
#ifndef LEAT_JOB_H
#define LEAT_JOB_H

#include <leat/device.h>
#include <leat/map.h>
#include <leat/model.h>
#include <leat/status.h>
#include <leat/tensor.h>

#include <stdbool.h>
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

/* Puts `tensor` in the place of the one of that name, which must be there, and unpins that. The new
 * one is not pinned, though the bundle still counts as pinned if it did. */
LEAT_API leat_status leat_bundle_replace(leat_bundle *bundle, const char *name, leat_tensor *tensor,
                                         leat_error *error);

/* Pins each of its tensors that it has not pinned yet, as leat_pin_create does; all of those or
 * none. Destroying the bundle unpins them too. */
LEAT_API leat_status leat_bundle_pin(leat_bundle *bundle, leat_error *error);
LEAT_API void leat_bundle_unpin(leat_bundle *bundle);
LEAT_API bool leat_bundle_is_pinned(const leat_bundle *bundle);

/* ---- Sizes and names, as a user types them. Any thread may call these. ---- */

/* Reads a positive size: whole bytes, or a number and K, M, G or T, which are powers of 1024, as in
 * "1.5G", "512MiB" or "64kb". `name` is what a message calls the text. */
LEAT_API leat_status leat_job_parse_size(const char *name, const char *text, size_t *bytes,
                                         leat_error *error);

/* The one of `names` that a mistyped word may have meant, or NULL if none is close. */
LEAT_API const char *leat_job_nearest_name(const char *given, const char *const *names,
                                           size_t name_count);

/* ---- Jobs: from files to a file. Any thread may call these. ----
 *
 * An input is "FILE" or "NAME=FILE". FILE may be a tree of folders or a glob of shards, or "-" for
 * JSON Lines on standard input. */

/* Reads whole tensor files into a new bundle, named for the inputs of `model`. */
LEAT_API leat_status leat_job_read_inputs(const leat_model *model, const char *const *inputs,
                                          size_t input_count, leat_bundle **bundle,
                                          leat_error *error);

/* The length of the batch axis; in a model that has none, of the first input's first axis. */
LEAT_API size_t leat_job_count_records(const leat_model *model, const leat_bundle *inputs);

/* -- Encoders: for files that hold text, of which the caller makes the model's inputs. -- */

/* Where an encoder puts its records, in order. It lasts for one call of the encoder. */
typedef struct leat_job_records leat_job_records;

/* Copies the next record, as leat_map_push does: one that does not suit the model is a bad record,
 * and no failure of this call. */
LEAT_API leat_status leat_job_records_add(leat_job_records *records,
                                          const leat_named_tensor *inputs, size_t input_count,
                                          leat_error *error);

/* Copies that many records at once. Each input has them end to end along its first axis: record i
 * is the part from `offsets[i]` up to `offsets[i + 1]`, such as its tokens among all the chunk's.
 */
LEAT_API leat_status leat_job_records_add_joined(leat_job_records *records,
                                                 const leat_named_tensor *inputs,
                                                 size_t input_count, const int64_t *offsets,
                                                 size_t record_count, leat_error *error);

/* Likewise, but they are all parts of the next record, such as the windows of a long text. The
 * model runs each by itself, and the job's decoder gets their outputs together. */
LEAT_API leat_status leat_job_records_add_parts(leat_job_records *records,
                                                const leat_named_tensor *inputs, size_t input_count,
                                                const int64_t *offsets, size_t part_count,
                                                leat_error *error);

/* Makes the next record a bad one. The message is copied. */
LEAT_API leat_status leat_job_records_fail(leat_job_records *records, const char *message,
                                           leat_error *error);

/* Tells the summary that so many more records were too long, and have been cut. */
LEAT_API void leat_job_records_count_cut(leat_job_records *records, size_t count);

/* A record that is a file: its path, or else NULL and its bytes. */
typedef struct leat_job_file {
    const char *path;
    const void *bytes;
    size_t size_bytes;
} leat_job_file;

/* What it points to is borrowed for the job. */
typedef struct leat_job_encoder {
    size_t size; /* sizeof(leat_job_encoder) */

    const char *const *columns; /* of JSON Lines, CSV or a table, with a string for each record */
    size_t column_count;

    /* For one column: a file whose name gives no other format has a text on each line, blank ones
     * too. So has standard input, and a folder's .txt files are among its shards. */
    bool takes_lines;

    /* Adds or fails each of `record_count` records. `texts` has their columns, record by record, in
     * UTF-8. It runs on the job's workers, on several at once. Its own failure stops the job. */
    leat_status (*encode)(void *context, const char *const *texts, size_t record_count,
                          leat_job_records *records, leat_error *error);
    void *context;

    const char *settings; /* all else that its results depend on: resuming needs the same */

    const char *const *files; /* paths of what it was made from, which the job must not write */
    size_t file_count;

    /* In place of `encode`, where records are files such as pictures. The one column has their
     * paths, which the job keeps; or in a table, their bytes. */
    leat_status (*encode_files)(void *context, const leat_job_file *files, size_t record_count,
                                leat_job_records *records, leat_error *error);

    /* Of such files, as in ".jpg". With `takes_lines` the job's inputs may be those files
     * themselves, or folders of them; and a column "path" serves where the named one is absent. */
    const char *const *extensions;
    size_t extension_count;
} leat_job_encoder;

/* -- Decoders: for results that the caller makes of the model's outputs. --
 *
 * A record's result is some items, such as its best classes or its entities, and each item has a
 * value for each of the decoder's fields. */

typedef struct leat_job_field {
    const char *name; /* of ASCII letters, digits and underscores */
    leat_dtype dtype; /* of numbers that NumPy has */

    /* If there are any, the values are int64 indices, and these are written in their place. A
     * .safetensors file holds no text, so it gets the indices, and these in its metadata. */
    const char *const *labels;
    size_t label_count;
} leat_job_field;

typedef struct leat_job_computed {
    const char *const *texts;  /* as the encoder got them; NULL for a file */
    const leat_array *outputs; /* by part, and then by the model's output */
    size_t part_count;
} leat_job_computed;

/* Where a decoder puts its results, in order. It lasts for one call of the decoder. */
typedef struct leat_job_results leat_job_results;

/* Copies the next record's result: for each field, an array of `item_count` values. */
LEAT_API leat_status leat_job_results_add(leat_job_results *results, const void *const *values,
                                          size_t item_count, leat_error *error);

/* Makes the next record a bad one. The message is copied. */
LEAT_API leat_status leat_job_results_fail(leat_job_results *results, const char *message,
                                           leat_error *error);

/* What it points to is borrowed for the job. The encoder's `settings` stand for it too. */
typedef struct leat_job_decoder {
    size_t size; /* sizeof(leat_job_decoder) */
    const leat_job_field *fields;
    size_t field_count;

    /* With neither, a record has one item, and each field is an output. With a count, each such
     * output is a list of that length. With a name, a record has any number of items, which are one
     * output; tensor files have them end to end, with a field "record" that says whose each is. */
    size_t item_count;
    const char *list_name;

    /* Adds or fails the result of each record. It runs as the encoder does. */
    leat_status (*decode)(void *context, const leat_job_computed *records, size_t record_count,
                          leat_job_results *results, leat_error *error);
    void *context;
} leat_job_decoder;

/* -- Converters: for files of a format that only the caller can read. -- */

/* Gives such a file's records as JSON Lines. Files are open one at a time, and may be opened again
 * to count or pass over records. Calls come from one thread at a time, but not always the same. */
typedef struct leat_job_converter {
    size_t size;           /* sizeof(leat_job_converter) */
    const char *extension; /* of its files, such as ".parquet", in any case */

    /* A file that has been opened is closed, whatever follows. */
    leat_status (*open)(void *context, const char *path, leat_error *error);
    void (*close)(void *context);

    /* Lends the next piece of the text until the next call; an empty piece is the end. The share of
     * the file that has been given with it is from 0 to 1. */
    leat_status (*read)(void *context, const char **text, size_t *size_bytes, double *share_done,
                        leat_error *error);
    void *context;
} leat_job_converter;

/* -- Running. A message calls an option as Python does: `the option "keep_going"`. -- */

typedef enum leat_job_limit {
    LEAT_LIMITED_BY_COMPUTING = 0,
    LEAT_LIMITED_BY_INPUT = 1,  /* reading and parsing */
    LEAT_LIMITED_BY_OUTPUT = 2, /* formatting and writing */
} leat_job_limit;

/* What stopped a job, where its status alone does not say. */
typedef enum leat_job_obstacle {
    LEAT_OBSTACLE_OTHER = 0, /* or none */
    LEAT_OBSTACLE_BAD_RECORD = 1,
    LEAT_OBSTACLE_TOO_MANY_FAILURES = 2,
    LEAT_OBSTACLE_CHECKPOINT = 3, /* it is damaged, or of another job */
} leat_job_obstacle;

typedef struct leat_job_summary {
    size_t size; /* sizeof(leat_job_summary), set by the caller */

    /* All three count what was done before a resumed job began. */
    size_t record_count; /* in the output, failed ones too */
    size_t failed_count;
    size_t resumed_count; /* the records that were done then */

    /* From 0 to 1, and what it was when this call began; -1 if the input's size is unknown. */
    double share_done, share_resumed;
    double seconds; /* of this call */

    /* Summed over workers. The first includes parsing and encoding, and the last formatting. */
    double read_seconds, compute_seconds, write_seconds;
    leat_job_limit limit;

    bool has_checkpoint; /* of a job that did not end: the same job would go on from it */
    leat_job_obstacle obstacle;

    /* Cells of a CSV output that got an apostrophe, since a spreadsheet would run them. */
    size_t guarded_count;

    /* Resumed records came from another build, or other kernels, so their last bits may differ. */
    bool mixes_builds, mixes_instruction_sets;

    /* Records that went on to the model with a missing value, or to an encoder with a blank text.
     */
    size_t incomplete_count;

    size_t cut_count; /* of records that were too long for the model, as the encoder has said */
} leat_job_summary;

/* Called as each chunk of records goes to the output, in order and by one worker at a time. */
typedef void leat_progress_fn(void *context, const leat_job_summary *so_far);

/* Is given text to write to standard error as it is, by one thread at a time. */
typedef void leat_display_fn(void *context, const char *text);

/* Whether a CSV file has a header. */
typedef enum leat_header {
    LEAT_HEADER_UNKNOWN = 0, /* its first rows have to show that */
    LEAT_HEADER_PRESENT = 1,
    LEAT_HEADER_ABSENT = 2,
} leat_header;

/* What it points to is borrowed for the call. */
typedef struct leat_job_options {
    size_t size; /* sizeof(leat_job_options) */
    const char *const *inputs;
    size_t input_count;
    const char *output; /* its extension gives the format; "-" is JSON Lines on standard output */

    bool records;     /* run the first axis of tensor files as a map does */
    const char *mask; /* as in leat_model_run_options */

    const char *const *kept_columns; /* to copy from the input to the output */
    size_t kept_column_count;

    /* A bad record keeps its place, and is listed in OUTPUT.errors.jsonl; the job still gives
     * LEAT_OK. It stops at more than `max_failures` of them. By default that is when 1,000 have
     * failed, and they are more than half of all so far. */
    bool keep_going;
    size_t max_failures;

    size_t shard_index, shard_count; /* take only that contiguous share of the records, from 0 */

    bool resume;               /* refuse a job that could not be resumed: one with a pipe */
    double checkpoint_seconds; /* by default they start 1 s apart, and slow down to 30 s */
    const char *manifest;      /* a JSON file to write, of what was run and the counts */

    /* As in leat_run_options. A job that either of the first two stops makes a checkpoint. */
    double timeout_seconds;
    const leat_cancel_token *cancel_token;
    leat_trace *trace;

    leat_progress_fn *on_progress;
    void *on_progress_context;

    /* What `leat run` shows: a bar if standard error is a terminal, else a line now and then; and
     * a summary of a job that ends well. With `quiet`, only the summary, if records have failed. */
    leat_display_fn *display;
    void *display_context;
    bool quiet;

    const leat_job_encoder *encoder;     /* with one, an input is "FILE" alone */
    const leat_job_converter *converter; /* both may be NULL */

    /* If there are any, only that many of the model's first outputs are written, by these names. */
    const char *const *output_names;
    size_t output_name_count;

    /* The columns that feed inputs, in place of those that a pack names. */
    const leat_columns *column_lists;
    size_t column_list_count;
    leat_header header;

    /* A job goes on from a checkpoint of its own beside the output, and refuses one of another job.
     * With this it discards either. */
    bool restart;

    /* A file for leat_trace_json of `trace`, or else of a trace of the job's own. A job that is
     * cancelled or times out writes it too. */
    const char *trace_file;

    /* Receives, as JSON, the members of the manifest that say how files were read: `tables` and
     * `passed_over`. Free it with leat_string_free. It is NULL after a failure. */
    char **findings;

    /* The last three are declared in leat/arrow.h. Without this a job refuses Parquet and Arrow
     * files. */
    const struct leat_job_tables *tables;

    /* A stream of structs, whose rows come before those of any files. The job reads it from any
     * thread, one at a time. The caller releases it. */
    struct ArrowArrayStream *input_table;

    /* In place of `output`: if the job ends well this is filled with all its results, for the
     * caller to release. They are held in memory, and no file is written. */
    struct ArrowArrayStream *output_table;

    /* NULL, or what is written in place of the model's outputs. It needs an encoder. A kept column
     * that has the name of one of its outputs is written as "input_NAME". */
    const leat_job_decoder *decoder;

    /* Of the text files that have no byte order mark, as iconv names it. NULL is UTF-8. */
    const char *encoding;
} leat_job_options;

/* Reads, computes and writes as one ordered stream. The output appears under its name only when it
 * is complete: after a failure, one that existed is as it was. A job refuses to write any file that
 * it or its model reads. `summary`, which may be NULL, is
 * filled whatever the result. A closed pipe on standard output is LEAT_IO_ERROR, and raises no
 * SIGPIPE. A process with a limit on file sizes gets the same only if it ignores SIGXFSZ. */
LEAT_API leat_status leat_job_run(leat_model *model, const leat_job_options *options,
                                  leat_job_summary *summary, leat_error *error);

/* For a job that did not end: how to go on with it. The string is static, or NULL if there is no
 * way. */
LEAT_API const char *leat_job_advice(const leat_job_summary *summary);

#ifdef __cplusplus
}
#endif

#endif
