/* A checkpoint's tensors by name, whichever of its .safetensors files they lie in. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_FILES_SHARDS_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_FILES_SHARDS_H

#include "graph/formats/safetensors/header.h"
#include "graph/ir/graph.h"

typedef struct leat_saved_tensor {
    const leat_safetensors *shard;
    const cJSON *entry; /* its `string` is the tensor's name */
    bool is_taken;
} leat_saved_tensor;

/* A zeroed one is empty. */
typedef struct leat_shards {
    LEAT_LIST_OF(leat_safetensors *) headers;
    LEAT_LIST_OF(leat_saved_tensor *) tensors;
    leat_table by_name;
    leat_region region;
} leat_shards;

/* These add the tensors of one file, or of all that an index lists. The files become the graph's.
 */
leat_status leat_shards_add_file(leat_shards *shards, leat_graph *graph, const char *path,
                                 leat_error *error);
leat_status leat_shards_add_index(leat_shards *shards, leat_graph *graph, const char *path,
                                  leat_error *error);

/* NULL if there is none. */
leat_saved_tensor *leat_shards_find(const leat_shards *shards, const char *name);

void leat_shards_deinit(leat_shards *shards);

#endif
