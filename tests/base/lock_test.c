#include "base/lock.h"

#include "tests/support/test.h"

#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct guarded {
    leat_lock lock;
    bool is_half_done;
    atomic_bool should_stop;
} guarded;

static void *keep_changing(void *argument) {
    guarded *shared = argument;
    while (!shared->should_stop) {
        leat_lock_acquire(&shared->lock);
        shared->is_half_done = true;
        usleep(100);
        shared->is_half_done = false;
        leat_lock_release(&shared->lock);
        usleep(1);
    }
    return NULL;
}

static void a_child_finds_locks_free_and_their_data_whole(void **state) {
    (void)state;
    guarded shared = {0};
    leat_lock gone;
    leat_lock_init(&gone);
    leat_lock_init(&shared.lock);
    leat_lock_deinit(&gone);

    pthread_t thread;
    unsigned generation = leat_fork_generation();
    assert_int_equal(pthread_create(&thread, NULL, keep_changing, &shared), 0);
    int results = 0;
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(pthread_mutex_trylock(&shared.lock.mutex) != 0 || shared.is_half_done ||
                  leat_fork_generation() == generation);

        int result = -1;
        waitpid(child, &result, 0);
        results |= result;
    }
    shared.should_stop = true;
    pthread_join(thread, NULL);
    leat_lock_deinit(&shared.lock);

    assert_int_equal(results, 0);
    assert_int_equal(leat_fork_generation(), generation);
}

static void *make_and_unmake(void *unused) {
    for (int i = 0; i < 2000; i++) {
        leat_lock lock;
        leat_lock_init(&lock);
        leat_lock_deinit(&lock);
    }
    return unused;
}

/* Neighbours in the process's list write to each other, which ThreadSanitizer watches. */
static void threads_make_and_destroy_locks_at_once(void **state) {
    (void)state;
    leat_lock lasting;
    pthread_t thread;
    leat_lock_init(&lasting);
    assert_int_equal(pthread_create(&thread, NULL, make_and_unmake, NULL), 0);
    make_and_unmake(NULL);
    pthread_join(thread, NULL);

    assert_ptr_equal(lasting.previous, lasting.next);
    leat_lock_deinit(&lasting);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_finds_locks_free_and_their_data_whole),
        cmocka_unit_test(threads_make_and_destroy_locks_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
