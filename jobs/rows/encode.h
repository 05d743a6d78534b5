/* From the texts or files that a chunk's records hold to the model's inputs, by the job's encoder.
 */
#ifndef LEAT_JOBS_ROWS_ENCODE_H
#define LEAT_JOBS_ROWS_ENCODE_H

#include "jobs/feed/feed.h"

/* Fills `chunk->inputs` from `chunk->stored`. A record that has failed there keeps its place. */
leat_status leat_encode_chunk(const leat_feed *feed, leat_chunk *chunk, leat_error *error);

/* Such a text is encoded like any other, and the summary counts it. */
static inline bool leat_is_blank(const char *text) {
    return !text[strspn(text, " \t\r\n")];
}

#endif
