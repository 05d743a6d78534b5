#include "kernels/ops/text/pattern.h"

#include "base/error.h"
#include "base/sizes.h"
#include "kernels/ops/text/letters.h"

#define PCRE2_CODE_UNIT_WIDTH 0 /* only its version is wanted */
#include <inttypes.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ITEMS = 8192,
    DEEPEST_GROUP = 64,
    UNBOUNDED = -1,
    ITEMS_PER_STEP = 32,
    LONG_S = 0x17f, /* these two are other cases of s and k */
    KELVIN_SIGN = 0x212a
};

enum {
    IGNORES_CASE = 1 << 0,
    BY_LINES = 1 << 1,
    DOT_TAKES_NEWLINE = 1 << 2
};
static const char flag_letters[] = "imsU"; /* the longest match is the same, greedy or not */

/* Since 10.40 a bare name also takes in what other scripts share with that one. */
#define SCRIPT_PREFIX (PCRE2_MINOR >= 40 ? "sc:" : "")

#define OCTAL_DIGITS "01234567"
#define DIGITS OCTAL_DIGITS "89"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

/* Each list has the first and last characters of its ranges, in order. */
static const struct {
    const char *name, *ranges;
} classes[] = {
    {"d", "09"},           {"s", "\t\n\f\r  "},
    {"w", "09AZ__az"},     {"alnum", "09AZaz"},
    {"alpha", "AZaz"},     {"ascii", "\x01\x7f"},
    {"blank", "\t\t  "},   {"cntrl", "\x01\x1f\x7f\x7f"},
    {"digit", "09"},       {"graph", "!~"},
    {"lower", "az"},       {"print", " ~"},
    {"punct", "!/:@[`{~"}, {"space", "\t\r  "},
    {"upper", "AZ"},       {"word", "09AZ__az"},
    {"xdigit", "09AFaf"},
};

typedef struct translator {
    const char *at;
    unsigned flags;
    bool is_quoting; /* after \Q */
    leat_pattern *out;
    leat_error *error;
} translator;

/* What a repetition would apply to: all that has been written since this was noted. */
typedef struct atom {
    size_t start, size_before;
    bool is_there, is_set;
} atom;

static leat_status refuse(const translator *state, leat_status status, const char *fault) {
    return LEAT_FAIL(state->error, status, "the pattern has %s before `%.16s`", fault, state->at);
}

static bool is_among(char c, const char *characters) {
    return c && strchr(characters, c);
}

static bool take(translator *state, const char *text) {
    bool is_there = strncmp(state->at, text, strlen(text)) == 0;
    state->at += is_there ? strlen(text) : 0;
    return is_there;
}

/* ---- Writing ---- */

static void put(translator *state, const char *text) {
    leat_text_add(&state->out->text, text, strlen(text));
}

static void put_at(translator *state, size_t place, const char *added) {
    leat_text *text = &state->out->text;
    size_t length = strlen(added), moved = text->length - place;
    if (leat_text_extend(text, length))
        memcpy((char *)memmove(text->chars + place + length, text->chars + place, moved) - length,
               added, length);
}

static void put_callout(translator *state, size_t place, size_t item_count) {
    leat_phrase callout = {0};
    leat_phrase_append(&callout, "(?C%zu)", leat_min_size(item_count / ITEMS_PER_STEP, UINT8_MAX));
    put_at(state, place, callout.chars);
}

static leat_status count_items(translator *state, size_t count) {
    state->out->size += count;
    return state->out->size <= MOST_ITEMS
               ? LEAT_OK
               : LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                           "the pattern is past the limit of %d items", MOST_ITEMS);
}

static void put_range(translator *state, int32_t first, int32_t last) {
    leat_text_append(&state->out->text, "\\x{%" PRIx32 "}", first);
    if (last > first)
        leat_text_append(&state->out->text, "-\\x{%" PRIx32 "}", last);
}

/* ---- Characters and classes ---- */

/* RE2 takes in the other cases before it negates a class, and PCRE2 does so afterwards. */
static leat_status put_class(translator *state, const char *name, size_t length, bool is_negated) {
    const char *ranges = NULL;
    for (size_t i = 0; i < LEAT_COUNT_OF(classes); i++)
        if (strlen(classes[i].name) == length && strncmp(classes[i].name, name, length) == 0)
            ranges = classes[i].ranges;
    if (!ranges)
        return refuse(state, LEAT_MALFORMED, "an unknown class");

    bool ignores_case = state->flags & IGNORES_CASE, has_alphabet = false;
    if (ignores_case && (strcmp(ranges, "az") == 0 || strcmp(ranges, "AZ") == 0))
        ranges = "AZaz";

    int32_t gap = 0;
    for (; *ranges; gap = ranges[1] + 1, ranges += 2) {
        put_range(state, is_negated ? gap : ranges[0], is_negated ? ranges[0] - 1 : ranges[1]);
        has_alphabet |= ranges[0] <= 'z' && ranges[1] >= 'z';
    }
    if (is_negated && ignores_case && has_alphabet) {
        put_range(state, gap, LONG_S - 1);
        put_range(state, LONG_S + 1, KELVIN_SIGN - 1);
        gap = KELVIN_SIGN + 1;
    }
    if (is_negated)
        put_range(state, gap, LEAT_LAST_CHARACTER);
    return LEAT_OK;
}

