/* What the queues hold, and how they are ordered. */
#ifndef LEAT_SCHED_GRAPH_ITEM_H
#define LEAT_SCHED_GRAPH_ITEM_H

#include <leat/sched.h>

/* A task that is ready to start; or, of one that has started, an invitation to help with its tiles
 * or the news that its callback has come. */
typedef struct leat_item {
    leat_run *run;
    uint32_t task;
    uint32_t invited_count; /* workers, the taker among them; 0 for a task to start */
} leat_item;

/* A run's priority, counted from 0, is its tier. The priorities of tasks cut each tier into three
 * urgencies, and the most urgent item goes first. */
enum {
    LEAT_TIER_COUNT = 3,
    LEAT_URGENCIES_PER_TIER = 3,
    LEAT_URGENCY_COUNT = LEAT_TIER_COUNT * LEAT_URGENCIES_PER_TIER
};

static inline bool leat_is_priority(leat_priority priority) {
    return priority >= LEAT_PRIORITY_LOW && priority <= LEAT_PRIORITY_HIGH;
}

static inline int leat_urgency(int tier, int task_priority) {
    return tier * LEAT_URGENCIES_PER_TIER + task_priority - LEAT_PRIORITY_LOW;
}

static inline int leat_tier_of(int urgency) {
    return urgency / LEAT_URGENCIES_PER_TIER;
}

/* Of a set with a bit for each urgency, which is not empty. */
static inline int leat_most_urgent(unsigned urgencies) {
    return 31 - __builtin_clz(urgencies);
}

#endif
