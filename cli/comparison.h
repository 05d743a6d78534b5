/* What a lower precision gains and costs. */
#ifndef LEAT_CLI_COMPARISON_H
#define LEAT_CLI_COMPARISON_H

#include "cli/command.h"
#include "cli/timing.h"

/* Loads the model again in float32, and prints the speed-up and each output's error beside it. The
 * benchmark has been warmed up. */
leat_status compare_with_float32(const cli_request *request, const benchmark *bench,
                                 leat_error *error);

#endif
