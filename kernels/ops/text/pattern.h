/* ONNX's regular expressions are in RE2's syntax. PCRE2 reads much of that otherwise, and allows
 * what is not regular, so a pattern is written anew in the few forms on which both agree. */
#ifndef LEAT_KERNELS_OPS_TEXT_PATTERN_H
#define LEAT_KERNELS_OPS_TEXT_PATTERN_H

#include "base/text.h"

enum {
    LEAT_MOST_REPEATS = 1000 /* as in RE2 */
};

typedef struct leat_pattern {
    leat_text text; /* in ASCII */
    size_t size;    /* in items, with counted repetitions written out */
} leat_pattern;

/* For the longest match, with ^ and $ by lines. A callout comes wherever a match can spend time
 * that it may not keep, and its number is the steps that may follow before the next one.
 *
 * `pattern` is zeroed. Free its text with leat_free, after a failure too. */
leat_status leat_translate_pattern(const char *source, leat_pattern *pattern, leat_error *error);

#endif
