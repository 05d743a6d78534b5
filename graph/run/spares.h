/* The memory of outputs that their callers have released, kept for the next run's. The C library
 * would give it back to the system, and a decoder would then spend longer on faulting its caches in
 * at each step than on computing them. At most one block is kept for each output.
 *
 * Any thread may call these, and release the tensors, which may outlast the runner. */
#ifndef LEAT_GRAPH_RUN_SPARES_H
#define LEAT_GRAPH_RUN_SPARES_H

#include "devices/tensor.h"

typedef struct leat_spares leat_spares;

/* NULL when memory runs out. */
leat_spares *leat_spares_create(size_t output_count, size_t most_bytes);

/* Accepts NULL. */
void leat_spares_destroy(leat_spares *spares);

/* As leat_tensor_create, with the type and shape of `like`. */
leat_status leat_spares_make_output(leat_spares *spares, size_t output, const leat_array *like,
                                    leat_tensor **tensor, leat_error *error);

size_t leat_spares_bytes(const leat_spares *spares);
void leat_spares_trim(leat_spares *spares);

#endif
