/* Turning the bytes of a text file into UTF-8, through iconv. The encoding is never guessed. */
#ifndef LEAT_BASE_ENCODING_H
#define LEAT_BASE_ENCODING_H

#include "base/text.h"

#include <iconv.h>
#include <stdint.h>

enum {
    LEAT_LONGEST_MARK = 4 /* in bytes */
};

/* The length of the byte order mark that the bytes start with, or 0. */
size_t leat_mark_bytes(const void *bytes, size_t size_bytes);

/* Fails unless iconv knows the name. */
leat_status leat_check_encoding(const char *name, leat_error *error);

/* A zeroed one is closed. */
typedef struct leat_transcoder {
    const char *name;   /* borrowed; NULL for UTF-8, whose bytes are passed on unchecked */
    iconv_t converter;  /* if there is a name */
    size_t taken_bytes; /* of the file, so far */
} leat_transcoder;

/* The encoding is the one that a byte order mark at `start` names; or else `name`; or, if that is
 * NULL, UTF-8. The mark counts as taken, so the caller passes over `taken_bytes`. */
leat_status leat_transcoder_init(leat_transcoder *transcoder, const void *start, size_t size_bytes,
                                 const char *name, leat_error *error);
void leat_transcoder_deinit(leat_transcoder *transcoder);

/* Adds to `text`, and to `taken_bytes`. Unless the bytes are the file's last, it may leave the
 * start of a character, for the caller to give again with the rest. */
leat_status leat_transcode(leat_transcoder *transcoder, const void *bytes, size_t size_bytes,
                           bool is_last, leat_text *text, leat_error *error);

/* A whole file as terminated UTF-8, to be freed with leat_free. A null is refused. */
leat_status leat_decode_text(const uint8_t *bytes, size_t size_bytes, char **text,
                             leat_error *error);

#endif
