#include "jobs/text/json_scan.h"

#include "base/error.h"
#include "base/number.h"
#include "base/sizes.h"
#include "kernels/ops/text/letters.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    DEEPEST_NESTING = 64,
    QUOTED_CHARS = 16,
    UNIT_DIGITS = 4,
    ESCAPE_LENGTH = 2 + UNIT_DIGITS
};

/* UTF-16's surrogates, in which JSON spells the characters from FIRST_PAIR on. */
enum {
    HIGH_HALF = 0xd800,
    LOW_HALF = 0xdc00,
    HALF_COUNT = 0x400,
    FIRST_PAIR = 0x10000
};

static const char escape_letters[] = "\"\\/bfnrt", escaped_characters[] = "\"\\/\b\f\n\r\t";

leat_status leat_json_refuse(const leat_json *json, const char *expected, leat_error *error) {
    if (json->at == json->end)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its JSON ends early; expected %s", expected);

    size_t length = leat_min_size((size_t)(json->end - json->at), QUOTED_CHARS);
    return LEAT_FAIL(error, LEAT_MALFORMED, "its JSON has `%.*s` at character %zu; expected %s",
                     (int)length, json->at, (size_t)(json->at - json->start) + 1, expected);
}

bool leat_json_take_word(leat_json *json, const char *word) {
    size_t length = strlen(word);
    bool is_there = (leat_json_peek(json) | ' ') == word[0] &&
                    (size_t)(json->end - json->at) >= length &&
                    strncasecmp(json->at, word, length) == 0;
    json->at += is_there ? length : 0;
    return is_there;
}

/* ---- Strings ---- */

static bool is_unit_escape(const char *at, const char *end) {
    bool is_one = end - at >= ESCAPE_LENGTH && at[0] == '\\' && at[1] == 'u';
    for (int i = 2; is_one && i < ESCAPE_LENGTH; i++)
        is_one = isxdigit((unsigned char)at[i]);
    return is_one;
}

leat_status leat_json_string(leat_json *json, leat_json *inside, leat_error *error) {
    if (!leat_json_take(json, '"'))
        return leat_json_refuse(json, "a string in double quotes", error);

    const char *start = json->at;
    for (; json->at < json->end && *json->at != '"'; json->at++) {
        if ((unsigned char)*json->at < ' ')
            return leat_json_refuse(json, "no control character in a string", error);
        if (*json->at != '\\' || is_unit_escape(json->at, json->end))
            continue;
        if (json->at + 1 == json->end || !json->at[1] || !strchr(escape_letters, json->at[1]))
            return leat_json_refuse(json, "an escape such as \\n", error);
        json->at++;
    }
    *inside = (leat_json){start, start, json->at};
    return leat_json_take(json, '"') ? LEAT_OK : leat_json_refuse(json, "a closing quote", error);
}

static uint32_t unit_at(const char *escape) {
    char digits[UNIT_DIGITS + 1] = {0};
    return (uint32_t)strtoul(memcpy(digits, escape + 2, UNIT_DIGITS), NULL, 16);
}

static bool is_half(uint32_t unit, uint32_t first_of_kind) {
    return unit - first_of_kind < HALF_COUNT;
}

/* One character, of one escape or of a surrogate pair's two. A string holds no null or lone half.
 */
static const char *unescape_units(const char *at, const char *end, leat_text *text) {
    uint32_t character = unit_at(at);
    at += ESCAPE_LENGTH;
    if (is_half(character, HIGH_HALF) && is_unit_escape(at, end) &&
        is_half(unit_at(at), LOW_HALF)) {
        character = FIRST_PAIR + (character - HIGH_HALF) * HALF_COUNT + (unit_at(at) - LOW_HALF);
        at += ESCAPE_LENGTH;
    }
    if (character == 0 || is_half(character, HIGH_HALF) || is_half(character, LOW_HALF))
        character = LEAT_REPLACEMENT_CHARACTER;

    char bytes[LEAT_LONGEST_CHARACTER];
    leat_text_add(text, bytes, (size_t)(leat_put_character(bytes, character) - bytes));
    return at;
}

void leat_json_unescape(leat_json inside, leat_text *text) {
    for (const char *at = inside.at; at < inside.end;) {
        const char *slash = memchr(at, '\\', (size_t)(inside.end - at));
        leat_text_add(text, at, (size_t)((slash ? slash : inside.end) - at));
        if (!slash)
            return;
        if (slash[1] == 'u') {
            at = unescape_units(slash, inside.end, text);
        } else {
            leat_text_add(
                text, &escaped_characters[strchr(escape_letters, slash[1]) - escape_letters], 1);
            at = slash + 2;
        }
    }
}

/* ---- Values ---- */

leat_status leat_json_members(leat_json *json, leat_member_fn *visit, void *context,
                              leat_error *error) {
    if (!leat_json_take(json, '{'))
        return leat_json_refuse(json, "an object", error);
    if (leat_json_take(json, '}'))
        return LEAT_OK;

    do {
        leat_json key;
        LEAT_TRY(leat_json_string(json, &key, error));
        if (!leat_json_take(json, ':'))
            return leat_json_refuse(json, "a colon", error);
        leat_json_peek(json);
        LEAT_TRY(visit(context, key, json, error));
    } while (leat_json_take(json, ','));
    return leat_json_take(json, '}') ? LEAT_OK : leat_json_refuse(json, "a comma or }", error);
}

static leat_status skip_at(leat_json *json, int depth, leat_error *error);

static leat_status skip_member(void *depth, leat_json key, leat_json *json, leat_error *error) {
    (void)key;
    return skip_at(json, *(int *)depth + 1, error);
}

static leat_status skip_list(leat_json *json, int depth, leat_error *error) {
    if (leat_json_take(json, ']'))
        return LEAT_OK;
    do
        LEAT_TRY(skip_at(json, depth + 1, error));
    while (leat_json_take(json, ','));
    return leat_json_take(json, ']') ? LEAT_OK : leat_json_refuse(json, "a comma or ]", error);
}

static leat_status skip_at(leat_json *json, int depth, leat_error *error) {
    leat_json inside;
    if (depth > DEEPEST_NESTING)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "its JSON is nested past the limit of %d levels",
                         DEEPEST_NESTING);
    if (leat_json_peek(json) == '"')
        return leat_json_string(json, &inside, error);
    if (leat_json_peek(json) == '{')
        return leat_json_members(json, skip_member, &depth, error);
    if (leat_json_take(json, '['))
        return skip_list(json, depth, error);
    if (leat_json_take_word(json, "true") || leat_json_take_word(json, "false") ||
        leat_json_take_word(json, "null"))
        return LEAT_OK;

    leat_number number;
    const char *end = leat_scan_number(json->at, json->end, '.', &number);
    if (!end)
        return leat_json_refuse(json, "a value", error);
    json->at = end;
    return LEAT_OK;
}

leat_status leat_json_skip(leat_json *json, leat_error *error) {
    return skip_at(json, 0, error);
}
