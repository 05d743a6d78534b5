/* Graphs that are built once and run many times. */
#ifndef LEAT_SCHED_GRAPH_HPP
#define LEAT_SCHED_GRAPH_HPP

#include <leat/sched/completion.hpp>
#include <leat/sched/pool.hpp>

#include <mutex>
#include <string>

namespace leat {

/* Limits how many tasks are at work. It must outlast the runs of the graphs that use it. */
class Semaphore {
  public:
    explicit Semaphore(std::size_t unit_count) {
        leat_semaphore *made = nullptr;
        detail::call(leat_semaphore_create, unit_count, &made);
        semaphore_.reset(made);
    }

    std::size_t free_count() const noexcept {
        return leat_semaphore_free_count(get());
    }

    leat_semaphore *get() const noexcept {
        return semaphore_.get();
    }

  private:
    detail::Owned<leat_semaphore, leat_semaphore_destroy> semaphore_;
};

/* A task of a graph. */
enum class TaskId : leat_task_id {
};

/* One thread builds it. The first run seals it, and throws if a step of the building was wrong;
 * from then on it cannot change, and any number of threads may run it at once. It owns its
 * functions, and must outlast its runs. sched.h has the rules for each kind of task. */
class TaskGraph {
  public:
    TaskGraph() : TaskGraph(leat_taskgraph_create) {
    }

    /* An ordered stream, which takes a source and then stages instead of tasks. */
    static TaskGraph stream(std::size_t capacity) {
        return TaskGraph(leat_taskgraph_create_stream, capacity);
    }

    /* ---- Tasks. A name may be empty. ---- */

    template <typename Function> TaskId add(const std::string &name, Function function) {
        auto call = [](leat_task *task, void *kept) noexcept {
            return detail::guard(task, *static_cast<Function *>(kept));
        };
        return add_with(leat_taskgraph_add, name, call, keep(std::move(function)));
    }

    template <typename Function> TaskId add(Function function) {
        return add({}, std::move(function));
    }

    TaskId add_join(const std::string &name = {}) {
        return add_with(leat_taskgraph_add_join, name);
    }

    /* A parallel loop from 0, with a `body` as in Pool::parallel_for. `count` is a number, or a
     * function that gives one when the task starts. */
    template <typename Count, typename Body>
    TaskId add_range(const std::string &name, Count count, Body body) {
        using Kept = std::pair<Count, Body>;
        auto count_tiles = [](leat_task *task, void *kept, std::size_t *tile_count) noexcept {
            return detail::guard(task, [&] {
                Count &given = static_cast<Kept *>(kept)->first;
                if constexpr (std::is_invocable_v<Count &>)
                    *tile_count = detail::indices_of(0, given()).count;
                else
                    *tile_count = detail::indices_of(0, given).count;
            });
        };
        auto call = [](leat_task *task, void *kept, std::size_t first, std::size_t last) noexcept {
            return detail::guard(task, [&] {
                detail::Indices<std::size_t>{0, last}.visit(first, last,
                                                            static_cast<Kept *>(kept)->second);
            });
        };
        return add_with(leat_taskgraph_add_range, name, count_tiles, call,
                        keep(Kept(std::move(count), std::move(body))));
    }

    /* `start(Completion)` begins outside work, which finishes the task later. `stop()` is called if
     * the run stops meanwhile, as in leat_completion_on_stop, and must not throw. */
    template <typename Start, typename Stop = std::nullptr_t>
    TaskId add_async(const std::string &name, Start start, Stop stop = nullptr) {
        using Kept = std::pair<Start, Stop>;
        auto call = [](leat_task *task, void *kept, leat_completion *completion) noexcept {
            if constexpr (!std::is_null_pointer_v<Stop>)
                leat_completion_on_stop(
                    completion, [](void *same) noexcept { static_cast<Kept *>(same)->second(); },
                    kept);
            return Completion::start(task, completion, static_cast<Kept *>(kept)->first);
        };
        return add_with(leat_taskgraph_add_async, name, call,
                        keep(Kept(std::move(start), std::move(stop))));
    }

    /* These two seal the other graph, which must outlast this one's runs. */
    TaskId add_graph(const std::string &name, const TaskGraph &inner) {
        return add_with(leat_taskgraph_add_graph, name, inner.sealed());
    }

    /* Runs `body` while `condition()`, or `condition(lap_count)`, is true. It is asked first. */
    template <typename Condition>
    TaskId add_loop(const std::string &name, const TaskGraph &body, Condition condition) {
        auto ask = [](leat_task *task, void *kept, std::size_t lap_count, bool *goes_on) noexcept {
            return detail::guard(task, [&] {
                Condition &given = *static_cast<Condition *>(kept);
                if constexpr (std::is_invocable_v<Condition &>)
                    *goes_on = given();
                else
                    *goes_on = given(lap_count);
            });
        };
        return add_with(leat_taskgraph_add_loop, name, body.sealed(), ask,
                        keep(std::move(condition)));
    }

    TaskId add_graph(const std::string &, const TaskGraph &&) = delete;
    template <typename Condition>
    TaskId add_loop(const std::string &, const TaskGraph &&, Condition) = delete;

