/* What the model's file says of itself. */
#include "graph/ir/graph.h"

#include <leat/model.h>

const leat_metadata *leat_model_metadata(const leat_model *model) {
    return leat_model_graph(model)->metadata;
}
