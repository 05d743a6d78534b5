#include "sched/graph/pace.h"

#include "base/clock.h"

#define READ(hint) atomic_load_explicit(&(hint), memory_order_relaxed)

/* An unchanged hint is not written, so that many callers can share its cache line. */
#define UPDATE(hint, value)                                                                        \
    do {                                                                                           \
        if (READ(hint) != (value))                                                                 \
            atomic_store_explicit(&(hint), value, memory_order_relaxed);                           \
    } while (0)

void leat_stopwatch_start(leat_stopwatch *watch, leat_pace *pace, size_t task_count) {
    watch->pace = pace;
    watch->task_count = task_count;
    watch->streak = READ(pace->streak);
    watch->goes_alone = watch->streak >= LEAT_TINY_STREAK;
    watch->is_coarse = watch->goes_alone && READ(pace->is_minute);
    watch->start_ns = watch->is_coarse ? 0 : leat_now_ns();
    watch->tick_ns = leat_coarse_ns();
}

/* The precise clock is read ever more rarely as a run goes on, and whenever the coarse one ticks.
 */
bool leat_stopwatch_is_late(leat_stopwatch *watch, size_t finished_count) {
    bool is_power_of_two = (finished_count & (finished_count - 1)) == 0;
    if (watch->is_coarse || !is_power_of_two) {
        uint64_t tick_ns = leat_coarse_ns();
        if (tick_ns == watch->tick_ns)
            return false;
        watch->tick_ns = tick_ns;
    }
    if (watch->is_coarse) { /* the tick may be chance; timing the rest will tell */
        watch->is_coarse = false;
        watch->start_ns = leat_now_ns();
        return true;
    }

    double share = (double)finished_count / (double)watch->task_count;
    uint64_t due_ns = LEAT_TINY_RUN_NS + (uint64_t)(share * (double)READ(watch->pace->shared_ns));
    return leat_now_ns() - watch->start_ns > due_ns;
}

static int streak_after_sharing(const leat_stopwatch *watch, uint64_t elapsed_ns) {
    leat_pace *pace = watch->pace;
    if (elapsed_ns > LEAT_TINY_RUN_NS + watch->task_count * LEAT_FINE_TASK_NS)
        return watch->streak < 0 ? watch->streak : 0;

    if (watch->streak <= 0 || elapsed_ns < READ(pace->shared_ns))
        UPDATE(pace->shared_ns, elapsed_ns);
    UPDATE(pace->expiry_ns, watch->start_ns + LEAT_PACE_LIFE_NS);
    return watch->streak + 1;
}

/* After a bad guess, as many runs are shared as would cost what the guess may have. So a graph that
 * is large now and then stays shared, and one that met a chance delay soon goes alone again. */
static int streak_after_going_alone(const leat_stopwatch *watch, uint64_t elapsed_ns,
                                    bool had_help) {
    bool is_tiny = elapsed_ns <= LEAT_TINY_RUN_NS;
    if (is_tiny || (!had_help && elapsed_ns <= READ(watch->pace->shared_ns)))
        return is_tiny || watch->start_ns < READ(watch->pace->expiry_ns) ? LEAT_TINY_STREAK : 0;

    uint64_t run_count = elapsed_ns / (READ(watch->pace->shared_ns) + LEAT_MINUTE_RUN_NS);
    return -(int)leat_min_size(run_count + LEAT_RUNS_BETWEEN_TRIALS, LEAT_MOST_RUNS_BETWEEN_TRIALS);
}

void leat_stopwatch_stop(leat_stopwatch *watch, bool had_help) {
    leat_pace *pace = watch->pace;
    if (watch->is_coarse) {
        bool is_minute = !had_help && leat_coarse_ns() == watch->tick_ns;
        UPDATE(pace->is_minute, is_minute);
        return;
    }

    uint64_t elapsed_ns = leat_now_ns() - watch->start_ns;
    int streak = watch->goes_alone ? streak_after_going_alone(watch, elapsed_ns, had_help)
                                   : streak_after_sharing(watch, elapsed_ns);
    UPDATE(pace->streak, streak);
    UPDATE(pace->is_minute, watch->goes_alone && elapsed_ns < LEAT_MINUTE_RUN_NS);
}
