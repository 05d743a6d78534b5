/* Where seats sit and which are their neighbours: a pure function of the topology.
 *
 * Seats are numbered so that those which share a cache, node or package are adjacent. A seat's
 * steal order is then a few nested spans, and needs no table of every pair. */
#ifndef LEAT_SCHED_MACHINE_PLACEMENT_H
#define LEAT_SCHED_MACHINE_PLACEMENT_H

#include "sched/machine/topology.h"

/* Seats [begin, end). */
typedef struct leat_seat_span {
    uint32_t begin, end;
} leat_seat_span;

typedef struct leat_place {
    uint32_t seat;
    uint32_t cpu;     /* an index into the topology's */
    uint32_t group;   /* an index into the groups */
    uint32_t package; /* counted over those that have seats */

    /* The seats that share this level with it, and every level beyond. Each ring lies within the
     * next, even where one L3 serves several nodes. */
    leat_seat_span rings[LEAT_LEVEL_COUNT];
} leat_place;

/* Fills `places`, spreading the seats evenly over the CPUs. */
void leat_place_seats(const leat_topology *topology, size_t seat_count, leat_place *places);

/* The seats of one NUMA node. */
typedef struct leat_seat_group {
    uint32_t os_node;
    leat_seat_span seats;
} leat_seat_group;

/* Fills `groups`, which has room for one per seat, and the places' `group` and `package`. Gives
 * the count of groups. */
size_t leat_group_seats(const leat_topology *topology, size_t seat_count, leat_place *places,
                        leat_seat_group *groups);

/* By default, true only for one seat on each CPU. A smaller pool shares the machine with others,
 * which would all choose the same CPUs; a larger one needs the kernel to even out the load. */
bool leat_placement_pins(const leat_topology *topology, size_t seat_count, leat_pinning pinning);

/* The seat on that CPU, or else a near one. */
size_t leat_seat_near_cpu(const leat_topology *topology, size_t seat_count, size_t cpu);

/* Every seat once, nearest first, as `rank` goes from 0 (the seat itself) to the seat count. */
size_t leat_place_neighbour(const leat_place *place, size_t rank);

#endif
