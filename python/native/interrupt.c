/* Ctrl-C during a run. Python's handler only leaves a note for the main thread, which is busy
 * computing; so for the length of that thread's run, a handler in front of it cancels the run. */
#include "python/native/native.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Only the main thread writes these three, and only while the handler is not in place. */
static struct sigaction displaced;
static leat_cancel_token *token;     /* kept from run to run, until it is cancelled */
static leat_cancel_token *run_token; /* that one, or the caller's */

/* Whoever takes this from true to false decides whether the run was interrupted. */
static atomic_bool is_armed;
static atomic_bool has_cancelled; /* the handler that took it is done with the token */

static void cancel_run(int number, siginfo_t *info, void *context) {
    if (displaced.sa_flags & SA_SIGINFO)
        displaced.sa_sigaction(number, info, context);
    else
        displaced.sa_handler(number);

    if (atomic_exchange(&is_armed, false)) {
        leat_cancel_token_cancel(run_token);
        has_cancelled = true;
    }
}

/* ---- The main thread, which alone runs Python's handlers ---- */

static _Thread_local enum {
    NOT_ASKED,
    MAIN,
    OTHER
} thread_kind;

static bool is_main_thread(void) {
    if (thread_kind == NOT_ASKED)
        thread_kind = syscall(SYS_gettid) == getpid() ? MAIN : OTHER;
    return thread_kind == MAIN;
}

/* Any thread that forks is the child's main one, and the parent's may have been in a run. */
static void start_child(void) {
    thread_kind = MAIN;
    token = NULL;
    has_cancelled = false;
    if (atomic_exchange(&is_armed, false))
        sigaction(SIGINT, &displaced, NULL);
}

bool leat_py_interrupt_init(void) {
    if (pthread_atfork(NULL, NULL, start_child) == 0)
        return true;
    PyErr_NoMemory();
    return false;
}

/* ---- Around a run ---- */

const leat_cancel_token *leat_py_interrupt_arm(leat_cancel_token *own) {
    struct sigaction present;
    if (!is_main_thread() || sigaction(SIGINT, NULL, &present) != 0 ||
        present.sa_handler == SIG_DFL || present.sa_handler == SIG_IGN)
        return NULL;
    if (!own && !token && leat_cancel_token_create(&token, NULL) != LEAT_OK)
        return NULL;

    run_token = own ? own : token;
    if (present.sa_sigaction != cancel_run)
        displaced = present;
    present.sa_sigaction = cancel_run;
    present.sa_flags |= SA_SIGINFO;
    atomic_store(&is_armed, true);
    sigaction(SIGINT, &present, NULL);
    return run_token;
}

bool leat_py_interrupt_disarm(const leat_cancel_token *armed) {
    if (!armed)
        return false;

    sigaction(SIGINT, &displaced, NULL);
    if (atomic_exchange(&is_armed, false))
        return false;

    while (!has_cancelled) /* by a handler on another thread */
        sched_yield();
    has_cancelled = false;
    if (armed == token) {
        leat_cancel_token_destroy(token);
        token = NULL;
    }
    return true;
}
