#include "sched/machine/park.h"

#include "base/clock.h"
#include "base/handover.h"
#include "sched/tuning.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__) || defined(__i386__)
#define PAUSE_INSTRUCTION "pause"
#elif defined(__aarch64__)
#define PAUSE_INSTRUCTION "isb" /* "yield" takes no time on most cores */
#else
#define PAUSE_INSTRUCTION ""
#endif

bool leat_spin_again(leat_spin *spin) {
    uint64_t now_ns = leat_now_ns();
    if (spin->deadline_ns == 0)
        spin->deadline_ns = now_ns + LEAT_SPIN_NS;
    if (now_ns >= spin->deadline_ns)
        return false;

    if (spin->yields)
        sched_yield();
    for (int i = 0; i < LEAT_SPIN_PAUSES; i++)
        __asm__ volatile(PAUSE_INSTRUCTION);
    return true;
}

void leat_spin_for(uint64_t duration_ns) {
    leat_spin spin = {.deadline_ns = leat_now_ns() + duration_ns};
    while (leat_spin_again(&spin))
        continue;
}

enum {
    AWAKE,
    ASLEEP,
    CALLED,
    NUDGED
};

bool leat_park_until(leat_parker *parker, uint64_t deadline_ns) {
    struct timespec deadline = {(time_t)(deadline_ns / LEAT_NS_PER_SECOND),
                                (long)(deadline_ns % LEAT_NS_PER_SECOND)};
    bool is_timed = deadline_ns != LEAT_NEVER;

    unsigned state = AWAKE;
    atomic_compare_exchange_strong(&parker->state, &state, ASLEEP);
    while (atomic_load(&parker->state) == ASLEEP && !(is_timed && leat_now_ns() >= deadline_ns))
        syscall(SYS_futex, &parker->state, FUTEX_WAIT_BITSET_PRIVATE, ASLEEP,
                is_timed ? &deadline : NULL, NULL, FUTEX_BITSET_MATCH_ANY);
    if (atomic_exchange(&parker->state, AWAKE) != CALLED)
        return false;
    leat_take_over(parker);
    return true;
}

void leat_park(leat_parker *parker) {
    leat_park_until(parker, LEAT_NEVER);
}

/* The kernel uses the address only as a key, and every futex's user bears a stray wake-up. */
static void wake(leat_parker *parker) {
    syscall(SYS_futex, &parker->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

void leat_unpark(leat_parker *parker) {
    leat_hand_over(parker);
    if (atomic_exchange(&parker->state, CALLED) == ASLEEP)
        wake(parker);
}

void leat_nudge(leat_parker *parker) {
    unsigned state = atomic_load(&parker->state);
    while (state != CALLED && !atomic_compare_exchange_weak(&parker->state, &state, NUDGED))
        continue;
    if (state == ASLEEP)
        wake(parker);
}
