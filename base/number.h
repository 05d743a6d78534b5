/* Numbers as text, with a decimal point whatever the process's locale. */
#ifndef LEAT_BASE_NUMBER_H
#define LEAT_BASE_NUMBER_H

#include "base/text.h"

/* False unless all of `text` is one number; "inf" and "nan" are. */
bool leat_parse_double(const char *text, double *number);

/* The shortest that reads back as the same float, and does not look like an integer. */
leat_phrase leat_float_phrase(float number);

#endif
