/* Cuts text into records without parsing them. This is the serial part of reading, so it looks at
 * as little as it can. Blank records are passed over, unless it is told to keep them. */
#ifndef LEAT_JOBS_TEXT_RECORD_SPLITTER_H
#define LEAT_JOBS_TEXT_RECORD_SPLITTER_H

#include "jobs/text/text_reader.h"

typedef enum leat_syntax {
    LEAT_SYNTAX_LINES,
    LEAT_SYNTAX_ROWS,        /* lines, but a quoted cell may hold several */
    LEAT_SYNTAX_JSON_VALUES, /* one after the other, each on any number of lines */
    LEAT_SYNTAX_JSON_ARRAY,  /* the same within brackets, the first of which has been passed */
} leat_syntax;

/* A row of delimiters alone is how pandas writes a record whose values are all missing, and how a
 * spreadsheet writes a row that is not in use. Where it is given, it is a cut of no length. */
typedef enum leat_empty_rows {
    LEAT_EMPTY_ROWS_PASSED,   /* no record could look so */
    LEAT_EMPTY_ROWS_DOUBTFUL, /* each may be either */
    LEAT_EMPTY_ROWS_PLACED,   /* so may the last; but the others hold later records in place */
    LEAT_EMPTY_ROWS_BLANK,    /* with one column they are blank lines: doubtful, but for the last */
} leat_empty_rows;

typedef struct leat_text_place {
    size_t offset, line;
} leat_text_place;

/* A zeroed one is closed. */
typedef struct leat_record_splitter {
    leat_text_reader reader;
    leat_syntax syntax;
    const char *delimiters; /* of rows */
    char line_end;

    leat_text buffer;
    leat_text_place next; /* where the next record, or the space before it, starts */
    bool keeps_all;       /* while it is set, `next` may be moved back to any earlier place */
    bool has_closed;      /* the array */

    bool keeps_blanks;
    bool doubts_totals; /* a last row that is labelled so */
    leat_empty_rows empty_rows;
    size_t empty_count, empty_line; /* of those that are yet to be given; the line of the first */
    bool has_passed_empty_rows;     /* and found what follows them, which is at `next` */
    bool are_last;                  /* nothing does */

    /* How far the next record has been looked through. */
    struct leat_cut_state {
        size_t searched, scanned; /* from `next` */
        size_t opening;           /* likewise, of a row's quote that may yet be closed */
        size_t line_count, depth;
        bool is_quoted, is_escaped;
    } state;
} leat_record_splitter;

typedef struct leat_cut {
    const char *chars; /* until the next call */
    size_t length;
    size_t line;
    bool is_doubtful; /* it may be no record: an empty row, or else one of totals */
} leat_cut;

/* Reads the start of the text, up to its first line's end. Close it whether or not this succeeds.
 */
leat_status leat_record_splitter_open(leat_record_splitter *splitter, const leat_source *source,
                                      const leat_job_watch *watch, leat_error *error);
void leat_record_splitter_close(leat_record_splitter *splitter);

/* LEAT_END if there is no more; LEAT_PENDING if it would have to wait, and may not. */
leat_status leat_record_splitter_next(leat_record_splitter *splitter, bool may_wait, leat_cut *cut,
                                      leat_error *error);

void leat_record_splitter_move(leat_record_splitter *splitter, leat_text_place place);

/* Tells JSON Lines from one array of records, each of which has `record_rank` axes. */
void leat_record_splitter_choose_json(leat_record_splitter *splitter, int record_rank);

/* The first character that is not white space, or 0. */
char leat_record_splitter_first_character(const leat_record_splitter *splitter);

#endif
