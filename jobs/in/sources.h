/* The files that a job's arguments name, in the order in which they are read. */
#ifndef LEAT_JOBS_IN_SOURCES_H
#define LEAT_JOBS_IN_SOURCES_H

#include "base/list.h"
#include "base/region.h"
#include "jobs/kinds.h"

#include <leat/job.h>

typedef struct leat_source {
    const char *path;
    const char *input;   /* the NAME of NAME=FILE, or NULL */
    leat_file_kind kind; /* of tensors by its content; of text by its name, or else unknown */
    bool is_pipe;        /* it can be read only once */
    size_t size_bytes;
    int64_t modified_ns;
    const leat_job_converter *converter; /* that gives its text, or NULL */
} leat_source;

typedef struct leat_sources {
    LEAT_LIST_OF(leat_source) files;
    leat_region region;
} leat_sources;

/* Of the job's inputs. Its output, which may be NULL, is refused as a shard. Deinit the sources
 * whether or not this succeeds; that accepts zeroed ones. */
leat_status leat_sources_init(leat_sources *sources, const leat_model *model,
                              const leat_job_options *job, leat_error *error);
void leat_sources_deinit(leat_sources *sources);

#endif
