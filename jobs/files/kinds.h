/* Kinds of record file, and how they are told by name. */
#ifndef LEAT_JOBS_FILES_KINDS_H
#define LEAT_JOBS_FILES_KINDS_H

#include <leat/job.h>

#include <string.h>

#define LEAT_STANDARD_STREAM "-"
#define LEAT_EXTENSIONS ".npy, .npz, .safetensors, .parquet, .arrow, .jsonl, .csv or .tsv"
#define LEAT_LINES_EXTENSION ".txt"
#define LEAT_PARQUET_START "PAR1\x15"

/* What messages call a table in memory. */
#define LEAT_TABLE_NAME "<table>"

/* The column in which results have the paths of files that are records. */
#define LEAT_PATH_COLUMN "path"

/* What a job makes beside its output. */
#define LEAT_FAILURES_SUFFIX ".errors.jsonl"
#define LEAT_PATHS_SUFFIX ".paths.jsonl"
#define LEAT_STAGING_SUFFIX ".leat-partial"

typedef enum leat_file_kind {
    LEAT_FILE_UNKNOWN,
    LEAT_FILE_NPY,
    LEAT_FILE_NPZ,
    LEAT_FILE_SAFETENSORS,
    LEAT_FILE_PARQUET, /* these three are tables */
    LEAT_FILE_ARROW,
    LEAT_FILE_ARROW_STREAM,
    LEAT_FILE_MEMBERS,    /* no file, but the list of all those that are each a record */
    LEAT_FILE_JSON_LINES, /* this and the rest are text */
    LEAT_FILE_JSON,       /* read as JSON Lines are, but never written */
    LEAT_FILE_CSV,
    LEAT_FILE_TSV,
    LEAT_FILE_LINES, /* only for an encoder, so no name alone gives it */
} leat_file_kind;

typedef enum leat_compression {
    LEAT_UNCOMPRESSED,
    LEAT_GZIP,
    LEAT_ZSTD
} leat_compression;

/* By the extensions of `path`, in any case. `compression` may be NULL. */
leat_file_kind leat_kind_by_name(const char *path, leat_compression *compression);

/* In any case. The second looks past the extension of a compressed file. */
bool leat_has_extension(const char *path, const char *extension);
bool leat_is_named_as_lines(const char *path);

/* Whether the name makes the file a record of the job's, as a picture is. */
bool leat_is_named_as_member(const leat_job_options *job, const char *path);

static inline bool leat_takes_files(const leat_job_options *job) {
    return job->encoder && job->encoder->encode_files;
}

static inline bool leat_kind_is_tensors(leat_file_kind kind) {
    return kind >= LEAT_FILE_NPY && kind <= LEAT_FILE_SAFETENSORS;
}

static inline bool leat_kind_is_table(leat_file_kind kind) {
    return kind >= LEAT_FILE_PARQUET && kind <= LEAT_FILE_ARROW_STREAM;
}

static inline leat_file_kind leat_output_kind(const leat_job_options *job) {
    return job->output_table ? LEAT_FILE_ARROW_STREAM : leat_kind_by_name(job->output, NULL);
}

/* Tensors hold no paths, so a file beside them has those of any files that are records. */
static inline bool leat_lists_paths(const leat_job_options *job) {
    return job->encoder && leat_kind_is_tensors(leat_output_kind(job));
}

static inline bool leat_writes_file(const leat_job_options *job) {
    return !job->output_table && strcmp(job->output, LEAT_STANDARD_STREAM) != 0;
}

#endif
