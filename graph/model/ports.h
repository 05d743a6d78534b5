/* A model's inputs and outputs as users see them, and checking what they give against that. */
#ifndef LEAT_GRAPH_MODEL_PORTS_H
#define LEAT_GRAPH_MODEL_PORTS_H

#include "graph/model/model.h"

/* Fills in the model's ports. `program` is NULL if it has yet to be compiled. */
leat_status leat_ports_describe(leat_model *model, const leat_program *program, leat_error *error);

/* Whether they hold for a program that has other weights. */
leat_status leat_ports_check(const leat_model *model, const leat_program *program,
                             leat_error *error);

/* Refuses a model that does not declare its inputs' shapes, which say what a mask trims. */
leat_status leat_ports_allow_mask(const leat_model *model, leat_error *error);

/* Such as "int64 [batch, length]". */
leat_phrase leat_port_phrase(const leat_port *port);

enum {
    LEAT_INLINE_INPUTS = 32
};

/* A run's inputs in the model's order. Usually they fit inline, and the run allocates nothing. */
typedef struct leat_arguments {
    leat_array *arrays;
    leat_array inline_arrays[LEAT_INLINE_INPUTS];
} leat_arguments;

/* Checks names, types and shapes. Deinit the arguments whether or not this succeeds. */
leat_status leat_arguments_init(leat_arguments *arguments, const leat_model *model,
                                const leat_named_tensor *inputs, size_t input_count,
                                leat_error *error);
void leat_arguments_deinit(leat_arguments *arguments);

/* The same in three steps. The first gives that many zeroed arrays, and the second fills those that
 * are named; one that is left zeroed is missing. */
leat_status leat_arguments_reserve(leat_arguments *arguments, size_t count, leat_error *error);
leat_status leat_ports_arrange(leat_array *arrays, const leat_model *model,
                               const leat_named_tensor *inputs, size_t input_count,
                               leat_error *error);
leat_status leat_ports_check_inputs(const leat_model *model, const leat_array *arrays,
                                    leat_error *error);

/* The same, and refuses too inputs that give one name two sizes. */
leat_status leat_ports_check_tied_inputs(const leat_model *model, const leat_array *arrays,
                                         leat_error *error);

/* Names two such sizes before the message of a failure that they may have caused. */
void leat_ports_blame_ties(const leat_model *model, const leat_array *arrays, leat_status status,
                           leat_error *error);

#endif
