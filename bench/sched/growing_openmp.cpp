#include "bench/sched/recursions.hpp"

namespace {

struct group {
    template <typename Function> void run(Function function) {
#pragma omp task firstprivate(function)
        function();
    }

    void wait() {
#pragma omp taskwait
    }
};

template <typename T> void scan(const T *input, T *output, size_t size, int worker_count) {
    T sum = 0;
#pragma omp parallel for num_threads(worker_count) reduction(inscan, + : sum)
    for (size_t i = 0; i < size; i++) {
        sum += input[i];
#pragma omp scan inclusive(sum)
        output[i] = sum;
    }
}

double reduce(const double *numbers, size_t size, int worker_count) {
    double sum = 0;
#pragma omp parallel for num_threads(worker_count) reduction(+ : sum)
    for (int part = 0; part < worker_count; part++)
        sum += add_up(numbers, size * part / worker_count, size * (part + 1) / worker_count, 0);
    return sum;
}

struct solver {
    solver(puzzle &its_work, size_t its_worker_count)
        : work(its_work), worker_count(int(its_worker_count)) {
    }

    void run(size_t setting) {
        if (work.kind == PUZZLE_REDUCE) {
            work.answer = uint64_t(reduce(work.numbers, work.size, worker_count));
        } else if (work.kind == PUZZLE_SCAN) {
            scan(work.numbers, work.sums, work.size, worker_count);
        } else if (work.kind == PUZZLE_KEY_SCAN) {
            scan(work.keys, work.key_sums, work.size, worker_count);
        } else {
#pragma omp parallel num_threads(worker_count)
#pragma omp single
            solve_recursively<group>(work, setting);
        }
    }

    puzzle &work;
    int worker_count;
};

} // namespace

const executor openmp_solver = describe<solver, puzzle>("OpenMP", nullptr, 2);
