/* Leat inside an OpenMP program. One team does a regular loop OpenMP's way, and then an irregular
 * recursion Leat's way, on the same threads. */
#include <leat/openmp.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    NUMBER_COUNT = 1000003, /* a prime, so that stepping through them by another visits each once */
    STEP = 7919,
    SERIAL_COUNT = 4096
};

typedef struct span {
    long *begin, *end;
} span;

static int compare(const void *a, const void *b) {
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static void swap(long *a, long *b) {
    long kept = *a;
    *a = *b;
    *b = kept;
}

/* Gives the place of the pivot, which has all smaller numbers before it. */
static long *partition(span numbers) {
    long *last = numbers.end - 1, *place = numbers.begin;
    swap(numbers.begin + (numbers.end - numbers.begin) / 2, last);
    for (long *each = numbers.begin; each < last; each++)
        if (*each < *last)
            swap(each, place++);
    swap(place, last);
    return place;
}

static leat_status quicksort(leat_task *task, void *context) {
    span *numbers = context;
    if (numbers->end - numbers->begin <= SERIAL_COUNT) {
        qsort(numbers->begin, (size_t)(numbers->end - numbers->begin), sizeof(long), compare);
        return LEAT_OK;
    }

    long *pivot = partition(*numbers);
    span smaller = {numbers->begin, pivot}, larger = {pivot + 1, numbers->end};
    leat_task_spawn(task, "sort", quicksort, &smaller);
    leat_task_spawn(task, "sort", quicksort, &larger);
    return leat_task_await_children(task);
}

static leat_status sort(leat_pool *pool, void *numbers, leat_error *error) {
    leat_run *run;
    leat_status status = leat_pool_submit(pool, "sort", quicksort, numbers, NULL, &run, error);
    if (status == LEAT_OK)
        status = leat_run_wait(run, error);
    leat_run_destroy(run);
    return status;
}

int main(void) {
    static long numbers[NUMBER_COUNT];
    span all = {numbers, numbers + NUMBER_COUNT};
    long in_place_count = 0;
    leat_pool *pool;
    leat_error error = {LEAT_OK, ""};

    if (leat_openmp_pool_create(&pool, &error) == LEAT_OK) {
#pragma omp parallel
        {
#pragma omp for
            for (long i = 0; i < NUMBER_COUNT; i++)
                numbers[i] = i * STEP % NUMBER_COUNT;

            leat_openmp_host(pool, sort, &all, &error);

#pragma omp for reduction(+ : in_place_count)
            for (long i = 0; i < NUMBER_COUNT; i++)
                in_place_count += numbers[i] == i;
        }
    }
    leat_pool_destroy(pool);

    if (error.status != LEAT_OK) {
        fprintf(stderr, "inside_openmp: %s\n", error.message);
        return EXIT_FAILURE;
    }
    printf("%ld of %d numbers are in their places\n", in_place_count, NUMBER_COUNT);
    return EXIT_SUCCESS;
}
