/* The first rows of a CSV file, in cells; and which of them is its header. */
#ifndef LEAT_JOBS_TEXT_CSV_SAMPLE_H
#define LEAT_JOBS_TEXT_CSV_SAMPLE_H

#include "jobs/text/text_formats.h"
#include "jobs/tuning.h"

#define LEAT_HEADER_ADVICE "give the option \"header\""

typedef struct leat_sampled_row {
    leat_text_place place; /* before any blank rows above it */
    size_t offset, length; /* in the splitter's buffer */
    size_t line;
    bool is_comment; /* it follows "# ", as numpy.savetxt's header does */

    size_t first_cell, cell_count;
    size_t filled_count; /* of cells that are not empty */
    size_t used_count;   /* up to the last of those */
    size_t value_count;  /* of those that are not text; 0 in a comment */
} leat_sampled_row;

typedef struct leat_sample {
    leat_record_splitter *splitter;
    leat_sampled_row rows[LEAT_SAMPLED_ROWS + 1]; /* and after them, only a place */
    size_t row_count;
    size_t width; /* the usual number of cells */

    LEAT_LIST_OF(const char *) cells;
    leat_region region;
    bool is_out_of_memory;
} leat_sample;

/* Sets the splitter's delimiter. Deinit the sample whether or not this succeeds. */
leat_status leat_sample_init(leat_sample *sample, leat_record_splitter *splitter,
                             const leat_feed *feed, leat_error *error);
void leat_sample_deinit(leat_sample *sample);

/* Empty past the row's end. */
static inline const char *leat_sample_cell(const leat_sample *sample, size_t row, size_t column) {
    const leat_sampled_row *found = &sample->rows[row];
    return column < found->cell_count ? sample->cells.items[found->first_cell + column] : "";
}

bool leat_cell_is_number(const char *cell, char mark);
leat_content leat_cell_content(const char *cell);

/* Rows of the sample. What lies above both is a title. */
typedef struct leat_csv_start {
    size_t header; /* or LEAT_NONE */
    size_t first_record;
} leat_csv_start;

leat_status leat_csv_find_start(const leat_sample *sample, const leat_feed *feed,
                                leat_csv_start *start, leat_error *error);

#endif
