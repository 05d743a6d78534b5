/* Running a job as a command does: with its display, its signals and its advice. */
#ifndef LEAT_CLI_JOB_H
#define LEAT_CLI_JOB_H

#include "cli/command.h"

/* `job` is the request's, with what the command has added. */
leat_status run_job(const cli_request *request, leat_model *model, leat_job_options job,
                    cli_outcome *outcome);

#endif
