/* What the entrants in C++ share. */
#ifndef LEAT_BENCH_SCHED_EXECUTOR_HPP
#define LEAT_BENCH_SCHED_EXECUTOR_HPP

#include "bench/sched/executor.h"

/* `Built` is made of the work and a worker count, and has run(setting). */
template <typename Built, typename Work>
constexpr executor describe(const char *name, const char *(*version)(), size_t setting_count) {
    return {name,
            version,
            setting_count,
            [](void *work, size_t worker_count) -> void * {
                return new Built(*static_cast<Work *>(work), worker_count);
            },
            [](void *built, size_t setting, size_t run_count) {
                while (run_count-- > 0)
                    static_cast<Built *>(built)->run(setting);
            },
            [](void *built) { delete static_cast<Built *>(built); }};
}

/* Once `task` is submitted, gives up the handles that no later task needs. */
template <typename Handles>
void dag_drop_unneeded(const dag &graph, size_t task, Handles &handles) {
    const dag_task &each = graph.tasks[task];
    for (size_t i = 0; i < each.predecessor_count; i++)
        if (graph.tasks[each.predecessors[i]].last_use == task)
            handles[each.predecessors[i]] = typename Handles::value_type();
    if (each.last_use == 0)
        handles[task] = typename Handles::value_type();
}

#endif
