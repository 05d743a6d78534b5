/* All that decides a job's bytes, as JSON: its model, input, options, build and instruction set. */
#ifndef LEAT_JOBS_IDENTITY_H
#define LEAT_JOBS_IDENTITY_H

#include "jobs/in/feed.h"

#include <cJSON.h>

/* It reads the weights. Free `*identity` with cJSON_Delete, whether or not this succeeds. */
leat_status leat_job_identity(const leat_feed *feed, cJSON **identity, leat_error *error);

/* The first of its parts that differs, such as "the input"; NULL if none does. */
const char *leat_identity_change(const cJSON *was, const cJSON *is);

/* Adds an item to an object, or with no key to an array, and gives it. When memory runs out, which
 * a NULL parent or item shows too, it clears `*is_whole` and gives NULL. */
cJSON *leat_json_add(cJSON *parent, const char *key, cJSON *item, bool *is_whole);

#endif
