/* Text files as editors save them. */
#ifndef LEAT_BASE_UNICODE_H
#define LEAT_BASE_UNICODE_H

#include <leat/status.h>

#include <stddef.h>
#include <stdint.h>

/* A terminated UTF-8 copy, to be freed with leat_free, of text in UTF-8 or UTF-16, with or without
 * a byte order mark; without one, UTF-16 must start with an ASCII character. A null is refused. */
leat_status leat_decode_text(const uint8_t *bytes, size_t size_bytes, char **text,
                             leat_error *error);

#endif
