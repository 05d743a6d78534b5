/* A job must not write a file that it reads, nor one file twice, under whatever names. */
#ifndef LEAT_JOBS_OVERWRITE_H
#define LEAT_JOBS_OVERWRITE_H

#include "jobs/feed/feed.h"

/* Once the feed is open, and before anything is written. */
leat_status leat_check_overwriting(const leat_feed *feed, leat_error *error);

#endif
