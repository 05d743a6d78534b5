/* What the command leaves to the program that it is a part of. The plain one is main.c. That of the
 * Python package has the hub, tokenizers, Pillow and pyarrow to call on. */
#ifndef LEAT_CLI_HOST_H
#define LEAT_CLI_HOST_H

#include "cli/command.h"

#include <leat/arrow.h>

/* A model, with what turns texts or pictures into its inputs and its outputs into results. */
typedef struct cli_task {
    leat_model *model;
    const leat_job_encoder *encoder;
    const leat_job_decoder *decoder; /* one of these two is NULL */
    const char *output_name;
    const char *settings; /* for the user to read */
} cli_task;

/* All that these give is borrowed until the command ends. Only the main thread calls them. */
typedef struct cli_host {
    /* Gives the file that the request's MODEL stands for, and gets ready for its plugins. */
    leat_status (*find_model)(const cli_request *request, const char **path, leat_error *error);

    leat_status (*load_task)(const cli_request *request, cli_task *task, leat_error *error);

    /* It gives NULL if it reads and writes none. */
    leat_status (*find_tables)(const cli_request *request, const leat_model *model,
                               const leat_job_tables **tables, leat_error *error);
} cli_host;

/* `words` follow the program's name, and end with NULL. They are reordered and cut. It takes over
 * the process's signals, so call it once. */
exit_status cli_main(char **words, const cli_host *host);

#endif
