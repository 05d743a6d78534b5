/* A hash table from byte strings to pointers. A zeroed table is empty. Keys are borrowed. */
#ifndef LEAT_BASE_TABLE_H
#define LEAT_BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct leat_table {
    struct leat_table_entry *entries;
    size_t capacity; /* 0 or a power of two */
    size_t count;
} leat_table;

/* NULL if the key is absent. */
void *leat_table_find(const leat_table *table, const void *key, size_t key_bytes);

/* Adds the key, or replaces its item, which must not be NULL. False when memory runs out. */
bool leat_table_put(leat_table *table, const void *key, size_t key_bytes, void *item);

/* Leaves the table empty. */
void leat_table_deinit(leat_table *table);

#endif
