/* The work of the scheduler's benchmark that is no graph: recursions and loops. */
#ifndef LEAT_BENCH_SCHED_PUZZLE_H
#define LEAT_BENCH_SCHED_PUZZLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum puzzle_kind {
    PUZZLE_FIBONACCI, /* with a task for every call */
    PUZZLE_QUEENS,    /* with a task for every queen that can be placed */
    PUZZLE_QUICKSORT, /* of `size` keys */
    PUZZLE_REDUCE,    /* the sum of `size` numbers */
    PUZZLE_SCAN,      /* their running sums */
    PUZZLE_KEY_SCAN   /* the same for keys, where an addition takes one cycle */
} puzzle_kind;

typedef struct puzzle {
    puzzle_kind kind;
    size_t size;

    uint64_t *keys, *key_sums;
    double *numbers, *sums; /* whole numbers, so that every order of adding gives the same */
    uint64_t answer, expected;
} puzzle;

/* The program ends if memory runs out. */
puzzle puzzle_make(puzzle_kind kind, size_t size);
void puzzle_free(puzzle *work);

/* Before and after each run. */
void puzzle_reset(puzzle *work);
bool puzzle_is_solved(const puzzle *work);

#ifdef __cplusplus
}
#endif

#endif
