#include "graph/plan/order.h"

#include "base/alloc.h"
#include "graph/tuning.h"

#include <stdint.h>

enum {
    WORD_BITS = 64,
    WORD_COUNT = LEAT_ANCESTOR_WINDOW / WORD_BITS
};

/* Bit d is set if the step d places back is an ancestor. */
struct leat_ancestors {
    uint64_t words[WORD_COUNT];
};

bool leat_order_init(leat_order *order, size_t step_count, bool parallel) {
    order->step_count = step_count;
    order->ancestors = parallel ? leat_alloc(step_count, sizeof *order->ancestors) : NULL;
    return order->ancestors || !parallel;
}

void leat_order_deinit(leat_order *order) {
    leat_free(order->ancestors);
}

void leat_order_add_edge(leat_order *order, size_t before, size_t after) {
    size_t distance = after - before;
    if (!order->ancestors || distance >= LEAT_ANCESTOR_WINDOW)
        return;

    const uint64_t *inherited = order->ancestors[before].words;
    uint64_t *words = order->ancestors[after].words;
    size_t skipped = distance / WORD_BITS, shift = distance % WORD_BITS;

    words[skipped] |= (uint64_t)1 << shift;
    for (size_t i = skipped; i < WORD_COUNT; i++) {
        words[i] |= inherited[i - skipped] << shift;
        if (shift > 0 && i > skipped)
            words[i] |= inherited[i - skipped - 1] >> (WORD_BITS - shift);
    }
}

/* An ancestor further back than LEAT_ANCESTOR_WINDOW is not found. */
static bool precedes(const leat_order *order, size_t before, size_t after) {
    if (!order->ancestors || before >= after)
        return before < after;

    size_t distance = after - before;
    return distance < LEAT_ANCESTOR_WINDOW &&
           (order->ancestors[after].words[distance / WORD_BITS] >> distance % WORD_BITS & 1);
}

/* In parallel, no more than a window of them can pass. */
bool leat_order_all_precede(const leat_order *order, const size_t *steps, size_t count,
                            size_t after) {
    if (!order->ancestors)
        return count == 0 || steps[count - 1] < after;

    for (size_t i = 0; i < count; i++)
        if (!precedes(order, steps[i], after))
            return false;
    return true;
}
