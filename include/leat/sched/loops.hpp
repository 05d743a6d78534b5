/* What lies behind a Pool's parallel loops, reductions and scans. */
#ifndef LEAT_SCHED_LOOPS_HPP
#define LEAT_SCHED_LOOPS_HPP

#include <leat/sched/options.hpp>

#include <iterator>
#include <optional>

namespace leat::detail {

/* Tile t stands for index begin + t. The sums are unsigned, so that none overflows. */
template <typename Index> struct Indices {
    Index begin;
    std::size_t count;

    Index operator[](std::size_t tile) const noexcept {
        return static_cast<Index>(static_cast<std::size_t>(begin) + tile);
    }

    template <typename Body> void visit(std::size_t first, std::size_t last, Body &body) const {
        if constexpr (std::is_invocable_v<Body &, Index>) {
            for (Index i = (*this)[first], end = (*this)[last]; i < end; i++)
                body(i);
        } else {
            body((*this)[first], (*this)[last]);
        }
    }
};

template <typename Index> constexpr bool is_negative(Index index) noexcept {
    if constexpr (std::is_signed_v<Index>)
        return index < 0;
    return false;
}

/* The two may differ in sign, as `0` and `size()` do. */
template <typename Begin, typename End> auto indices_of(Begin begin, End end) {
    using Index = std::common_type_t<Begin, End>;
    static_assert(std::is_integral_v<Index>, "the bounds of a parallel loop are integers");
    if (std::is_unsigned_v<Index> && is_negative(begin))
        throw Error(LEAT_INVALID_ARGUMENT, "the loop begins below 0, but its end is unsigned");

    auto first = static_cast<Index>(begin), last = static_cast<Index>(end);
    bool is_empty = last <= first || (std::is_unsigned_v<Index> && is_negative(end));
    return Indices<Index>{
        first, is_empty ? 0 : static_cast<std::size_t>(last) - static_cast<std::size_t>(first)};
}

template <typename Body>
void for_tiles(leat_pool *pool, std::size_t count, const RunOptions &options, Body body) {
    auto call = [](leat_task *task, void *context, std::size_t first, std::size_t last) noexcept {
        return guard(task, [&] { (*static_cast<Body *>(context))(first, last); });
    };
    run_blocking(options, [&](const leat_run_options *given, leat_error *error) {
        return leat_parallel_for(pool, options.name(), count, call, &body, given, error);
    });
}

/* The values of a reduction's blocks, which need not be copyable as bytes. In their place the
 * scheduler has the count of blocks that a value reaches over, and 0 is the identity. */
template <typename T> struct Blocks {
    Blocks(std::size_t its_tile_count, const RunOptions &options, bool is_scan)
        : tile_count(its_tile_count),
          length(options.tiles_per_block() > 0
                     ? options.tiles_per_block()
                     : leat_tiles_per_block(tile_count, sizeof(T), is_scan)),
          values(tile_count / length + (tile_count % length != 0)) {
    }

    /* `Job` has fold(first, last), which gives a block's value, join(before, block) and `blocks`.
     */
    template <typename Job> leat_reduction describe(Job &job) const noexcept {
        static constexpr std::size_t none = 0;
        return {sizeof(leat_reduction), sizeof none, &none, fold<Job>, combine<Job>, &job, length};
    }

    template <typename Job>
    static leat_status fold(leat_task *task, void *context, std::size_t first, std::size_t last,
                            void *reach) noexcept {
        Job &job = *static_cast<Job *>(context);
        std::size_t block = first / job.blocks.length;
        *static_cast<std::size_t *>(reach) = block + 1;
        return guard(task, [&] { job.blocks.values[block].emplace(job.fold(first, last)); });
    }

    /* Leaves the value of all blocks so far in the place of the last. */
    template <typename Job>
    static leat_status combine(leat_task *task, void *context, void *reach,
                               const void *next) noexcept {
        Job &job = *static_cast<Job *>(context);
        std::size_t block = std::exchange(*static_cast<std::size_t *>(reach),
                                          *static_cast<const std::size_t *>(next));
        auto &values = job.blocks.values;
        return block == 0 ? LEAT_OK : guard(task, [&] {
            T both = job.join(*values[block - 1], std::move(*values[block]));
            values[block].emplace(std::move(both));
        });
    }

    std::size_t tile_count, length;
    std::vector<std::optional<T>> values;
};

template <typename Index, typename T, typename Body, typename Combine> struct Reduction {
    T fold(std::size_t first, std::size_t last) const {
        if constexpr (std::is_invocable_v<Body &, Index>) {
            T value = first == 0 ? static_cast<T>(combine(std::move(start), body(indices[0])))
                                 : static_cast<T>(body(indices[first]));
            for (Index i = indices[first + 1], end = indices[last]; i < end; i++)
                value = combine(std::move(value), body(i));
            return value;
        } else {
            return body(indices[first], indices[last], T(start));
        }
    }

    T join(T &before, T &&block) const {
        return combine(std::move(before), std::move(block));
    }

    Indices<Index> indices;
    T &start;
    Body &body;
    Combine &combine;
    Blocks<T> blocks;
};

template <typename Index, typename T, typename Body, typename Combine>
T reduce(leat_pool *pool, Indices<Index> indices, T start, Body &body, Combine &combine,
         const RunOptions &options) {
    Reduction<Index, T, Body, Combine> job{
        indices, start, body, combine, {indices.count, options, false}};
    leat_reduction reduction = job.blocks.describe(job);
    std::size_t reach = 0;
    run_blocking(options, [&](const leat_run_options *given, leat_error *error) {
        return leat_parallel_reduce(pool, options.name(), indices.count, &reduction, &reach, given,
                                    error);
    });
    return std::move(reach == 0 ? start : *job.blocks.values.back());
}

/* Each block is scanned by itself, and then has the value of those before it added. That step has
 * no chain of dependent operations, so it vectorises. */
template <typename Input, typename Output, typename Combine> struct Scan {
    using T = typename std::iterator_traits<Output>::value_type;
    using Offset = typename std::iterator_traits<Output>::difference_type;

    T fold(std::size_t first, std::size_t last) const {
        Input from = input + Offset(first), end = input + Offset(last);
        Output to = output + Offset(first);
        T sum = *from;
        if (start) {
            while (++from != end) {
                T next = combine(std::as_const(sum), *from);
                *++to = std::exchange(sum, std::move(next));
            }
        } else {
            for (*to = sum; ++from != end; *++to = sum)
                sum = combine(std::move(sum), *from);
        }
        return sum;
    }

    T join(const T &before, T &&block) const {
        return combine(before, std::move(block));
    }

    void add_before(std::size_t first, std::size_t last, std::size_t block) const {
        if (block == 0 && !start)
            return;

        const T before = block == 0 ? *start
                         : start    ? join(*start, T(*blocks.values[block - 1]))
                                    : *blocks.values[block - 1];
        Output to = output + Offset(first), end = output + Offset(last);
        if (start)
            *to++ = before;
        for (; to != end; ++to)
            *to = combine(before, std::move(*to));
    }

    Input input;
    Output output;
    Combine &combine;
    std::optional<T> start; /* of an exclusive scan */
    Blocks<T> blocks;
};

template <typename Input, typename Output, typename Combine>
void scan(leat_pool *pool, Input first, Input last, Output output, Combine &combine,
          std::optional<typename std::iterator_traits<Output>::value_type> start,
          const RunOptions &options) {
    using Job = Scan<Input, Output, Combine>;
    auto count = static_cast<std::size_t>(last - first);
    Job job{first, output, combine, std::move(start), {count, options, true}};
    leat_reduction reduction = job.blocks.describe(job);

    auto write = [](leat_task *task, void *context, std::size_t begin, std::size_t end,
                    void *reach) noexcept {
        std::size_t block = *static_cast<std::size_t *>(reach);
        return guard(task, [&] { static_cast<Job *>(context)->add_before(begin, end, block); });
    };
    run_blocking(options, [&](const leat_run_options *given, leat_error *error) {
        return leat_parallel_scan(pool, options.name(), count, &reduction, write, nullptr, given,
                                  error);
    });
}

} // namespace leat::detail

#endif
