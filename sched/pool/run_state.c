#include "sched/pool/run_state.h"

#include "base/alloc.h"
#include "base/clock.h"

#include <string.h>

enum {
    /* A message that is longer gets no more names of outer tasks, which would push out its cause.
     */
    LONGEST_NESTED_MESSAGE = LEAT_ERROR_CAPACITY / 4
};

/* ---- The halted parts of a family. While there is none above a run, it need not look at its
 * parents; so a failure unwinds from any depth in linear time. ---- */

#define ONE_PART ((uint64_t)1 << 32)

static void count_halted_part(const leat_run *part) {
    leat_run *root = leat_run_root(part);
    uint64_t parts = atomic_load(&root->halted_parts), wanted;
    do {
        bool is_highest = parts < ONE_PART || part->level < (uint32_t)parts;
        wanted = (parts / ONE_PART + 1) * ONE_PART + (is_highest ? part->level : (uint32_t)parts);
    } while (!atomic_compare_exchange_weak(&root->halted_parts, &parts, wanted));
    atomic_fetch_or(&root->scope.state, LEAT_RUN_PART_HALTED);
}

static void discount_halted_part(const leat_run *part) {
    atomic_fetch_sub(&leat_run_root(part)->halted_parts, ONE_PART);
}

static const leat_run *find_halted_parent(const leat_run *run) {
    uint64_t parts = atomic_load(&leat_run_root(run)->halted_parts);
    while (parts >= ONE_PART && run->level > (uint32_t)parts) {
        run = run->parent;
        if (leat_run_state(run) & LEAT_RUN_HALTED)
            return run;
    }
    return NULL;
}

/* ---- Causes ---- */

/* Adds `cause` if it is the first, and `effect` in any case. Gives the state from before. A part is
 * counted beforehand, since its keeper may close it as soon as the state has changed. */
static unsigned add_cause(leat_run *run, unsigned cause, unsigned effect) {
    unsigned state = atomic_load(&run->scope.state);
    bool is_counted = run->parent && effect & ~state & LEAT_RUN_HALTED;
    if (is_counted)
        count_halted_part(run);

    leat_hand_over(&run->scope.state);
    while (!(state & LEAT_RUN_SETTLED)) {
        unsigned wanted = state | effect | (state & LEAT_RUN_CAUSES ? 0 : cause);
        if (wanted == state || atomic_compare_exchange_weak(&run->scope.state, &state, wanted))
            break;
    }

    if (is_counted && state & (LEAT_RUN_HALTED | LEAT_RUN_SETTLED))
        discount_halted_part(run);
    return state;
}

static bool is_first_cause(unsigned state_before) {
    return !(state_before & (LEAT_RUN_CAUSES | LEAT_RUN_SETTLED));
}

bool leat_run_halt(leat_run *run, unsigned cause) {
    return is_first_cause(add_cause(run, cause, LEAT_RUN_HALTED));
}

bool leat_run_cancel(leat_run *run) {
    unsigned state = add_cause(run, LEAT_RUN_CANCELLED | LEAT_RUN_EXCUSED, LEAT_RUN_HALTED);
    return !(state & LEAT_RUN_SETTLED);
}

/* ---- Failures ---- */

static bool try_claim_failure(leat_run *run, leat_status status) {
    unsigned effect = run->options.keep_going ? 0 : LEAT_RUN_HALTED;
    leat_run_is_halted(run); /* a token or a deadline may have come first, unnoticed */
    if (!is_first_cause(add_cause(run, LEAT_RUN_FAILED, effect)))
        return false;

    run->failure_status = leat_as_failure(status);
    return true;
}

static void name_task(leat_failure *failure, const leat_task_note *note) {
    if (failure && note)
        leat_error_prefix(&failure->error, "task %s", leat_task_label(note).chars);
}

bool leat_run_fail(leat_run *run, const leat_task_note *note, leat_status status,
                   const char *message) {
    if (!try_claim_failure(run, status))
        return false;

    if (!run->failure)
        run->failure = leat_alloc(1, sizeof *run->failure);
    if (run->failure)
        leat_error_set(&run->failure->error, run->failure_status, "%s",
                       message ? message : leat_status_name(status));
    name_task(run->failure, note);
    return true;
}

void leat_run_keep_cause(leat_run *run, bool is_first, leat_cause cause) {
    if (is_first && run->failure)
        run->failure->cause = cause;
    else if (cause.object)
        cause.drop(cause.object);
}