/* RE2 takes in the other cases of a property's characters, and PCRE2 does not. That changes nothing
 * for these; the letters gain one mark, which is another case of iota. */
static leat_status fold_property(translator *state, const char *name, bool is_negated) {
    if (strcmp(name, "L") == 0 && !is_negated) {
        put(state, "\\x{345}");
        return LEAT_OK;
    }
    bool is_caseless = (strlen(name) <= 2 && is_among(name[0], "CNPSZ")) ||
                       strcmp(name, "Lm") == 0 || strcmp(name, "Lo") == 0 ||
                       strcmp(name, "Any") == 0;
    return is_caseless ? LEAT_OK
                       : LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                                   "the pattern ignores case in \\%c{%s}, which is not supported",
                                   is_negated ? 'P' : 'p', name);
}

/* As in \pL, \p{Greek} or \P{^Nd}, after the p. PCRE2 knows which names there are. */
static leat_status take_property(translator *state, bool is_negated) {
    bool has_braces = take(state, "{");
    is_negated ^= has_braces && take(state, "^");
    size_t length = leat_min_size(strspn(state->at, NAME_CHARACTERS), has_braces ? 32 : 1);
    leat_phrase name = {0};
    leat_phrase_append(&name, "%.*s", (int)length, state->at);
    state->at += length;
    if (length == 0 || (has_braces && !take(state, "}")))
        return refuse(state, LEAT_MALFORMED, "a bad property");

    bool is_script = (length > 2 && strcmp(name.chars, "Any") != 0) || name.chars[0] == 'Y';
    if (strcmp(name.chars, "C") == 0) /* to RE2, what Unicode has not assigned is not among them */
        put(state, is_negated ? "\\pL\\pM\\pN\\pP\\pS\\pZ\\p{Cn}" : "\\p{Cc}\\p{Cf}\\p{Co}\\p{Cs}");
    else
        leat_text_append(&state->out->text, "\\%c{%s%s}", is_negated ? 'P' : 'p',
                         is_script ? SCRIPT_PREFIX : "", name.chars);
    return state->flags & IGNORES_CASE ? fold_property(state, name.chars, is_negated) : LEAT_OK;
}

static bool is_class_escape(const char *at) {
    return at[0] == '\\' && is_among(at[1], "dswpDSWP");
}

static leat_status take_class_escape(translator *state) {
    char letter = state->at[1], name = (char)(letter | ' ');
    state->at += 2;
    return name == 'p' ? take_property(state, letter != name)
                       : put_class(state, &name, 1, letter != name);
}

/* Up to `most` digits. False if there is none, or the number is no character. */
static bool take_number(translator *state, int base, size_t most, int32_t *number) {
    char digits[16] = {0};
    const char *allowed = base == 8 ? OCTAL_DIGITS : base == 10 ? DIGITS : DIGITS "abcdefABCDEF";
    size_t count =
        leat_min_size(strspn(state->at, allowed), leat_min_size(most, sizeof digits - 1));
    long long value = strtoll(memcpy(digits, state->at, count), NULL, base);
    state->at += count;
    *number = (int32_t)value;
    return count > 0 && value <= LEAT_LAST_CHARACTER;
}

static leat_status take_literal(translator *state, int32_t *character) {
    static const char letters[] = "afnrtv", controls[] = "\a\f\n\r\t\v";
    bool is_escape = !state->is_quoting && take(state, "\\");
    char first = *state->at;
    bool is_ascii = (uint8_t)first <= INT8_MAX;
    if (!first)
        return refuse(state, LEAT_MALFORMED, "an early end");
    if (!is_escape || first == '_' || (is_ascii && !is_among(first, NAME_CHARACTERS DIGITS))) {
        *character = (int32_t)leat_take_character(&state->at);
        return LEAT_OK;
    }

    bool is_valid = true;
    if (take(state, "x{"))
        is_valid = take_number(state, 16, SIZE_MAX, character) && take(state, "}");
    else if (take(state, "x"))
        is_valid = take_number(state, 16, 2, character);
    else if (first == '0' || strspn(state->at, OCTAL_DIGITS) > 1)
        is_valid = take_number(state, 8, 3, character);
    else if (is_among(first, letters))
        *character = (uint8_t)controls[strchr(letters, *state->at++) - letters];
    else
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "the pattern has \\%c, which is not supported", is_ascii ? first : '?');
    return is_valid ? LEAT_OK : refuse(state, LEAT_MALFORMED, "a bad character code");
}

