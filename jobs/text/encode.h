/* From the texts that a chunk's records hold to the model's inputs, by the job's encoder. */
#ifndef LEAT_JOBS_TEXT_ENCODE_H
#define LEAT_JOBS_TEXT_ENCODE_H

#include "jobs/feed/feed.h"

/* Fills `chunk->inputs` from `chunk->stored`. A record that has failed there keeps its place. */
leat_status leat_encode_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error);

#endif
