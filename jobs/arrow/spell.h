/* Arrow values as text. */
#ifndef LEAT_JOBS_ARROW_SPELL_H
#define LEAT_JOBS_ARROW_SPELL_H

#include "jobs/arrow/column.h"

/* Appends the value as JSON. A type that JSON lacks becomes a string, as docs/reference/tables.md
 * lists. */
void leat_arrow_spell(leat_arrow_column column, size_t index, leat_text *text);

/* Every digit of a decimal that is not null, such as "-12.50". */
leat_phrase leat_arrow_decimal_phrase(leat_arrow_column column, size_t index);

#endif
