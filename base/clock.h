/* Monotonic time. */
#ifndef LEAT_BASE_CLOCK_H
#define LEAT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum {
    LEAT_NS_PER_SECOND = 1000000000
};

static inline uint64_t leat_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * LEAT_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

#endif
