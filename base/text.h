/* Building strings. */
#ifndef LEAT_BASE_TEXT_H
#define LEAT_BASE_TEXT_H

#include <leat/status.h>

#include <stdbool.h>
#include <stddef.h>

/* A string that grows on the heap. A zeroed one is empty. It remembers running out of memory, so
 * only leat_text_finish needs checking. */
typedef struct leat_text {
    char *chars;
    size_t length;
    size_t capacity;
    bool failed;
} leat_text;

void leat_text_append(leat_text *text, const char *format, ...) LEAT_PRINTF(2, 3);

/* These two leave it unterminated. The first adds room for the caller to fill, and gives NULL when
 * memory runs out. */
char *leat_text_extend(leat_text *text, size_t size_bytes);
void leat_text_add(leat_text *text, const void *bytes, size_t size_bytes);

/* Empties it, and keeps its memory. */
static inline void leat_text_reset(leat_text *text) {
    text->length = 0;
    text->failed = false;
}

static inline bool leat_is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

bool leat_is_utf8(const char *string);

/* What a user's text is to be written into: the first as it is, the others between double quotes.
 */
typedef enum leat_dialect {
    LEAT_DIALECT_LINE,
    LEAT_DIALECT_DOT,
    LEAT_DIALECT_JSON
} leat_dialect;

/* Appends `string` so that it stays text. Control characters and bytes that are not UTF-8 are shown
 * as in \x0a, though JSON keeps the first kind. */
void leat_text_escape(leat_text *text, const char *string, leat_dialect dialect);

/* Hands the string over, to be freed with leat_free, and leaves `text` empty. */
leat_status leat_text_finish(leat_text *text, char **string, leat_error *error);

/* A part of a message, such as a shape, that needs no freeing: as a function's result it lasts to
 * the end of the statement. What does not fit becomes "...". A zeroed one is empty. */
typedef struct leat_phrase {
    char chars[256];
} leat_phrase;

void leat_phrase_append(leat_phrase *phrase, const char *format, ...) LEAT_PRINTF(2, 3);

#endif
