/* The text of a file or a pipe as UTF-8, whatever its compression and encoding; or what a converter
 * makes of the file. */
#ifndef LEAT_JOBS_TEXT_TEXT_READER_H
#define LEAT_JOBS_TEXT_TEXT_READER_H

#include "base/encoding.h"
#include "base/text.h"
#include "jobs/files/sources.h"
#include "jobs/files/watch.h"

/* A zeroed one is closed. */
typedef struct leat_text_reader {
    const leat_source *source;
    const leat_job_watch *watch;
    int descriptor;     /* or -1 */
    bool is_converting; /* the source's converter has it open */

    leat_text raw; /* as the file has it; what comes before `raw_start` is used up */
    size_t raw_start;
    size_t read_bytes; /* of the file, so far */
    bool raw_has_ended;

    leat_compression compression;
    void *decompressor;
    bool is_in_frame;   /* so that the file must not end yet */
    bool may_have_more; /* the decompressor, without further input */

    bool knows_encoding;
    leat_transcoder transcoder;
    leat_text coded; /* decompressed, and not yet UTF-8 */

    bool has_ended;
} leat_text_reader;

/* Close it whether or not this succeeds. The source and the watch are borrowed. */
leat_status leat_text_reader_open(leat_text_reader *reader, const leat_source *source,
                                  const leat_job_watch *watch, leat_error *error);
void leat_text_reader_close(leat_text_reader *reader);

/* Adds something to `text`, or sets `has_ended`, or both. */
leat_status leat_text_reader_read(leat_text_reader *reader, leat_text *text, leat_error *error);

/* Whether a read would have to wait for the writer of a pipe. */
bool leat_text_reader_would_wait(const leat_text_reader *reader);

#endif
