/* What the queues hold, and how they are ordered. */
#ifndef LEAT_SCHED_GRAPH_ITEM_H
#define LEAT_SCHED_GRAPH_ITEM_H

#include <leat/sched.h>

typedef struct leat_scope leat_scope;

/* A task that is ready to start; or, of one that has started, an invitation to help with its tiles
 * or the news that what it waited for has come. The scope's kind says which members hold. */
typedef struct leat_item {
    union {
        leat_scope *scope;
        leat_run *run;
        leat_task_group *group;
    };
    union {
        uint64_t bits; /* all of the following */
        struct leat_plain_call *call;
        struct {
            uint32_t task;
            uint32_t invited_count; /* workers, the taker among them; 0 for a task to start */
        };
    };
} leat_item;

static inline leat_item leat_task_item(leat_run *run, uint32_t task, uint32_t invited_count) {
    return (leat_item){.run = run, .task = task, .invited_count = invited_count};
}

static inline leat_item leat_call_item(leat_scope *scope, struct leat_plain_call *call) {
    return (leat_item){.scope = scope, .call = call};
}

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
