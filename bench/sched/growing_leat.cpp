/* Work that is found as it runs, through leat/sched.hpp. */
#include "bench/sched/recursions.hpp"

#include <leat/sched.hpp>

namespace {

struct solver {
    solver(puzzle &its_work, size_t worker_count) : work(its_work), pool(worker_count) {
    }

    void run(size_t setting) {
        auto add = [this](size_t begin, size_t end, double sum) {
            return add_up(work.numbers, begin, end, sum);
        };

        if (is_recursive(work))
            pool.run([&] { solve_recursively<leat::TaskGroup>(work, setting); });
        else if (work.kind == PUZZLE_REDUCE)
            work.answer = uint64_t(pool.parallel_reduce(0, work.size, 0.0, add));
        else if (work.kind == PUZZLE_SCAN)
            pool.parallel_inclusive_scan(work.numbers, work.numbers + work.size, work.sums);
        else
            pool.parallel_inclusive_scan(work.keys, work.keys + work.size, work.key_sums);
    }

    puzzle &work;
    leat::Pool pool;
};

struct submitter {
    submitter(dag &its_graph, size_t worker_count)
        : graph(its_graph), pool(worker_count), futures(graph.task_count) {
    }

    void submit_all() {
        for (size_t task = 0; task < graph.task_count; task++) {
            const dag_task &each = graph.tasks[task];
            auto body = [this, task] { dag_do(&graph, task); };
            if (each.predecessor_count == 1 && graph.tasks[each.predecessors[0]].last_use == task) {
                futures[task] = futures[each.predecessors[0]].then(body);
            } else {
                leat::Dependencies dependencies;
                for (size_t i = 0; i < each.predecessor_count; i++)
                    dependencies.after(futures[each.predecessors[i]]);
                futures[task] = pool.submit(dependencies, body);
            }
            dag_drop_unneeded(graph, task, futures);
        }
    }

    void run(size_t is_in_a_task) {
        if (is_in_a_task)
            pool.run([this] { submit_all(); });
        else
            submit_all();
        pool.wait();
    }

    dag &graph;
    leat::Pool pool;
    std::vector<leat::Future<void>> futures;
};

} // namespace

const executor leat_solver = describe<solver, puzzle>("Leat", leat_version, 2);
const executor leat_future_submitter = describe<submitter, dag>("Leat", leat_version, 2);
