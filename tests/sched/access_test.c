#include "sched/graph/taskgraph.h"
#include "tests/sched/fixtures.h"

enum {
    TASK_COUNT = 60,
    OBJECT_COUNT = 8,
    USE_COUNT = 3
};

/* A task that hashes the objects that it reads into those that it writes. */
typedef struct statement {
    uint64_t salt;
    size_t objects[USE_COUNT];
    bool writes[USE_COUNT];
} statement;

static void carry_out(const statement *self, uint64_t *objects) {
    uint64_t hash = self->salt;
    for (size_t i = 0; i < USE_COUNT; i++) {
        hash ^= objects[self->objects[i]];
        hash = test_random(&hash);
    }
    for (size_t i = 0; i < USE_COUNT; i++)
        if (self->writes[i])
            objects[self->objects[i]] = hash + i;
}

static leat_status do_statement(leat_task *task, void *context) {
    const statement *self = context;
    if (self->salt % 8 == 0)
        sleep_us(self->salt % 100);
    carry_out(self, leat_task_argument(task));
    return LEAT_OK;
}

static void a_program_gives_what_it_gives_in_order(void **state) {
    (void)state;
    static const char names[OBJECT_COUNT];
    leat_pool *pool = make_pool(4);
    for (uint64_t round = 0; round < 50; round++) {
        uint64_t seed = round, expected[OBJECT_COUNT] = {0}, actual[OBJECT_COUNT] = {0};
        statement program[TASK_COUNT];
        leat_taskgraph *graph = make_graph();
        for (size_t i = 0; i < TASK_COUNT; i++) {
            program[i].salt = test_random(&seed);
            for (size_t k = 0; k < USE_COUNT; k++) {
                program[i].objects[k] = test_random_below(&seed, OBJECT_COUNT);
                program[i].writes[k] = test_random_below(&seed, 4) == 0;
            }
            carry_out(&program[i], expected);
            leat_taskgraph_add(graph, NULL, do_statement, &program[i]);
        }

        /* Declared last to first: it is the order of the tasks that counts. */
        for (leat_task_id i = TASK_COUNT; i-- > 0;)
            for (size_t k = 0; k < USE_COUNT; k++)
                (program[i].writes[k] ? leat_taskgraph_writes : leat_taskgraph_reads)(
                    graph, i, &names[program[i].objects[k]]);
        assert_ok(leat_taskgraph_seal(graph, &test_error));
        assert_ok(run_with(graph, pool, actual));
        assert_memory_equal(actual, expected, sizeof actual);
        leat_taskgraph_destroy(graph);
    }
    leat_pool_destroy(pool);
}

static size_t edge_count(const leat_taskgraph *graph) {
    size_t count = 0;
    for (size_t i = LEAT_ENTRY_TASK + 1; i < graph->tasks.count; i++)
        count += graph->tasks.specs[i].successor_count;
    return count;
}

static void readers_run_together_and_no_edge_is_made_twice(void **state) {
    (void)state;
    meeting place = {.expected_count = 3};
    char objects[2];
    leat_taskgraph *graph = make_graph();
    for (size_t i = 0; i < 5; i++) {
        bool writes = i == 0 || i == 4;
        leat_task_id task = leat_taskgraph_add(graph, NULL, writes ? do_nothing : meet, &place);
        for (size_t k = 0; k < sizeof objects; k++)
            (writes ? leat_taskgraph_writes : leat_taskgraph_reads)(graph, task, &objects[k]);
    }
    assert_ok(leat_taskgraph_seal(graph, &test_error));
    assert_int_equal(edge_count(graph), 6);

    leat_pool *pool = make_pool(3);
    assert_ok(run_with(graph, pool, NULL));
    leat_pool_destroy(pool);
    leat_taskgraph_destroy(graph);
}

static void an_edge_against_the_order_of_uses_is_a_cycle(void **state) {
    (void)state;
    leat_taskgraph *graph = make_graph();
    leat_task_id writer = leat_taskgraph_add(graph, "write", do_nothing, NULL);
    leat_task_id reader = leat_taskgraph_add(graph, "read", do_nothing, NULL);
    leat_taskgraph_writes(graph, writer, graph);
    leat_taskgraph_reads(graph, reader, graph);
    leat_taskgraph_precede(graph, reader, writer);
    assert_fails(leat_taskgraph_seal(graph, &test_error), LEAT_MALFORMED,
                 "\"write\" -> \"read\" -> \"write\"");
    leat_taskgraph_destroy(graph);

    graph = make_graph();
    leat_taskgraph_reads(graph, 7, graph);
    assert_fails(leat_taskgraph_seal(graph, &test_error), LEAT_INVALID_ARGUMENT, "task 7");
    leat_taskgraph_destroy(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_gives_what_it_gives_in_order),
        cmocka_unit_test(readers_run_together_and_no_edge_is_made_twice),
        cmocka_unit_test(an_edge_against_the_order_of_uses_is_a_cycle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
