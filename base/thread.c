#include "base/thread.h"

#include "base/sizes.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

bool leat_thread_try_start(pthread_t *handle, void *(*function)(void *), void *context) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < LEAT_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);

    sigset_t callers;
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    int failure = pthread_create(handle, NULL, function, context);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return !failure;
}

size_t leat_current_numa_node(void) {
    unsigned node = 0;
    syscall(SYS_getcpu, NULL, &node, NULL);
    return node;
}
