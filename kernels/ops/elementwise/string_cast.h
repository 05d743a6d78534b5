/* What Cast does between strings and other types. */
#ifndef LEAT_KERNELS_OPS_ELEMENTWISE_STRING_CAST_H
#define LEAT_KERNELS_OPS_ELEMENTWISE_STRING_CAST_H

#include "kernels/op.h"

/* Converts the elements in `span`. One of the arrays is of strings; they may share their bytes. */
leat_status leat_cast_strings(const leat_work *work, const leat_array *from, const leat_array *to,
                              leat_span span);

#endif
