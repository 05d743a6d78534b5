/* leat/sched.hpp. cmocka's assertions jump out of a test, so a failure here may also leak. */
#include <leat/sched.hpp>

#include <csetjmp>
#include <cstdarg>
#include <future>
#include <numeric>
#include <random>
#include <thread>

extern "C" {
#include <cmocka.h>
}

using namespace std::chrono_literals;

namespace {

struct Oops {
    int code;
};

/* The code of the Oops that `body` throws, or 0. */
template <typename Body> int oops_of(Body body) {
    try {
        body();
    } catch (const Oops &oops) {
        return oops.code;
    }
    return 0;
}

template <typename Body> bool fails_with(leat_status status, const char *words, Body body) {
    try {
        body();
    } catch (const leat::Error &error) {
        return error.status() == status &&
               std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}

auto thrower(int code) {
    return [code](auto &&...) -> int { throw Oops{code}; };
}

leat::Pool hosted_pool() {
    leat::PoolOptions options;
    options.hosted = true;
    return leat::Pool(options);
}

/* ---- Futures ---- */

void futures_carry_move_only_values_through_move_only_functions(void **) {
    leat::Pool pool(2);
    leat::Future<std::vector<std::unique_ptr<int>>> list =
        pool.submit([own = std::make_unique<int>(1)]() mutable { return std::move(own); })
            .then([two = std::make_unique<int>(2)](std::unique_ptr<int> one) mutable {
                std::vector<std::unique_ptr<int>> both;
                both.push_back(std::move(one));
                both.push_back(std::move(two));
                return both;
            });
    auto both = list.get();
    assert_int_equal(*both[0] * 10 + *both[1], 12);

    assert_false(list.valid());
    assert_true(fails_with(LEAT_INVALID_ARGUMENT, "not valid", [&] { list.get(); }));
    assert_true(fails_with(LEAT_INVALID_ARGUMENT, "not valid", [&] { leat::after(list); }));
}

void a_shared_future_feeds_several_and_when_all_gathers_them(void **) {
    leat::Pool pool(3);
    leat::SharedFuture<std::string> word = pool.submit([] { return std::string("leat"); });
    auto length = word.then([](const std::string &text) { return text.size(); });
    auto nothing = word.then([](const std::string &) {});
    auto both = leat::when_all(std::move(length), std::move(nothing), word)
                    .then([](std::size_t count, const std::string &text) {
                        return text + std::to_string(count);
                    });
    assert_true(both.get() == "leat4" && word.get() == "leat");

    std::vector<leat::Future<int>> squares;
    squares.reserve(100);
    for (int i = 0; i < 100; i++)
        squares.push_back(pool.submit([i] { return i * i; }));
    std::vector<int> all = leat::when_all(std::move(squares)).get();
    assert_true(all.size() == 100 && all[99] == 99 * 99);

    assert_true(leat::when_all(std::vector<leat::Future<int>>()).get().empty());
    static_assert(
        std::is_same_v<decltype(leat::when_all(pool.join({}), pool.join({}))), leat::Future<void>>);
}

void a_long_chain_lets_go_of_its_links_whether_they_run_or_not(void **) {
    leat::Pool pool = hosted_pool();
    auto witness = std::make_shared<int>(1);
    for (int code : {0, 7}) {
        auto last = pool.submit([code] { return code ? throw Oops{code} : 0; });
        for (int i = 0; i < 30000; i++)
            last = last.then([witness](int sum) { return sum + *witness; });

        assert_int_equal(oops_of([&] { assert_int_equal(last.get(), 30000); }), code);
        assert_int_equal(witness.use_count(), 1);
    }
}

void an_exception_that_no_future_gives_comes_out_of_the_pools_wait(void **) {
    leat::Pool pool(2);
    int object = 0;
    pool.submit(leat::writes(&object), thrower(1));
    pool.submit(leat::reads(&object), [&] { object = 1; });
    assert_int_equal(oops_of([&] { pool.wait(); }), 1);
    assert_int_equal(object, 0);

    assert_true(pool.submit(thrower(2)).wait_for(60s));
    assert_int_equal(oops_of([&] { pool.wait(); }), 2);

    assert_int_equal(oops_of([&] { leat::when_all(pool.join({}), pool.submit(thrower(3))).get(); }),
                     3);
    assert_int_equal(oops_of([&] { pool.wait(); }), 0);
}

void a_future_can_be_cancelled_and_can_outlast_its_pool(void **) {
    leat::Future<int> cancelled, late, kept;
    {
        leat::Pool pool = hosted_pool();
        auto first = pool.submit([] { return 1; });
        assert_true(!first.is_ready() && first.cancel());
        cancelled = first.then([](int one) { return one; });
        late = pool.submit([] { return 2; }, leat::RunOptions().timeout(0s));
        kept = pool.submit([] { return 3; });
    }
    assert_true(fails_with(LEAT_CANCELLED, "cancelled", [&] { cancelled.get(); }));
    assert_true(fails_with(LEAT_TIMED_OUT, "deadline", [&] { late.get(); }));

    leat::SharedFuture<int> three = kept.share();
    assert_int_equal(three.get(), 3);
    assert_true(fails_with(LEAT_INVALID_ARGUMENT, "destroyed", [&] { three.then([](int) {}); }));
}

leat_status fail_with_no_exception(leat_task *task, void *context) {
    return leat_task_fail_with(task, LEAT_NOT_FOUND, "from C", {context, [](void *) {}});
}

void a_failure_in_c_is_an_error(void **) {
    leat::Pool pool(1);
    leat::TaskGraph graph;
    leat_taskgraph_add(graph.get(), "c", fail_with_no_exception, &graph);
    assert_true(fails_with(LEAT_NOT_FOUND, "task \"c\": from C", [&] { graph.run(pool); }));
    assert_true(fails_with(LEAT_NOT_FOUND, "from C", [&] { graph.start(pool).get(); }));
}

/* ---- Groups ---- */

long fibonacci(int n, int bad = -1) {
    if (n == bad)
        throw Oops{n};
    if (n < 2)
        return n;

    long left = 0;
    leat::TaskGroup group;
    group.run([&] { left = fibonacci(n - 1, bad); });
    long right = fibonacci(n - 2, bad);
    group.wait();
    return left + right;
}

void a_recursion_throws_to_its_waiters_and_the_pool_stays_usable(void **) {
    for (std::size_t threads : {1, 2, 5}) {
        leat::Pool pool(threads);
        for (int round = 0; round < 10; round++) {
            assert_int_equal(oops_of([&] { pool.run([] { return fibonacci(18, 3); }); }), 3);
            auto recover = [] { return oops_of([] { fibonacci(18, 4); }) + fibonacci(15); };
            assert_int_equal(pool.run(recover), 4 + 610);
        }
    }
    assert_true(fails_with(LEAT_INVALID_ARGUMENT, "outside any task", [] { fibonacci(2); }));
}

struct alignas(128) Awkward {
    explicit Awkward(std::atomic<int> &its_count) : count(its_count) {
    }

    void operator()() const {
        count += reinterpret_cast<std::uintptr_t>(this) % alignof(Awkward) == 0;
    }

    std::atomic<int> &count;
};

void a_group_takes_any_callable_and_can_be_used_again(void **) {
    leat::Pool pool(2);
    std::atomic<int> count{0};
    leat::TaskGroup group(pool);
    group.run(thrower(1));
    assert_int_equal(oops_of([&] { group.wait(); }), 1);

    group.cancel();
    group.run([&] { count += 100; });
    assert_true(fails_with(LEAT_CANCELLED, "cancelled", [&] { group.wait(); }));

    group.run(Awkward(count));
    group.run([&, large = std::array<int, 100>{1}] { count += large[0]; });
    group.run(
        [&, own = std::make_unique<int>(1)] { group.run([&, one = *own] { count += one; }); });
    group.wait();
    assert_int_equal(count, 3);
}

/* Its destructor runs while another exception is on its way. */
struct Cleaner {
    ~Cleaner() {
        code = oops_of([this] { leat::TaskGroup(pool).run(thrower(2)); });
    }

    leat::Pool &pool;
    int &code;
};

void a_group_that_is_left_waits_and_loses_no_exception(void **) {
    leat::Pool pool = hosted_pool();
    int code = 0, call_count = 0;
    auto leave_by_exception = [&] {
        Cleaner cleaner{pool, code};
        leat::TaskGroup group(pool);
        group.run([&] { call_count++; });
        throw Oops{1};
    };
    assert_int_equal(oops_of(leave_by_exception), 1);
    assert_int_equal(code, 2);
    assert_int_equal(call_count, 0);
}

void count_down(int left, int code) {
    if (left > 0)
        leat::this_task::spawn([=] { count_down(left - 1, code); });
    else
        throw Oops{code};
}

void a_task_ends_with_what_it_has_spawned(void **) {
    leat::Pool pool(2);
    assert_int_equal(oops_of([&] { pool.submit([] { count_down(10000, 5); }).get(); }), 5);
    assert_true(fails_with(LEAT_INVALID_ARGUMENT, "in no task", [] { count_down(1, 5); }));
}

void a_worker_goes_on_while_its_task_blocks(void **) {
    std::atomic<int> thread_count{0};
    leat::PoolOptions options;
    options.threads = 1;
    options.on_thread_end = [&](std::size_t) { thread_count++; };
    {
        leat::Pool pool(options);
        std::promise<int> promise;
        auto blocked = pool.submit([later = promise.get_future()]() mutable {
            return leat::this_task::blocking([&] { return later.get(); });
        });
        pool.submit([&] { promise.set_value(4); }, leat::RunOptions().priority(LEAT_PRIORITY_LOW));
        assert_true(blocked.wait_for(60s));
        assert_int_equal(blocked.get(), 4);
        pool.wait();
    }
    assert_int_equal(thread_count, 2);
}

/* ---- Loops ---- */

void a_loop_covers_its_indices_of_any_type(void **) {
    leat::Pool pool(3);
    std::vector<int> marks(256);
    pool.parallel_for(0, marks.size(), [&](std::size_t i) { marks[i]++; });
    pool.parallel_for(-128, 128, [&](int i) { marks[i + 128]++; });
    pool.parallel_for(0, 256, [&](int first, int last) {
        std::for_each(marks.begin() + first, marks.begin() + last, [](int &mark) { mark++; });
    });
    pool.parallel_for(5, 2, thrower(1));
    pool.parallel_for(std::size_t(0), -1, thrower(1));
    assert_true(marks == std::vector<int>(256, 3));

    assert_int_equal(oops_of([&] { pool.parallel_for(0, 1000, thrower(2)); }), 2);
    assert_true(fails_with(LEAT_INVALID_ARGUMENT, "below 0",
                           [&] { pool.parallel_for(-1, marks.size(), thrower(1)); }));
}

/* Joining strings does not commute, and they cannot be copied as bytes. */
void reductions_and_scans_agree_with_the_standard_librarys(void **) {
    for (std::size_t count : {0, 1, 2, 65, 700}) {
        leat::Pool pool(1 + count % 3);
        std::vector<std::string> words(count), expected(count), actual(count);
        for (std::size_t i = 0; i < count; i++)
            words[i] = std::to_string(i);

        std::string start = "s", all = std::accumulate(words.begin(), words.end(), start);
        assert_true(
            pool.parallel_reduce(0, count, start, [&](std::size_t i) { return words[i]; }) == all);
        auto append = [&](std::size_t first, std::size_t last, std::string text) {
            return std::accumulate(words.data() + first, words.data() + last, std::move(text));
        };
        assert_true(start + pool.parallel_reduce(0, count, std::string(), append) == all);

        std::partial_sum(words.begin(), words.end(), expected.begin());
        pool.parallel_inclusive_scan(words.begin(), words.end(), actual.begin());
        assert_true(actual == expected);

        for (std::size_t i = 0; i < count; i++)
            actual[i] = start + (i > 0 ? expected[i - 1] : "");
        pool.parallel_exclusive_scan(words.begin(), words.end(), words.begin(), start);
        assert_true(words == actual);
    }
}

void sums_of_floats_do_not_depend_on_the_workers(void **) {
    std::vector<float> numbers(200000), first;
    std::minstd_rand random;
    std::generate(numbers.begin(), numbers.end(),
                  [&] { return std::generate_canonical<float, 24>(random); });

    for (std::size_t threads : {1, 2, 7}) {
        leat::Pool pool(threads);
        std::vector<float> sums(numbers.size());
        pool.parallel_inclusive_scan(numbers.begin(), numbers.end(), sums.begin());
        sums.push_back(pool.parallel_reduce(0, numbers.size(), 0.0F,
                                            [&](std::size_t i) { return numbers[i]; }));
        if (first.empty())
            first = sums;
        assert_true(sums == first);
        assert_int_equal(oops_of([&] {
                             pool.parallel_reduce(
                                 0, 1000, 0, [](int i) { return i; }, thrower(3));
                         }),
                         3);
    }
}

/* ---- Graphs ---- */

void a_graph_runs_every_kind_of_task_in_order(void **) {
    leat::Pool pool(3);
    leat::Semaphore one(1);
    std::vector<int> cells;
    std::string log;

    leat::TaskGraph body, graph;
    body.add_range(
        "add", [&] { return cells.size(); }, [&](std::size_t i) { cells[i]++; });
    auto size = std::make_unique<int>(50);
    auto fill = graph.add("fill", [&, size = std::move(size)] { cells.assign(*size, 0); });
    auto loop = graph.add_loop("loop", body, [](std::size_t lap_count) { return lap_count < 4; });
    auto once = graph.add_graph("once", body), join = graph.add_join();
    graph.writes(fill, &cells);
    graph.writes(loop, &cells);
    graph.precede(loop, once);
    graph.succeed(join, once);
    for (int i = 0; i < 3; i++) {
        auto note = graph.add([&] { log += std::to_string(cells[49]); });
        graph.precede(join, note);
        graph.acquires(note, one);
        graph.releases(note, one);
    }

    graph.run(pool);
    graph.start(pool, leat::after(pool.submit([&] { log += "-"; }))).get();
    assert_true(log == "555-555");
    assert_true(graph.dot().find("label=\"loop\"") != std::string::npos);
    assert_true(fails_with(LEAT_INVALID_ARGUMENT, "changed after", [&] { graph.add([] {}); }));
    graph.run(pool);
}

void a_graphs_exception_comes_out_of_any_depth_and_its_mistakes_out_of_its_run(void **) {
    leat::Pool pool(2);
    leat::TaskGraph inner, outer, ring;
    inner.add(thrower(6));
    outer.add_loop("loop", inner, [] { return true; });
    assert_int_equal(oops_of([&] { outer.run(pool); }), 6);
    assert_int_equal(oops_of([&] { outer.start(pool).then([] {}).get(); }), 6);

    auto a = ring.add("a", [] {}), b = ring.add("b", [] {});
    ring.precede(a, b);
    ring.precede(b, a);
    assert_true(fails_with(LEAT_MALFORMED, "cycle", [&] { ring.run(pool); }));
    assert_true(fails_with(LEAT_MALFORMED, "cycle", [&] { ring.start(pool); }));
}

template <typename Start> void run_async(leat::Pool &pool, Start start) {
    leat::TaskGraph graph;
    graph.add_async("async", start);
    graph.run(pool);
}

void a_completion_ends_its_task_however_it_goes(void **) {
    leat::Pool pool(1), outside(1);
    auto elsewhere = [&](auto end) {
        return [&outside, end](leat::Completion given) {
            outside.submit([end, done = std::move(given)]() mutable { end(done); });
        };
    };
    auto finish = elsewhere([](leat::Completion &done) { done.finish(); });
    auto give_oops = elsewhere([](leat::Completion &done) {
        /* The argument outlasts the run, and must not then be the exception's last owner. */
        done.set_exception(std::make_exception_ptr(Oops{8})), std::this_thread::sleep_for(20ms);
    });
    auto forget = elsewhere([](leat::Completion &) {});

    run_async(pool, finish);
    assert_int_equal(oops_of([&] { run_async(pool, give_oops); }), 8);
    assert_int_equal(oops_of([&] { run_async(pool, thrower(9)); }), 9);
    assert_true(fails_with(LEAT_FAILED, "never finished", [&] { run_async(pool, forget); }));
    assert_true(fails_with(LEAT_FAILED, "never finished", [&] { run_async(pool, [](auto) {}); }));

    leat::CancelToken token;
    leat::Completion pending;
    leat::TaskGraph graph;
    auto start = [&](leat::Completion given) {
        pending = std::move(given);
        token.cancel();
    };
    graph.add_async("endless", start, [&] { pending.finish(); });
    assert_true(fails_with(LEAT_CANCELLED, "",
                           [&] { graph.run(pool, leat::RunOptions().cancel_token(token)); }));
}

void a_stream_keeps_its_order(void **) {
    leat::Pool pool(3);
    std::array<std::size_t, 4> slots{};
    std::vector<std::size_t> seen;
    auto stream = leat::TaskGraph::stream(slots.size());
    stream.add_source("count", [](std::size_t index, std::size_t) { return index < 500; });
    stream.add_stage("double", LEAT_STAGE_PARALLEL,
                     [&](std::size_t index, std::size_t slot) { slots[slot] = 2 * index; });
    stream.add_stage("keep", LEAT_STAGE_SERIAL,
                     [&](std::size_t, std::size_t slot) { seen.push_back(slots[slot]); });
    stream.run(pool);

    assert_int_equal(seen.size(), 500);
    for (std::size_t i = 0; i < seen.size(); i++)
        assert_int_equal(seen[i], 2 * i);
}

/* The outer pool is refused a thread, so after a second its task's wait for the inner one fails. */
void a_pool_is_not_destroyed_under_its_tasks_though_a_wait_gives_up(void **) {
    leat::Pool outer(1);
    leat::PoolOptions options;
    options.stack_bytes = 2 << 20;
    pthread_attr_t usual, impossible;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, SIZE_MAX / 4);

    std::promise<void> began;
    std::atomic<bool> has_followed = false;
    auto block = [&] {
        began.set_value();
        std::this_thread::sleep_for(2500ms);
    };
    pthread_setattr_default_np(&impossible);
    bool has_given_up = outer.run([&] {
        leat::Pool inner(options);
        inner.submit([&] { leat::this_task::blocking(block); }).then([&] { has_followed = true; });
        began.get_future().wait();
        outer.submit([] {});
        return fails_with(LEAT_FAILED, "no other can be had", [&] { inner.wait(); });
    });
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&impossible);
    pthread_attr_destroy(&usual);

