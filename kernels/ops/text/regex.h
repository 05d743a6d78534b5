/* Regular expressions in RE2's syntax, but for \p, \C and \Q. All the ways to match are followed at
 * once, so the time is linear in the string. <regex.h> would not do: it takes memory of its own,
 * and the locale decides what a character is. */
#ifndef LEAT_KERNELS_OPS_TEXT_REGEX_H
#define LEAT_KERNELS_OPS_TEXT_REGEX_H

#include "kernels/op.h"

enum {
    LEAT_REGEX_CAPACITY = 4096 /* instructions; a counted repetition is written out */
};

typedef enum leat_regex_code {
    LEAT_REGEX_SET, /* takes a character in one of the `a` ranges that follow; with `b`, in none */
    LEAT_REGEX_RANGE,  /* from `a` to `b` */
    LEAT_REGEX_FORK,   /* goes on both `a` and `b` instructions further */
    LEAT_REGEX_ASSERT, /* the place is as the letter `a` says: one of A, z, b, B, ^ and $ */
} leat_regex_code;

typedef struct leat_regex {
    struct leat_instruction {
        uint8_t code;
        bool ignores_case;
        int32_t a, b;
    } program[LEAT_REGEX_CAPACITY];
    int32_t length; /* to get here is to match */
} leat_regex;

/* `regex` is zeroed. */
leat_status leat_regex_compile(leat_regex *regex, const char *pattern, leat_error *error);

size_t leat_regex_scratch_bytes(void);

/* Whether it matches all of the string. */
bool leat_regex_matches(const leat_regex *regex, const char *string, void *scratch);

#endif
