/* The labels of an output that ZipMap makes. The passes drop that node, but the source keeps it. */
#include "graph/model/model.h"

#include "graph/ir/node.h"

const leat_array *leat_model_output_labels(const leat_model *model, size_t index) {
    if (index >= model->recipe.outputs.count)
        return NULL;

    const leat_node *node = model->recipe.outputs.items[index].value->producer;
    while (leat_node_is(node, "Identity"))
        node = node->inputs[0]->producer;
    return leat_node_is(node, "ZipMap") ? node->params : NULL;
}
