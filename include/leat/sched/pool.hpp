/* Pools, and what runs on them without a graph: submitted tasks and parallel loops. */
#ifndef LEAT_SCHED_POOL_HPP
#define LEAT_SCHED_POOL_HPP

#include <leat/sched/future.hpp>
#include <leat/sched/loops.hpp>

namespace leat {

/* leat_pool_options says what each one does. */
struct PoolOptions {
    std::size_t threads = 0;
    std::size_t stack_bytes = 0;
    leat_pinning pinning = LEAT_PIN_AUTO;
    bool hosted = false;

    /* They take the worker's number. No waiter stands behind them, so they must not throw. */
    std::function<void(std::size_t)> on_thread_start, on_thread_end;
};

/* Workers of its own. Any thread may use it, and its tasks may, but none of them may destroy it. */
class Pool {
  public:
    Pool() : Pool(PoolOptions()) {
    }

    explicit Pool(std::size_t threads) : Pool(with_threads(threads)) {
    }

    explicit Pool(PoolOptions options)
        : options_(std::make_unique<PoolOptions>(std::move(options))) {
        leat_pool_options given{};
        given.size = sizeof given;
        given.is_private = true;
        given.threads = options_->threads;
        given.hosted = options_->hosted;
        given.stack_bytes = options_->stack_bytes;
        given.pinning = options_->pinning;
        given.on_thread_start =
            options_->on_thread_start ? &hook<&PoolOptions::on_thread_start> : nullptr;
        given.on_thread_end =
            options_->on_thread_end ? &hook<&PoolOptions::on_thread_end> : nullptr;
        given.thread_context = options_.get();
        detail::call(leat_pool_create, &given, &pool_);
    }

    /* The process's own, which C's default options give and which models use. It is never
     * destroyed.
     */
    static Pool &shared() {
        static Pool *const pool = new Pool(detail::process_pool());
        return *pool;
    }

    Pool(Pool &&other) noexcept {
        swap(other);
    }

    Pool &operator=(Pool other) noexcept {
        swap(other);
        return *this;
    }

    /* Waits for all submitted work. Call wait() first to hear of its exceptions. */
    ~Pool() {
        while (pool_ && leat_pool_wait(pool_, nullptr, nullptr) == LEAT_FAILED)
            continue; /* it may have given up, in a task of a pool that is jammed */
        leat_pool_destroy(pool_);
    }

    std::size_t worker_count() const noexcept {
        return leat_pool_worker_count(pool_);
    }

    leat_pool *get() const noexcept {
        return pool_;
    }

    /* ---- Tasks that go on by themselves. Each gives a Future of what `function` returns. ---- */

    template <typename Function, typename = detail::ResultOf<Function>>
    auto submit(Function &&function, const RunOptions &options = {}) {
        return detail::submit(pool_, nullptr, std::forward<Function>(function), options);
    }

    template <typename Function>
    auto submit(const Dependencies &dependencies, Function &&function,
                const RunOptions &options = {}) {
        leat_dependencies given = dependencies.get();
        return detail::submit(pool_, &given, std::forward<Function>(function), options);
    }

    /* A task that does nothing, for many tasks to follow many others through. */
    Future<void> join(const Dependencies &dependencies) {
        return submit(dependencies, [] {});
    }

    /* Works on submitted tasks until none is left. Throws an exception that they have thrown and
     * that no future is left to give. */
    void wait() {
        detail::check([&](leat_cause *cause, leat_error *error) {
            return leat_pool_wait(pool_, cause, error);
        });
    }

    /* ---- These block, and the caller works too. In a task of this pool they stop with it. ---- */

    /* Calls `function` as a task, and gives what it returns once all that it spawned has ended. */
    template <typename Function> auto run(Function &&function, const RunOptions &options = {}) {
        using T = std::decay_t<std::invoke_result_t<Function &>>;
        std::optional<detail::Stored<T>> value;
        detail::for_tiles(pool_, 1, options, [&](std::size_t, std::size_t) {
            if constexpr (std::is_void_v<T>)
                function();
            else
                value.emplace(function());
        });
        if constexpr (!std::is_void_v<T>)
            return std::move(*value);
    }

    /* Calls `body(i)` for each index of [begin, end), or `body(first, last)` for stretches of them.
     */
    template <typename Begin, typename End, typename Body>
    void parallel_for(Begin begin, End end, Body &&body, const RunOptions &options = {}) {
        auto indices = detail::indices_of(begin, end);
        detail::for_tiles(pool_, indices.count, options, [&](std::size_t first, std::size_t last) {
            indices.visit(first, last, body);
        });
    }

    /* Combines `start` and `body(i)` for each index, in order but grouped in blocks. The result is
     * the same for any number of workers; `combine` must be associative, and need not commute.
     *
     * Or `body(first, last, value)` adds a stretch to a value and returns it. Each block then
     * begins with a copy of `start`, which must be the identity. */
    template <typename Begin, typename End, typename T, typename Body,
              typename Combine = std::plus<>>
    T parallel_reduce(Begin begin, End end, T start, Body &&body, Combine &&combine = {},
                      const RunOptions &options = {}) {
        return detail::reduce(pool_, detail::indices_of(begin, end), std::move(start), body,
                              combine, options);
    }

    /* As std::inclusive_scan, for iterators with random access; `output` may be `first`. Values
     * have the output's type, and are the same for any number of workers. */
    template <typename Input, typename Output, typename Combine = std::plus<>>
    void parallel_inclusive_scan(Input first, Input last, Output output, Combine &&combine = {},
                                 const RunOptions &options = {}) {
        detail::scan(pool_, first, last, output, combine, std::nullopt, options);
    }

    template <typename Input, typename Output, typename Combine = std::plus<>>
    void parallel_exclusive_scan(Input first, Input last, Output output,
                                 typename std::iterator_traits<Output>::value_type start,
                                 Combine &&combine = {}, const RunOptions &options = {}) {
        detail::scan(pool_, first, last, output, combine, std::move(start), options);
    }

  private:
    template <typename Borrowed, typename = std::enable_if_t<std::is_same_v<Borrowed, leat_pool>>>
    explicit Pool(Borrowed *pool) noexcept : pool_(pool) {
    }

    static PoolOptions with_threads(std::size_t threads) {
        PoolOptions options;
        options.threads = threads;
        return options;
    }

    template <auto member> static void hook(void *options, std::size_t worker) noexcept {
        (static_cast<PoolOptions *>(options)->*member)(worker);
    }

    void swap(Pool &other) noexcept {
        std::swap(options_, other.options_);
        std::swap(pool_, other.pool_);
    }

    std::unique_ptr<PoolOptions> options_;
    leat_pool *pool_ = nullptr;
};

} // namespace leat

#endif
