/* Checkpoints and manifests: a job's identity, with how far it has come.
 * docs/internals/checkpoint-format.md gives the format. */
#ifndef LEAT_JOBS_RESUME_CHECKPOINT_H
#define LEAT_JOBS_RESUME_CHECKPOINT_H

#include "graph/report/document.h"
#include "jobs/out/sink.h"

/* All that is saved of a job. Set the first two fields, and zero the rest. */
typedef struct leat_ledger {
    leat_feed *feed;
    leat_sink *sink;

    cJSON *identity;     /* made when it is first needed */
    uint64_t input_hash; /* of the records that have been written; see jobs/feed/digest.h */

    /* An array of the other builds or kernels that made the first of those records; or NULL. */
    cJSON *earlier_parts;
} leat_ledger;

void leat_ledger_deinit(leat_ledger *ledger);

/* Makes the identity, which reads all of the model. */
leat_status leat_ledger_prepare(leat_ledger *ledger, leat_error *error);

/* Whether any of the earlier parts differs from this job in that member of its identity. */
bool leat_ledger_mixes(const leat_ledger *ledger, const char *key);

/* How far the job has come, for the caller to free. The sink is settled, and between two chunks. */
leat_status leat_checkpoint_note(const leat_ledger *ledger, cJSON **progress, leat_error *error);

/* Saves a note, once all that it counts is on the disk. The ledger has been prepared. It reads
 * nothing that the job's stages write. */
leat_status leat_checkpoint_save(const leat_ledger *ledger, const cJSON *progress,
                                 leat_error *error);

/* Starts the feed, and puts it and a sink that has not started where the checkpoint says. For that
 * it reads the records that are done. `*is_refused` says that it is damaged, or of another job. */
leat_status leat_checkpoint_resume(leat_ledger *ledger, bool *is_refused, leat_error *error);

leat_status leat_manifest_save(leat_ledger *ledger, const leat_job_summary *summary,
                               leat_error *error);

#endif
