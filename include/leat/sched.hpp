/* The scheduler for C++17. It is all in headers, on top of leat/sched.h, and links libleat_sched.
 *
 * A task is any callable, which may capture and may be move-only. What it throws is carried to
 * whoever waits for it, and the pool stays usable. Leat's own failures are thrown as leat::Error.
 * Each class gives its C object by get(), or a future by handle(), for the functions that have no
 * wrapper. */
#ifndef LEAT_SCHED_HPP
#define LEAT_SCHED_HPP

#include <leat/sched/completion.hpp>
#include <leat/sched/error.hpp>
#include <leat/sched/future.hpp>
#include <leat/sched/graph.hpp>
#include <leat/sched/group.hpp>
#include <leat/sched/options.hpp>
#include <leat/sched/pool.hpp>

#endif
