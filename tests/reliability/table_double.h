/* A job's hook for tables, in place of pyarrow. Any file holds the same rows, and the rows that are
 * written become JSON. */
#ifndef LEAT_TESTS_RELIABILITY_TABLE_DOUBLE_H
#define LEAT_TESTS_RELIABILITY_TABLE_DOUBLE_H

#include <leat/arrow.h>

/* "id" is a dictionary, and "x" has lists of that width, but for one that is too short. There is
 * one double at a time. */
leat_job_tables table_double_init(int row_count, int width, int bad_row);
void table_double_deinit(void);

#endif
