/* Compiling by recursive descent. Jumps are relative, so a piece of program can be moved or copied.
 */
#include "kernels/ops/text/regex.h"

#include "kernels/ops/text/letters.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct leat_instruction instruction;

enum {
    DEEPEST_GROUP = 64,
    MOST_REPEATS = 1000, /* as in RE2 */
    UNBOUNDED = -1
};

enum {
    IGNORES_CASE = 1 << 0,
    BY_LINES = 1 << 1,
    DOT_TAKES_NEWLINE = 1 << 2
};
static const char flag_letters[] = "imsU"; /* a whole match is the same, greedy or not */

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

typedef struct compiler {
    leat_regex *regex;
    const char *at;
    unsigned flags;
    leat_error *error;
} compiler;

static leat_status refuse(const compiler *state, leat_status status, const char *fault) {
    return LEAT_FAIL(state->error, status, "the pattern has %s before `%.16s`", fault, state->at);
}

static bool take(compiler *state, const char *text) {
    bool is_there = strncmp(state->at, text, strlen(text)) == 0;
    state->at += is_there ? strlen(text) : 0;
    return is_there;
}

/* ---- Instructions ---- */

static leat_status insert(compiler *state, int32_t place, leat_regex_code code, int32_t a,
                          int32_t b) {
    leat_regex *regex = state->regex;
    if (regex->length == LEAT_REGEX_CAPACITY)
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "the pattern is past the limit of %d instructions", LEAT_REGEX_CAPACITY);

    instruction *at = &regex->program[place];
    memmove(at + 1, at, (size_t)(regex->length++ - place) * sizeof *at);
    *at = (instruction){code, state->flags & IGNORES_CASE, a, b};
    return LEAT_OK;
}

static leat_status emit(compiler *state, leat_regex_code code, int32_t a, int32_t b) {
    return insert(state, state->regex->length, code, a, b);
}

/* Makes a set of the ranges from `start` on. */
static leat_status close_set(compiler *state, int32_t start, bool is_negated) {
    return insert(state, start, LEAT_REGEX_SET, state->regex->length - start, is_negated);
}

/* ---- Characters and classes ---- */

static leat_status emit_class(compiler *state, const char *name, size_t length, bool is_negated) {
    const char *ranges = NULL;
    for (size_t i = 0; i < LEAT_COUNT_OF(classes); i++)
        if (strlen(classes[i].name) == length && strncmp(classes[i].name, name, length) == 0)
            ranges = classes[i].ranges;
    if (!ranges)
        return refuse(state, LEAT_MALFORMED, "an unknown class");

    /* A class takes in the other case before it is negated. */
    if (state->flags & IGNORES_CASE && (strcmp(ranges, "az") == 0 || strcmp(ranges, "AZ") == 0))
        ranges = "AZaz";

    int32_t gap = 0;
    for (; *ranges; gap = ranges[1] + 1, ranges += 2)
        LEAT_TRY(is_negated ? emit(state, LEAT_REGEX_RANGE, gap, ranges[0] - 1)
                            : emit(state, LEAT_REGEX_RANGE, ranges[0], ranges[1]));
    return is_negated ? emit(state, LEAT_REGEX_RANGE, gap, LEAT_LAST_CHARACTER) : LEAT_OK;
}

static bool is_class_escape(const char *at) {
    return at[0] == '\\' && at[1] && strchr("dswDSW", at[1]);
}

static leat_status take_class_escape(compiler *state) {
    char letter = state->at[1], name = (char)(letter | ' ');
    state->at += 2;
    return emit_class(state, &name, 1, letter != name);
}

/* Up to `most` digits. False if there is none, or the number is no character. */
static bool take_number(compiler *state, int base, size_t most, int32_t *number) {
    char digits[16] = {0};
    const char *allowed = base == 8    ? "01234567"
                          : base == 10 ? "0123456789"
                                       : "0123456789abcdefABCDEF";
    size_t count =
        leat_min_size(strspn(state->at, allowed), leat_min_size(most, sizeof digits - 1));
    long long value = strtoll(memcpy(digits, state->at, count), NULL, base);
    state->at += count;
    *number = (int32_t)value;
    return count > 0 && value <= LEAT_LAST_CHARACTER;
}

