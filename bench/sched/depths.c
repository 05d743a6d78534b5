/* What a long chain and a deep recursion cost. Each is measured in a process of its own, whose peak
 * memory and threads are then the measure's alone. */
#include "bench/sched/contest.h"
#include "bench/sched/growing.h"
#include "bench/sched/leat_support.h"
#include "bench/timing.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct descent {
    size_t levels_left;
    bool awaits;
    leat_status last_status;
} descent;

static leat_status descend(leat_task *task, void *context) {
    descent *state = leat_task_argument(task);
    if (--state->levels_left == 0)
        return state->last_status;

    bool awaits = state->awaits;
    leat_task_spawn(task, NULL, descend, context);
    return awaits ? leat_task_await_children(task) : LEAT_OK;
}

static leat_taskgraph *make_graph_of(leat_task_fn *function, const leat_taskgraph *inner) {
    leat_taskgraph *graph;
    check(leat_taskgraph_create(&graph, &error));
    if (inner)
        leat_taskgraph_add_graph(graph, NULL, inner);
    else
        leat_taskgraph_add(graph, NULL, function, NULL);
    check(leat_taskgraph_seal(graph, &error));
    return graph;
}

static double time_descent(const leat_taskgraph *graph, leat_pool *pool, descent state) {
    leat_run_options options = {.size = sizeof options, .argument = &state};
    double start = bench_now();
    leat_status status = leat_taskgraph_run(graph, pool, &options, &error);
    double seconds = bench_now() - start;
    check(status == state.last_status && state.levels_left == 0 ? LEAT_OK : LEAT_FAILED);
    return seconds;
}

static void count_thread(void *count, size_t worker) {
    (void)worker;
    ++*(atomic_size_t *)count;
}

static void print_chain(size_t worker_count) {
    atomic_size_t thread_count = 0;
    leat_pool_options options = {.size = sizeof options,
                                 .threads = worker_count,
                                 .on_thread_start = count_thread,
                                 .thread_context = &thread_count};
    leat_pool *pool;
    check(leat_pool_create(&options, &pool, &error));
    double seconds =
        time_descent(make_graph_of(descend, NULL), pool, (descent){.levels_left = 1000000});
    leat_pool_destroy(pool);

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf(
        "\nA chain of a million spawns takes %.0f ms. The process peaks at %.1f MiB, and the pool "
        "of %zu workers starts %zu threads.\n",
        seconds * 1e3, (double)usage.ru_maxrss / 1024, worker_count, (size_t)thread_count);
}

static void print_unwinding(const char *name, const leat_taskgraph *graph, leat_pool *pool,
                            descent state) {
    double successes[ROUND_COUNT], failures[ROUND_COUNT], ratios[ROUND_COUNT];
    for (size_t round = 0; round < ROUND_COUNT; round++) {
        for (size_t turn = 0; turn < 2; turn++) {
            bool fails = (round + turn) % 2;
            state.last_status = fails ? LEAT_FAILED : LEAT_OK;
            (fails ? failures : successes)[round] = time_descent(graph, pool, state);
        }
        ratios[round] = failures[round] / successes[round];
    }
    printf("  %-42s%10.2f%10.2f%9.2fx\n", name, bench_median(successes, ROUND_COUNT) * 1e3,
           bench_median(failures, ROUND_COUNT) * 1e3, bench_median(ratios, ROUND_COUNT));
}

static void print_unwindings(size_t worker_count) {
    const size_t depth = 100000;
    leat_pool *pool = make_pool(worker_count);
    leat_taskgraph *graph = make_graph_of(descend, NULL);
    printf("\n%-44s%10s%10s%10s\n", "At a depth of 100,000, ms", "success", "failure", "ratio");
    print_unwinding("children that are awaited", graph, pool, (descent){depth, .awaits = true});
    print_unwinding("children that are not", graph, pool, (descent){depth, .awaits = false});

    for (size_t level = 1; level < depth; level++)
        graph = make_graph_of(NULL, graph);
    print_unwinding("graphs within graphs", graph, pool, (descent){.levels_left = 1});
}

static void print_apart(void (*print)(size_t), size_t worker_count) {
    pid_t child = fork();
    if (child == 0) {
        print(worker_count);
        _exit(EXIT_SUCCESS);
    }

    int result = -1;
    if (child < 0 || waitpid(child, &result, 0) < 0 || result != 0)
        exit(EXIT_FAILURE);
}

void time_depths(size_t worker_count) {
    print_apart(print_chain, worker_count);
    print_apart(print_unwindings, worker_count);
}
