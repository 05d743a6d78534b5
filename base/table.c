#include "base/table.h"

#include "base/alloc.h"

#include <stdint.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 16
};

typedef struct leat_table_entry {
    const void *key;
    size_t key_bytes;
    void *item; /* NULL in a vacant entry */
} entry;

/* FNV-1a, folded so that the low bits depend on the high ones. */
static size_t hash_bytes(const unsigned char *bytes, size_t count) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3U;
    return (size_t)(hash ^ hash >> 32);
}

/* The key's entry, or the vacant one where it belongs. */
static entry *probe(const leat_table *table, const void *key, size_t key_bytes) {
    for (size_t i = hash_bytes(key, key_bytes);; i++) {
        entry *at = &table->entries[i & (table->capacity - 1)];
        if (!at->item)
            return at;
        if (at->key_bytes == key_bytes && (key_bytes == 0 || memcmp(at->key, key, key_bytes) == 0))
            return at;
    }
}

static bool grow(leat_table *table) {
    leat_table grown = {.capacity = table->capacity ? table->capacity * 2 : FIRST_CAPACITY,
                        .count = table->count};
    grown.entries = leat_alloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return false;

    for (size_t i = 0; i < table->capacity; i++) {
        const entry *old = &table->entries[i];
        if (old->item)
            *probe(&grown, old->key, old->key_bytes) = *old;
    }
    leat_free(table->entries);
    *table = grown;
    return true;
}

void *leat_table_find(const leat_table *table, const void *key, size_t key_bytes) {
    return table->count > 0 ? probe(table, key, key_bytes)->item : NULL;
}

bool leat_table_put(leat_table *table, const void *key, size_t key_bytes, void *item) {
    if (table->count * 2 >= table->capacity && !grow(table))
        return false;

    entry *at = probe(table, key, key_bytes);
    table->count += !at->item;
    *at = (entry){key, key_bytes, item};
    return true;
}

void leat_table_deinit(leat_table *table) {
    leat_free(table->entries);
    *table = (leat_table){0};
}
