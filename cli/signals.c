#include "cli/signals.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    /* timeout(1) and other wrappers signal both the process and its group, so a signal that comes
     * again this soon is the same request. */
    ECHO_MS = 100,

    MS_PER_SECOND = 1000,
    NS_PER_MS = 1000000,
};

/* Never destroyed, since a handler may be running on any thread at any time. */
static leat_cancel_token *signal_token;

/* When each first came, or 0. */
static _Atomic int64_t sigint_ms, sigterm_ms;

/* Never 0. */
static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1 + (int64_t)now.tv_sec * MS_PER_SECOND + now.tv_nsec / NS_PER_MS;
}

static bool is_second_request(int number) {
    int64_t now = now_ms(), first = 0;
    if (!atomic_compare_exchange_strong(number == SIGINT ? &sigint_ms : &sigterm_ms, &first, now))
        return now - first > ECHO_MS;
    return atomic_load(number == SIGINT ? &sigterm_ms : &sigint_ms) != 0;
}

static void on_signal(int number) {
    if (is_second_request(number)) {
        signal(number, SIG_DFL);
        raise(number);
    }
    leat_cancel_token_cancel(signal_token);
}

static void catch_unless_ignored(int number) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, inherited;
    sigemptyset(&action.sa_mask);
    if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

leat_status cancel_on_signals(const leat_cancel_token **token, leat_error *error) {
    leat_status status = leat_cancel_token_create(&signal_token, error);
    if (status != LEAT_OK)
        return status;

    catch_unless_ignored(SIGINT);
    catch_unless_ignored(SIGTERM);
    *token = signal_token;
    return LEAT_OK;
}

const char *caught_signal(void) {
    if (atomic_load(&sigint_ms) != 0)
        return "SIGINT";
    return atomic_load(&sigterm_ms) != 0 ? "SIGTERM" : NULL;
}

/* A pipe shows that as an error, and a socket as a hang-up. */
void end_if_reader_has_left(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};
    if (poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP))
        raise(SIGPIPE);
}
