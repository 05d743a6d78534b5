/* The scheduler's constants. None of them changes what a run computes. */
#ifndef LEAT_SCHED_TUNING_H
#define LEAT_SCHED_TUNING_H

enum {
    /* Items in each of a seat's deques; a power of two. Lower, and wide graphs go through the
     * overflow queue's lock; higher, and a pool takes more memory. */
    LEAT_DEQUE_CAPACITY = 256,

    /* Items taken from the overflow queue at once. Lower, and its lock is contended; higher, and
     * the lock is held for long. */
    LEAT_OVERFLOW_BATCH = 32,

    /* How long an idle worker looks for work before it parks. Lower, and it misses the next of a
     * chain of range tasks and must be woken; higher, and an idle pool burns CPU time. */
    LEAT_SPIN_NS = 80000,

    /* Pause instructions between two looks. Lower, and thieves keep taking a busy worker's cache
     * lines; higher, and they are late. */
    LEAT_SPIN_PAUSES = 8,

    /* Workers that one worker wakes, or invites to a range; each of those does the same. Lower,
     * and the tree is deep; higher, and its root makes system calls instead of working. */
    LEAT_FAN_OUT = 4,

    /* A claim takes the tiles that are left, divided by this many per worker. Lower, and one slow
     * claim holds up the range; higher, and kernels get short ranges. */
    LEAT_CLAIMS_PER_WORKER = 2,

    /* A run that takes less is tiny: about the time that a parked thread needs to arrive. Lower,
     * and helpers are woken for nothing; higher, and short runs lose their speed-up. */
    LEAT_TINY_RUN_NS = 20000,

    /* A run that takes less cannot afford the precise clock. Lower, and more runs pay for it;
     * higher, and more of those that grow go on alone until the coarse clock ticks. */
    LEAT_MINUTE_RUN_NS = 1500,

    /* A shared run that takes less for each task may be quicker alone. Lower, and such graphs go on
     * passing cache lines about; higher, and more of them are tried alone in vain. */
    LEAT_FINE_TASK_NS = 150,

    /* Quick runs in a row after which a graph is tried on its caller. Lower, and a large run among
     * small ones starts alone; higher, and a tiny graph pays for more wake-ups. */
    LEAT_TINY_STREAK = 4,

    /* The fewest and the most shared runs after one that went alone in vain. Lower, and trials hold
     * up more runs; higher, and a chance delay in one counts for longer. */
    LEAT_RUNS_BETWEEN_TRIALS = 8,
    LEAT_MOST_RUNS_BETWEEN_TRIALS = 100000,

    /* How long the time of a shared run is gone by. Lower, and more runs are shared only to be
     * measured; higher, and one that a busy machine slowed keeps a graph alone for longer. */
    LEAT_PACE_LIFE_NS = 1000000000,

    /* The most tasks between two readings of the clock while a run stays on its caller. Lower, and
     * the clock costs more than the tasks; higher, and a run that has grown calls for help late. */
    LEAT_CLOCK_STRIDE = 16,

    /* Threads that a seat may start while any seat is at work. The first serves it, and the others
     * stand in while tasks wait. Lower, and waiting tasks leave CPUs idle; higher, and they pile up
     * stacks. */
    LEAT_THREADS_PER_SEAT = 16,

    /* How often a sleeping caller looks whether its run has halted. Lower, and it wakes for
     * nothing; higher, and a cancelled run that has no seat ends later. */
    LEAT_LOOK_UP_NS = 25000000,

    /* Waits within waits before a thread asks how much stack it has. Lower, and more threads make
     * that slow call; higher, and a small stack may overflow first. */
    LEAT_SHALLOW_DEPTH = 16,

    /* The pause after a thread would not start. Lower, and every wake-up pays for a failing system
     * call; higher, and a passing shortage costs workers for longer. */
    LEAT_START_RETRY_NS = 1000000000,

    /* Ended runs that a seat keeps for its next ones. Lower, and recursive tasks go through the
     * pool's lock; higher, and memory lies idle on one seat while another allocates. */
    LEAT_SPARE_RUNS_PER_SEAT = 64,

    /* A trace's events for each worker, unless its options say otherwise; each takes 40 bytes. */
    LEAT_TRACE_EVENTS = 1 << 18,
};

#endif
