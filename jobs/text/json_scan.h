/* Walking through one record's JSON. cJSON would not do here: it rounds integers to doubles, lacks
 * NaN, keeps no source text for a column that is carried through, and allocates for each number. */
#ifndef LEAT_JOBS_TEXT_JSON_SCAN_H
#define LEAT_JOBS_TEXT_JSON_SCAN_H

#include "base/text.h"

typedef struct leat_json {
    const char *start, *at, *end;
} leat_json;

/* Passes white space, and gives the next character, or 0 at the end. */
static inline char leat_json_peek(leat_json *json) {
    while (json->at < json->end && leat_is_space(*json->at))
        json->at++;
    return (char)(json->at < json->end ? *json->at : '\0');
}

static inline bool leat_json_take(leat_json *json, char wanted) {
    bool is_there = leat_json_peek(json) == wanted;
    json->at += is_there;
    return is_there;
}

/* Passes true, false or null, in any case. */
bool leat_json_take_word(leat_json *json, const char *word);

/* Fails, saying what was expected where the walk stands. */
leat_status leat_json_refuse(const leat_json *json, const char *expected, leat_error *error);

/* Passes a string, and gives what lies between its quotes. */
leat_status leat_json_string(leat_json *json, leat_json *inside, leat_error *error);

/* Appends the characters that those spell, unterminated. A null among them becomes U+FFFD. */
void leat_json_unescape(leat_json inside, leat_text *text);

/* Passes any value, and checks it. */
leat_status leat_json_skip(leat_json *json, leat_error *error);

/* Calls `visit` at each value of an object, which it must pass. `key` is still escaped. */
typedef leat_status leat_member_fn(void *context, leat_json key, leat_json *json,
                                   leat_error *error);
leat_status leat_json_members(leat_json *json, leat_member_fn *visit, void *context,
                              leat_error *error);

#endif
