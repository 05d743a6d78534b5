/* JSON Lines, CSV and plain lines. Each has a survey of a file's first records, which fills a
 * layout and leaves the splitter at the first record; and a parser for the records of a chunk. */
#ifndef LEAT_JOBS_TEXT_TEXT_FORMATS_H
#define LEAT_JOBS_TEXT_TEXT_FORMATS_H

#include "jobs/text/assembly.h"
#include "jobs/text/record_splitter.h"

#define LEAT_ANY_DELIMITER "\t;|,"

/* Excel reads, and some programs write, a first line such as "sep=;". */
#define LEAT_DELIMITER_STATEMENT "sep="

/* `earlier`, which may be NULL, is of the first shard. A file without records gives no fields. */
leat_status leat_json_survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                             leat_record_splitter *splitter, leat_error *error);
leat_status leat_csv_survey(leat_layout *layout, const leat_feed *feed, const leat_layout *earlier,
                            leat_record_splitter *splitter, leat_error *error);
leat_status leat_prose_survey(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, leat_record_splitter *splitter,
                              leat_error *error);
leat_status leat_lines_survey(leat_layout *layout, const leat_feed *feed,
                              const leat_layout *earlier, leat_record_splitter *splitter,
                              leat_error *error);

leat_status leat_json_parse(leat_assembly *assembly, leat_error *error);
leat_status leat_csv_parse(leat_assembly *assembly, leat_error *error);
leat_status leat_lines_parse(leat_assembly *assembly, leat_error *error);

/* Tells the splitter which rows might be no records, among columns that have been assigned. */
void leat_csv_expect_records(leat_record_splitter *splitter, const leat_layout *layout);

/* Calls `visit` for each cell of a row. The parser is libcsv's, and any will do that was set up by
 * leat_csv_begin; free it with csv_free. False when memory runs out. */
struct csv_parser;
typedef void leat_cell_fn(void *cell, size_t length, void *context);
void leat_csv_begin(struct csv_parser *parser, char delimiter);
bool leat_csv_split(struct csv_parser *parser, const char *row, size_t length, leat_cell_fn *visit,
                    void *context);

#endif
