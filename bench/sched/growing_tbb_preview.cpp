/* Dependencies between the tasks of a task_group are a preview, which makes all tasks heavier. So
 * this is a library of its own, and the other contests keep oneTBB's usual tasks. */
#define TBB_PREVIEW_TASK_GROUP_EXTENSIONS 1

#include "bench/sched/executor.hpp"

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <oneapi/tbb/version.h>

#include <vector>

namespace {

struct submitter {
    submitter(dag &its_graph, size_t worker_count)
        : graph(its_graph), arena(int(worker_count)), tasks(graph.task_count) {
    }

    void run(size_t) {
        arena.execute([this] {
            tbb::task_group group;
            for (size_t task = 0; task < graph.task_count; task++) {
                const dag_task &each = graph.tasks[task];
                tbb::task_handle made = group.defer([this, task] { dag_do(&graph, task); });
                for (size_t i = 0; i < each.predecessor_count; i++)
                    tbb::task_group::set_task_order(tasks[each.predecessors[i]], made);
                tasks[task] = made;
                group.run(std::move(made));
                dag_drop_unneeded(graph, task, tasks);
            }
            group.wait();
        });
    }

    dag &graph;
    tbb::task_arena arena;
    std::vector<tbb::task_completion_handle> tasks;
};

} // namespace

const executor tbb_submitter = describe<submitter, dag>("oneTBB", TBB_runtime_version, 1);
