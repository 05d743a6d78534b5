/* How a run is to go, and what it must follow. Each setter returns the object, so calls chain. */
#ifndef LEAT_SCHED_OPTIONS_HPP
#define LEAT_SCHED_OPTIONS_HPP

#include <leat/sched/error.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace leat {

/* Cancels every run that is given it, now or later. It must outlast them. */
class CancelToken {
  public:
    CancelToken() {
        leat_cancel_token *made = nullptr;
        detail::call(leat_cancel_token_create, &made);
        token_.reset(made);
    }

    /* Any thread, and a signal handler too. */
    void cancel() noexcept {
        leat_cancel_token_cancel(get());
    }

    bool is_cancelled() const noexcept {
        return leat_cancel_token_is_cancelled(get());
    }

    leat_cancel_token *get() const noexcept {
        return token_.get();
    }

  private:
    detail::Owned<leat_cancel_token, leat_cancel_token_destroy> token_;
};

/* leat_run_options says what each one does. */
class RunOptions {
  public:
    RunOptions() noexcept {
        options_.size = sizeof options_;
    }

    /* Of a submitted task or a loop, in messages and traces. It is borrowed until the run ends. */
    RunOptions &name(const char *borrowed) noexcept {
        name_ = borrowed;
        return *this;
    }

    RunOptions &priority(leat_priority level) noexcept {
        options_.priority = level;
        return *this;
    }

    /* A time that is 0 or less has passed already. */
    RunOptions &timeout(std::chrono::duration<double> time) noexcept {
        options_.timeout_seconds = time.count() <= 0 ? 1e-12 : time.count();
        return *this;
    }

    RunOptions &cancel_token(const CancelToken &token) noexcept {
        options_.cancel_token = token.get();
        return *this;
    }
    RunOptions &cancel_token(const CancelToken &&) = delete;

    RunOptions &keep_going(bool is_on = true) noexcept {
        options_.keep_going = is_on;
        return *this;
    }

    RunOptions &always_shared(bool is_on = true) noexcept {
        options_.always_shared = is_on;
        return *this;
    }

    RunOptions &numa_node(std::size_t node) noexcept {
        options_.has_numa_node = true;
        options_.numa_node = node;
        return *this;
    }

    RunOptions &max_tiles_per_call(std::size_t count) noexcept {
        options_.max_tiles_per_call = count;
        return *this;
    }

    /* Of a reduction or a scan; see leat_reduction. */
    RunOptions &tiles_per_block(std::size_t count) noexcept {
        tiles_per_block_ = count;
        return *this;
    }

    RunOptions &trace(leat_trace *borrowed) noexcept {
        options_.trace = borrowed;
        return *this;
    }

    const char *name() const noexcept {
        return name_;
    }

    std::size_t tiles_per_block() const noexcept {
        return tiles_per_block_;
    }

    const leat_run_options &get() const noexcept {
        return options_;
    }

  private:
    leat_run_options options_{};
    const char *name_ = nullptr;
    std::size_t tiles_per_block_ = 0;
};

namespace detail {

/* `start` takes the options and the error of a function of sched.h that blocks. */
template <typename Start> void run_blocking(const RunOptions &options, Start start) {
    check([&](leat_cause *cause, leat_error *error) {
        leat_run_options given = options.get();
        given.cause = cause;
        return start(&given, error);
    });
}

/* A list whose first few items need no allocator. */
template <typename T> class ShortList {
  public:
    void push_back(T item) {
        if (size_ == few_.size())
            many_.assign(few_.begin(), few_.end());
        if (size_ < few_.size())
            few_[size_] = item;
        else
            many_.push_back(item);
        size_++;
    }

    const T *data() const noexcept {
        return size_ <= few_.size() ? few_.data() : many_.data();
    }

    std::size_t size() const noexcept {
        return size_;
    }

  private:
    std::array<T, 4> few_{};
    std::vector<T> many_;
    std::size_t size_ = 0;
};

template <typename T, typename = void> inline constexpr bool is_range = false;
template <typename T>
inline constexpr bool is_range<T, std::void_t<decltype(std::begin(std::declval<T &>()))>> = true;

} // namespace detail

/* What a submitted task must follow; see leat_dependencies. */
class Dependencies {
  public:
    /* Valid futures, or containers of them. They must last until the task has been submitted. */
    template <typename... Futures> Dependencies &after(const Futures &...futures) {
        (add(futures), ...);
        return *this;
    }

    /* Pointers, which are only compared. */
    template <typename... Objects> Dependencies &reads(const Objects *...objects) {
        (reads_.push_back(objects), ...);
        return *this;
    }

    template <typename... Objects> Dependencies &writes(const Objects *...objects) {
        (writes_.push_back(objects), ...);
        return *this;
    }

    /* Its lists are borrowed from this. */
    leat_dependencies get() const noexcept {
        return {sizeof(leat_dependencies),
                after_.data(),
                after_.size(),
                reads_.data(),
                reads_.size(),
                writes_.data(),
                writes_.size()};
    }

  private:
    template <typename Futures> void add(const Futures &futures) {
        if constexpr (detail::is_range<const Futures>) {
            for (const auto &future : futures)
                add(future);
        } else {
            after_.push_back(futures.handle());
        }
    }

    detail::ShortList<leat_run *> after_;
    detail::ShortList<const void *> reads_, writes_;
};

/* These three begin a list of dependencies: `leat::reads(&a, &b).writes(&c)`. */
template <typename... Futures> Dependencies after(const Futures &...futures) {
    Dependencies dependencies;
    dependencies.after(futures...);
    return dependencies;
}

template <typename... Objects> Dependencies reads(const Objects *...objects) {
    Dependencies dependencies;
    dependencies.reads(objects...);
    return dependencies;
}

template <typename... Objects> Dependencies writes(const Objects *...objects) {
    Dependencies dependencies;
    dependencies.writes(objects...);
    return dependencies;
}

} // namespace leat

#endif
