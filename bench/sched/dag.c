#include "bench/sched/dag.h"

#include "bench/timing.h"
#include "examples/cholesky/tiles.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LAYER_WIDTH = 64,
    CALIBRATION_SPINS = 1 << 20,
    CALIBRATION_ROUNDS = 20
};

void *bench_allocate(size_t count, size_t item_bytes) {
    void *memory = calloc(count, item_bytes);
    if (!memory) {
        fputs("out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void dag_free(dag *graph) {
    free(graph->steps);
    free(graph->tiles);
    free(graph->tasks);
}

/* ---- Shapes ---- */

static dag make(size_t task_count) {
    return (dag){.tasks = bench_allocate(task_count, sizeof(dag_task)), .task_count = task_count};
}

static void precede(dag *graph, size_t before, size_t after) {
    dag_task *task = &graph->tasks[after];
    for (size_t i = 0; i < task->predecessor_count; i++)
        if (task->predecessors[i] == before)
            return;
    task->predecessors[task->predecessor_count++] = (uint32_t)before;
    graph->tasks[before].last_use = (uint32_t)after;
}

dag dag_chain(size_t size) {
    dag graph = make(size);
    for (size_t task = 1; task < size; task++)
        precede(&graph, task - 1, task);
    return graph;
}

dag dag_tree(size_t size) {
    dag graph = make(size - 1);
    for (size_t task = 1; task < graph.task_count; task++)
        precede(&graph, (task - 1) / 2, task);
    return graph;
}

dag dag_wavefront(size_t size) {
    size_t side = (size_t)sqrt((double)size);
    dag graph = make(side * side);
    for (size_t task = 0; side > 0 && task < graph.task_count; task++) {
        if (task % side > 0)
            precede(&graph, task - 1, task);
        if (task >= side)
            precede(&graph, task - side, task);
    }
    return graph;
}

dag dag_random_layers(size_t size) {
    unsigned short seed[3] = {1, 2, 3};
    dag graph = make(size / LAYER_WIDTH * LAYER_WIDTH);
    for (size_t task = LAYER_WIDTH; task < graph.task_count; task++) {
        size_t layer_before = (task / LAYER_WIDTH - 1) * LAYER_WIDTH;
        while (graph.tasks[task].predecessor_count < DAG_MOST_PREDECESSORS)
            precede(&graph, layer_before + (size_t)nrand48(seed) % LAYER_WIDTH, task);
    }
    return graph;
}

dag dag_diamond(size_t size) {
    (void)size;
    return dag_wavefront(4);
}

dag dag_stencil(size_t width, size_t step_count) {
    dag graph = make(width * step_count);
    for (size_t task = width; task < graph.task_count; task++) {
        precede(&graph, task - width, task);
        if (task % width > 0)
            precede(&graph, task - width - 1, task);
        if (task % width < width - 1)
            precede(&graph, task - width + 1, task);
    }
    return graph;
}

/* ---- Cholesky ---- */

static void do_step(dag *graph, size_t task) {
    struct dag_step at = graph->steps[task];
    tile_step(graph->tiles, graph->tile_count, graph->tile_side, at.k, at.i, at.j);
}

/* No tile is written after it has been read, so a task follows only the last writers of its three.
 * `writers` has those by tile, plus 1. */
static void add_step(dag *graph, size_t task, struct dag_step at, size_t *writers) {
    size_t count = graph->tile_count;
    size_t used[] = {at.i * count + at.j, at.i * count + at.k, at.j * count + at.k};
    for (size_t i = 0; i < DAG_MOST_PREDECESSORS; i++)
        if (writers[used[i]] > 0)
            precede(graph, writers[used[i]] - 1, task);
    writers[used[0]] = task + 1;
    graph->steps[task] = at;
}

dag dag_cholesky(size_t tile_count, size_t tile_side) {
    dag graph = make(tile_count * (tile_count + 1) * (tile_count + 2) / 6);
    graph.work = do_step;
    graph.tile_count = tile_count;
    graph.tile_side = tile_side;
    graph.tiles = bench_allocate(tile_count * tile_count, tile_side * tile_side * sizeof(double));
    graph.steps = bench_allocate(graph.task_count, sizeof *graph.steps);

    size_t *writers = bench_allocate(tile_count * tile_count, sizeof *writers);
    size_t task = 0;
    for (size_t k = 0; k < tile_count; k++)
        for (size_t j = k; j < tile_count; j++)
            for (size_t i = j; i < tile_count; i++)
                add_step(&graph, task++, (struct dag_step){k, i, j}, writers);
    free(writers);
    return graph;
}

void dag_cholesky_fill(dag *graph) {
    tile_fill(graph->tiles, graph->tile_count, graph->tile_side);
}

bool dag_cholesky_is_right(const dag *graph) {
    return tile_count_errors(graph->tiles, graph->tile_count, graph->tile_side) == 0;
}

/* ---- Timed tasks ---- */

/* Each multiplication waits for the last, so the time does not depend on the code's alignment. */
static __attribute__((noinline)) void spin(dag *graph, size_t task) {
    uint64_t value = task;
    for (size_t left = graph->spin_count; left > 0; left--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static double seconds_per_spin(void) {
    static double least;
    for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
        double start = bench_now();
        spin(&(dag){.spin_count = CALIBRATION_SPINS}, 0);
        double seconds = (bench_now() - start) / CALIBRATION_SPINS;
        least = least == 0 || seconds < least ? seconds : least;
    }
    return least;
}

void dag_set_task_time(dag *graph, double seconds) {
    graph->work = spin;
    graph->spin_count = (size_t)(seconds / seconds_per_spin());
}

/* ---- Checking an executor ---- */

static uint32_t depth_after_predecessors(const dag *graph, size_t task) {
    uint32_t deepest = 0;
    for (size_t i = 0; i < graph->tasks[task].predecessor_count; i++) {
        uint32_t depth = graph->depths[graph->tasks[task].predecessors[i]];
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest + 1;
}

static void note_depth(dag *graph, size_t task) {
    graph->depths[task] += depth_after_predecessors(graph, task);
}

void dag_begin_check(dag *graph) {
    graph->depths = bench_allocate(graph->task_count, sizeof *graph->depths);
    graph->work = note_depth;
}

bool dag_end_check(dag *graph) {
    bool is_right = true;
    for (size_t task = 0; task < graph->task_count; task++)
        is_right &= graph->depths[task] == depth_after_predecessors(graph, task);
    free(graph->depths);
    graph->work = NULL;
    return is_right;
}
