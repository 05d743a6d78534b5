/* Checkpoints and manifests: a job's identity, with how far it has come. docs/batch.md gives the
 * format. */
#ifndef LEAT_JOBS_CHECKPOINT_H
#define LEAT_JOBS_CHECKPOINT_H

#include "jobs/identity.h"
#include "jobs/out/sink.h"

/* The sink is settled, and between two chunks. */
leat_status leat_checkpoint_save(const leat_sink *sink, const cJSON *identity, leat_error *error);

/* Puts a sink that has not started where its checkpoint says, unless the job has changed. */
leat_status leat_checkpoint_load(leat_sink *sink, const cJSON *identity, leat_error *error);

leat_status leat_manifest_save(const char *path, const cJSON *identity, size_t first_record,
                               const leat_job_summary *summary, leat_error *error);

#endif