    /* Of a stream. Each is called as `function(index, slot)`, and the source says by its result
     * whether it has made an item. */
    template <typename Function> TaskId add_source(const std::string &name, Function function) {
        auto call = [](leat_task *task, void *kept, std::size_t index, std::size_t slot) noexcept {
            bool has_item = true;
            leat_status status = detail::guard(
                task, [&] { has_item = (*static_cast<Function *>(kept))(index, slot); });
            return has_item ? status : LEAT_END;
        };
        return add_with(leat_taskgraph_add_stage, name, LEAT_STAGE_SERIAL, call,
                        keep(std::move(function)));
    }

    template <typename Function>
    TaskId add_stage(const std::string &name, leat_stage_mode mode, Function function) {
        auto call = [](leat_task *task, void *kept, std::size_t index, std::size_t slot) noexcept {
            return detail::guard(task, [&] { (*static_cast<Function *>(kept))(index, slot); });
        };
        return add_with(leat_taskgraph_add_stage, name, mode, call, keep(std::move(function)));
    }

    /* ---- Order ---- */

    /* `before` comes before each of the others; `after` comes after each. */
    template <typename... Ids> void precede(TaskId before, Ids... after) {
        (leat_taskgraph_precede(unsealed(), number(before), number(after)), ...);
    }

    template <typename... Ids> void succeed(TaskId after, Ids... before) {
        (precede(before, after), ...);
    }

    template <typename... Objects> void reads(TaskId task, const Objects *...objects) {
        (leat_taskgraph_reads(unsealed(), number(task), objects), ...);
    }

    template <typename... Objects> void writes(TaskId task, const Objects *...objects) {
        (leat_taskgraph_writes(unsealed(), number(task), objects), ...);
    }

    void acquires(TaskId task, Semaphore &semaphore) {
        leat_taskgraph_acquires(unsealed(), number(task), semaphore.get());
    }

    void releases(TaskId task, Semaphore &semaphore) {
        leat_taskgraph_releases(unsealed(), number(task), semaphore.get());
    }

    void set_priority(TaskId task, leat_priority priority) {
        leat_taskgraph_set_priority(unsealed(), number(task), priority);
    }

    void set_numa_node(TaskId task, std::size_t node) {
        leat_taskgraph_set_numa_node(unsealed(), number(task), node);
    }

    /* ---- Runs ---- */

    /* Blocks, and the caller works too. Throws the first exception of a task. */
    void run(Pool &pool, const RunOptions &options = {}) const {
        detail::run_blocking(options, [&](const leat_run_options *given, leat_error *error) {
            return leat_taskgraph_run(sealed(), pool.get(), given, error);
        });
    }

    Future<void> start(Pool &pool, const RunOptions &options = {}) const {
        return start(pool, Dependencies(), options);
    }

    Future<void> start(Pool &pool, const Dependencies &dependencies,
                       const RunOptions &options = {}) const {
        using Record = detail::Submitted<void, std::monostate>;
        leat_dependencies before = dependencies.get();
        auto begin = [&](Record &record, const leat_run_options *given, leat_error *error) {
            return leat_taskgraph_start_after(sealed(), pool.get(), &before, given, &record.run,
                                              error);
        };
        return Future<void>(detail::start_run(
            std::make_unique<Record>(pool.get(), std::monostate()), options, begin));
    }

    /* For Graphviz. */
    std::string dot() const {
        char *text = nullptr;
        detail::call(leat_taskgraph_dot, sealed(), &text);
        return detail::Owned<char, leat_string_free>(text).get();
    }

    leat_taskgraph *get() const noexcept {
        return state_->graph.get();
    }

  private:
    struct State {
        std::vector<std::unique_ptr<void, leat_drop_fn *>> functions;
        detail::Owned<leat_taskgraph, leat_taskgraph_destroy> graph;
        std::mutex sealing;
        std::atomic<bool> is_sealed{false};
    };

    template <typename Create, typename... Arguments>
    explicit TaskGraph(Create *create, Arguments... arguments) : state_(std::make_unique<State>()) {
        leat_taskgraph *made = nullptr;
        detail::call(create, arguments..., &made);
        state_->graph.reset(made);
    }

    static leat_task_id number(TaskId task) noexcept {
        return static_cast<leat_task_id>(task);
    }

    leat_taskgraph *unsealed() {
        if (state_->is_sealed.load(std::memory_order_relaxed))
            throw Error(LEAT_INVALID_ARGUMENT,
                        "the graph was changed after it was used; expected it to be whole by then");
        return get();
    }

    const leat_taskgraph *sealed() const {
        if (!state_->is_sealed.load(std::memory_order_acquire)) {
            std::lock_guard<std::mutex> lock(state_->sealing);
            detail::call(leat_taskgraph_seal, get());
            state_->is_sealed.store(true, std::memory_order_release);
        }
        return get();
    }

    template <typename Kept> void *keep(Kept kept) {
        unsealed();
        std::unique_ptr<void, leat_drop_fn *> owned(new Kept(std::move(kept)),
                                                    detail::delete_as<Kept>);
        return state_->functions.emplace_back(std::move(owned)).get();
    }

    template <typename Add, typename... Arguments>
    TaskId add_with(Add *add_task, const std::string &name, Arguments... arguments) {
        return TaskId{add_task(unsealed(), name.empty() ? nullptr : name.c_str(), arguments...)};
    }

    std::unique_ptr<State> state_;
};

} // namespace leat

#endif
