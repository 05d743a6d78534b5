/* The two ways to wait: spinning for a bounded time, and sleeping on a futex. */
#ifndef LEAT_SCHED_MACHINE_PARK_H
#define LEAT_SCHED_MACHINE_PARK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Zero all but `yields` to start. */
typedef struct leat_spin {
    bool yields; /* to other threads, because there are more of them than CPUs */
    uint64_t deadline_ns;
} leat_spin;

/* Pauses for a moment. False once LEAT_SPIN_NS have passed since the first call. */
bool leat_spin_again(leat_spin *spin);

/* Touches no shared memory meanwhile. */
void leat_spin_for(uint64_t duration_ns);

/* Where one thread sleeps. A zeroed parker is ready for use. */
typedef struct leat_parker {
    atomic_uint state;
} leat_parker;

/* Returns after leat_unpark, which may have come first, and sees what its caller wrote. */
void leat_park(leat_parker *parker);

/* The same until a time of leat_now_ns. False if that came first; a leat_unpark that comes later is
 * then kept for the next leat_park. */
bool leat_park_until(leat_parker *parker, uint64_t deadline_ns);

/* Any thread, once for each leat_park. The parker may be gone before this returns. */
void leat_unpark(leat_parker *parker);

/* Makes the present or the next leat_park_until give false early, unless it is unparked. The parker
 * must outlast the call. */
void leat_nudge(leat_parker *parker);

#endif
