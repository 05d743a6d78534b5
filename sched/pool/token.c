#include "base/alloc.h"
#include "base/error.h"
#include "base/handover.h"

#include <leat/sched.h>

struct leat_cancel_token {
    atomic_bool is_cancelled;
};

leat_status leat_cancel_token_create(leat_cancel_token **token, leat_error *error) {
    *token = leat_alloc_lines(1, sizeof **token); /* all workers read it, so it shares no line */
    return *token ? LEAT_OK : leat_out_of_memory(error);
}

void leat_cancel_token_destroy(leat_cancel_token *token) {
    leat_free(token);
}

void leat_cancel_token_cancel(leat_cancel_token *token) {
    leat_hand_over(token);
    atomic_store(&token->is_cancelled, true);
}

bool leat_cancel_token_is_cancelled(const leat_cancel_token *token) {
    if (!atomic_load(&token->is_cancelled))
        return false;
    leat_take_over(token);
    return true;
}
