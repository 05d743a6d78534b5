#ifndef LEAT_GRAPH_PASSES_FUSE_LOOKUP_H
#define LEAT_GRAPH_PASSES_FUSE_LOOKUP_H

#include "graph/passes/bytes.h"

/* What a Quantize would make of `floats`, as a Lookup, if each of them depends on one byte of one
 * value alone; otherwise NULL. */
leat_value *leat_try_as_lookup(leat_editor *editor, leat_value *floats,
                               leat_quantization quantization);

#endif
