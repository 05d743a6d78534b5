/* What a lower precision gains and costs. */
#ifndef LEAT_CLI_COMPARISON_H
#define LEAT_CLI_COMPARISON_H

#include "cli/command.h"
#include "cli/timing.h"

/* Prints a table of speed and error, with a row for float32 and one for the benchmark's precision,
 * or for each precision if the request is for all. The benchmark has been warmed up. */
leat_status compare_precisions(const cli_request *request, const benchmark *bench,
                               leat_error *error);

#endif
