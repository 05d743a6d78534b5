#include "base/stack.h"

#include <pthread.h>

leat_stack leat_thread_stack(void) {
    static _Thread_local void *lowest;
    static _Thread_local size_t size_bytes;

    pthread_attr_t attributes;
    if (!lowest && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size_bytes);
        pthread_attr_destroy(&attributes);
    }
    return (leat_stack){(uintptr_t)lowest, size_bytes};
}
