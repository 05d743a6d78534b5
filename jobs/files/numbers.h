/* Elements of arrays as text. */
#ifndef LEAT_JOBS_FILES_NUMBERS_H
#define LEAT_JOBS_FILES_NUMBERS_H

#include "base/number.h"
#include "devices/dtype.h"

/* Writes LEAT_LONGEST_NUMBER bytes at most, as JSON would have it, and gives their end. */
char *leat_put_element(char *to, leat_dtype dtype, const void *elements, size_t index);

#endif
