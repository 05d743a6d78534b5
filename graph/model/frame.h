/* Users' frames from the inside: values by number. The memory of a run is in worker frames instead.
 */
#ifndef LEAT_GRAPH_MODEL_FRAME_H
#define LEAT_GRAPH_MODEL_FRAME_H

#include "graph/model/version.h"

typedef struct leat_frame_slot {
    leat_tensor *tensor; /* for a weight, only once it has been asked for */
    leat_slot_mode mode;
} leat_frame_slot;

struct leat_frame {
    leat_graph *graph;
    leat_weight_set *weights; /* NULL for the graph's own */
    bool has_weights;
    leat_frame_slot slots[];
};

/* Makes those the weights in its slots. */
void leat_frame_bind_weights(leat_frame *frame, leat_weight_set *weights);

#endif
