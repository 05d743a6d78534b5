/* What the threads of the soak test do. Any wrong result or unexpected failure ends the process. */
#ifndef LEAT_TESTS_RELIABILITY_SOAK_ACTIONS_H
#define LEAT_TESTS_RELIABILITY_SOAK_ACTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SOAK_THREAD_COUNT = 16
};

typedef struct soak_thread {
    size_t index;
    uint64_t seed;
    bool may_fork;
} soak_thread;

/* Writes the specimens into the current folder, loads them, and works out the right results. */
void soak_begin(void);
void soak_end(void);

/* One action at random, on one model at random. */
void soak_step(soak_thread *thread);

void soak_trim_all(void);
void soak_print_counts(void);

#endif
