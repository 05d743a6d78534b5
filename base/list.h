/* Growing arrays. A zeroed one is empty; free its `items` with leat_free. */
#ifndef LEAT_BASE_LIST_H
#define LEAT_BASE_LIST_H

#include "base/alloc.h"

#define LEAT_LIST_OF(type)                                                                         \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): it is a type */                        \
        size_t count, capacity;                                                                    \
    }

/* False when memory runs out. `list` is evaluated several times. */
#define LEAT_APPEND(list, item)                                                                    \
    (leat_reserve(&(list).items, &(list).capacity, (list).count + 1, sizeof *(list).items) &&      \
     ((list).items[(list).count++] = (item), true))

#endif
