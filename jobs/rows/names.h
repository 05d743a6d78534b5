/* Names of columns, as people spell them. Two names match if they are the same but for case, spaces
 * around them, and a space or a hyphen for an underscore. */
#ifndef LEAT_JOBS_ROWS_NAMES_H
#define LEAT_JOBS_ROWS_NAMES_H

#include "base/region.h"
#include "base/table.h"

/* A zeroed one is empty. Once it is made, any thread may read it. */
typedef struct leat_names {
    leat_table exact, loose;
    leat_region region;
} leat_names;

/* The first two columns that answer to a name. */
typedef struct leat_namesakes {
    size_t first, second; /* the second may be SIZE_MAX */
} leat_namesakes;

void leat_names_deinit(leat_names *names);

/* The name is borrowed. False when memory runs out. */
bool leat_names_add(leat_names *names, const char *name, size_t length, size_t column);

/* Those that have exactly that name, or else those that match it; or NULL. */
const leat_namesakes *leat_names_find(const leat_names *names, const char *name, size_t length);

bool leat_names_match(const char *name, size_t length, const char *wanted);

/* A copy in lower case, with underscores for spaces and hyphens. NULL when memory runs out. */
const char *leat_plain_name(leat_region *region, const char *name, size_t length);

/* The number in a column called NAME_3, NAME3, NAME.3 or NAME[3]; else SIZE_MAX. */
size_t leat_name_number(const char *column, const char *name);

/* The same for any NAME. */
typedef struct leat_numbered_name {
    const char *stem; /* all that comes before the number */
    size_t stem_length;
    size_t number;
} leat_numbered_name;

leat_numbered_name leat_split_name(const char *column);

/* Whether its number only follows a decimal point, as in q0.25. */
bool leat_is_fraction(leat_numbered_name name);

/* Whether people would call an identifier so, or the answer that a model is to give. */
bool leat_is_no_feature(const char *column);

#endif
