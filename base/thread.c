#include "base/thread.h"

#include "base/sizes.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool try_start_deaf(pthread_t *handle, const pthread_attr_t *attributes,
                           void *(*function)(void *), void *context) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < LEAT_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    sigset_t callers;
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    int failure = pthread_create(handle, attributes, function, context);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return !failure;
}

bool leat_thread_try_start(pthread_t *handle, size_t stack_bytes, void *(*function)(void *),
                           void *context) {
    if (stack_bytes == 0)
        return try_start_deaf(handle, NULL, function, context);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool has_started = pthread_attr_setstacksize(&attributes, stack_bytes) == 0 &&
                       try_start_deaf(handle, &attributes, function, context);
    pthread_attr_destroy(&attributes);
    return has_started;
}

size_t leat_current_numa_node(void) {
    unsigned node = 0;
    syscall(SYS_getcpu, NULL, &node, NULL);
    return node;
}
