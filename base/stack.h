/* The calling thread's stack, which grows down. */
#ifndef LEAT_BASE_STACK_H
#define LEAT_BASE_STACK_H

#include <stddef.h>
#include <stdint.h>

typedef struct leat_stack {
    uintptr_t lowest;
    size_t size_bytes; /* 0 where the system does not tell */
} leat_stack;

/* A thread's first call may be slow. A coroutine's frames lie outside it. */
leat_stack leat_thread_stack(void);

static inline uintptr_t leat_stack_position(void) {
    return (uintptr_t)__builtin_frame_address(0);
}

#endif
