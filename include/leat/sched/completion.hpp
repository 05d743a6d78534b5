/* The duty to finish an asynchronous task. */
#ifndef LEAT_SCHED_COMPLETION_HPP
#define LEAT_SCHED_COMPLETION_HPP

#include <leat/sched/error.hpp>

namespace leat {

/* Move it to wherever the work ends. One that is destroyed unfinished fails its task, so that no
 * run waits for ever. */
class Completion {
  public:
    Completion() noexcept = default;

    /* Only the first of these two has an effect. */
    void finish() noexcept {
        if (leat_completion *pending = pending_.release())
            leat_completion_finish(pending, LEAT_OK, nullptr);
    }

    void set_exception(std::exception_ptr exception) noexcept {
        if (!exception)
            pending_.reset();
        if (!pending_)
            return;

        leat_error error;
        leat_cause kept{};
        detail::report(exception, [&](leat_status status, const char *message, leat_cause cause) {
            kept = cause;
            return leat_error_set(&error, status, "%s", message);
        });
        exception = nullptr; /* before the waiter can have it; see drop_exception */
        leat_completion_fail_with(pending_.release(), error.status, error.message, kept);
    }

    /* As leat_completion_should_stop. True once it is finished. */
    bool should_stop() const noexcept {
        return !pending_ || leat_completion_should_stop(get());
    }

    leat_completion *get() const noexcept {
        return pending_.get();
    }

  private:
    friend class TaskGraph;

    /* The one whose task the calling thread is starting, until it is dropped. */
    static inline thread_local leat_completion *starting = nullptr;

    /* If that task's function is throwing, the exception must be the first failure and not this. */
    static void abandon(leat_completion *pending) noexcept {
        if (pending == starting)
            starting = nullptr;
        else
            leat_completion_finish(pending, LEAT_FAILED, "its leat::Completion was never finished");
    }

    template <typename Start>
    static leat_status start(leat_task *task, leat_completion *pending, Start &function) noexcept {
        leat_completion *outer = std::exchange(starting, pending);
        detail::guard(task, [&] { function(Completion(pending)); });
        if (!std::exchange(starting, outer))
            abandon(pending);
        return LEAT_OK;
    }

    explicit Completion(leat_completion *pending) noexcept : pending_(pending) {
    }

    struct Abandon {
        void operator()(leat_completion *pending) const noexcept {
            abandon(pending);
        }
    };

    std::unique_ptr<leat_completion, Abandon> pending_;
};

} // namespace leat

#endif
