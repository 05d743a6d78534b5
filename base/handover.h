/* Showing ThreadSanitizer the order that Leat's atomics give, in a program that is built with it
 * while Leat is not. Without these it would take each hand-over between threads for a race.
 *
 * In other programs they cost a branch. Where Leat itself is built with it they do nothing, so that
 * the atomics are what is checked. */
#ifndef LEAT_BASE_HANDOVER_H
#define LEAT_BASE_HANDOVER_H

#if defined(__SANITIZE_THREAD__)
#define LEAT_HAS_TSAN 1
#elif defined(__has_feature)
#define LEAT_HAS_TSAN __has_feature(thread_sanitizer)
#else
#define LEAT_HAS_TSAN 0
#endif

/* NULL unless the program has the sanitizer's library. */
void __tsan_release(void *key) __attribute__((weak, visibility("default")));
void __tsan_acquire(void *key) __attribute__((weak, visibility("default")));

/* Just before an atomic release. `key` is any address that the two sides agree on. */
static inline void leat_hand_over(const volatile void *key) {
    if (!LEAT_HAS_TSAN && __builtin_expect(__tsan_release != 0, 0))
        __tsan_release((void *)key);
}

/* Just after the acquire that pairs with it. */
static inline void leat_take_over(const volatile void *key) {
    if (!LEAT_HAS_TSAN && __builtin_expect(__tsan_acquire != 0, 0))
        __tsan_acquire((void *)key);
}

/* For an object that is published through an atomic pointer: around the value that is stored, and
 * around the one that is loaded. Both give their argument, which may be NULL. */
static inline void *leat_handed_over(void *object) {
    if (object)
        leat_hand_over(object);
    return object;
}

static inline void *leat_taken_over(void *object) {
    if (object)
        leat_take_over(object);
    return object;
}

#endif
