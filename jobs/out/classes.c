#include "jobs/out/classes.h"

#include "graph/ir/constant.h"
#include "graph/ir/node.h"

#include <string.h>

enum {
    MOST_STEPS_BACK = 16 /* from an output; converters take a few, and each looks at every node */
};

/* What converters put between scores and probabilities. */
static bool keeps_columns(const leat_node *node) {
    return leat_node_is_any(node, (const char *const[]){"Identity", "Cast", "Normalizer", "Softmax",
                                                        "Sigmoid", "Exp", "Add", "Sub", "Mul",
                                                        "Div", NULL});
}

static bool is_classifier(const leat_node *node) {
    return leat_node_is_any(
        node,
        (const char *const[]){"LinearClassifier", "TreeEnsembleClassifier", "SVMClassifier", NULL});
}

/* The node that lists the classes of a value's columns, or NULL. Without probabilities an SVM
 * scores pairs of classes, and a later Concat joins each class's votes. */
static const leat_node *find_lister(const leat_value *value) {
    const leat_node *node = value->producer;
    if (leat_node_is(node, "ZipMap"))
        return node;
    if (is_classifier(node) && value != node->outputs[0])
        return leat_node_is(node, "SVMClassifier") && !leat_node_attribute(node, "prob_a") ? NULL
                                                                                           : node;
    if (!leat_node_is(node, "Concat"))
        return NULL;
    while (node && !leat_node_is(node, "SVMClassifier"))
        node = node->previous;
    return node;
}

static leat_status copy_listed(const leat_node *node, leat_tensor **classes, leat_error *error) {
    for (const leat_attribute *list = node->attributes;
         list < node->attributes + node->attribute_count; list++) {
        leat_array array = {.rank = 1};
        if (list->kind == LEAT_ATTRIBUTE_INTS)
            array = (leat_array){(void *)list->ints.items, list->ints.count, LEAT_INT64, .rank = 1};
        if (list->kind == LEAT_ATTRIBUTE_STRINGS)
            array = (leat_array){(void *)list->strings.items, list->strings.count, LEAT_STRING,
                                 .rank = 1};
        array.dims[0] = (int64_t)array.count;
        if (array.count > 0 && strncmp(list->name, "classlabels", strlen("classlabels")) == 0)
            return leat_tensor_of_array(&array, classes, error);
    }
    return LEAT_OK;
}

/* The constant from which the label is picked, by the place of the value's highest column. */
static const leat_value *find_picked(const leat_graph *graph, const leat_value *value) {
    LEAT_FOR_EACH_NODE (node, graph) {
        if (!leat_node_is(node, "ArrayFeatureExtractor") || !leat_is_constant(node->inputs[0]))
            continue;
        const leat_node *place = node->inputs[1]->producer;
        if (leat_node_is(place, "ArgMax") && place->inputs[0] == value)
            return node->inputs[0];
    }
    return NULL;
}

leat_status leat_find_classes(const leat_model *model, size_t output, leat_tensor **classes,
                              leat_error *error) {
    const leat_value *value = model->recipe.outputs.items[output].value;
    *classes = NULL;
    for (int step = 0; step < MOST_STEPS_BACK && value->producer; step++) {
        const leat_value *picked = find_picked(model->recipe.source, value);
        if (picked)
            return leat_constant_fetch(picked, classes, error);

        const leat_node *lister = find_lister(value);
        if (lister)
            return copy_listed(lister, classes, error);
        if (!keeps_columns(value->producer))
            break;
        value = value->producer->inputs[0];
    }
    return LEAT_OK;
}
