/* The handlers are installed once in a process, so their failure needs a program of its own. It has
 * its own copy of the locks: the sanitizers need the real pthread_atfork. */
#include "tests/support/test.h"

#include <leat/sched.h>

#include <errno.h>
#include <pthread.h>

static int refuse_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    (void)prepare, (void)parent, (void)child;
    return ENOMEM;
}

#define pthread_atfork refuse_handlers
#include "base/lock.c" /* NOLINT(bugprone-suspicious-include) */

static void no_pool_is_made_that_would_hang_after_a_fork(void **state) {
    (void)state;
    leat_pool *pool;
    assert_fails(leat_pool_create(NULL, &pool, &test_error), LEAT_OUT_OF_MEMORY, "fork");
    assert_null(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_pool_is_made_that_would_hang_after_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
