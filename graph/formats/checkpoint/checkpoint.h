/* A checkpoint as transformers saves it: config.json, with its weights in .safetensors files. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_CHECKPOINT_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_CHECKPOINT_H

#include "graph/ir/graph.h"

#define LEAT_CHECKPOINT_CONFIG "config.json"

/* `weights_path` is one file that has all the weights, or NULL for those beside the config.
 * Messages name the file that is at fault. */
leat_status leat_read_checkpoint(leat_graph *graph, const char *config_path,
                                 const char *weights_path, leat_error *error);

#endif
