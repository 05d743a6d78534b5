/* Quotes in CSV and TSV. A cell is quoted if it starts with a quote, and its closing quote ends it.
 * Any other quote is a character, as programs that never quote mean it. */
#ifndef LEAT_JOBS_TEXT_QUOTES_H
#define LEAT_JOBS_TEXT_QUOTES_H

#include <stdbool.h>
#include <string.h>

static inline bool leat_is_delimiter(char c, const char *delimiters) {
    return c && strchr(delimiters, c);
}

/* The finders give NULL if there is none from `at` on. This one finds a quote that starts a cell.
 */
const char *leat_find_opening_quote(const char *row, const char *at, const char *end,
                                    const char *delimiters);

/* Within a cell, one that is not doubled. */
const char *leat_find_closing_quote(const char *at, const char *end);

/* In a whole row, one that starts a cell and yet is a character. `at` is in no quoted cell. */
const char *leat_find_stray_quote(const char *row, const char *at, const char *end, char delimiter);

/* R's write.table and Spark write \" for a quote within quotes. This finds the first quote after a
 * stray one that is not so written, if that ends the cell. */
const char *leat_find_unescaped_end(const char *stray, const char *end, char delimiter);

/* Passes the spaces that may follow a closing quote. */
const char *leat_past_padding(const char *at, const char *end, const char *delimiters);

#endif
