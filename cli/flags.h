/* Reading a command line. */
#ifndef LEAT_CLI_FLAGS_H
#define LEAT_CLI_FLAGS_H

#include "cli/command.h"

/* Reads the words after the command's name, which end with NULL. Flags and operands may come in
 * any order, and "--" ends the flags. The words are reordered and cut, and `request` keeps them.
 * It starts zeroed, but for its host. Whatever the result, deinit it. */
leat_status parse_request(const cli_command *command, char **words, cli_request *request,
                          leat_error *error);
void request_deinit(cli_request *request);

/* A line of help for each flag that the command takes. */
void print_flags(const cli_command *command);

/* Prints a message to standard error. Where the library names an option, as in `the option
 * "keep_going"`, this gives its flag. */
void print_with_flags(const char *message);

#endif
