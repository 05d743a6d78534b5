/* Many small allocations with one lifetime. A zeroed region is empty. For one thread at a time. */
#ifndef LEAT_BASE_REGION_H
#define LEAT_BASE_REGION_H

#include <stddef.h>

typedef struct leat_region {
    struct leat_region_block *newest;
    size_t total_bytes;
} leat_region;

/* Zero-filled and aligned for any scalar; NULL when memory runs out. */
void *leat_region_alloc(leat_region *region, size_t count, size_t item_bytes);

void *leat_region_copy(leat_region *region, const void *items, size_t count, size_t item_bytes);

/* A terminated copy of `length` characters. */
char *leat_region_string(leat_region *region, const char *text, size_t length);

/* Frees everything, and leaves the region empty. */
void leat_region_deinit(leat_region *region);

#endif
