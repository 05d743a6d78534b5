#include "base/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    EXACT_POWERS = 23,     /* of ten, in a double */
    EXACT_DIGITS = 15,     /* that a double holds whatever they are */
    LONGEST_SCANNED = 512, /* characters */
    FARTHEST_EXPONENT = 100000
};

static const double powers_of_ten[EXACT_POWERS] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Sets the calling thread's. The C locale needs no memory, so this cannot fail. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

bool leat_parse_double(const char *text, double *number) {
    char *end;
    locale_t previous = enter_c_locale();
    *number = strtod(text, &end);
    leave_c_locale(previous);
    return end != text && !*end;
}

/* ---- Reading ---- */

/* digits * 10^exponent */
typedef struct decimal {
    uint64_t digits;
    int exponent;
    bool is_rounded; /* a digit that is not 0 did not fit */
} decimal;

static bool is_digit(const char *at, const char *end) {
    return at < end && (unsigned char)(*at - '0') < 10;
}

static const char *scan_digits(const char *at, const char *end, bool is_fraction, decimal *value) {
    for (; is_digit(at, end); at++) {
        unsigned digit = (unsigned)(*at - '0');
        bool fits = value->digits <= (UINT64_MAX - digit) / 10 && !value->is_rounded;
        value->digits = fits ? value->digits * 10 + digit : value->digits;
        value->exponent += !fits - is_fraction;
        value->is_rounded |= !fits && digit > 0;
    }
    return at;
}

static const char *scan_exponent(const char *start, const char *end, decimal *value) {
    if (start == end || (*start | ' ') != 'e')
        return start;
    const char *at = start + 1;
    bool is_negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (!is_digit(at, end))
        return start;

    int exponent = 0;
    for (; is_digit(at, end); at++)
        exponent = exponent < FARTHEST_EXPONENT ? exponent * 10 + (*at - '0') : exponent;
    value->exponent += is_negative ? -exponent : exponent;
    return at;
}

static const char *scan_word(const char *at, const char *end, double *real) {
    static const char *const words[] = {"infinity", "inf", "nan"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        size_t length = strlen(words[i]);
        *real = words[i][0] == 'n' ? NAN : INFINITY;
        if ((size_t)(end - at) >= length && strncasecmp(at, words[i], length) == 0)
            return at + length;
    }
    return NULL;
}

static bool find_magnitude(decimal value, uint64_t *magnitude) {
    for (; value.exponent < 0 && value.digits > 0; value.exponent++, value.digits /= 10)
        if (value.digits % 10 != 0)
            return false;
    for (; value.exponent > 0 && value.digits > 0; value.exponent--)
        if (__builtin_mul_overflow(value.digits, 10, &value.digits))
            return false;
    *magnitude = value.digits;
    return !value.is_rounded;
}

/* One operation on exact operands rounds correctly; the rest is for the C library. */
static double to_nearest(decimal value, const char *start, const char *end, char mark) {
    if (value.digits >> DBL_MANT_DIG == 0 && abs(value.exponent) < EXACT_POWERS)
        return value.exponent < 0 ? (double)value.digits / powers_of_ten[-value.exponent]
                                  : (double)value.digits * powers_of_ten[value.exponent];

    char copy[LONGEST_SCANNED + 1], *out = copy;
    for (const char *at = start; at < end; at++)
        *out++ = (char)(*at == mark ? '.' : *at);
    *out = '\0';

    double real;
    leat_parse_double(copy, &real);
    return real;
}

const char *leat_scan_number(const char *start, const char *end, char mark, leat_number *number) {
    bool is_negative = start < end && *start == '-';
    start += start < end && (*start == '-' || *start == '+');
    *number = (leat_number){0};

    decimal value = {0};
    const char *point = scan_digits(start, end, false, &value), *at = point;
    if (at < end && *at == mark)
        at = scan_digits(at + 1, end, true, &value);

    if (point == start && at <= point + 1) {
        at = scan_word(start, end, &number->real);
    } else {
        at = scan_exponent(at, end, &value);
        number->real =
            at - start <= LONGEST_SCANNED ? to_nearest(value, start, at, mark) : INFINITY;
        number->is_whole = find_magnitude(value, &number->magnitude);
        number->is_integer = at == point;
        at = isinf(number->real) ? NULL : at;
    }
    number->real = is_negative ? -number->real : number->real;
    return at;
}

/* ---- Writing ---- */

char *leat_put_whole(char *to, uint64_t magnitude, bool is_negative) {
    char digits[LEAT_LONGEST_NUMBER], *end = digits + sizeof digits, *start = end;
    do
        *--start = (char)('0' + magnitude % 10);
    while ((magnitude /= 10) > 0);
    if (is_negative)
        *--start = '-';
    return mempcpy(to, start, (size_t)(end - start));
}

static double scaled(double number, int exponent) {
    for (; exponent >= EXACT_POWERS; exponent -= EXACT_POWERS - 1)
        number *= powers_of_ten[EXACT_POWERS - 1];
    return exponent >= 0 ? number * powers_of_ten[exponent] : number / pow(10, -exponent);
}

/* The numbers that round to a float of a narrow format lie strictly between these, which are exact.
 * The two themselves do as well if `is_closed`. */
typedef struct interval {
    double low, high;
    bool is_closed;
} interval;

