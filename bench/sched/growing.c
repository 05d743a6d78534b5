#include "bench/sched/growing.h"

#include "bench/sched/table.h"

#include <stdio.h>

static void race_on_puzzle(const char *name, const executor *leat, puzzle_kind kind, size_t size,
                           size_t worker_count) {
    const executor *const engines[] = {leat, &taskflow_solver, &tbb_solver, &openmp_solver};
    puzzle work = puzzle_make(kind, size);
    table_race(name, engines, (entrant){.puzzle = &work, .worker_count = worker_count}, 1e3);
    puzzle_free(&work);
}

void time_recursions(size_t worker_count) {
    table_print_head("Recursions, ms", "  best/Leat");
    race_on_puzzle("Fibonacci of 28", &leat_solver, PUZZLE_FIBONACCI, 28, worker_count);
    race_on_puzzle("the same; Leat in C, with both spawned", &leat_spawner, PUZZLE_FIBONACCI, 28,
                   worker_count);
    race_on_puzzle("12 queens", &leat_solver, PUZZLE_QUEENS, 12, worker_count);
    race_on_puzzle("quicksort of 2^21 keys", &leat_solver, PUZZLE_QUICKSORT, 1 << 21, worker_count);
}

void time_loops(size_t worker_count) {
    table_print_head("Loops over 2^24 elements, ms", "  best/Leat");
    race_on_puzzle("sum of doubles", &leat_solver, PUZZLE_REDUCE, 1 << 24, worker_count);
    race_on_puzzle("scan of doubles", &leat_solver, PUZZLE_SCAN, 1 << 24, worker_count);
    race_on_puzzle("scan of integers", &leat_solver, PUZZLE_KEY_SCAN, 1 << 24, worker_count);
}

/* The second row has futures, which only Leat and Taskflow offer. */
static void race_on_graph(const char *name, dag graph, size_t worker_count) {
    const executor *const plain[] = {&leat_submitter, &taskflow_submitter, &tbb_submitter,
                                     &openmp_executor};
    const executor *const with_futures[] = {&leat_future_submitter, &taskflow_future_submitter,
                                            NULL, NULL};
    entrant terms = {.graph = &graph, .worker_count = worker_count};
    table_race(name, plain, terms, 1e9 / (double)graph.task_count);
    table_race("  with futures", with_futures, terms, 1e9 / (double)graph.task_count);
    dag_free(&graph);
}

void time_submitting(size_t worker_count) {
    table_print_head("Empty tasks, submitted after others, ns each", "  best/Leat");
    race_on_graph("chain of a million", dag_chain(1000000), worker_count);
    race_on_graph("wavefront, 256 x 256", dag_wavefront(1 << 16), worker_count);
    race_on_graph("random layers, 65,536 tasks", dag_random_layers(1 << 16), worker_count);
}

void time_submitted_cholesky(size_t worker_count) {
    const executor *const engines[] = {&leat_tile_submitter, &taskflow_submitter, &tbb_submitter,
                                       &openmp_executor};
    table_print_head("Cholesky of order 1024, submitted, ms", "  best/Leat");
    table_race_on_choleskys(engines, worker_count);
}
