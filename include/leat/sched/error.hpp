/* Failures as exceptions, and exceptions as failures. None may pass through the scheduler's C. */
#ifndef LEAT_SCHED_ERROR_HPP
#define LEAT_SCHED_ERROR_HPP

#include <leat/sched.h>

#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <utility>

namespace leat {

/* A failure that is no exception of a task: a run was cancelled, say, or a graph has a cycle. */
class Error : public std::runtime_error {
  public:
    Error(leat_status status, const char *message) : std::runtime_error(message), status_(status) {
    }

    leat_status status() const noexcept {
        return status_;
    }

  private:
    leat_status status_;
};

namespace detail {

template <auto destroy> struct Destroy {
    template <typename T> void operator()(T *object) const noexcept {
        destroy(object);
    }
};

/* A C object, and the function that destroys it. */
template <typename T, auto destroy> using Owned = std::unique_ptr<T, Destroy<destroy>>;

template <typename T> void delete_as(void *object) noexcept {
    delete static_cast<T *>(object);
}

/* ---- From exceptions to failures ---- */

/* ThreadSanitizer's, under other names, so as not to clash with other declarations; or NULL. */
[[gnu::weak, gnu::visibility("default")]] void
ignore_accesses(const char *, int) __asm__("AnnotateIgnoreWritesBegin");
[[gnu::weak, gnu::visibility("default")]] void
heed_accesses(const char *, int) __asm__("AnnotateIgnoreWritesEnd");

/* Its address marks a cause as an exception, so all shared libraries must agree on it.
 * ThreadSanitizer does not see the C++ library count an exception's owners, and would blame the
 * last of them. */
[[gnu::visibility("default")]] inline void drop_exception(void *exception) noexcept {
    if (ignore_accesses)
        ignore_accesses("", 0);
    delete_as<std::exception_ptr>(exception);
    if (heed_accesses)
        heed_accesses("", 0);
}

/* Has `fail` take the exception's status, its message and the exception itself. */
template <typename Fail>
leat_status report(const std::exception_ptr &exception, Fail fail) noexcept {
    leat_cause cause{new (std::nothrow) std::exception_ptr(exception), drop_exception};
    try {
        std::rethrow_exception(exception);
    } catch (const Error &error) {
        return fail(error.status(), error.what(), cause);
    } catch (const std::bad_alloc &) {
        return fail(LEAT_OUT_OF_MEMORY, "out of memory", cause);
    } catch (const std::exception &error) {
        return fail(LEAT_FAILED, error.what(), cause);
    } catch (...) {
        return fail(LEAT_FAILED, "it threw an exception that is no std::exception", cause);
    }
}

[[gnu::noinline]] inline leat_status fail_with_current_exception(leat_task *task) noexcept {
    return report(std::current_exception(),
                  [task](leat_status status, const char *message, leat_cause cause) {
                      leat_task_fail_with(task, status, message, cause);
                      return LEAT_FAILED;
                  });
}

/* The body of every callback that the scheduler is given. */
template <typename Body> leat_status guard(leat_task *task, Body &&body) noexcept {
    try {
        std::forward<Body>(body)();
        return LEAT_OK;
    } catch (...) {
        return fail_with_current_exception(task);
    }
}

/* ---- And back ---- */

/* A cause that a task in C gave is no exception. */
[[noreturn]] inline void raise(const leat_error &error, leat_cause borrowed) {
    if (borrowed.object && borrowed.drop == drop_exception)
        std::rethrow_exception(*static_cast<std::exception_ptr *>(borrowed.object));
    throw Error(error.status, error.message);
}

/* `attempt` takes the place for a cause and for an error, and gives a status. Never inlined, so
 * that a recursion's stack holds a message only at the levels that call this. */
template <typename Attempt> [[gnu::noinline]] void check(Attempt attempt) {
    leat_cause cause{};
    leat_error error;
    if (attempt(&cause, &error) == LEAT_OK)
        return;

    std::unique_ptr<void, leat_drop_fn *> owned(cause.object, cause.drop);
    raise(error, cause);
}

/* Calls a function of sched.h that has no cause to give, with an error after `arguments`. */
template <typename Function, typename... Arguments>
void call(Function *function, Arguments... arguments) {
    check([&](leat_cause *, leat_error *error) { return function(arguments..., error); });
}

} // namespace detail
} // namespace leat

#endif
