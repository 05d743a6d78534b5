/* The folder beside a job's output in which its results gather: OUTPUT.leat-partial. One job at a
 * time holds it. It is removed at the end, unless it has a checkpoint. */
#ifndef LEAT_JOBS_OUT_STAGING_H
#define LEAT_JOBS_OUT_STAGING_H

#include "base/draft.h"
#include "jobs/out/spool.h"

#define LEAT_CHECKPOINT_NAME "checkpoint.json"
#define LEAT_FINAL_NAME "final" /* of an output that is made from its spools */
#define LEAT_RESTART_ADVICE "give the option \"restart\" to discard that work and start again"

/* A zeroed one is closed. */
typedef struct leat_staging {
    leat_draft output;
    char folder[PATH_MAX - NAME_MAX]; /* empty while it is not held */
    int lock;
    leat_spool *spools;
    size_t spool_count;
} leat_staging;

typedef struct leat_path {
    char chars[PATH_MAX];
} leat_path;

/* It leaves what an earlier job left. Without an output there is no folder, and the spools are in
 * memory. Close it whether or not this succeeds. */
leat_status leat_staging_open(leat_staging *staging, const char *output, size_t spool_count,
                              leat_error *error);
void leat_staging_close(leat_staging *staging);

leat_path leat_staging_path(const leat_staging *staging, const char *name);
bool leat_staging_has_checkpoint(const leat_staging *staging);
void leat_staging_drop_checkpoint(const leat_staging *staging);

/* Opens the spools, and cuts each to the length that it has been given. */
leat_status leat_staging_begin(leat_staging *staging, leat_error *error);

/* Returns once the disk has all that has been written to the spools. Any thread may call it. */
leat_status leat_staging_flush(const leat_staging *staging, leat_error *error);

/* An empty file in the folder, for a final form to be made in. */
leat_status leat_staging_create(const leat_staging *staging, const char *name, leat_spool *spool,
                                leat_error *error);

/* Gives a file in the folder the draft's name. It stays in the folder if this fails. */
leat_status leat_staging_publish(leat_draft *draft, const char *path, leat_error *error);

#endif
