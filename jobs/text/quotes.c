#include "jobs/text/quotes.h"

static const char *find_quote(const char *at, const char *end) {
    return memchr(at, '"', (size_t)(end - at));
}

static bool is_padding(char c, const char *delimiters) {
    return c == ' ' && delimiters[0] != ' ';
}

const char *leat_past_padding(const char *at, const char *end, const char *delimiters) {
    while (at < end && is_padding(*at, delimiters))
        at++;
    return at;
}

const char *leat_find_opening_quote(const char *row, const char *at, const char *end,
                                    const char *delimiters) {
    for (; (at = find_quote(at, end)); at++) {
        const char *start = at;
        while (start > row && is_padding(start[-1], delimiters))
            start--;
        if (start == row || leat_is_delimiter(start[-1], delimiters))
            return at;
    }
    return NULL;
}

const char *leat_find_closing_quote(const char *at, const char *end) {
    while ((at = find_quote(at, end)) && at + 1 < end && at[1] == '"')
        at += 2;
    return at;
}

const char *leat_find_stray_quote(const char *row, const char *at, const char *end,
                                  char delimiter) {
    const char delimiters[] = {delimiter, '\0'};
    for (const char *opening; (opening = leat_find_opening_quote(row, at, end, delimiters));) {
        const char *closing = leat_find_closing_quote(opening + 1, end);
        if (!closing)
            return opening;

        at = leat_past_padding(closing + 1, end, delimiters);
        if (at < end && *at != delimiter)
            return opening;
    }
    return NULL;
}

const char *leat_find_unescaped_end(const char *stray, const char *end, char delimiter) {
    const char *closing = find_quote(stray + 1, end);
    while (closing && closing[-1] == '\\')
        closing = find_quote(closing + 1, end);
    if (!closing)
        return NULL;

    const char *after = leat_past_padding(closing + 1, end, (const char[]){delimiter, '\0'});
    return after == end || *after == delimiter ? closing : NULL;
}
