/* The scheduler's constants. But for those of reductions, none changes what a run computes. */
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

    /* How long a spare thread stays idle before it retires. Lower, and tasks that wait now and then
     * pay for new threads; higher, and their stacks take memory for longer. */
    LEAT_SPARE_IDLE_NS = 1000000000,

    /* Stack that waits within waits may take before a caller asks how much it has. Lower, and more
     * threads make that slow call; higher, and a small stack may overflow first. */
    LEAT_SHALLOW_STACK_BYTES = 16 << 10,

    /* A wait fails with less than this part of the stack left, or this many bytes up to a quarter.
     * Lower, and the frames of one more task may not fit; higher, and a recursion that would fit is
     * refused. */
    LEAT_STACK_RESERVE_SHARE = 8,
    LEAT_LEAST_STACK_RESERVE_BYTES = 32 << 10,

    /* Threads of a pool that may have handed a recursion on, with half of their stacks in use.
     * Lower, and deep recursions fail sooner; higher, and an endless one takes more memory first.
     */
    LEAT_MOST_DEEP_THREADS = 128,

    /* The pause after a thread would not start. Lower, and every wake-up pays for a failing system
     * call; higher, and a passing shortage costs workers for longer. */
    LEAT_START_RETRY_NS = 1000000000,

    /* How long a hosted pool stands still, with work queued, before the waits of its tasks fail.
     * Lower, and a slow callback or a late thread fails them; higher, and a deadlock lasts. A pool
     * with threads of its own waits only until the system has refused it one for a second time. */
    LEAT_HOSTED_PATIENCE_SECONDS = 10,

    /* A stall that begins this soon after such a failure counts as the same jam. Lower, and each of
     * many waiters takes the whole time; higher, and waits that have no part in it fail sooner. */
    LEAT_JAM_LIFE_NS = 1000000000,

    /* Records that pass between a seat and its pool at once. Lower, and tasks go through the pool's
     * lock; higher, and memory lies idle on one seat while another allocates. */
    LEAT_RECORDS_PER_BATCH = 32,

    /* The most memory for records that is allocated at once. Lower, and less of it lies on huge
     * pages; higher, and more address space is taken ahead. */
    LEAT_LARGEST_SLAB_BYTES = 16 << 20,

    /* The closure that fits a child's record, which is then two cache lines. Lower, and more
     * children call the allocator; higher, and each takes more memory. */
    LEAT_CHILD_CLOSURE_BYTES = 80,

    /* Queued children past which their task runs the next one itself. Lower, and thieves run dry
     * while it does; higher, and the deque spills into the overflow. */
    LEAT_MOST_QUEUED_CHILDREN = LEAT_DEQUE_CAPACITY / 2,

    /* Generations of tasks that return before their children, between two grafts. Lower, and they
     * take the overflow's lock more often; higher, and each chain keeps more groups alive. */
    LEAT_GENERATIONS_PER_GRAFT = 32,

    /* Waits within waits on one thread, past which NUMA hints are ignored, since a hinted task is
     * counted in every scope above it. Lower, and more tasks may be stolen by another node; higher,
     * and a deep recursion pays for that count at more levels. */
    LEAT_DEEPEST_HINT = 64,

    /* The runs that a started run can follow without the allocator. Each takes 16 bytes of all. */
    LEAT_FEW_LEADERS = 3,

    /* A run's followers that are fetched ahead, since they were written long ago. Lower, and its
     * end waits for memory; higher, and they push the task's own data out of the cache. */
    LEAT_PREFETCHED_FOLLOWERS = 8,

    /* How long a worker stays away once it has run out of runs that follow others. Lower, and it
     * slows the thread that is starting them; higher, and it is late for other work. */
    LEAT_FALL_BEHIND_NS = 1500,

    /* The time of one call of a range that can be stopped. Lower, and kernels get short ranges;
     * higher, and it stops late. */
    LEAT_STOPPABLE_CALL_NS = 1000000,

    /* Such a range takes at least this many calls, in case its later tiles are slower. */
    LEAT_LEAST_STOPPABLE_CALLS = 32,

    /* How a reduction is cut by default. Fewer blocks, and workers go idle or finish apart; more,
     * and their values take longer to combine. These do change the last bits of a sum of floats. */
    LEAT_TILES_PER_BLOCK = 1024,
    LEAT_LEAST_BLOCKS = 64,
    LEAT_MOST_BLOCKS = 1024,
    LEAT_BLOCK_VALUES_BYTES = 16 << 20,

    /* The same for a scan, where each block passes several cache lines from worker to worker. */
    LEAT_TILES_PER_SCAN_BLOCK = 1 << 16,
    LEAT_LEAST_SCAN_BLOCKS = 32,

    /* A trace's events for each worker, unless its options say otherwise; each takes 40 bytes. */
    LEAT_TRACE_EVENTS = 1 << 18,
};

#endif
