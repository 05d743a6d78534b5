#include "sched/machine/placement.h"

#include "base/sizes.h"
#include "tests/support/test.h"

enum {
    MOST_SEATS = 400
};

/* A regular machine, with the CPUs in each of its parts worked out by hand. */
typedef struct machine {
    const char *description;
    size_t l3_cpus, node_cpus, package_cpus;
} machine;

static const machine largest = {"pack:2 numa:4 l3:3 core:8 pu:2", 16, 48, 192};

static leat_place places[MOST_SEATS];

/* Fills `places`, and gives the number of CPUs. */
static size_t place(const char *description, size_t seat_count) {
    leat_topology topology;
    assert_ok(leat_topology_init(&topology, description, &test_error));
    leat_place_seats(&topology, seat_count, places);
    size_t cpu_count = topology.machine.cpu_count;
    leat_topology_deinit(&topology);
    return cpu_count;
}

static int distance(const machine *subject, size_t a, size_t b) {
    if (a / subject->package_cpus != b / subject->package_cpus)
        return 3;
    if (a / subject->node_cpus != b / subject->node_cpus)
        return 2;
    return a / subject->l3_cpus != b / subject->l3_cpus;
}

static void assert_nearest_first(const machine *subject, size_t seat, size_t seat_count) {
    bool was_seen[MOST_SEATS] = {0};
    int last_distance = 0;
    assert_int_equal(leat_place_neighbour(&places[seat], 0), seat);

    for (size_t rank = 0; rank < seat_count; rank++) {
        size_t other = leat_place_neighbour(&places[seat], rank);
        assert_true(other < seat_count && !was_seen[other]);
        was_seen[other] = true;

        int next_distance = distance(subject, places[seat].cpu, places[other].cpu);
        assert_true(next_distance >= last_distance);
        last_distance = next_distance;
    }
}

static void every_seat_visits_every_other_nearest_first(void **state) {
    (void)state;
    const machine machines[] = {
        largest,
        {"pack:2 l3:1 numa:2 core:5 pu:2", 20, 10, 20}, /* one L3 over two nodes */
        {"numa:3 core:3 pu:1", 9, 3, 9},
        {"pu:1", 1, 1, 1},
    };
    static const size_t seat_counts[] = {1, 2, 7, 9, 40, 383, 384, MOST_SEATS};

    for (size_t m = 0; m < LEAT_COUNT_OF(machines); m++) {
        for (size_t i = 0; i < LEAT_COUNT_OF(seat_counts); i++) {
            place(machines[m].description, seat_counts[i]);
            for (size_t seat = 0; seat < seat_counts[i]; seat++)
                assert_nearest_first(&machines[m], seat, seat_counts[i]);
        }
    }
}

static void neighbours_choose_different_victims(void **state) {
    (void)state;
    place(largest.description, 384);
    for (size_t rank = 1; rank < 384; rank++)
        assert_int_not_equal(leat_place_neighbour(&places[20], rank),
                             leat_place_neighbour(&places[21], rank));
}

static void seats_fill_cores_before_their_second_threads(void **state) {
    (void)state;
    for (size_t seat_count = 2; seat_count <= 192; seat_count += 19) {
        place(largest.description, seat_count);
        for (size_t seat = 1; seat < seat_count; seat++)
            assert_true(places[seat].cpu / 2 > places[seat - 1].cpu / 2);
    }

    assert_int_equal(place(largest.description, 384), 384);
    for (size_t seat = 0; seat < 384; seat++)
        assert_int_equal(places[seat].cpu, seat);
}

static void only_a_pool_that_fits_a_real_machine_is_pinned(void **state) {
    (void)state;
    leat_topology topology = {.is_real = true, .machine.cpu_count = 8};
    assert_true(leat_placement_pins(&topology, 8, LEAT_PIN_AUTO));
    assert_false(leat_placement_pins(&topology, 7, LEAT_PIN_AUTO));
    assert_false(leat_placement_pins(&topology, 9, LEAT_PIN_AUTO));
    topology.is_real = false;
    assert_false(leat_placement_pins(&topology, 8, LEAT_PIN_AUTO));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_seat_visits_every_other_nearest_first),
        cmocka_unit_test(neighbours_choose_different_victims),
        cmocka_unit_test(seats_fill_cores_before_their_second_threads),
        cmocka_unit_test(only_a_pool_that_fits_a_real_machine_is_pinned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
