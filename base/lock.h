/* Mutexes that survive fork: all are taken before it and released after it, in parent and child.
 * That is free of deadlock only because no thread holds two at once, nor makes or destroys one
 * while it holds another. */
#ifndef LEAT_BASE_LOCK_H
#define LEAT_BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>

typedef struct leat_lock {
    pthread_mutex_t mutex;
    struct leat_lock *previous, *next; /* in the process's list, whose own lock guards them */
    bool is_initialised;
} leat_lock;

/* False, for good, if the C library had no memory for the handlers. Locks still work, but no fork
 * is noticed. */
bool leat_locks_survive_fork(void);

void leat_lock_init(leat_lock *lock);

/* Accepts a zeroed lock that was never initialised. */
void leat_lock_deinit(leat_lock *lock);

static inline void leat_lock_acquire(leat_lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

static inline void leat_lock_release(leat_lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

extern unsigned leat_fork_count; /* written only where there is one thread */

/* Changes in the child of each fork, where all threads but one have vanished. */
static inline unsigned leat_fork_generation(void) {
    return leat_fork_count;
}

#endif
