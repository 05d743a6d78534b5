#include "bench/sched/executor.h"

#include <taskflow/taskflow.hpp>

#include <vector>

namespace {

/* The last two repeat a graph without going back to the calling thread, which does no work. */
enum : size_t {
    WAIT_FOR_EACH,
    RUN_N,
    CORUN,
    SETTING_COUNT
};

struct built {
    explicit built(size_t worker_count) : workers(worker_count) {
    }

    tf::Executor workers;
    tf::Taskflow flow;
};

void *create(void *work, size_t worker_count) {
    auto *graph = static_cast<dag *>(work);
    auto *made = new built(worker_count);
    std::vector<tf::Task> tasks;
    tasks.reserve(graph->task_count);

    for (size_t task = 0; task < graph->task_count; task++) {
        tasks.push_back(made->flow.emplace([graph, task] { dag_do(graph, task); }));
        for (size_t i = 0; i < graph->tasks[task].predecessor_count; i++)
            tasks[graph->tasks[task].predecessors[i]].precede(tasks.back());
    }
    return made;
}

void run(void *state, size_t setting, size_t run_count) {
    auto *made = static_cast<built *>(state);
    auto corun_all = [made, run_count] {
        for (size_t i = 0; i < run_count; i++)
            made->workers.corun(made->flow);
    };

    if (setting == CORUN)
        made->workers.async(corun_all).wait();
    else if (setting == RUN_N)
        made->workers.run_n(made->flow, run_count).wait();
    else
        for (size_t i = 0; i < run_count; i++)
            made->workers.run(made->flow).wait();
}

void destroy(void *state) {
    delete static_cast<built *>(state);
}

} // namespace

const executor taskflow_executor = {"Taskflow", tf::version, SETTING_COUNT, create, run, destroy};
