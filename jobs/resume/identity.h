/* What a job is, apart from its records, as JSON: its model, options and encoder, which a resumed
 * job must share; and its build and kernels, which it need not. */
#ifndef LEAT_JOBS_RESUME_IDENTITY_H
#define LEAT_JOBS_RESUME_IDENTITY_H

#include "graph/report/document.h"
#include "jobs/feed/feed.h"

/* It reads the weights. Free `*identity` with cJSON_Delete; it is NULL after a failure. */
leat_status leat_job_identity(const leat_feed *feed, cJSON **identity, leat_error *error);

/* Fails with the first of the parts that must be shared and are not. The options that say how
 * files are read are not among them: they may change if the records that are done read the same. */
leat_status leat_check_identity(const cJSON *was, const cJSON *is, leat_error *error);

/* Fails with the first of those that has changed. */
leat_status leat_check_reading_options(const cJSON *was, const cJSON *is, leat_error *error);

/* An option that is absent counts as null, which stands for its default. */
leat_status leat_check_option(const cJSON *was, const cJSON *is, const char *key,
                              leat_error *error);

static inline bool leat_members_differ(const cJSON *a, const cJSON *b, const char *key) {
    return !cJSON_Compare(leat_json_member(a, key), leat_json_member(b, key), true);
}

#endif
