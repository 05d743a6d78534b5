/* Showing AddressSanitizer the ends of what Leat carves out of larger allocations. In any other
 * build these do nothing. */
#ifndef LEAT_BASE_POISON_H
#define LEAT_BASE_POISON_H

#include <stddef.h>

#if defined(__SANITIZE_ADDRESS__)
#define LEAT_HAS_ASAN 1
#elif defined(__has_feature)
#define LEAT_HAS_ASAN __has_feature(address_sanitizer)
#else
#define LEAT_HAS_ASAN 0
#endif

#if LEAT_HAS_ASAN
#include <sanitizer/asan_interface.h>
#define LEAT_POISON(memory, size_bytes) __asan_poison_memory_region(memory, size_bytes)
#define LEAT_UNPOISON(memory, size_bytes) __asan_unpoison_memory_region(memory, size_bytes)
#else
#define LEAT_POISON(memory, size_bytes) ((void)(memory), (void)(size_bytes))
#define LEAT_UNPOISON(memory, size_bytes) ((void)(memory), (void)(size_bytes))
#endif

enum {
    LEAT_POISON_GAP_BYTES = LEAT_HAS_ASAN ? 16 : 0 /* to leave after each piece */
};

#endif
