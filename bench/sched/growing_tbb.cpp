#include "bench/sched/recursions.hpp"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/parallel_scan.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <oneapi/tbb/version.h>

namespace {

using range = tbb::blocked_range<size_t>;

/* The odd settings of a loop cut it into blocks of this many, and the even ones as oneTBB likes. */
constexpr size_t GRAIN = 16384;

template <typename T> void scan(const T *input, T *output, size_t size, size_t setting) {
    auto body = [=](const range &part, T sum, bool is_final) {
        if (!is_final)
            return std::accumulate(input + part.begin(), input + part.end(), sum);
        for (size_t i = part.begin(), end = part.end(); i < end; i++)
            output[i] = sum += input[i];
        return sum;
    };

    if (setting == 0)
        tbb::parallel_scan(range(0, size), T(0), body, std::plus<>());
    else
        tbb::parallel_scan(range(0, size, GRAIN), T(0), body, std::plus<>(),
                           tbb::simple_partitioner());
}

double reduce(const double *numbers, size_t size, size_t setting) {
    auto add = [=](const range &part, double sum) {
        return add_up(numbers, part.begin(), part.end(), sum);
    };
    return setting == 0
               ? tbb::parallel_reduce(range(0, size), 0.0, add, std::plus<>())
               : tbb::parallel_deterministic_reduce(range(0, size, GRAIN), 0.0, add, std::plus<>());
}

struct solver {
    solver(puzzle &its_work, size_t worker_count) : work(its_work), arena(int(worker_count)) {
    }

    void run(size_t setting) {
        arena.execute([&] {
            if (is_recursive(work))
                solve_recursively<tbb::task_group>(work, setting);
            else if (work.kind == PUZZLE_REDUCE)
                work.answer = uint64_t(reduce(work.numbers, work.size, setting));
            else if (work.kind == PUZZLE_SCAN)
                scan(work.numbers, work.sums, work.size, setting);
            else
                scan(work.keys, work.key_sums, work.size, setting);
        });
    }

    puzzle &work;
    tbb::task_arena arena;
};

} // namespace

const executor tbb_solver = describe<solver, puzzle>("oneTBB", TBB_runtime_version, 2);
