#include "bench/sched/puzzle.h"

#include "bench/sched/dag.h"

#include <stdlib.h>
#include <string.h>

static uint64_t fibonacci(size_t n) {
    uint64_t last = 1, now = 0;
    while (n-- > 0) {
        now += last;
        last = now - last;
    }
    return now;
}

static uint64_t count_queens(size_t size, size_t row, size_t *columns) {
    uint64_t count = row == size;
    for (size_t column = 0; row < size && column < size; column++) {
        bool is_safe = true;
        for (size_t i = 0; i < row; i++)
            is_safe &= columns[i] != column && columns[i] + (row - i) != column &&
                       column + (row - i) != columns[i];
        columns[row] = column;
        count += is_safe ? count_queens(size, row + 1, columns) : 0;
    }
    return count;
}

/* Gives their sum. */
static uint64_t fill_keys(puzzle *work, uint64_t bound) {
    unsigned short seed[3] = {1, 2, 3};
    uint64_t sum = 0;
    for (size_t i = 0; i < work->size; i++)
        sum += work->keys[i] = (uint64_t)nrand48(seed) % bound;
    return sum;
}

puzzle puzzle_make(puzzle_kind kind, size_t size) {
    puzzle work = {.kind = kind, .size = size};
    if (kind == PUZZLE_FIBONACCI || kind == PUZZLE_QUEENS) {
        size_t columns[32];
        work.expected = kind == PUZZLE_FIBONACCI ? fibonacci(size) : count_queens(size, 0, columns);
        return work;
    }

    work.keys = bench_allocate(size, sizeof *work.keys);
    work.key_sums = bench_allocate(size, sizeof *work.key_sums);
    work.numbers = bench_allocate(size, sizeof *work.numbers);
    work.sums = bench_allocate(size, sizeof *work.sums);
    work.expected = fill_keys(&work, kind == PUZZLE_QUICKSORT ? UINT32_MAX : 100);
    for (size_t i = 0; i < size; i++)
        work.numbers[i] = (double)work.keys[i];
    return work;
}

void puzzle_free(puzzle *work) {
    free(work->sums);
    free(work->numbers);
    free(work->key_sums);
    free(work->keys);
}

void puzzle_reset(puzzle *work) {
    work->answer = 0;
    if (work->kind == PUZZLE_QUICKSORT)
        fill_keys(work, UINT32_MAX);
    if (work->kind == PUZZLE_SCAN)
        memset(work->sums, 0, work->size * sizeof *work->sums);
    if (work->kind == PUZZLE_KEY_SCAN)
        memset(work->key_sums, 0, work->size * sizeof *work->key_sums);
}

bool puzzle_is_solved(const puzzle *work) {
    if (work->kind < PUZZLE_QUICKSORT || work->kind == PUZZLE_REDUCE)
        return work->answer == work->expected;

    uint64_t sum = 0;
    bool is_right = true;
    for (size_t i = 0; i < work->size; i++) {
        sum += work->keys[i];
        if (work->kind == PUZZLE_QUICKSORT)
            is_right &= i == 0 || work->keys[i - 1] <= work->keys[i];
        else
            is_right &=
                work->kind == PUZZLE_SCAN ? work->sums[i] == (double)sum : work->key_sums[i] == sum;
    }
    return is_right && sum == work->expected;
}
