/* Telling a user which name they may have meant. */
#ifndef LEAT_BASE_SPELLING_H
#define LEAT_BASE_SPELLING_H

#include "base/text.h"

/* The names that would have done. Set `given`, and zero the rest. */
typedef struct leat_choices {
    const char *given;
    const char *nearest; /* borrowed; NULL while none is close */
    size_t distance;
    leat_phrase list;
} leat_choices;

void leat_choices_add(leat_choices *choices, const char *name);

/* Such as `expected "ids", "mask"`, or `did you mean "mask"?`. */
leat_phrase leat_choices_phrase(const leat_choices *choices);

/* Adds to a list such as `"ids", "mask"`. */
void leat_list_name(leat_phrase *list, const char *name);

#endif
