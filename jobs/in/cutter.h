/* Cuts text into records without parsing them. This is the serial part of reading, so it looks at
 * as little as it can. Blank records are passed over, unless it is told to keep them. */
#ifndef LEAT_JOBS_IN_CUTTER_H
#define LEAT_JOBS_IN_CUTTER_H

#include "jobs/in/inflow.h"

typedef enum leat_syntax {
    LEAT_SYNTAX_LINES,
    LEAT_SYNTAX_ROWS,        /* lines, but a quoted cell may hold several */
    LEAT_SYNTAX_JSON_VALUES, /* one after the other, each on any number of lines */
    LEAT_SYNTAX_JSON_ARRAY,  /* the same within brackets, the first of which has been passed */
} leat_syntax;

typedef struct leat_text_place {
    size_t offset, line;
} leat_text_place;

/* A zeroed one is closed. */
typedef struct leat_cutter {
    leat_inflow inflow;
    leat_syntax syntax;
    const char *delimiters; /* of rows */
    char line_end;

    leat_text buffer;
    leat_text_place next; /* where the next record, or the space before it, starts */
    bool keeps_all;       /* while it is set, `next` may be moved back to any earlier place */
    bool has_closed;      /* the array */

    bool keeps_blanks;

    /* If it is set, a row of delimiters alone is a record of no length, unless none follows. */
    bool gives_empty_rows;
    size_t empty_count, empty_line; /* of those that are yet to be given; the line of the first */
    bool has_passed_empty_rows;     /* and found a record, which is at `next` */

    /* How far the next record has been looked through. */
    struct leat_cut_state {
        size_t searched, scanned; /* from `next` */
        size_t line_count, depth;
        bool is_quoted, is_escaped;
    } state;
} leat_cutter;

typedef struct leat_cut {
    const char *chars; /* until the next call */
    size_t length;
    size_t line;
} leat_cut;

/* Reads the start of the text, up to its first line's end. Close it whether or not this succeeds.
 */
leat_status leat_cutter_open(leat_cutter *cutter, const leat_source *source,
                             const leat_job_watch *watch, leat_error *error);
void leat_cutter_close(leat_cutter *cutter);

/* LEAT_END if there is no more; LEAT_PENDING if it would have to wait, and may not. */
leat_status leat_cutter_next(leat_cutter *cutter, bool may_wait, leat_cut *cut, leat_error *error);

void leat_cutter_move(leat_cutter *cutter, leat_text_place place);

/* Tells JSON Lines from one array of records, each of which has `record_rank` axes. */
void leat_cutter_choose_json(leat_cutter *cutter, int record_rank);

/* The first character that is not white space, or 0. */
char leat_cutter_first_character(const leat_cutter *cutter);

static inline bool leat_is_space(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

#endif
