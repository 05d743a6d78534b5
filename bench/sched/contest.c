#include "bench/sched/contest.h"

#include "bench/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    REST_US = 4000,
    TRIALS_PER_SETTING = 3
};

static const double TURN_SECONDS = 0.03;

double contest_cpu_seconds(void) {
    return bench_read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

/* Waits out the threads that an executor leaves spinning, which would slow the next one. */
static void await_rest(void) {
    double before;
    do {
        before = contest_cpu_seconds();
        usleep(REST_US);
    } while (contest_cpu_seconds() - before > REST_US * 1e-6 / 10);
}

static void require(bool is_right, const entrant *subject) {
    if (!is_right) {
        fprintf(stderr, "%s gave a wrong result\n", subject->engine->name);
        exit(EXIT_FAILURE);
    }
}

/* The time of one run. A factorisation or a puzzle uses up its data, so its turn is a single run.
 */
static double take_turn(const entrant *subject, size_t setting) {
    dag *matrix = subject->graph && subject->graph->tiles ? subject->graph : NULL;
    size_t run_count = matrix || subject->puzzle ? 1 : subject->run_count;
    await_rest();
    if (matrix)
        dag_cholesky_fill(matrix);
    if (subject->puzzle)
        puzzle_reset(subject->puzzle);

    double start = bench_now();
    subject->engine->run(subject->built, setting, run_count);
    double seconds = (bench_now() - start) / (double)run_count;
    require(!matrix || dag_cholesky_is_right(matrix), subject);
    require(!subject->puzzle || puzzle_is_solved(subject->puzzle), subject);
    return seconds;
}

static void check_order(const entrant *subject, size_t setting) {
    dag_work_fn *work = subject->graph->work;
    dag_begin_check(subject->graph);
    subject->engine->run(subject->built, setting, 1);
    require(dag_end_check(subject->graph), subject);
    subject->graph->work = work;
}

static void prepare(entrant *subject) {
    void *work = subject->graph ? (void *)subject->graph : subject->puzzle;
    subject->built = subject->engine->create(work, subject->worker_count);
    subject->run_count = 1;

    double least = 0;
    for (size_t setting = 0; setting < subject->engine->setting_count; setting++) {
        if (subject->allowed_settings != 0 && !(subject->allowed_settings & 1U << setting))
            continue;

        if (subject->graph)
            check_order(subject, setting);
        for (int trial = 0; trial < TRIALS_PER_SETTING; trial++) {
            double seconds = take_turn(subject, setting);
            subject->run_count = (size_t)(TURN_SECONDS / seconds) + 1;
            if (least == 0 || seconds < least) {
                least = seconds;
                subject->setting = setting;
            }
        }
    }
    subject->run_count = (size_t)(TURN_SECONDS / least) + 1;
}

void contest_hold(entrant *entrants, size_t count) {
    for (size_t i = 0; i < count; i++)
        prepare(&entrants[i]);

    for (size_t round = 0; round < ROUND_COUNT; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            entrant *next = &entrants[round % 2 ? count - 1 - turn : turn];
            next->seconds[round] = take_turn(next, next->setting);
        }
    }

    for (size_t i = 0; i < count; i++)
        entrants[i].engine->destroy(entrants[i].built);
}

double contest_median(const entrant *subject) {
    double seconds[ROUND_COUNT];
    memcpy(seconds, subject->seconds, sizeof seconds);
    return bench_median(seconds, ROUND_COUNT);
}

double contest_ratio(const entrant *slower, const entrant *faster) {
    double ratios[ROUND_COUNT];
    for (size_t round = 0; round < ROUND_COUNT; round++)
        ratios[round] = slower->seconds[round] / faster->seconds[round];
    return bench_median(ratios, ROUND_COUNT);
}
