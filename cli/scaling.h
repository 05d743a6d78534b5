/* `leat bench --scaling`: the speed on 1, 2, 4, ... workers. */
#ifndef LEAT_CLI_SCALING_H
#define LEAT_CLI_SCALING_H

#include "cli/command.h"
#include "cli/timing.h"

/* The benchmark's model has the most workers. One more at a time is loaded, for each lower count.
 */
leat_status measure_scaling(const cli_request *request, benchmark bench, leat_error *error);

#endif
