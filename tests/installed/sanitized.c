/* For ThreadSanitizer, against an installed library: the scheduler's random programs, or with an
 * argument a true race between two tasks. */
#include "tests/sched/mix.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

static int unguarded;

/* Relaxed, so that meeting gives no order. */
static leat_status race(leat_task *task, void *arrived_count, size_t begin, size_t end) {
    (void)task, (void)begin, (void)end;
    atomic_fetch_add_explicit((atomic_int *)arrived_count, 1, memory_order_relaxed);
    while (atomic_load_explicit((atomic_int *)arrived_count, memory_order_relaxed) < 2)
        sched_yield();
    unguarded++;
    return LEAT_OK;
}

int main(int argc, char **argv) {
    leat_error error = {0};
    (void)argv;
    for (size_t threads = 2; threads <= 4 && error.status == LEAT_OK; threads++) {
        atomic_int arrived_count = 0;
        leat_pool *pool;
        leat_pool_options options = {.size = sizeof options, .threads = threads};
        if (leat_pool_create(&options, &pool, &error) == LEAT_OK && argc > 1)
            leat_parallel_for(pool, "race", 2, race, &arrived_count, NULL, &error);

        for (uint64_t seed = 0; argc == 1 && seed < 60 && error.status == LEAT_OK; seed++) {
            leat_error own;
            if (mix_run(pool, (mix_plan){seed, seed % MIX_ENDING_COUNT, true}, &own) != LEAT_OK)
                error = own;
        }
        leat_pool_destroy(pool);
    }
    fputs(error.message, stderr);
    return error.status != LEAT_OK;
}
