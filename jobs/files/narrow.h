/* Giving numbers the element type of an input, unless that would change them. */
#ifndef LEAT_JOBS_FILES_NARROW_H
#define LEAT_JOBS_FILES_NARROW_H

#include "base/number.h"
#include "devices/tensor.h"

/* Converts all, and gives the index of the first element that changed, or their count. Rounding
 * float64 to a finite float32 is no change. */
size_t leat_narrow(leat_dtype to, void *output, leat_dtype from, const void *input, size_t count);

/* Fails for that element of `input`. */
leat_status leat_refuse_narrowing(const char *name, leat_dtype to, leat_dtype from,
                                  const void *input, size_t index, leat_error *error);

/* A written number may be rounded to any type of float. False if it does not fit. */
bool leat_narrow_number(leat_dtype to, void *output, const leat_number *number);

#endif
