/* Numbers as text, with a decimal point whatever the process's locale. */
#ifndef LEAT_BASE_NUMBER_H
#define LEAT_BASE_NUMBER_H

#include "base/text.h"

#include <stdint.h>

/* False unless all of `text` is one number; "inf" and "nan" are. */
bool leat_parse_double(const char *text, double *number);

/* A number as it was written. */
typedef struct leat_number {
    double real;     /* the nearest */
    bool is_whole;   /* exactly `magnitude`, with the sign of `real`; as "3.0" and "3e2" are */
    bool is_integer; /* it has no point and no exponent */
    uint64_t magnitude;
} leat_number;

/* Reads a decimal number, or NaN, Inf or Infinity in any case, and gives its end; NULL if there is
 * none, or it is beyond a double's range. `mark` is the decimal mark. */
const char *leat_scan_number(const char *start, const char *end, char mark, leat_number *number);

/* The widths of a binary format. */
typedef struct leat_float_format {
    int precision;      /* bits of the significand, with the hidden one */
    int least_exponent; /* of a normal number, as frexp gives it */
} leat_float_format;

enum {
    LEAT_LONGEST_NUMBER = 32 /* that these write */
};

/* These give the end of what they wrote, which is unterminated. A float is the shortest that reads
 * back as the same in its format, spelt as Python's json module would. */
char *leat_put_float(char *to, double number, leat_float_format format);
char *leat_put_whole(char *to, uint64_t magnitude, bool is_negative);

/* The shortest that reads back as the same float, and does not look like an integer. */
leat_phrase leat_float_phrase(float number);

#endif
