/* A dense layer whose weights are in a file of their own. */
#ifndef LEAT_GRAPH_EDIT_DENSE_H
#define LEAT_GRAPH_EDIT_DENSE_H

#include "graph/edit/splice.h"

/* `path` is as leat_job_model_options says of its layers, and becomes one of the graph's files.
 * After a failure it gives `value`. */
leat_value *leat_splice_dense(leat_splice *splice, leat_value *value, const char *path);

#endif
