#include "base/alloc.h"

#include "base/poison.h"
#include "base/sizes.h"

#include <leat/status.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Beyond any address space in use. Refusing it here leaves room to add a few sizes unchecked. */
#define LARGEST_BYTES (SIZE_MAX >> 16 | UINT32_MAX >> 1)

enum {
    FIRST_CAPACITY = 8,
    ALIGNMENT = 2 * LEAT_CACHE_LINE,
    HUGE_PAGE_BYTES = 2 << 20
};

static _Atomic(leat_alloc_hook *) current_hook;

void leat_set_alloc_hook(leat_alloc_hook *hook) {
    atomic_store_explicit(&current_hook, hook, memory_order_release);
}

static bool allowed(size_t size_bytes) {
    leat_alloc_hook *hook = atomic_load_explicit(&current_hook, memory_order_acquire);
    return size_bytes <= LARGEST_BYTES && (!hook || hook(size_bytes));
}

void *leat_alloc(size_t count, size_t item_bytes) {
    size_t size_bytes = leat_max_size(leat_saturating_mul(count, item_bytes), 1);
    return allowed(size_bytes) ? calloc(1, size_bytes) : NULL;
}

void leat_advise_huge_pages(void *memory, size_t size_bytes) {
    size_t head_bytes = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (size_bytes >= head_bytes + HUGE_PAGE_BYTES)
        madvise((char *)memory + head_bytes,
                (size_bytes - head_bytes) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

void *leat_alloc_aligned(size_t size_bytes) {
    size_t whole_bytes = leat_round_up(leat_max_size(size_bytes, 1), ALIGNMENT);
    char *memory = allowed(whole_bytes) ? aligned_alloc(ALIGNMENT, whole_bytes) : NULL;
    if (!memory)
        return NULL;

    leat_advise_huge_pages(memory, whole_bytes);
    LEAT_POISON(memory + size_bytes, whole_bytes - size_bytes);
    return memory;
}

void *leat_alloc_lines(size_t count, size_t item_bytes) {
    size_t size_bytes = leat_saturating_mul(count, item_bytes);
    void *memory = leat_alloc_aligned(size_bytes);
    return memory ? memset(memory, 0, size_bytes) : NULL;
}

char *leat_copy_string(const char *string) {
    size_t size_bytes = strlen(string) + 1;
    char *copy = leat_alloc(size_bytes, 1);
    return copy ? memcpy(copy, string, size_bytes) : NULL;
}

void leat_free(void *memory) {
    free(memory);
}

void leat_free_pages(void *memory, size_t size_bytes) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t head_bytes = -(uintptr_t)memory % page_bytes;
    if (size_bytes >= head_bytes + page_bytes)
        madvise((char *)memory + head_bytes, (size_bytes - head_bytes) / page_bytes * page_bytes,
                MADV_DONTNEED);
    free(memory);
}

void leat_string_free(char *string) {
    leat_free(string);
}

bool leat_reserve(void *array_address, size_t *capacity, size_t count, size_t item_bytes) {
    if (count <= *capacity)
        return true;

    size_t grown = leat_max_size(leat_max_size(count, FIRST_CAPACITY), *capacity * 2);
    size_t size_bytes = leat_max_size(leat_saturating_mul(grown, item_bytes), 1);
    void *array;
    memcpy(&array, array_address, sizeof array);
    array = allowed(size_bytes) ? realloc(array, size_bytes) : NULL;
    if (!array)
        return false;

    memcpy(array_address, &array, sizeof array);
    *capacity = grown;
    return true;
}
