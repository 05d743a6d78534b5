/* The scheduler beside Taskflow, oneTBB and OpenMP, in one process: bench_sched [PART...] */
#include "base/sizes.h"
#include "bench/sched/growing.h"
#include "bench/sched/table.h"
#include "bench/timing.h"

#include <leat/sched.h>

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    USUAL_SIZE = 16384,
    STENCIL_TASKS = 4096
};

static const struct {
    const char *name;
    dag (*make)(size_t size);
} shapes[] = {
    {"chain", dag_chain},         {"binary tree", dag_tree},
    {"wavefront", dag_wavefront}, {"random layers", dag_random_layers},
    {"diamond", dag_diamond},
};

/* ---- The parts ---- */

static void time_idling(size_t worker_count) {
    const int call_count = 12, pause_us = 1000000 / 6;
    dag graph = dag_random_layers(256);
    dag_set_task_time(&graph, 1e-3 * (double)worker_count / (double)graph.task_count);
    void *built = leat_executor.create(&graph, worker_count);
    leat_executor.run(built, 0, 10);

    double start = contest_cpu_seconds();
    sleep(2);
    printf("\nAn idle pool uses %.2f ms of CPU in 2 s.\n", (contest_cpu_seconds() - start) * 1e3);

    double start_time = bench_now();
    start = contest_cpu_seconds();
    for (int i = 0; i < call_count; i++) {
        leat_executor.run(built, 0, 1);
        usleep(pause_us);
    }
    printf("A run of 1 ms on every worker, six times a second, uses %.1f%% of a core.\n",
           100 * (contest_cpu_seconds() - start) / (bench_now() - start_time));
    leat_executor.destroy(built);
    dag_free(&graph);
}

static void time_empty_tasks_on(size_t workers, bool is_always_shared) {
    const unsigned shared_settings = 1U << LEAT_SHARED_FROM_OUTSIDE | 1U << LEAT_SHARED_FROM_A_TASK;
    char title[64];
    snprintf(title, sizeof title, "Empty tasks, ns; workers: %zu%s", workers,
             is_always_shared ? ", always_shared" : "");
    table_print_head(title, "  best/Leat");

    double log_sum = 0;
    for (size_t i = 0; i < LEAT_COUNT_OF(shapes); i++) {
        dag graph = shapes[i].make(USUAL_SIZE);
        entrant terms = {.graph = &graph,
                         .worker_count = workers,
                         .allowed_settings = is_always_shared ? shared_settings : ~shared_settings};
        log_sum +=
            log(table_race(shapes[i].name, graph_engines, terms, 1e9 / (double)graph.task_count));
        dag_free(&graph);
    }
    size_t shape_count = LEAT_COUNT_OF(shapes);
    printf("  %-82s%9.2fx\n", "geometric mean", exp(log_sum / (double)shape_count));
}

static void time_empty_tasks(size_t worker_count) {
    time_empty_tasks_on(worker_count, false);
    time_empty_tasks_on(worker_count, true);
    time_empty_tasks_on(1, false);
}

/* Times Leat in three ways on one shape, and prints a row. Frees the graphs. */
static void print_three(const char *name, dag graphs[3], size_t worker_count, bool by_setting) {
    entrant entrants[3];
    for (size_t i = 0; i < 3; i++)
        entrants[i] = (entrant){&leat_executor, .graph = &graphs[i], .worker_count = worker_count,
                                .allowed_settings = by_setting ? 1U << i : 0};
    contest_hold(entrants, 3);

    double least = INFINITY, most = 0;
    printf("  %-42s", name);
    for (size_t i = 0; i < 3; i++) {
        double ns = contest_median(&entrants[i]) * 1e9 / (double)graphs[i].task_count;
        printf("%10.1f", ns);
        least = fmin(least, ns);
        most = fmax(most, ns);
        dag_free(&graphs[i]);
    }
    printf("%9.2fx\n", most / least);
}

static void time_sizes(size_t worker_count) {
    printf("\n%-44s%10s%10s%10s  most/least\n", "Leat's empty tasks by their number, ns each",
           "10^4", "10^5", "10^6");
    for (size_t i = 0; shapes[i].make != dag_diamond; i++) {
        dag graphs[] = {shapes[i].make(10000), shapes[i].make(100000), shapes[i].make(1000000)};
        print_three(shapes[i].name, graphs, worker_count, false);
    }
}

static void time_calls(size_t worker_count) {
    printf("\n%-44s%10s%10s%10s  most/least\n", "Leat's empty tasks by how they are run, ns",
           "blocking", "in a task", "started");
    for (size_t i = 0; i < LEAT_COUNT_OF(shapes); i++) {
        dag graphs[3];
        for (size_t k = 0; k < 3; k++)
            graphs[k] = shapes[i].make(USUAL_SIZE);
        print_three(shapes[i].name, graphs, worker_count, true);
    }
}

static void print_speedups(const char *name, dag graph, size_t worker_count) {
    entrant entrants[ENGINE_COUNT][2];
    dag_set_task_time(&graph, 10e-6);
    for (size_t i = 0; i < ENGINE_COUNT; i++) {
        entrants[i][0] = (entrant){graph_engines[i], .graph = &graph, .worker_count = 1};
        entrants[i][1] = (entrant){graph_engines[i], .graph = &graph, .worker_count = worker_count};
    }

    printf("  %-42s", name);
    for (size_t i = 0; i < ENGINE_COUNT; i++) {
        contest_hold(entrants[i], 2);
        printf("%9.2fx", contest_ratio(&entrants[i][0], &entrants[i][1]));
    }
    printf("\n");
    dag_free(&graph);
}

