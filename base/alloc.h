/* The one way to the heap, so that tests can count allocations and make them fail.
 * Each function gives NULL when memory runs out or the size overflows, but not for a size of 0. */
#ifndef LEAT_BASE_ALLOC_H
#define LEAT_BASE_ALLOC_H

#include <stdbool.h>
#include <stddef.h>

/* Zero-filled. */
void *leat_alloc(size_t count, size_t item_bytes);

/* Asks for huge pages wherever a whole one fits. They fault in many times faster, and spare the
 * TLB. */
void leat_advise_huge_pages(void *memory, size_t size_bytes);

/* Uninitialised, aligned to 128 bytes, as TVM's functions want, and so advised. */
void *leat_alloc_aligned(size_t size_bytes);

/* Zero-filled, and aligned to a cache line. */
void *leat_alloc_lines(size_t count, size_t item_bytes);

char *leat_copy_string(const char *string);

void leat_free(void *memory);

/* Frees it, and first gives its whole pages back to the system: the C library may keep them for
 * this thread alone, where nothing can trim them. */
void leat_free_pages(void *memory, size_t size_bytes);

/* Makes room for `count` items in a growing array, given by the address of its pointer. New items
 * are uninitialised. On failure the array is as it was. */
bool leat_reserve(void *array_address, size_t *capacity, size_t count, size_t item_bytes);

/* Asked before each allocation, from any thread; false refuses it. NULL removes the hook. */
typedef bool leat_alloc_hook(size_t size_bytes);
void leat_set_alloc_hook(leat_alloc_hook *hook);

#endif
