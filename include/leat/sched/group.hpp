/* Work that a task finds as it goes, and what a task may ask of the scheduler. */
#ifndef LEAT_SCHED_GROUP_HPP
#define LEAT_SCHED_GROUP_HPP

#include <leat/sched/pool.hpp>

namespace leat {

namespace detail {

/* A child's context. `Child` has a call operator that takes the leat_task. */
template <typename Child> struct Closure {
    static constexpr bool fits =
        std::is_nothrow_move_constructible_v<Child> && alignof(Child) <= alignof(std::max_align_t);

    static leat_status call(leat_task *task, void *child) noexcept {
        return (*static_cast<Child *>(child))(task);
    }

    static void move(void *to, void *from) noexcept {
        ::new (to) Child(std::move(*static_cast<Child *>(from)));
    }

    static void drop(void *child) noexcept {
        static_cast<Child *>(child)->~Child();
    }

    static constexpr leat_closure_type type{
        sizeof(Child), call, move, std::is_trivially_destructible_v<Child> ? nullptr : drop};
};

template <typename Child> struct Boxed {
    leat_status operator()(leat_task *task) const noexcept {
        return (*child)(task);
    }

    std::unique_ptr<Child> child;
};

/* `start` is one of the two functions that spawn a closure. One that the scheduler could not move
 * safely goes on the heap. */
template <auto start, typename Parent, typename Child>
void spawn(Parent *parent, const char *name, Child child) {
    if constexpr (Closure<Child>::fits) {
        start(parent, name, &Closure<Child>::type, &child);
    } else {
        spawn<start>(parent, name, Boxed<Child>{std::make_unique<Child>(std::move(child))});
    }
}

} // namespace detail

/* Children that are awaited together: the cheapest way to share a recursion out.
 *
 * One that is made in a task is a part of that task's run, and must be destroyed before the task
 * returns. Declare it after the variables that its children use, since its destructor waits. */
class TaskGroup {
  public:
    /* Only in a task. */
    TaskGroup() : TaskGroup(nullptr) {
    }

    explicit TaskGroup(const Pool &pool) : TaskGroup(pool.get()) {
    }

    TaskGroup(const TaskGroup &) = delete;
    TaskGroup &operator=(const TaskGroup &) = delete;

    /* Waits as wait() does. If an exception is leaving its scope, it cancels first and throws none.
     */
    ~TaskGroup() noexcept(false) { /* NOLINT(bugprone-exception-escape): or it would be lost */
        detail::Owned<leat_task_group, leat_task_group_destroy> owned(group_);
        if (!is_used_.load(std::memory_order_relaxed))
            return;
        if (std::uncaught_exceptions() > uncaught_count_)
            cancel();
        else
            wait();
    }

    /* The child may run at once, inside this call, so hold no lock that it takes. The group's
     * children may call this too, and any thread may while nobody waits. `name` is borrowed. */
    template <typename Function> void run(Function &&function, const char *name = nullptr) {
        if (!is_used_.load(std::memory_order_relaxed))
            is_used_.store(true, std::memory_order_relaxed);

        auto child = [this,
                      function = std::forward<Function>(function)](leat_task *) mutable noexcept {
            try {
                if (!is_cancelled())
                    std::invoke(std::move(function));
            } catch (...) {
                keep(std::current_exception());
            }
            return LEAT_OK;
        };
        detail::spawn<leat_task_group_spawn_closure>(group_, name, std::move(child));
    }

    /* Works on the children until all have ended. If one threw, those that had not started are
     * skipped, and this throws the same; the run goes on if that is caught. It throws Error if the
     * group was cancelled or the run has stopped. Unless it has, the group can be used again. */
    void wait() {
        bool is_used = is_used_.load(std::memory_order_relaxed);
        leat_status status = is_used ? leat_task_group_wait(group_, nullptr) : LEAT_OK;
        is_used_.store(false, std::memory_order_relaxed);
        if (status != LEAT_OK || is_cancelled())
            raise();
    }

    /* Skips the children that have not started. Any thread. */
    void cancel() noexcept {
        is_cancelled_.store(true, std::memory_order_relaxed);
    }

    /* For a long child to ask now and then. It is true after an exception too. */
    bool is_cancelled() const noexcept {
        return is_cancelled_.load(std::memory_order_relaxed);
    }

    leat_task_group *get() const noexcept {
        return group_;
    }

  private:
    /* The second attempt is for the message. */
    explicit TaskGroup(leat_pool *pool) {
        if (leat_task_group_create(pool, &group_, nullptr) != LEAT_OK)
            detail::call(leat_task_group_create, pool, &group_);
    }

    void keep(std::exception_ptr exception) noexcept {
        if (!has_exception_.exchange(true, std::memory_order_relaxed))
            exception_ = std::move(exception);
        cancel();
    }

    [[gnu::noinline]] void raise() {
        is_cancelled_.store(false, std::memory_order_relaxed);
        if (has_exception_.exchange(false, std::memory_order_relaxed))
            std::rethrow_exception(std::exchange(exception_, nullptr));
        detail::call(leat_task_group_wait, group_);
        throw Error(LEAT_CANCELLED, "the task group was cancelled");
    }

    leat_task_group *group_ = nullptr;
    int uncaught_count_ = std::uncaught_exceptions();
    std::exception_ptr exception_; /* the first; the wait orders the accesses */
    std::atomic<bool> is_used_{false}, is_cancelled_{false}, has_exception_{false};
};

/* The task that the calling thread is in. */
namespace this_task {

/* Throws outside any task. */
inline leat_task *get() {
    leat_task *task = leat_current_task();
    if (!task)
        throw Error(LEAT_INVALID_ARGUMENT, "the calling thread is in no task; see leat::Pool::run");
    return task;
}

/* Starts a child that nobody waits for, so it must not use the task's variables. The task finishes
 * when its children have, and what one of them throws fails the run. `name` is borrowed. */
template <typename Function> void spawn(Function &&function, const char *name = nullptr) {
    auto child = [function = std::forward<Function>(function)](leat_task *task) mutable noexcept {
        return detail::guard(task, [&] { std::invoke(std::move(function)); });
    };
    detail::spawn<leat_task_spawn_closure>(get(), name, std::move(child));
}

/* As leat_task_should_stop. False outside any task. */
inline bool should_stop() noexcept {
    leat_task *task = leat_current_task();
    return task && leat_task_should_stop(task);
}

inline std::size_t worker() {
    return leat_task_worker(get());
}

/* Calls `function`, which may block, while the worker goes on with other tasks on another thread.
 * Outside any task it only calls it. */
template <typename Function> decltype(auto) blocking(Function &&function) {
    detail::Owned<leat_task, leat_task_end_blocking> task(leat_current_task());
    if (task)
        leat_task_begin_blocking(task.get());
    return std::forward<Function>(function)();
}

} // namespace this_task
} // namespace leat

#endif