static leat_status take_member(translator *state) {
    LEAT_TRY(count_items(state, 1));
    if (is_class_escape(state->at))
        return take_class_escape(state);

    const char *end = strncmp(state->at, "[:", 2) == 0 ? strstr(state->at + 2, ":]") : NULL;
    if (end && take(state, "[:")) {
        bool is_negated = take(state, "^");
        const char *name = state->at;
        state->at = end + 2;
        return put_class(state, name, (size_t)(end - name), is_negated);
    }

    int32_t first, last;
    LEAT_TRY(take_literal(state, &first));
    last = first;
    if (state->at[0] == '-' && state->at[1] != ']' && take(state, "-"))
        LEAT_TRY(take_literal(state, &last));
    put_range(state, first, last);
    return last < first ? refuse(state, LEAT_MALFORMED, "a range that runs backwards") : LEAT_OK;
}

/* Whatever takes one character. */
static leat_status take_set(translator *state) {
    bool is_plain = !state->is_quoting;
    int32_t character;
    put(state, state->flags & IGNORES_CASE ? "(?i)[" : "(?-i)[");
    if (is_plain && take(state, "[")) {
        put(state, take(state, "^") ? "^" : "");
        do
            LEAT_TRY(take_member(state));
        while (!take(state, "]"));
    } else if (is_plain && take(state, ".")) {
        put(state, state->flags & DOT_TAKES_NEWLINE ? "^\\x{0}" : "^\\n");
    } else if (is_plain && is_class_escape(state->at)) {
        LEAT_TRY(take_class_escape(state));
    } else {
        LEAT_TRY(take_literal(state, &character));
        put_range(state, character, character);
    }
    put(state, "]");
    return LEAT_OK;
}

/* ---- Repetition ---- */

/* To RE2, a number with a leading zero is none. */
static bool take_count(translator *state, int32_t *count) {
    bool is_padded = state->at[0] == '0' && is_among(state->at[1], DIGITS);
    return !is_padded && take_number(state, 10, SIZE_MAX, count);
}

/* A brace that starts no count is a character like any other. */
static bool take_bounds(translator *state, int32_t *least, int32_t *most) {
    *least = *state->at == '+';
    *most = *state->at == '?' ? 1 : UNBOUNDED;
    if (take(state, "*") || take(state, "+") || take(state, "?"))
        return true;

    const char *start = state->at;
    if (take(state, "{") && take_count(state, least)) {
        *most = take(state, ",}") ? UNBOUNDED : *least;
        if (*most == UNBOUNDED ||
            ((!take(state, ",") || take_count(state, most)) && take(state, "}")))
            return true;
    }
    state->at = start;
    return false;
}

/* PCRE2 has a state for each count that a set has reached, so it must never count without a bound:
 * a+ would make the time cubic. Nothing that the last set of a pattern takes is given back, so that
 * one needs no callout. */
static void put_repetition(translator *state, atom repeated, int32_t least, int32_t most,
                           bool is_last) {
    leat_text *text = &state->out->text;
    size_t length = text->length - repeated.start;
    if (repeated.is_set && most != UNBOUNDED) {
        leat_text_append(text, "{%" PRId32 ",%" PRId32 "}", least, most);
        put_callout(state, repeated.start, (size_t)most * (size_t)most / ITEMS_PER_STEP);
    } else if (repeated.is_set && is_last && least <= 1) {
        if (least == 1 && leat_text_extend(text, length))
            memcpy(text->chars + repeated.start + length, text->chars + repeated.start, length);
        put(state, "*+");
    } else {
        put_callout(state, repeated.start, state->out->size - repeated.size_before);
        put_at(state, repeated.start, "(?:");
        leat_text_append(text, most == UNBOUNDED ? "){%" PRId32 ",}" : "){%" PRId32 ",%" PRId32 "}",
                         least, most);
    }
}

static leat_status repeat(translator *state, atom repeated, int32_t least, int32_t most,
                          bool is_last) {
    if (!repeated.is_there)
        return refuse(state, LEAT_MALFORMED, "a repetition of nothing");
    if (least > LEAT_MOST_REPEATS || most > LEAT_MOST_REPEATS ||
        (most != UNBOUNDED && most < least))
        return refuse(state, LEAT_MALFORMED, "a bad count");

    if (most == 0) {
        state->out->text.length = repeated.start;
        return LEAT_OK;
    }
    size_t copies = leat_max_size((size_t)(most == UNBOUNDED ? least : most), 1);
    size_t size = state->out->size - repeated.size_before;
    put_repetition(state, repeated, least, most, is_last);
    return count_items(state, (size + 1) * copies - size);
}

