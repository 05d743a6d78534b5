/* Walking a tree of folders, or a glob, and sorting what is met into shards and other files. */
#ifndef LEAT_JOBS_FILES_SEARCH_H
#define LEAT_JOBS_FILES_SEARCH_H

#include "base/table.h"
#include "jobs/files/shards.h"

/* Set the first four fields and the last, and zero the rest. */
typedef struct leat_search {
    const leat_job_options *job;
    leat_region *region;
    leat_paths *shards, *passed;
    leat_paths folders; /* that are yet to be listed */
    leat_paths links;   /* among the shards */
    leat_table met;     /* the paths of listed folders and of other shards, by their leat_file_id */
    const char *ending; /* the pattern that follows a glob's two stars, or NULL */
    bool has_members;
    leat_error *error;
} leat_search;

leat_status leat_search_run(leat_search *state, const char *folder_or_glob);
void leat_search_deinit(leat_search *state);

/* Goes on into those folders that were passed over for an underscore. */
leat_status leat_search_hidden_folders(leat_search *state, size_t first_passed);

/* Fails if a shard is a link to another. */
leat_status leat_search_check_links(leat_search *state, size_t first_shard);

/* A NULL path stands for a lack of memory. */
leat_status leat_search_add(leat_search *state, leat_paths *list, const char *path);

const char *leat_file_name(const char *path);
bool leat_is_hidden(const char *name);

#endif