static void time_speedups(size_t worker_count) {
    table_print_head("Tasks of 10 us: all workers against one", "");
    print_speedups("wavefront", dag_wavefront(USUAL_SIZE), worker_count);
    print_speedups("random layers", dag_random_layers(USUAL_SIZE), worker_count);
}

static double time_plain_loop(dag *graph) {
    double least = INFINITY;
    for (int round = 0; round < ROUND_COUNT; round++) {
        double start = bench_now();
        for (size_t task = 0; task < graph->task_count; task++)
            graph->work(graph, task);
        least = fmin(least, bench_now() - start);
    }
    return least;
}

/* Efficiency is the plain loop's time over the workers' time. Tasks are halved until every executor
 * has fallen below one half, and the crossing is interpolated. On two workers a serial loop is also
 * half efficient, so this flatters an executor that can stay on one thread. */
static void print_shortest_tasks(size_t width, size_t worker_count) {
    const double longest = 12.8e-6, shortest = 10e-9;
    dag graph = dag_stencil(width, STENCIL_TASKS / width);
    double crossings[ENGINE_COUNT] = {0}, last_efficiencies[ENGINE_COUNT] = {0};
    size_t crossed_count = 0;

    for (int step = 0; crossed_count < ENGINE_COUNT && ldexp(longest, -step) > shortest; step++) {
        entrant entrants[ENGINE_COUNT];
        dag_set_task_time(&graph, ldexp(longest, -step));
        double serial = time_plain_loop(&graph);
        for (size_t i = 0; i < ENGINE_COUNT; i++)
            entrants[i] =
                (entrant){graph_engines[i], .graph = &graph, .worker_count = worker_count};
        contest_hold(entrants, ENGINE_COUNT);

        for (size_t i = 0; i < ENGINE_COUNT; i++) {
            double efficiency = serial / (contest_median(&entrants[i]) * (double)worker_count);
            if (efficiency < 0.5 && crossings[i] == 0) {
                double way_back = (0.5 - efficiency) / (last_efficiencies[i] - efficiency);
                crossings[i] = step == 0 ? INFINITY : serial / STENCIL_TASKS * exp2(way_back);
                crossed_count++;
            }
            last_efficiencies[i] = efficiency;
        }
    }

    printf("  %-5zu%-37s", width, "wide");
    for (size_t i = 0; i < ENGINE_COUNT; i++)
        printf("%10.0f", fmax(crossings[i], shortest) * 1e9);
    printf("\n");
    dag_free(&graph);
}

static void time_stencils(size_t worker_count) {
    table_print_head("Shortest stencil task at 50% efficiency, ns", "");
    print_shortest_tasks(worker_count, worker_count);
    print_shortest_tasks(8 * worker_count, worker_count);
}

static void time_cholesky(size_t worker_count) {
    table_print_head("Cholesky of order 1024, ms", "  best/Leat");
    table_race_on_choleskys(graph_engines, worker_count);
}

/* The first two come before a rival has any thread or memory in the process. */
static const struct {
    const char *name;
    void (*time)(size_t worker_count);
} parts[] = {
    {"depth", time_depths},
    {"idle", time_idling},
    {"empty", time_empty_tasks},
    {"calls", time_calls},
    {"sizes", time_sizes},
    {"speedup", time_speedups},
    {"stencil", time_stencils},
    {"cholesky", time_cholesky},
    {"recursion", time_recursions},
    {"submit", time_submitting},
    {"tiles", time_submitted_cholesky},
    {"loops", time_loops},
};

static int refuse_part(const char *name) {
    fprintf(stderr, "there is no part \"%s\"; expected some of:", name);
    for (size_t part = 0; part < LEAT_COUNT_OF(parts); part++)
        fprintf(stderr, " %s", parts[part].name);
    fputs("\n", stderr);
    return 2;
}

/* Gives the worker count, or 0 after a failure. */
static size_t describe_machine(void) {
    leat_pool *pool;
    leat_error error;
    if (leat_pool_create(NULL, &pool, &error) != LEAT_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 0;
    }

    size_t worker_count = leat_pool_worker_count(pool);
    printf("%s, %zu workers; medians of %d rounds\n", leat_pool_machine(pool)->cpu_name,
           worker_count, ROUND_COUNT);
    for (size_t i = 0; i < ENGINE_COUNT; i++)
        printf("%s %s%s", graph_engines[i]->name, graph_engines[i]->version(),
               i + 1 < ENGINE_COUNT ? ", " : "\n");
    leat_pool_destroy(pool);
    return worker_count;
}

int main(int argc, char **argv) {
    bool is_chosen[LEAT_COUNT_OF(parts)] = {0};
    for (int i = 1; i < argc; i++) {
        size_t part = 0;
        while (part < LEAT_COUNT_OF(parts) && strcmp(argv[i], parts[part].name) != 0)
            part++;
        if (part == LEAT_COUNT_OF(parts))
            return refuse_part(argv[i]);
        is_chosen[part] = true;
    }

    setvbuf(stdout, NULL, _IOLBF, 0);
    size_t worker_count = describe_machine();
    if (worker_count == 0)
        return EXIT_FAILURE;
    for (size_t part = 0; part < LEAT_COUNT_OF(parts); part++)
        if (argc == 1 || is_chosen[part])
            parts[part].time(worker_count);
    return EXIT_SUCCESS;
}
