#include "bench/sched/recursions.hpp"

#include <taskflow/taskflow.hpp>

#include <taskflow/algorithm/reduce.hpp>
#include <taskflow/algorithm/scan.hpp>

namespace {

tf::Executor *current;

struct group {
    template <typename Function> void run(Function function) {
        tasks.silent_async(function);
    }

    void wait() {
        tasks.corun();
    }

    tf::TaskGroup tasks = current->task_group();
};

/* A loop's graph is built ahead, for each of two partitioners. */
struct solver {
    solver(puzzle &its_work, size_t worker_count) : work(its_work), workers(worker_count) {
        build(flows[0], tf::GuidedPartitioner());
        build(flows[1], tf::StaticPartitioner());
    }

    template <typename Partitioner> void build(tf::Taskflow &flow, Partitioner partitioner) {
        auto add = [this](tf::IndexRange<size_t> range, std::optional<double> so_far) {
            return add_up(work.numbers, range.begin(), range.end(), so_far.value_or(0));
        };

        if (work.kind == PUZZLE_REDUCE)
            flow.reduce_by_index(tf::IndexRange<size_t>(0, work.size, 1), sum, add, std::plus<>(),
                                 partitioner);
        else if (work.kind == PUZZLE_SCAN)
            flow.inclusive_scan(work.numbers, work.numbers + work.size, work.sums, std::plus<>());
        else if (work.kind == PUZZLE_KEY_SCAN)
            flow.inclusive_scan(work.keys, work.keys + work.size, work.key_sums, std::plus<>());
    }

    void run(size_t setting) {
        current = &workers;
        sum = 0;
        if (is_recursive(work))
            workers.async([&] { solve_recursively<group>(work, setting); }).get();
        else
            workers.run(flows[setting]).get();
        if (work.kind == PUZZLE_REDUCE)
            work.answer = uint64_t(sum);
    }

    puzzle &work;
    double sum = 0;
    tf::Executor workers;
    tf::Taskflow flows[2];
};

template <bool has_futures> struct submitter {
    submitter(dag &its_graph, size_t worker_count)
        : graph(its_graph), workers(worker_count), tasks(graph.task_count) {
    }

    template <typename... Before> tf::AsyncTask submit(size_t task, Before &...before) {
        auto body = [this, task] { dag_do(&graph, task); };
        if constexpr (has_futures)
            return workers.dependent_async(body, before...).first;
        else
            return workers.silent_dependent_async(body, before...);
    }

    void submit_all() {
        for (size_t task = 0; task < graph.task_count; task++) {
            const uint32_t *from = graph.tasks[task].predecessors;
            uint32_t count = graph.tasks[task].predecessor_count;
            tasks[task] = count == 0   ? submit(task)
                          : count == 1 ? submit(task, tasks[from[0]])
                          : count == 2
                              ? submit(task, tasks[from[0]], tasks[from[1]])
                              : submit(task, tasks[from[0]], tasks[from[1]], tasks[from[2]]);
            dag_drop_unneeded(graph, task, tasks);
        }
    }

    void run(size_t is_in_a_task) {
        if (is_in_a_task)
            workers.silent_async([this] { submit_all(); });
        else
            submit_all();
        workers.wait_for_all();
    }

    dag &graph;
    tf::Executor workers;
    std::vector<tf::AsyncTask> tasks;
};

} // namespace

const executor taskflow_solver = describe<solver, puzzle>("Taskflow", tf::version, 2);
const executor taskflow_submitter = describe<submitter<false>, dag>("Taskflow", tf::version, 2);
const executor taskflow_future_submitter =
    describe<submitter<true>, dag>("Taskflow", tf::version, 2);
