/* The soak test: many threads use many models at once, and every result is checked.
 *
 *     soak [--seconds S]              in rounds, over which memory must stay flat
 *     soak --steps N [--no-forks]     N actions on each thread; sanitizers cannot follow a fork
 */
#include "base/clock.h"
#include "base/sizes.h"
#include "tests/reliability/soak_actions.h"
#include "tests/support/folder.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    DEFAULT_SECONDS = 600,
    ROUND_COUNT = 10,
    WARM_ROUNDS = 3,

    /* What may grow after those. The heap is measured once the models are trimmed, so a leak shows
     * there; the peak shows a cache that has no bound, but also depends on what runs coincide. */
    HEAP_SLACK_KIB = 256,
    PEAK_SLACK_PERCENT = 50,

    EXIT_WRONG_USAGE = 2,
};

typedef struct request {
    double seconds;
    size_t step_count; /* SIZE_MAX for a timed test */
    bool may_fork;
} request;

/* ---- One round ---- */

typedef struct shift {
    pthread_t handle;
    soak_thread thread;
    size_t step_count;
    uint64_t end_ns;
} shift;

static void *work(void *context) {
    shift *own = context;
    for (size_t step = 0; step < own->step_count && leat_now_ns() < own->end_ns; step++)
        soak_step(&own->thread);
    return NULL;
}

static void run_round(const request *asked, size_t round, uint64_t end_ns) {
    shift shifts[SOAK_THREAD_COUNT];
    for (size_t i = 0; i < SOAK_THREAD_COUNT; i++) {
        shifts[i] = (shift){.thread = {i, round * SOAK_THREAD_COUNT + i, asked->may_fork},
                            .step_count = asked->step_count,
                            .end_ns = end_ns};
        if (pthread_create(&shifts[i].handle, NULL, work, &shifts[i]) != 0) {
            fputs("soak: cannot start a thread\n", stderr);
            exit(EXIT_FAILURE);
        }
    }
    for (size_t i = 0; i < SOAK_THREAD_COUNT; i++)
        pthread_join(shifts[i].handle, NULL);
}

/* ---- Memory ---- */

typedef struct footprint {
    size_t heap_kib, peak_kib;
} footprint;

static footprint measure(void) {
    soak_trim_all();
    struct mallinfo2 heap = mallinfo2();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (footprint){(heap.uordblks + heap.hblkhd) >> 10, (size_t)usage.ru_maxrss};
}

/* The C library counts as in use what each thread keeps for reuse, and those caches take many
 * minutes to fill. They can be turned off only as a process starts. */
static void restart_without_thread_caches(char **argv) {
    if (!getenv("GLIBC_TUNABLES") &&
        setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", true) == 0)
        execv("/proc/self/exe", argv);
}

static bool stays_flat(const request *asked) {
    footprint warm = {0}, now = {0};
    puts("round   heap, trimmed   resident, peak");
    for (size_t round = 1; round <= ROUND_COUNT; round++) {
        run_round(asked, round, leat_ns_from_now(asked->seconds / ROUND_COUNT));
        now = measure();
        printf("%5zu %11zu KiB %12zu KiB\n", round, now.heap_kib, now.peak_kib);
        fflush(stdout);
        if (round <= WARM_ROUNDS)
            warm = (footprint){leat_max_size(warm.heap_kib, now.heap_kib), now.peak_kib};
    }
    return now.heap_kib <= warm.heap_kib + HEAP_SLACK_KIB &&
           now.peak_kib <= warm.peak_kib + warm.peak_kib * PEAK_SLACK_PERCENT / 100;
}

/* ---- The command ---- */

static bool read_request(char **words, request *asked) {
    *asked = (request){DEFAULT_SECONDS, SIZE_MAX, true};
    for (; *words; words++) {
        char *end = "";
        if (strcmp(*words, "--no-forks") == 0)
            asked->may_fork = false;
        else if (strcmp(*words, "--seconds") == 0 && words[1])
            asked->seconds = strtod(*++words, &end);
        else if (strcmp(*words, "--steps") == 0 && words[1])
            asked->step_count = strtoul(*++words, &end, 10);
        else
            return false;
        if (*end)
            return false;
    }
    return asked->seconds > 0 && asked->step_count > 0;
}

int main(int argc, char **argv) {
    (void)argc;
    request asked;
    if (!read_request(argv + 1, &asked)) {
        fputs("usage: soak [--seconds S | --steps N] [--no-forks]\n", stderr);
        return EXIT_WRONG_USAGE;
    }

    bool is_timed = asked.step_count == SIZE_MAX;
    if (is_timed)
        restart_without_thread_caches(argv);

    void *folder;
    if (folder_setup(&folder) != 0) {
        perror("soak: cannot make a temporary folder");
        return EXIT_FAILURE;
    }

    soak_begin();
    bool is_flat = true;
    if (is_timed)
        is_flat = stays_flat(&asked);
    else
        run_round(&asked, 0, UINT64_MAX);
    soak_print_counts();
    soak_end();

    if (!is_flat)
        fputs("soak: memory has grown\n", stderr);
    return folder_teardown(&folder) == 0 && is_flat ? EXIT_SUCCESS : EXIT_FAILURE;
}