static leat_status take_literal(compiler *state, int32_t *character) {
    static const char letters[] = "afnrtv", controls[] = "\a\f\n\r\t\v";
    bool is_escape = take(state, "\\");
    char first = *state->at;
    if (!first)
        return refuse(state, LEAT_MALFORMED, "an early end");
    if (!is_escape || (first > 0 && !isalnum(first))) {
        *character = (int32_t)leat_take_character(&state->at);
        return LEAT_OK;
    }

    bool is_valid = true;
    if (take(state, "x{"))
        is_valid = take_number(state, 16, SIZE_MAX, character) && take(state, "}");
    else if (take(state, "x"))
        is_valid = take_number(state, 16, 2, character);
    else if (first == '0' || strspn(state->at, "01234567") > 1)
        is_valid = take_number(state, 8, 3, character);
    else if (strchr(letters, first))
        *character = (uint8_t)controls[strchr(letters, *state->at++) - letters];
    else
        return LEAT_FAIL(state->error, LEAT_UNSUPPORTED,
                         "the pattern has \\%c, which is not supported", first > 0 ? first : '?');
    return is_valid ? LEAT_OK : refuse(state, LEAT_MALFORMED, "a bad character code");
}

static leat_status take_member(compiler *state) {
    if (is_class_escape(state->at))
        return take_class_escape(state);

    const char *end = strstr(state->at, ":]");
    if (end && end > state->at + 1 && take(state, "[:")) {
        bool is_negated = take(state, "^");
        const char *name = state->at;
        state->at = end + 2;
        return emit_class(state, name, (size_t)(end - name), is_negated);
    }

    int32_t first, last;
    LEAT_TRY(take_literal(state, &first));
    last = first;
    if (state->at[0] == '-' && state->at[1] != ']' && take(state, "-"))
        LEAT_TRY(take_literal(state, &last));
    return last < first ? refuse(state, LEAT_MALFORMED, "a range that runs backwards")
                        : emit(state, LEAT_REGEX_RANGE, first, last);
}

static leat_status take_set(compiler *state) {
    int32_t start = state->regex->length, character;
    bool is_negated = false;
    if (take(state, "[")) {
        is_negated = take(state, "^");
        do
            LEAT_TRY(take_member(state));
        while (!take(state, "]"));
    } else if (take(state, ".")) {
        is_negated = true;
        if (!(state->flags & DOT_TAKES_NEWLINE))
            LEAT_TRY(emit(state, LEAT_REGEX_RANGE, '\n', '\n'));
    } else if (is_class_escape(state->at)) {
        LEAT_TRY(take_class_escape(state));
    } else {
        LEAT_TRY(take_literal(state, &character));
        LEAT_TRY(emit(state, LEAT_REGEX_RANGE, character, character));
    }
    return close_set(state, start, is_negated);
}

/* ---- Repetition ---- */

/* To RE2, a number with a leading zero is none. */
static bool take_count(compiler *state, int32_t *count) {
    bool is_padded = state->at[0] == '0' && isdigit((unsigned char)state->at[1]);
    return !is_padded && take_number(state, 10, SIZE_MAX, count);
}

