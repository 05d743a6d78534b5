/* A model from the inside: its source graph, the program compiled from it, and what runs that. */
#ifndef LEAT_GRAPH_MODEL_H
#define LEAT_GRAPH_MODEL_H

#include "graph/run/runner.h"

#include <leat/model.h>

struct leat_model {
    leat_graph *source;
    leat_program *program;
    leat_pool *pool;
    leat_runner runner;
    leat_port *inputs, *outputs;
};

struct leat_profile {
    const leat_model *model;
    leat_step_time times[];
};

/* Takes the graph, whether or not it succeeds. */
leat_status leat_model_create(leat_graph *source, const leat_model_options *options,
                              leat_model **model, leat_error *error);

#endif
