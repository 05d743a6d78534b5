/* Sizes as people write them. Not strtod: it follows the locale, and takes "inf" and "0x1p9". */
#include "base/error.h"

#include <leat/job.h>

#include <stdbool.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    BITS_PER_PREFIX = 10
};

/* Moves past the next character if it is one of `choices`. */
static bool skip(const char **next, const char *choices) {
    bool is_found = **next && strchr(choices, **next);
    *next += is_found;
    return is_found;
}

/* The bytes in a unit such as "", "B", "k", "MB" or "GiB"; 0 for any other word. */
static uint64_t parse_unit(const char *next) {
    static const char *const prefixes[] = {"Kk", "Mm", "Gg", "Tt"};
    uint64_t unit_bytes = 1;
    for (size_t i = 0; unit_bytes == 1 && i < sizeof prefixes / sizeof *prefixes; i++)
        if (skip(&next, prefixes[i]))
            unit_bytes <<= BITS_PER_PREFIX * (i + 1);

    if (unit_bytes > 1)
        skip(&next, "Ii");
    skip(&next, "Bb");
    return *next ? 0 : unit_bytes;
}

/* Rounded down, and exact: the digits are taken from the last, as in long multiplication. */
static uint64_t scale_fraction(const char *digits, size_t digit_count, uint64_t unit_bytes) {
    uint64_t bytes = 0;
    while (digit_count-- > 0)
        bytes = (bytes + (uint64_t)(digits[digit_count] - '0') * unit_bytes) / 10;
    return bytes;
}

/* False if it overflows. */
static bool scale_whole(const char *digits, size_t digit_count, uint64_t unit_bytes,
                        size_t *bytes) {
    size_t number = 0;
    for (size_t i = 0; i < digit_count; i++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, digits[i] - '0', &number))
            return false;
    return !__builtin_mul_overflow(number, unit_bytes, bytes);
}

leat_status leat_job_parse_size(const char *name, const char *text, size_t *bytes,
                                leat_error *error) {
    size_t whole_count = strspn(text, DIGITS);
    const char *fraction = text + whole_count;
    bool has_point = skip(&fraction, ".");
    size_t fraction_count = strspn(fraction, DIGITS);
    uint64_t unit_bytes = parse_unit(fraction + fraction_count);
    if (whole_count == 0 || unit_bytes == 0 ||
        (has_point && (fraction_count == 0 || unit_bytes == 1)))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "%s is \"%s\"; expected whole bytes, or a size such as 512M or 1.5G", name,
                         text);

    if (!scale_whole(text, whole_count, unit_bytes, bytes) ||
        __builtin_add_overflow(*bytes, scale_fraction(fraction, fraction_count, unit_bytes), bytes))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "%s is \"%s\"; expected at most %zu bytes",
                         name, text, SIZE_MAX);
    if (*bytes == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "%s is \"%s\"; expected at least 1 byte",
                         name, text);
    return LEAT_OK;
}
