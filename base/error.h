/* Making errors and passing them up. */
#ifndef LEAT_BASE_ERROR_H
#define LEAT_BASE_ERROR_H

#include <leat/status.h>

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Returns from the calling function if `call` fails. */
#define LEAT_TRY(call)                                                                             \
    do {                                                                                           \
        leat_status tried = (call);                                                                \
        if (tried != LEAT_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

/* leat_error_set, with a result that compilers and analysers can see is `status`. */
#define LEAT_FAIL(error, status, ...) (leat_error_set(error, status, __VA_ARGS__), status)

static inline leat_status leat_out_of_memory(leat_error *error) {
    return LEAT_FAIL(error, LEAT_OUT_OF_MEMORY, "out of memory");
}

void leat_error_set_list(leat_error *error, leat_status status, const char *format,
                         va_list arguments) LEAT_PRINTF(3, 0);

/* Puts "context: " before the message that `error` holds. */
void leat_error_prefix(leat_error *error, const char *format, ...) LEAT_PRINTF(2, 3);

/* Fails with `cannot <action> "<path>": <reason>`, and the status that fits `errno_value`. */
leat_status leat_file_error(leat_error *error, int errno_value, const char *action,
                            const char *path);

/* Keeps the least of the numbers that several threads may offer. Relaxed. */
static inline void leat_lower_to(atomic_size_t *least, size_t number) {
    size_t seen = atomic_load_explicit(least, memory_order_relaxed);
    while (number < seen && !atomic_compare_exchange_weak_explicit(
                                least, &seen, number, memory_order_relaxed, memory_order_relaxed))
        continue;
}

/* Keeps the first of the errors that several threads may offer. Zero `taken` to start. */
typedef struct leat_first_error {
    atomic_bool taken; /* only a hint to other threads: read `error` once they have all finished */
    leat_error error;
} leat_first_error;

/* True for the one caller that is to fill `first->error`. */
static inline bool leat_first_error_claim(leat_first_error *first) {
    return !atomic_exchange_explicit(&first->taken, true, memory_order_relaxed);
}

/* Keeps a copy of `error` if it is the first, and returns its status. */
static inline leat_status leat_first_error_offer(leat_first_error *first, const leat_error *error) {
    if (leat_first_error_claim(first))
        first->error = *error;
    return error->status;
}

static inline bool leat_first_error_taken(const leat_first_error *first) {
    return atomic_load_explicit(&first->taken, memory_order_relaxed);
}

/* LEAT_OK, or the kept error, which is copied to `error`. */
leat_status leat_first_error_result(const leat_first_error *first, leat_error *error);

#endif
