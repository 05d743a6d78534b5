/* Text files as editors save them. */
#ifndef LEAT_BASE_UNICODE_H
#define LEAT_BASE_UNICODE_H

#include <leat/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum leat_encoding {
    LEAT_UTF8,
    LEAT_UTF16_LITTLE,
    LEAT_UTF16_BIG
} leat_encoding;

/* From a file's first three bytes. Without a byte order mark, UTF-16 must start with ASCII. */
leat_encoding leat_find_encoding(const uint8_t *bytes, size_t size_bytes, size_t *mark_bytes);

/* Writes UTF-8 from `*end` on, at most three bytes for every two or for an odd last one, and gives
 * the bytes that it took: all if they are the last, else none that may begin a longer character. */
size_t leat_from_utf16(const uint8_t *bytes, size_t size_bytes, leat_encoding encoding,
                       bool is_last, char **end);

/* A terminated UTF-8 copy, to be freed with leat_free. A null is refused. */
leat_status leat_decode_text(const uint8_t *bytes, size_t size_bytes, char **text,
                             leat_error *error);

#endif