static interval find_interval(double number, leat_float_format format, int *exponent) {
    double fraction = frexp(number, exponent);
    bool is_normal = *exponent > format.least_exponent;
    double half_step =
        ldexp(0.5, (is_normal ? *exponent : format.least_exponent) - format.precision);
    double below = fraction == 0.5 && is_normal ? half_step / 2 : half_step;
    return (interval){number - below, number + half_step,
                      (uint64_t)(number / (2 * half_step)) % 2 == 0};
}

/* Drops digits while the interval still holds a multiple of the next power of ten. False if one of
 * its ends is so near an integer that the scaling's own error could decide. */
static bool try_shorten(double number, interval range, int binary_exponent, decimal *shortest) {
    const double log10_of_2 = 0.30103, doubt = 1e-5;
    int shift = FLT_DECIMAL_DIG - (int)floor(binary_exponent * log10_of_2);
    double scale = scaled(1, shift), low = range.low * scale, high = range.high * scale;
    uint64_t below = (uint64_t)(low + doubt), most = (uint64_t)(high + doubt);
    if (low - (double)below < doubt || high - (double)most < doubt)
        return false;

    int dropped = 0;
    for (; most / 10 > below / 10; dropped++) {
        below /= 10;
        most /= 10;
    }
    uint64_t nearest = (uint64_t)rint(number * scale / powers_of_ten[dropped]);
    nearest = nearest <= below ? below + 1 : nearest > most ? most : nearest;
    *shortest = (decimal){.digits = nearest, .exponent = dropped - shift};
    return true;
}

static bool reads_back(decimal value, interval range) {
    char text[2 * LEAT_LONGEST_NUMBER],
        *end = stpcpy(leat_put_whole(text, value.digits, false), "e");
    *leat_put_whole(end, (uint64_t)abs(value.exponent), value.exponent < 0) = '\0';
    double read = strtod(text, NULL);
    return (read > range.low && read < range.high) ||
           (range.is_closed && (read == range.low || read == range.high));
}

static decimal round_to(double number, int digit_count) {
    char text[LEAT_LONGEST_NUMBER];
    const char *end = text + snprintf(text, sizeof text, "%#.*e", digit_count - 1, number);
    decimal value = {0};
    const char *point = scan_digits(text, end, false, &value);
    scan_exponent(scan_digits(point + 1, end, true, &value), end, &value);
    return value;
}

/* With more and more digits, until it reads back. A power of two has more room above it than below,
 * so the decimal after the nearest may do where that does not. */
static decimal shorten_slowly(double number, interval range, int digit_count) {
    int exponent;
    bool is_lopsided = frexp(number, &exponent) == 0.5;
    decimal value;
    locale_t previous = enter_c_locale();
    for (;; digit_count++) {
        value = round_to(number, digit_count);
        if (reads_back(value, range))
            break;
        value.digits++;
        if (is_lopsided && reads_back(value, range))
            break;
    }
    leave_c_locale(previous);
    return value;
}

static decimal shorten(double number, leat_float_format format) {
    decimal value = {0};
    if (number == 0)
        return value;

    int exponent;
    if (format.precision == DBL_MANT_DIG) {
        value = shorten_slowly(number, (interval){number, number, true},
                               number < DBL_MIN ? 1 : EXACT_DIGITS);
    } else {
        interval range = find_interval(number, format, &exponent);
        if (range.high < 0x1p10 && number == (double)(uint64_t)number && range.high - number < 1)
            value.digits = (uint64_t)number;
        else if (!try_shorten(number, range, exponent, &value))
            value = shorten_slowly(number, range, 1);
    }

    for (; value.digits % 10 == 0; value.digits /= 10)
        value.exponent++;
    return value;
}

static char *put_zeros(char *to, int count) {
    return (char *)memset(to, '0', (size_t)count) + count;
}

static char *put_decimal(char *to, decimal value) {
    char digits[LEAT_LONGEST_NUMBER];
    int count = (int)(leat_put_whole(digits, value.digits, false) - digits);
    int point = count + value.exponent; /* digits before it */

    if (point < -3 || point > EXACT_DIGITS + 1) {
        *to++ = digits[0];
        to = mempcpy(stpcpy(to, count > 1 ? "." : ""), digits + 1, (size_t)count - 1);
        to = stpcpy(stpcpy(to, point > 0 ? "e+" : "e-"), abs(point - 1) < 10 ? "0" : "");
        return leat_put_whole(to, (uint64_t)abs(point - 1), false);
    }
    if (point <= 0)
        return mempcpy(put_zeros(stpcpy(to, "0."), -point), digits, (size_t)count);
    if (point >= count)
        return stpcpy(put_zeros(mempcpy(to, digits, (size_t)count), point - count), ".0");
    to = stpcpy(mempcpy(to, digits, (size_t)point), ".");
    return mempcpy(to, digits + point, (size_t)(count - point));
}

char *leat_put_float(char *to, double number, leat_float_format format) {
    if (isnan(number))
        return stpcpy(to, "NaN");
    if (signbit(number))
        *to++ = '-';
    return isinf(number) ? stpcpy(to, "Infinity") : put_decimal(to, shorten(fabs(number), format));
}

leat_phrase leat_float_phrase(float number) {
    leat_phrase phrase;
    int digit_count = 1;
    locale_t previous = enter_c_locale();
    do {
        phrase.chars[0] = '\0';
        leat_phrase_append(&phrase, "%.*g", digit_count, (double)number);
    } while (digit_count++ < FLT_DECIMAL_DIG && (float)strtod(phrase.chars, NULL) != number);
    leave_c_locale(previous);

    if (!strpbrk(phrase.chars, ".en"))
        leat_phrase_append(&phrase, ".0");
    return phrase;
}
