/* A model from the inside: a recipe, and the version of the weights that new runs get. */
#ifndef LEAT_GRAPH_MODEL_MODEL_H
#define LEAT_GRAPH_MODEL_MODEL_H

#include "graph/run/runner.h"

#include <leat/model.h>

struct leat_model {
    leat_recipe recipe;
    leat_precision asked_precision; /* the recipe has the one that the CPU allows */
    const char *warning;            /* after its graph's; or NULL */
    leat_pool *pool;
    leat_frame_limits frame_limits;
    leat_region region;
    leat_port *inputs, *outputs;
    leat_table inputs_by_name;

    leat_lock lock; /* for taking a reference to the version, and for replacing it */
    struct leat_model_version *version;

    /* Where its calls meet: see batch/queue.h. The first call sets it, with release order. */
    _Atomic(leat_shared *) queue;
};

#endif
