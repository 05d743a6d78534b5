/* Keeping strings, sequences and optionals from the operators that would take their pointers for
 * numbers, or make up pointers of their own. */
#ifndef LEAT_KERNELS_INDIRECT_H
#define LEAT_KERNELS_INDIRECT_H

#include "kernels/op.h"

/* Refuses an input or an output of a type that the operator knows nothing of. `role` says which. */
leat_status leat_check_indirect(const leat_op *op, const char *role, size_t index, leat_dtype dtype,
                                leat_error *error);

#endif