    assert_true(has_given_up);
    assert_true(has_followed);
}

} // namespace

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(futures_carry_move_only_values_through_move_only_functions),
        cmocka_unit_test(a_shared_future_feeds_several_and_when_all_gathers_them),
        cmocka_unit_test(a_long_chain_lets_go_of_its_links_whether_they_run_or_not),
        cmocka_unit_test(an_exception_that_no_future_gives_comes_out_of_the_pools_wait),
        cmocka_unit_test(a_future_can_be_cancelled_and_can_outlast_its_pool),
        cmocka_unit_test(a_failure_in_c_is_an_error),
        cmocka_unit_test(a_recursion_throws_to_its_waiters_and_the_pool_stays_usable),
        cmocka_unit_test(a_group_takes_any_callable_and_can_be_used_again),
        cmocka_unit_test(a_group_that_is_left_waits_and_loses_no_exception),
        cmocka_unit_test(a_task_ends_with_what_it_has_spawned),
        cmocka_unit_test(a_worker_goes_on_while_its_task_blocks),
        cmocka_unit_test(a_loop_covers_its_indices_of_any_type),
        cmocka_unit_test(reductions_and_scans_agree_with_the_standard_librarys),
        cmocka_unit_test(sums_of_floats_do_not_depend_on_the_workers),
        cmocka_unit_test(a_graph_runs_every_kind_of_task_in_order),
        cmocka_unit_test(a_graphs_exception_comes_out_of_any_depth_and_its_mistakes_out_of_its_run),
        cmocka_unit_test(a_completion_ends_its_task_however_it_goes),
        cmocka_unit_test(a_stream_keeps_its_order),
        cmocka_unit_test(a_pool_is_not_destroyed_under_its_tasks_though_a_wait_gives_up),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
