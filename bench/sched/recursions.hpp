/* The recursive puzzles, written once for all executors.
 *
 * `Group` has run(function) and wait(). With `keeps_last`, a task calls the last of its parts
 * itself instead of spawning it. */
#ifndef LEAT_BENCH_SCHED_RECURSIONS_HPP
#define LEAT_BENCH_SCHED_RECURSIONS_HPP

#include "bench/sched/executor.hpp"

#include <algorithm>
#include <numeric>

template <typename Group, bool keeps_last> struct recursions {
    template <typename Function> static void run_last(Group &group, Function function) {
        if constexpr (keeps_last)
            function();
        else
            group.run(function);
        group.wait();
    }

    static uint64_t fibonacci(size_t n) {
        if (n < 2)
            return n;

        uint64_t left = 0, right = 0;
        Group group;
        group.run([n, &left] { left = fibonacci(n - 1); });
        run_last(group, [n, &right] { right = fibonacci(n - 2); });
        return left + right;
    }

    /* Each mask has a bit for the columns of this row that are under attack in that direction. */
    static uint64_t queens(uint32_t all, uint32_t straight, uint32_t left, uint32_t right) {
        uint32_t safe = all & ~(straight | left | right);
        if (safe == 0)
            return straight == all;

        uint64_t counts[32];
        uint64_t *end = counts;
        Group group;
        while (safe != 0) {
            uint32_t queen = safe & -safe;
            safe ^= queen;
            auto place = [=, count = end++] {
                *count = queens(all, straight | queen, (left | queen) << 1, (right | queen) >> 1);
            };
            if (safe != 0)
                group.run(place);
            else
                run_last(group, place);
        }
        return std::accumulate(counts, end, uint64_t(0));
    }

    static void quicksort(uint64_t *begin, uint64_t *end) {
        const ptrdiff_t sorted_alone = 256;
        if (end - begin <= sorted_alone) {
            std::sort(begin, end);
            return;
        }

        uint64_t a = *begin, b = begin[(end - begin) / 2], c = end[-1];
        uint64_t pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
        uint64_t *equal = std::partition(begin, end, [pivot](uint64_t key) { return key < pivot; });
        uint64_t *above =
            std::partition(equal, end, [pivot](uint64_t key) { return key == pivot; });

        Group group;
        group.run([=] { quicksort(begin, equal); });
        run_last(group, [=] { quicksort(above, end); });
    }

    static void solve(puzzle &work) {
        if (work.kind == PUZZLE_FIBONACCI)
            work.answer = fibonacci(work.size);
        else if (work.kind == PUZZLE_QUEENS)
            work.answer = queens((1U << work.size) - 1, 0, 0, 0);
        else
            quicksort(work.keys, work.keys + work.size);
    }
};

inline bool is_recursive(const puzzle &work) {
    return work.kind <= PUZZLE_QUICKSORT;
}

template <typename Group> void solve_recursively(puzzle &work, size_t setting) {
    if (setting % 2 == 0)
        recursions<Group, true>::solve(work);
    else
        recursions<Group, false>::solve(work);
}

/* Apart, so that every executor's reduction has the same instructions at the same address. */
[[gnu::noinline]] inline double add_up(const double *numbers, size_t begin, size_t end,
                                       double sum) {
    return std::accumulate(numbers + begin, numbers + end, sum);
}

#endif
