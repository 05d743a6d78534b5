/* Made-up inputs, for a command that is given none. */
#ifndef LEAT_CLI_SAMPLES_H
#define LEAT_CLI_SAMPLES_H

#include "cli/command.h"

enum {
    RECORDS_PER_WORKER = 16
};

/* The request's files; or, if it names none, a tensor for each input of the model, with free
 * dimensions as --dim sets them and elements uninitialised. */
leat_status gather_inputs(const cli_request *request, const leat_model *model, leat_bundle **inputs,
                          leat_error *error);

/* Sets every integer and bool to `whole`, and floats to fixed random values in [0.5, 1), where
 * roots, logarithms and quotients all exist. */
void fill_samples(const leat_bundle *inputs, uint8_t whole);

#endif
