/* Moving through the text of a graph. White space is allowed between any two tokens. */
#ifndef LEAT_GRAPH_FORMATS_TEXT_SCANNER_H
#define LEAT_GRAPH_FORMATS_TEXT_SCANNER_H

#include "graph/ir/graph.h"

#define LEAT_WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LEAT_TARGET_CHARACTERS LEAT_WORD_CHARACTERS ".:-"

typedef struct leat_scanner {
    leat_graph *graph;
    const char *start; /* UTF-8, terminated */
    const char *at;
    leat_error *error;
} leat_scanner;

/* Moves past white space, and gives the place of the next token. */
const char *leat_scan_ahead(leat_scanner *scan);

/* Takes `token` if it comes next. The second fails if it does not. */
bool leat_scan_try(leat_scanner *scan, const char *token);
leat_status leat_scan_expect(leat_scanner *scan, const char *token);

/* Takes one or more of `characters`, into the graph's region. `what` is for the message. */
leat_status leat_scan_span(leat_scanner *scan, const char *characters, const char *what,
                           const char **text);

/* Fails with what comes next, and what was expected instead. */
leat_status leat_scan_refuse(leat_scanner *scan, const char *expected);

/* Puts the line and column of `place` before the message of a failure, and returns `status`. */
leat_status leat_scan_blame(const leat_scanner *scan, const char *place, leat_status status);

/* A string, a list or an atom other than None. `*spelling` is how to print it. */
leat_status leat_scan_literal(leat_scanner *scan, leat_attribute *attribute, const char **spelling);

#endif
