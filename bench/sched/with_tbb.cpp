#include "bench/sched/executor.h"

#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/version.h>

#include <deque>
#include <optional>
#include <vector>

namespace {

namespace flow = oneapi::tbb::flow;
using message = flow::continue_msg;

/* A lightweight node runs inside its predecessor, with no task: quickest for empty ones, but
 * serial, and as deep on the stack as the graph is long. */
enum : size_t {
    QUEUED,
    LIGHTWEIGHT,
    SETTING_COUNT
};

template <typename Policy> class flow_graph {
  public:
    explicit flow_graph(dag *described) {
        for (size_t task = 0; task < described->task_count; task++) {
            const dag_task &each = described->tasks[task];
            nodes.emplace_back(graph, [described, task](const message &) noexcept {
                dag_do(described, task);
                return message();
            });
            for (size_t i = 0; i < each.predecessor_count; i++)
                flow::make_edge(nodes[each.predecessors[i]], nodes.back());
            if (each.predecessor_count == 0)
                roots.push_back(task);
        }
    }

    void run(size_t run_count) {
        for (size_t i = 0; i < run_count; i++) {
            for (size_t root : roots)
                nodes[root].try_put(message());
            graph.wait_for_all();
        }
    }

  private:
    flow::graph graph;
    std::deque<flow::continue_node<message, Policy>> nodes;
    std::vector<size_t> roots;
};

struct built {
    explicit built(size_t worker_count) : arena(static_cast<int>(worker_count)) {
    }

    oneapi::tbb::task_arena arena;
    std::optional<flow_graph<flow::queueing>> queued;
    std::optional<flow_graph<flow::lightweight>> lightweight;
};

/* A graph belongs to the arena in which it is made. */
void *create(void *work, size_t worker_count) {
    auto *graph = static_cast<dag *>(work);
    auto *made = new built(worker_count);
    made->arena.execute([made, graph] {
        made->queued.emplace(graph);
        made->lightweight.emplace(graph);
    });
    return made;
}

void run(void *state, size_t setting, size_t run_count) {
    auto *made = static_cast<built *>(state);
    made->arena.execute([made, setting, run_count] {
        if (setting == LIGHTWEIGHT)
            made->lightweight->run(run_count);
        else
            made->queued->run(run_count);
    });
}

void destroy(void *state) {
    delete static_cast<built *>(state);
}

} // namespace

const executor tbb_executor = {"oneTBB", TBB_runtime_version, SETTING_COUNT, create, run, destroy};
