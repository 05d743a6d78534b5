#include "sched/machine/placement.h"

#include "base/sizes.h"

static bool share_ring(const leat_hardware_thread *a, const leat_hardware_thread *b, int level) {
    for (; level < LEAT_LEVEL_COUNT; level++)
        if (a->domains[level] != b->domains[level])
            return false;
    return true;
}

static void draw_rings(const leat_hardware_thread *cpus, int level, size_t seat_count,
                       leat_place *places) {
    for (leat_seat_span ring = {0, 0}; ring.begin < seat_count; ring.begin = ring.end) {
        const leat_hardware_thread *first = &cpus[places[ring.begin].cpu];
        while (ring.end < seat_count && share_ring(first, &cpus[places[ring.end].cpu], level))
            ring.end++;

        for (size_t seat = ring.begin; seat < ring.end; seat++)
            places[seat].rings[level] = ring;
    }
}

void leat_place_seats(const leat_topology *topology, size_t seat_count, leat_place *places) {
    /* The threads of a core are adjacent, so even steps use every core before any twice. */
    for (size_t seat = 0; seat < seat_count; seat++) {
        places[seat].seat = (uint32_t)seat;
        places[seat].cpu = (uint32_t)(seat * topology->machine.cpu_count / seat_count);
    }
    for (int level = 0; level < LEAT_LEVEL_COUNT; level++)
        draw_rings(topology->cpus, level, seat_count, places);
}

size_t leat_group_seats(const leat_topology *topology, size_t seat_count, leat_place *places,
                        leat_seat_group *groups) {
    uint32_t count = 0;
    for (uint32_t seat = 0; seat < seat_count; seat++) {
        uint32_t os_node = topology->cpus[places[seat].cpu].os_node;
        if (count == 0 || groups[count - 1].os_node != os_node)
            groups[count++] = (leat_seat_group){os_node, {seat, seat}};
        groups[count - 1].seats.end++;
        places[seat].group = count - 1;
        places[seat].package =
            seat == 0
                ? 0
                : places[seat - 1].package + (places[seat].rings[LEAT_LEVEL_PACKAGE].begin == seat);
    }
    return count;
}

bool leat_placement_pins(const leat_topology *topology, size_t seat_count, leat_pinning pinning) {
    bool fits = seat_count == topology->machine.cpu_count;
    return topology->is_real && (pinning == LEAT_PIN_AUTO ? fits : pinning == LEAT_PIN_ALWAYS);
}

size_t leat_seat_near_cpu(const leat_topology *topology, size_t seat_count, size_t cpu) {
    return leat_min_size(leat_divide_up(cpu * seat_count, topology->machine.cpu_count),
                         seat_count - 1);
}

static uint32_t length_of(leat_seat_span span) {
    return span.end - span.begin;
}

size_t leat_place_neighbour(const leat_place *place, size_t rank) {
    if (rank == 0)
        return place->seat;

    leat_seat_span inner = {place->seat, place->seat + 1};
    const leat_seat_span *ring = place->rings;
    while (length_of(*ring) <= rank)
        inner = *ring++;

    /* Round the ring from the end of the inner one. Each seat of the inner ring starts at another
     * point, so that they do not all fall on one victim. */
    uint32_t step = (uint32_t)rank - length_of(inner) + (place->seat - inner.begin);
    uint32_t seat = inner.end + step % (length_of(*ring) - length_of(inner));
    return seat < ring->end ? seat : seat - length_of(*ring);
}
