/* The files that a job's arguments name, in the order in which they are read. */
#ifndef LEAT_JOBS_FILES_SOURCES_H
#define LEAT_JOBS_FILES_SOURCES_H

#include "base/file.h"
#include "jobs/files/kinds.h"
#include "jobs/files/shards.h"

#include <leat/job.h>

/* For text that is not UTF-8, and for text with nulls, as UTF-16 has. */
#define LEAT_ENCODING_ADVICE "for a file from Excel on Windows, give the option \"encoding\" cp1252"
#define LEAT_WIDE_ENCODING_ADVICE                                                                  \
    "for UTF-16 without a byte order mark, give the option \"encoding\" utf-16le or utf-16be"

typedef struct leat_source {
    const char *path;
    const char *input;   /* the NAME of NAME=FILE, or NULL */
    leat_file_kind kind; /* by its content, or else by its name; it may be unknown */
    bool is_pipe;        /* it can be read only once */
    size_t size_bytes;
    int64_t modified_ns;
    leat_file_id id;                     /* of a regular file, on standard input too */
    const leat_job_converter *converter; /* that gives its text, or NULL */
    const char *encoding;                /* of its text, unless that has a mark; NULL is UTF-8 */
    struct ArrowArrayStream *table;      /* in place of a file, or NULL */
} leat_source;

typedef struct leat_sources {
    LEAT_LIST_OF(leat_source) files;
    leat_paths members; /* files that are each a record; one source then stands for them all */
    leat_paths passed;  /* what else their folders hold */
    leat_region region;
} leat_sources;

/* Of the job's inputs. Deinit them whether or not this succeeds; that accepts zeroed ones. */
leat_status leat_sources_init(leat_sources *sources, const leat_model *model,
                              const leat_job_options *job, leat_error *error);
void leat_sources_deinit(leat_sources *sources);

/* Puts the file's name before a message, and returns `status`. */
leat_status leat_blame_source(const leat_source *source, leat_status status, leat_error *error);

#endif
