#include "base/stack.h"

#include <pthread.h>
#include <stdint.h>

bool leat_stack_is_half_used(void) {
    static _Thread_local void *lowest; /* stacks grow down */
    static _Thread_local size_t size_bytes;

    pthread_attr_t attributes;
    if (!lowest && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size_bytes);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest < size_bytes / 2;
}
