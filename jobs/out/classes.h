/* The classes that a classifier's scores are for. They need not be 0, 1, 2 and so on. */
#ifndef LEAT_JOBS_OUT_CLASSES_H
#define LEAT_JOBS_OUT_CLASSES_H

#include "graph/model/model.h"

/* Gives a vector of them, for the caller to release; or NULL, if the graph does not show that the
 * output has such scores. */
leat_status leat_find_classes(const leat_model *model, size_t output, leat_tensor **classes,
                              leat_error *error);

#endif
