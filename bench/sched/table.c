#include "bench/sched/table.h"

#include <math.h>
#include <stdio.h>

const executor *const graph_engines[ENGINE_COUNT] = {&leat_executor, &taskflow_executor,
                                                     &tbb_executor, &openmp_executor};

void table_print_head(const char *title, const char *last_column) {
    printf("\n%-44s", title);
    for (size_t i = 0; i < ENGINE_COUNT; i++)
        printf("%10s", graph_engines[i]->name);
    printf("%s\n", last_column);
}

double table_race(const char *name, const executor *const engines[ENGINE_COUNT], entrant terms,
                  double scale) {
    entrant entrants[ENGINE_COUNT];
    size_t count = 0;
    for (; count < ENGINE_COUNT && engines[count]; count++) {
        entrants[count] = terms;
        entrants[count].engine = engines[count];
        terms.allowed_settings = 0;
    }
    contest_hold(entrants, count);

    double ratio = INFINITY;
    for (size_t i = 1; i < count; i++)
        ratio = fmin(ratio, contest_ratio(&entrants[i], &entrants[0]));

    printf("  %-42s", name);
    for (size_t i = 0; i < count; i++)
        printf("%10.2f", contest_median(&entrants[i]) * scale);
    printf("%*.2fx\n", (int)(10 * (ENGINE_COUNT - count) + 9), ratio);
    return ratio;
}

void table_race_on_choleskys(const executor *const engines[ENGINE_COUNT], size_t worker_count) {
    const size_t order = 1024;
    for (size_t side = 16; side <= 64; side *= 2) {
        char name[32];
        snprintf(name, sizeof name, "tiles of %zu", side);
        dag graph = dag_cholesky(order / side, side);
        table_race(name, engines, (entrant){.graph = &graph, .worker_count = worker_count}, 1e3);
        dag_free(&graph);
    }
}