/* A brace that starts no count is a character like any other. */
static bool take_bounds(compiler *state, int32_t *least, int32_t *most) {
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

static leat_status expect_no_bounds(compiler *state, leat_status status, const char *fault) {
    int32_t least, most;
    return take_bounds(state, &least, &most) ? refuse(state, status, fault) : LEAT_OK;
}

static leat_status copy_piece(compiler *state, int32_t start, int32_t length) {
    leat_regex *regex = state->regex;
    for (int32_t i = 0; i < length; i++) {
        LEAT_TRY(emit(state, LEAT_REGEX_RANGE, 0, 0));
        regex->program[regex->length - 1] = regex->program[start + i];
    }
    return LEAT_OK;
}

/* The piece from `start` on is written out as often as it may come, or must; a fork before a copy
 * makes that optional, and one after the last leads back. */
static leat_status repeat(compiler *state, int32_t start, int32_t least, int32_t most) {
    if (least > MOST_REPEATS || most > MOST_REPEATS || (most != UNBOUNDED && most < least))
        return refuse(state, LEAT_MALFORMED, "a bad count");
    int32_t length = state->regex->length - start;
    int32_t count = most != UNBOUNDED ? most : least > 0 ? least : 1;
    if (count == 0)
        state->regex->length = start;

    for (int32_t i = 1; i < count; i++)
        LEAT_TRY(copy_piece(state, start, length));
    if (most == UNBOUNDED)
        LEAT_TRY(emit(state, LEAT_REGEX_FORK, -length, 1));
    for (int32_t i = count - 1; i >= least; i--) {
        int32_t place = start + i * length;
        LEAT_TRY(insert(state, place, LEAT_REGEX_FORK, 1, state->regex->length - place + 1));
    }
    return LEAT_OK;
}

/* ---- Groups ---- */

static leat_status take_alternatives(compiler *state, int depth);

/* Such as "i-s". */
static leat_status take_flags(compiler *state) {
    for (bool clears = false; *state->at != ':' && *state->at != ')';) {
        clears |= take(state, "-");
        const char *letter = *state->at ? strchr(flag_letters, *state->at) : NULL;
        if (!letter)
            return refuse(state, LEAT_UNSUPPORTED, "a kind of group that RE2 lacks");
        unsigned flag = 1U << (letter - flag_letters);
        state->flags = clears ? state->flags & ~flag : state->flags | flag;
        state->at++;
    }
    return state->flags & IGNORES_CASE ? leat_check_cases(state->error) : LEAT_OK;
}

static bool take_name(compiler *state) {
    const char *start = state->at;
    if (take(state, "?P<") || take(state, "?<")) {
        while (isalnum((unsigned char)*state->at) || *state->at == '_')
            state->at++;
        if (take(state, ">"))
            return true;
    }
    state->at = start;
    return false;
}

static leat_status take_group(compiler *state, int depth) {
    unsigned outer_flags = state->flags;
    if (!take_name(state) && take(state, "?")) {
        LEAT_TRY(take_flags(state));
        if (*state->at++ == ')') /* they hold for the rest of the group around it */
            return expect_no_bounds(state, LEAT_UNSUPPORTED, "a repetition of flags");
    }
    if (depth == DEEPEST_GROUP)
        return refuse(state, LEAT_UNSUPPORTED, "groups that are nested too deeply");

    LEAT_TRY(take_alternatives(state, depth + 1));
    state->flags = outer_flags;
    return take(state, ")") ? LEAT_OK : refuse(state, LEAT_MALFORMED, "an open group");
}

static leat_status take_atom(compiler *state, int depth) {
    LEAT_TRY(expect_no_bounds(state, LEAT_MALFORMED, "a repetition of nothing"));
    if (take(state, "("))
        return take_group(state, depth);

    if (take(state, "^"))
        return emit(state, LEAT_REGEX_ASSERT, state->flags & BY_LINES ? '^' : 'A', 0);
    if (take(state, "$"))
        return emit(state, LEAT_REGEX_ASSERT, state->flags & BY_LINES ? '$' : 'z', 0);
    if (take(state, "\\A") || take(state, "\\z") || take(state, "\\b") || take(state, "\\B"))
        return emit(state, LEAT_REGEX_ASSERT, state->at[-1], 0);
    return take_set(state);
}

static leat_status take_sequence(compiler *state, int depth) {
    while (!strchr("|)", *state->at)) { /* which finds the terminator too */
        int32_t start = state->regex->length, least, most;
        LEAT_TRY(take_atom(state, depth));
        if (take_bounds(state, &least, &most)) {
            LEAT_TRY(repeat(state, start, least, most));
            take(state, "?");
        }
    }
    return LEAT_OK;
}

/* All the alternatives so far are the first of two. */
static leat_status take_alternatives(compiler *state, int depth) {
    leat_regex *regex = state->regex;
    int32_t start = regex->length;
    LEAT_TRY(take_sequence(state, depth));
    while (take(state, "|")) {
        LEAT_TRY(insert(state, start, LEAT_REGEX_FORK, 1, regex->length - start + 2));
        int32_t second = regex->length;
        LEAT_TRY(take_sequence(state, depth));
        int32_t skip = regex->length - second + 1;
        LEAT_TRY(insert(state, second, LEAT_REGEX_FORK, skip, skip));
    }
    return LEAT_OK;
}

leat_status leat_regex_compile(leat_regex *regex, const char *pattern, leat_error *error) {
    compiler state = {regex, pattern, .error = error};
    LEAT_TRY(take_alternatives(&state, 0));
    return *state.at ? refuse(&state, LEAT_MALFORMED, "no open group") : LEAT_OK;
}
