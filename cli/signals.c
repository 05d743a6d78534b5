#include "cli/signals.h"

#include <signal.h>
#include <stdatomic.h>

/* Never destroyed, since a handler may be running on any thread at any time. */
static leat_cancel_token *signal_token;
static atomic_int first_signal;

static void on_signal(int number) {
    int none = 0;
    if (atomic_compare_exchange_strong(&first_signal, &none, number)) {
        leat_cancel_token_cancel(signal_token);
        return;
    }
    signal(number, SIG_DFL);
    raise(number);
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
    int number = atomic_load(&first_signal);
    if (number == 0)
        return NULL;
    return number == SIGINT ? "SIGINT" : "SIGTERM";
}
