/* Finding the shards of an input in a tree of folders, or by a glob. A file that is passed over
 * takes its records with it, so one that looks like a shard and cannot be read is refused. */
#ifndef LEAT_JOBS_FILES_SHARDS_H
#define LEAT_JOBS_FILES_SHARDS_H

#include "base/list.h"
#include "base/region.h"

#include <leat/job.h>

typedef LEAT_LIST_OF(const char *) leat_paths;

/* Adds to both lists, to each in the byte order of the paths, which it keeps in `region`. It fails
 * if it finds no shard. `*are_members` says that each is one record, as a picture is. */
leat_status leat_find_shards(const char *folder_or_glob, const leat_job_options *job,
                             leat_region *region, leat_paths *shards, leat_paths *passed,
                             bool *are_members, leat_error *error);

#endif
