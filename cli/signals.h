/* Turning SIGINT and SIGTERM into a request to stop, and a closed pipe into SIGPIPE. */
#ifndef LEAT_CLI_SIGNALS_H
#define LEAT_CLI_SIGNALS_H

#include <leat/leat.h>

/* The first of either signal cancels `*token`, which lasts as long as the process; the second
 * kills. A signal that the process was started ignoring stays ignored. Call it once. */
leat_status cancel_on_signals(const leat_cancel_token **token, leat_error *error);

/* "SIGINT" or "SIGTERM", or NULL if none has come. */
const char *caught_signal(void);

/* If standard output has lost its reader, raises the SIGPIPE that the library holds back, so that
 * the command ends as any filter does. It returns if that signal is ignored. */
void end_if_reader_has_left(void);

#endif