/* ---- Groups ---- */

static leat_status take_alternatives(translator *state, int depth);

/* Such as "i-s". */
static leat_status take_flags(translator *state) {
    for (bool clears = false; !is_among(*state->at, ":)"); state->at++) {
        clears |= take(state, "-");
        if (!is_among(*state->at, flag_letters))
            return refuse(state, LEAT_UNSUPPORTED, "a kind of group that RE2 lacks");
        unsigned flag = 1U << (strchr(flag_letters, *state->at) - flag_letters);
        state->flags = clears ? state->flags & ~flag : state->flags | flag;
    }
    return LEAT_OK;
}

static bool take_name(translator *state) {
    const char *start = state->at;
    if (take(state, "?P<") || take(state, "?<")) {
        while (is_among(*state->at, NAME_CHARACTERS DIGITS) || (uint8_t)*state->at > INT8_MAX)
            state->at++;
        if (take(state, ">"))
            return true;
    }
    state->at = start;
    return false;
}

/* Flags alone are no atom, and hold for the rest of the group around them. */
static leat_status take_group(translator *state, int depth, bool *is_atom) {
    unsigned outer_flags = state->flags;
    if (!take_name(state) && take(state, "?")) {
        LEAT_TRY(take_flags(state));
        *is_atom = *state->at++ == ':';
        if (!*is_atom)
            return LEAT_OK;
    }
    if (depth == DEEPEST_GROUP)
        return refuse(state, LEAT_UNSUPPORTED, "groups that are nested too deeply");

    put(state, "(?:");
    LEAT_TRY(take_alternatives(state, depth + 1));
    put(state, ")");
    state->flags = outer_flags;
    return take(state, ")") ? LEAT_OK : refuse(state, LEAT_MALFORMED, "an open group");
}

static bool take_assertion(translator *state) {
    static const char *const escapes[] = {"\\A", "\\z", "\\b", "\\B"};
    const char *found = NULL;
    if (take(state, "^"))
        found = state->flags & BY_LINES ? "^" : "\\A";
    else if (take(state, "$"))
        found = state->flags & BY_LINES ? "$" : "\\z";
    for (size_t i = 0; !found && i < LEAT_COUNT_OF(escapes); i++)
        found = take(state, escapes[i]) ? escapes[i] : NULL;

    put(state, found ? found : "");
    return found;
}

static leat_status take_atom(translator *state, int depth, atom *last) {
    if (take(state, state->is_quoting ? "\\E" : "\\Q")) {
        state->is_quoting = !state->is_quoting;
        return LEAT_OK;
    }

    atom next = {state->out->text.length, state->out->size, .is_there = true};
    if (!state->is_quoting && take(state, "(")) {
        LEAT_TRY(take_group(state, depth, &next.is_there));
    } else if (state->is_quoting || !take_assertion(state)) {
        next.is_set = true;
        LEAT_TRY(take_set(state));
    }
    *last = next.is_there ? next : *last;
    return count_items(state, next.is_there);
}

static bool ends_sequence(const translator *state) {
    return !*state->at || (!state->is_quoting && is_among(*state->at, "|)"));
}

static leat_status take_sequence(translator *state, int depth) {
    atom last = {0};
    for (int32_t least, most; !ends_sequence(state);) {
        if (state->is_quoting || !take_bounds(state, &least, &most)) {
            LEAT_TRY(take_atom(state, depth, &last));
            continue;
        }
        take(state, "?");
        LEAT_TRY(repeat(state, last, least, most, depth == 0 && ends_sequence(state)));
        last.is_set = false;
        if (take_bounds(state, &least, &most))
            return refuse(state, LEAT_MALFORMED, "a repetition of a repetition");
    }
    return LEAT_OK;
}

static leat_status take_alternatives(translator *state, int depth) {
    LEAT_TRY(take_sequence(state, depth));
    while (take(state, "|")) {
        put(state, "|");
        LEAT_TRY(count_items(state, 1));
        LEAT_TRY(take_sequence(state, depth));
    }
    return LEAT_OK;
}

leat_status leat_translate_pattern(const char *source, leat_pattern *pattern, leat_error *error) {
    translator state = {source, .out = pattern, .error = error};
    LEAT_TRY(take_alternatives(&state, 0));
    if (*state.at)
        return refuse(&state, LEAT_MALFORMED, "no open group");

    if (pattern->size >= ITEMS_PER_STEP) {
        put_at(&state, 0, "(?:");
        put_callout(&state, 0, pattern->size / 2);
        put(&state, ")");
    }
    return pattern->text.failed ? leat_out_of_memory(error) : LEAT_OK;
}
