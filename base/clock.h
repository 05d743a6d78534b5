/* Monotonic time. */
#ifndef LEAT_BASE_CLOCK_H
#define LEAT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum {
    LEAT_NS_PER_SECOND = 1000000000
};

static inline uint64_t leat_read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * LEAT_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t leat_now_ns(void) {
    return leat_read_clock(CLOCK_MONOTONIC);
}

/* Several times quicker to read, but it moves only every few milliseconds. */
static inline uint64_t leat_coarse_ns(void) {
    return leat_read_clock(CLOCK_MONOTONIC_COARSE);
}

#define LEAT_NEVER UINT64_MAX

/* The time `seconds` from now: LEAT_NEVER if that is centuries off, and now if it is negative. */
static inline uint64_t leat_ns_from_now(double seconds) {
    double ns = seconds * LEAT_NS_PER_SECOND;
    if (ns >= (double)INT64_MAX)
        return LEAT_NEVER;
    return leat_now_ns() + (ns > 0 ? (uint64_t)ns : 0);
}

#endif
