/* Regular expressions in RE2's syntax, on PCRE2's DFA matcher. That follows all the ways to match
 * at once, so it finds the longest match, and takes linear time from each place where one may
 * start. */
#ifndef LEAT_KERNELS_OPS_TEXT_REGEX_H
#define LEAT_KERNELS_OPS_TEXT_REGEX_H

#include "kernels/ops/text/text_buffer.h"

/* It lasts as long as the params, and matching only reads it. */
typedef struct leat_regex {
    const void *code;
    size_t size; /* in items */
} leat_regex;

leat_status leat_regex_compile(leat_config *config, const char *source, leat_regex *regex);

/* One thread's. It needs no freeing, and must stay where it is. */
typedef struct leat_matcher {
    const leat_work *work;
    leat_text_buffer characters; /* of the string, as uint32_t */
    size_t length;

    char *spare;           /* from which PCRE2 takes the next two */
    void *found, *context; /* its match data and match context */
    int *states;
    size_t state_ints;

    size_t steps, most_steps, next_check;
    size_t place, crowd; /* of the last callout, and the callouts there so far */
} leat_matcher;

/* A multiple of 8, for patterns up to that size. */
size_t leat_matcher_scratch_bytes(size_t pattern_size);

void leat_matcher_init(leat_matcher *matcher, size_t pattern_size, const leat_work *work);

/* Takes up the string that the next two work on. */
leat_status leat_matcher_read(leat_matcher *matcher, const char *string);

leat_status leat_matcher_matches_all(leat_matcher *matcher, const leat_regex *regex, bool *matches);

/* The longest of the leftmost matches at or after `from`, as if `within` were all the string.
 * Without one, `match` is past the end of that. All searches in a string share a limit on their
 * steps, since their time may be quadratic in its length. */
leat_status leat_matcher_search(leat_matcher *matcher, const leat_regex *regex, leat_span within,
                                size_t from, leat_span *match);

#endif
