/* The results of submitted tasks, and tasks that take them as arguments. */
#ifndef LEAT_SCHED_FUTURE_HPP
#define LEAT_SCHED_FUTURE_HPP

#include <leat/sched/options.hpp>

#include <atomic>
#include <functional>
#include <optional>
#include <tuple>
#include <variant>

namespace leat {

template <typename T> class Future;
template <typename T> class SharedFuture;

namespace detail {

/* What stands for the result of a task that returns nothing. */
template <typename T> using Stored = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

/* The futures of a run own this together, and so does the run until it ends. */
template <typename T> struct Result {
    explicit Result(leat_pool *its_pool) noexcept : pool(its_pool) {
    }
    Result(const Result &) = delete;
    Result &operator=(const Result &) = delete;

    virtual ~Result() {
        leat_run_release(run);
    }

    static void release(Result *result) noexcept {
        if (result->owner_count.load(std::memory_order_acquire) == 1 ||
            result->owner_count.fetch_sub(1, std::memory_order_acq_rel) == 1)
            delete result;
    }

    std::atomic<std::size_t> owner_count{1};
    leat_pool *pool;
    leat_run *run = nullptr;
    std::optional<Stored<T>> value;
};

template <typename T> using ResultHolder = Owned<Result<T>, Result<T>::release>;

/* The function goes as soon as the run ends, and with it what it has captured. So a chain of tasks
 * holds none of its links that are done. */
template <typename T, typename Function> struct Submitted final : Result<T> {
    template <typename Given>
    Submitted(leat_pool *its_pool, Given &&given)
        : Result<T>(its_pool), function(std::in_place, std::forward<Given>(given)) {
    }

    static leat_status call(leat_task *task, void *context) noexcept {
        auto &self = *static_cast<Submitted *>(context);
        return guard(task, [&] {
            if constexpr (std::is_void_v<T>)
                std::invoke(std::move(*self.function));
            else
                self.value.emplace(std::invoke(std::move(*self.function)));
        });
    }

    static void end(void *context, leat_status, const char *) noexcept {
        auto *self = static_cast<Submitted *>(context);
        self->function.reset();
        Result<T>::release(self);
    }

    std::optional<Function> function;
};

/* `start` takes the record, the options and an error, and starts a run that fills in the handle. */
template <typename Record, typename Start>
Record *start_run(std::unique_ptr<Record> record, const RunOptions &options, Start start) {
    leat_run_options given = options.get();
    given.on_end = Record::end;
    given.on_end_context = record.get();
    record->owner_count.store(2, std::memory_order_relaxed);
    check([&](leat_cause *, leat_error *error) { return start(*record, &given, error); });
    return record.release();
}

template <typename Function>
using ResultOf = std::decay_t<std::invoke_result_t<std::decay_t<Function>>>;

template <typename Function>
Future<ResultOf<Function>> submit(leat_pool *pool, const leat_dependencies *dependencies,
                                  Function &&function, const RunOptions &options) {
    using Record = Submitted<ResultOf<Function>, std::decay_t<Function>>;
    auto start = [&](Record &record, const leat_run_options *given, leat_error *error) {
        return leat_pool_submit_after(pool, options.name(), Record::call, &record, dependencies,
                                      given, &record.run, error);
    };
    return Future<ResultOf<Function>>(start_run(
        std::make_unique<Record>(pool, std::forward<Function>(function)), options, start));
}

template <typename T> inline constexpr bool is_tuple = false;
template <typename... T> inline constexpr bool is_tuple<std::tuple<T...>> = true;

/* Calls `function` with the future's value: with nothing for void, and with a tuple's elements if
 * it does not take the tuple. */
template <typename Function, typename Source> auto pass_value(Function &function, Source &source) {
    using Value = decltype(source.get());
    if constexpr (std::is_void_v<Value>)
        return std::invoke(std::move(function));
    else if constexpr (is_tuple<std::decay_t<Value>> && !std::is_invocable_v<Function, Value>)
        return std::apply(std::move(function), source.get());
    else
        return std::invoke(std::move(function), source.get());
}

template <typename Source, typename Function>
auto follow(Source source, Function &&function, const RunOptions &options) {
    leat_pool *pool = source.pool();
    leat_run *before = source.handle();
    leat_dependencies dependencies{sizeof dependencies, &before, 1, nullptr, 0, nullptr, 0};

    auto task = [source = std::move(source),
                 function = std::forward<Function>(function)]() mutable {
        return pass_value(function, source);
    };
    return submit(pool, &dependencies, std::move(task), options);
}

/* What both kinds of future can do. All but valid() throw for one that is not valid.
 */
template <typename T> class FutureBase {
  public:
    bool valid() const noexcept {
        return result_ != nullptr;
    }

    /* Works on the task until it has ended, and throws as get() would. In a task of a pool that is
     * jammed, it throws an Error sooner, as leat_run_wait fails. */
    void wait() const {
        leat_run *run = result().run;
        leat_error error;
        if (leat_run_wait(run, &error) != LEAT_OK)
            raise(error, leat_run_cause(run));
    }

    /* These two run no tasks, and are true if the task has ended in any way. */
    bool wait_for(std::chrono::duration<double> time) const {
        return leat_run_ends_within(result().run, time.count());
    }

    bool is_ready() const {
        return leat_run_ends_within(result().run, 0);
    }

    /* As leat_run_cancel: if it is true, get() throws, and so do the tasks that follow this one. */
    bool cancel() const {
        return leat_run_cancel(result().run);
    }

    leat_pool *pool() const {
        return result().pool;
    }

    /* Borrowed. */
    leat_run *handle() const {
        return result().run;
    }

  protected:
    FutureBase() noexcept = default;
    explicit FutureBase(Result<T> *owned) noexcept : result_(owned) {
    }

    Result<T> &result() const {
        if (!result_)
            throw Error(LEAT_INVALID_ARGUMENT,
                        "the future is not valid: get(), then(), share() or a move has used it up");
        return *result_;
    }

    ResultHolder<T> result_;
};

} // namespace detail

/* One use of a task's result, which is moved out. Dropping it does not wait, and does not stop the
 * task; an exception that nobody has asked for then comes out of Pool::wait. */
template <typename T> class Future : public detail::FutureBase<T> {
  public:
    Future() noexcept = default;

    /* For Leat's own use. */
    explicit Future(detail::Result<T> *owned) noexcept : detail::FutureBase<T>(owned) {
    }

    /* Waits, and gives the value, or throws what this task or one before it threw. */
    T get() {
        this->wait();
        detail::ResultHolder<T> used = std::move(this->result_);
        if constexpr (!std::is_void_v<T>)
            return std::move(*used->value);
    }

    /* Submits `function` to take the value when there is one. No thread waits meanwhile. */
    template <typename Function> auto then(Function &&function, const RunOptions &options = {}) {
        return detail::follow(std::move(*this), std::forward<Function>(function), options);
    }

    SharedFuture<T> share() noexcept {
        return std::move(*this);
    }

  private:
    friend class SharedFuture<T>;
};

/* Any number of uses, by any number of threads. They see the value as a const reference. */
template <typename T> class SharedFuture : public detail::FutureBase<T> {
  public:
    SharedFuture() noexcept = default;
    SharedFuture(Future<T> &&only) noexcept : detail::FutureBase<T>(only.result_.release()) {
    }

    SharedFuture(const SharedFuture &other) noexcept : detail::FutureBase<T>(other.result_.get()) {
        if (this->result_)
            this->result_->owner_count.fetch_add(1, std::memory_order_relaxed);
    }

    SharedFuture(SharedFuture &&) noexcept = default;

    SharedFuture &operator=(SharedFuture other) noexcept {
        this->result_.swap(other.result_);
        return *this;
    }

    decltype(auto) get() const {
        this->wait();
        if constexpr (!std::is_void_v<T>)
            return std::as_const(*this->result_->value);
    }

    template <typename Function>
    auto then(Function &&function, const RunOptions &options = {}) const {
        return detail::follow(*this, std::forward<Function>(function), options);
    }
};

namespace detail {

template <typename T> T value_type_of(const FutureBase<T> &);
template <typename Source> using ValueOf = decltype(value_type_of(std::declval<Source &>()));

/* A future's value as a tuple of one, or of none for void. */
template <typename Source> auto as_tuple(Source &source) {
    if constexpr (std::is_void_v<ValueOf<Source>>)
        return std::tuple<>();
    else
        return std::tuple<ValueOf<Source>>(source.get());
}

/* The shared pool, which is then never destroyed. */
inline leat_pool *process_pool() {
    static leat_pool *const pool = [] {
        leat_pool *made = nullptr;
        call(leat_pool_create, nullptr, &made);
        return made;
    }();
    return pool;
}

} // namespace detail

/* A tuple of the values of futures of one pool, leaving out those of void; void if all are. If any
 * fails, so does this, but only once all have ended. */
template <typename First, typename... Rest, typename = detail::ValueOf<First>>
auto when_all(First first, Rest... rest) {
    leat_pool *pool = first.pool();
    Dependencies sources = after(first, rest...);
    leat_dependencies dependencies = sources.get();

    auto gather = [all = std::make_tuple(std::move(first), std::move(rest)...)]() mutable {
        auto values = std::apply(
            [](auto &...each) { return std::tuple_cat(detail::as_tuple(each)...); }, all);
        if constexpr (std::tuple_size_v<decltype(values)> != 0)
            return values;
    };
    return detail::submit(pool, &dependencies, std::move(gather), {});
}

/* The same for a vector of futures, and gives a vector. An empty one uses the shared pool. */
template <typename Source, typename T = detail::ValueOf<Source>>
auto when_all(std::vector<Source> futures) {
    leat_pool *pool = futures.empty() ? detail::process_pool() : futures.front().pool();
    Dependencies sources = after(futures);
    leat_dependencies dependencies = sources.get();

    auto gather = [all = std::move(futures)]() mutable {
        if constexpr (!std::is_void_v<T>) {
            std::vector<T> values;
            values.reserve(all.size());
            for (Source &each : all)
                values.push_back(each.get());
            return values;
        }
    };
    return detail::submit(pool, &dependencies, std::move(gather), {});
}

} // namespace leat

#endif
