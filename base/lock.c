#include "base/lock.h"

#include <stddef.h>

/* The head of the ring of all locks; its own mutex guards the ring. */
static leat_lock ring = {PTHREAD_MUTEX_INITIALIZER, &ring, &ring, true};
static pthread_once_t handlers_once = PTHREAD_ONCE_INIT;
static bool has_handlers;

unsigned leat_fork_count;

static void acquire_all(void) {
    leat_lock_acquire(&ring);
    for (leat_lock *lock = ring.next; lock != &ring; lock = lock->next)
        leat_lock_acquire(lock);
}

static void release_all(void) {
    for (leat_lock *lock = ring.next; lock != &ring; lock = lock->next)
        leat_lock_release(lock);
    leat_lock_release(&ring);
}

static void enter_child(void) {
    leat_fork_count++;
    release_all();
}

static void install_handlers(void) {
    has_handlers = pthread_atfork(acquire_all, release_all, enter_child) == 0;
}

bool leat_locks_survive_fork(void) {
    pthread_once(&handlers_once, install_handlers);
    return has_handlers;
}

void leat_lock_init(leat_lock *lock) {
    pthread_once(&handlers_once, install_handlers);
    pthread_mutex_init(&lock->mutex, NULL);
    lock->is_initialised = true;

    leat_lock_acquire(&ring);
    lock->previous = &ring;
    lock->next = ring.next;
    ring.next->previous = lock;
    ring.next = lock;
    leat_lock_release(&ring);
}

void leat_lock_deinit(leat_lock *lock) {
    if (!lock->is_initialised)
        return;

    leat_lock_acquire(&ring);
    lock->previous->next = lock->next;
    lock->next->previous = lock->previous;
    leat_lock_release(&ring);

    lock->is_initialised = false;
    pthread_mutex_destroy(&lock->mutex);
}