void leat_run_adopt_failure(leat_run *run, const leat_task_note *note, leat_run *part) {
    const char *message;
    leat_status status = leat_run_outcome(part, &message);
    if (!(leat_run_state(part) & LEAT_RUN_FAILED)) {
        leat_run_fail(run, note, status, message);
        return;
    }
    if (!try_claim_failure(run, status))
        return;

    leat_failure *unused = run->failure;
    run->failure = part->failure;
    part->failure = unused;
    if (run->failure && strlen(run->failure->error.message) < LONGEST_NESTED_MESSAGE)
        name_task(run->failure, note);
}

/* ---- Halting with others ---- */

/* As the parts of a halted run are to report it. */
static unsigned cause_for_parts(const leat_run *halted) {
    return leat_run_state(halted) & LEAT_RUN_TIMED_OUT ? LEAT_RUN_TIMED_OUT : LEAT_RUN_CANCELLED;
}

static bool has_cancelled_token(const leat_run *run) {
    for (run = run->with_token; run; run = run->parent ? run->parent->with_token : NULL)
        if (leat_cancel_token_is_cancelled(run->options.cancel_token))
            return true;
    return false;
}

/* The runs in between are halted too, so that none of them has to climb again. */
static bool try_halt_with_parent(leat_run *run) {
    const leat_run *halted = find_halted_parent(run);
    for (; halted && run != halted; run = run->parent)
        leat_run_halt(run, cause_for_parts(halted));
    return halted != NULL;
}

bool leat_run_is_halted(leat_run *run) {
    const leat_run *root = leat_run_root(run);
    if (leat_run_state(run) & LEAT_RUN_HALTED)
        leat_take_over(&run->scope.state);
    else if (leat_run_state(root) & LEAT_RUN_HALTED)
        leat_run_halt(run, cause_for_parts(root));
    else if (has_cancelled_token(run))
        leat_run_halt(run, LEAT_RUN_CANCELLED);
    else if (run->deadline_ns != LEAT_NEVER && leat_now_ns() > run->deadline_ns)
        leat_run_halt(run, LEAT_RUN_TIMED_OUT);
    else
        return leat_run_state(root) & LEAT_RUN_PART_HALTED && try_halt_with_parent(run);
    return true;
}

bool leat_run_family_may_be_halted(leat_run *run) {
    return leat_run_is_halted(run) || atomic_load(&leat_run_root(run)->halted_parts) >= ONE_PART;
}

/* ---- Afterwards ---- */

const char leat_stall_message[] =
    "every thread of the pool is waiting or out of stack, and no other can be had; let tasks "
    "follow the runs that they need instead of waiting";

leat_status leat_run_outcome(const leat_run *run, const char **message) {
    run = leat_run_origin(run);
    switch (leat_run_state(run) & LEAT_RUN_CAUSES) {
    case LEAT_RUN_FAILED:
        *message = run->failure ? run->failure->error.message : "a task failed, and memory ran out";
        return run->failure_status;
    case LEAT_RUN_CANCELLED:
        *message = "the run was cancelled";
        return LEAT_CANCELLED;
    case LEAT_RUN_TIMED_OUT:
        *message = "the run's deadline passed";
        return LEAT_TIMED_OUT;
    case LEAT_RUN_TOO_DEEP:
        *message =
            "tasks wait within tasks more deeply than the stacks of the pool's threads allow";
        return LEAT_UNSUPPORTED;
    case LEAT_RUN_STALLED:
        *message = leat_stall_message;
        return LEAT_FAILED;
    default:
        *message = NULL;
        return LEAT_OK;
    }
}

static void drop_cause(leat_failure *failure) {
    if (!failure || !failure->cause.object)
        return;
    failure->cause.drop(failure->cause.object);
    failure->cause = (leat_cause){0};
}

void leat_run_forget_trouble(leat_run *run) {
    if (run->parent && leat_run_state(run) & LEAT_RUN_HALTED)
        discount_halted_part(run);
    drop_cause(run->failure);
}

void leat_run_clear(void *record) {
    leat_run *run = record;
    drop_cause(run->failure);
    leat_free(run->failure);
    leat_free(run->backlogs);
    if (run->has_many_leaders)
        leat_free(run->order.leaders.many);
    leat_order_forget_followers(&run->order);
}
