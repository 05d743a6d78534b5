/* Putting work where others can find it: the seats' deques and the overflow as one.
 * A `seat` is the calling thread's. */
#ifndef LEAT_SCHED_POOL_QUEUES_H
#define LEAT_SCHED_POOL_QUEUES_H

#include "sched/pool/run_state.h"
#include "sched/pool/wake.h"

static inline int leat_item_urgency(leat_item item) {
    return item.scope->kind == LEAT_SCOPE_GRAPH
               ? leat_urgency(item.scope->tier, item.run->tasks.specs[item.task].priority)
               : item.scope->urgency;
}

leat_route leat_item_route(leat_item item);

/* Moves up to half a deque's capacity to the overflow, oldest first, and wakes nobody. False if
 * there was nothing to move. */
bool leat_queues_try_spill(leat_seat *seat, int urgency);

/* Moves the older half of a full deque to the overflow. */
void leat_queues_make_room(leat_seat *seat, int urgency);

/* For an item that any group may do. Follow it with leat_wake_for_items. */
static inline void leat_queues_push(leat_seat *seat, int urgency, leat_item item) {
    while (!leat_deque_try_push(&seat->deques[urgency], item))
        leat_queues_make_room(seat, urgency);
    leat_pool_raise_alert(seat->pool, 1U << urgency);
}

/* For any item; it wakes whom it must. With a NULL `seat`, any thread may call it. */
void leat_queues_publish(leat_seat *seat, leat_item item);

/* Moves all of the seat's work to the overflow. Follow it with leat_wake_recheck. */
void leat_queues_flush(leat_seat *seat);

/* The highest urgency above `urgency` that has work, or else `urgency`. */
int leat_queues_top_urgency(leat_pool *pool, int urgency);

#endif
