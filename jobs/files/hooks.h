/* The caller's encoder, decoder, converter and tables: checking them, and what they answer. */
#ifndef LEAT_JOBS_FILES_HOOKS_H
#define LEAT_JOBS_FILES_HOOKS_H

#include "jobs/files/sources.h"

#include <leat/arrow.h>
#include <leat/job.h>

typedef struct leat_job_hooks {
    leat_job_encoder encoder;
    leat_job_decoder decoder;
    leat_job_converter converter;
    leat_job_tables tables;
} leat_job_hooks;

/* Copies those that the options have, and points the options at the copies. */
leat_status leat_hooks_adopt(leat_job_hooks *hooks, leat_job_options *options, leat_error *error);

/* Tells the hook for tables of the job's files, if any is one. Without a hook that fails. */
leat_status leat_hooks_prepare_tables(const leat_job_options *options, const leat_sources *sources,
                                      leat_error *error);

/* Any status of a hook's but LEAT_OK becomes a failure: LEAT_END would end the job in silence. */
leat_status leat_hook_result(leat_status status, const leat_error *cause, leat_error *error);

#endif
