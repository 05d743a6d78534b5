#include "sched/pool/pool.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/options.h"
#include "sched/machine/budget.h"
#include "sched/pool/group_state.h"
#include "sched/pool/run_state.h"
#include "sched/pool/staff.h"

#include <sched.h>

/* ---- Making and freeing ---- */

static leat_status add_seats(leat_pool *pool, size_t seat_count, leat_error *error) {
    pool->places = leat_alloc(seat_count, sizeof *pool->places);
    pool->groups = leat_alloc(seat_count, sizeof *pool->groups);
    pool->seats = leat_alloc_lines(seat_count, sizeof *pool->seats);
    pool->seating.is_taken = leat_alloc(seat_count, sizeof *pool->seating.is_taken);
    if (!pool->places || !pool->groups || !pool->seats || !pool->seating.is_taken)
        return leat_out_of_memory(error);

    pool->seat_count = seat_count;
    leat_place_seats(&pool->topology, seat_count, pool->places);
    for (size_t i = 0; i < seat_count; i++) {
        pool->seats[i].pool = pool;
        pool->seats[i].place = &pool->places[i];
    }
    leat_seating_reset(pool);

    /* Hints are pointless with one group, and with guests, who are wherever their host put them. */
    size_t group_count = leat_group_seats(&pool->topology, seat_count, pool->places, pool->groups);
    bool follows_hints = group_count > 1 && !pool->is_hosted;
    return leat_overflow_init(&pool->overflow, follows_hints ? group_count : 0, error);
}

static leat_status build(leat_pool *pool, const leat_pool_options *options, leat_error *error) {
    atomic_init(&pool->references, 1);
    leat_lock_init(&pool->seating.lock);
    leat_lock_init(&pool->alarms.lock);
    leat_lock_init(&pool->ledger.lock);
    leat_spares_init(&pool->spares[LEAT_RECORD_RUN], sizeof(leat_run));
    leat_spares_init(&pool->spares[LEAT_RECORD_GROUP], sizeof(leat_task_group));
    leat_spares_init(&pool->spares[LEAT_RECORD_CHILD], sizeof(leat_child));
    leat_alarms_reset(&pool->alarms);
    pool->started.kind = LEAT_SCOPE_POOL;
    pool->started.tier = LEAT_PRIORITY_NORMAL - LEAT_PRIORITY_LOW;
    leat_scope_attach(&pool->started, NULL, &pool->started);
    atomic_init(&pool->fork_generation, leat_fork_generation());

    const leat_topology *topology = &pool->topology;
    leat_budget budget;
    LEAT_TRY(leat_topology_init(&pool->topology, options->topology, error));
    size_t cpu_count =
        options->topology ? topology->machine.cpu_count : topology->allowed_cpu_count;
    LEAT_TRY(leat_budget_decide(options->threads, cpu_count, options->topology ? NULL : "", &budget,
                                error));

    pool->seat_count_reason = budget.reason;
    pool->is_hosted = options->hosted;
    pool->pins =
        !pool->is_hosted && leat_placement_pins(topology, budget.worker_count, options->pinning);
    pool->stack_bytes = options->stack_bytes;
    pool->patience_ns = pool->is_hosted
                            ? (uint64_t)LEAT_HOSTED_PATIENCE_SECONDS * LEAT_NS_PER_SECOND
                            : LEAT_START_RETRY_NS;
    pool->on_thread_start = options->on_thread_start;
    pool->on_thread_end = options->on_thread_end;
    pool->thread_context = options->thread_context;
    pool->is_crowded = budget.worker_count > topology->allowed_cpu_count;
    return add_seats(pool, budget.worker_count, error);
}

static void free_pool(leat_pool *pool) {
    for (size_t i = 0; i < pool->seat_count; i++)
        leat_scratch_deinit(&pool->seats[i].scratch);
    leat_spares_visit(&pool->spares[LEAT_RECORD_RUN], leat_run_clear);
    for (int kind = 0; kind < LEAT_RECORD_KIND_COUNT; kind++)
        leat_spares_deinit(&pool->spares[kind]);
    leat_ledger_clear(&pool->ledger);
    leat_lock_deinit(&pool->ledger.lock);
    leat_lock_deinit(&pool->alarms.lock);
    leat_overflow_deinit(&pool->overflow);
    leat_lock_deinit(&pool->seating.lock);
    leat_topology_deinit(&pool->topology);
    leat_free(pool->seating.is_taken);
    leat_free(pool->seats);
    leat_free(pool->groups);
    leat_free(pool->places);
    leat_free(pool);
}

void leat_pool_forget_handle(leat_pool *pool) {
    if (leat_refcount_release(&pool->references))
        free_pool(pool);
}

static void count_handle(void *record) {
    leat_run *run = record;
    if (run->order.is_held)
        leat_refcount_retain(&run->pool->references);
}

/* Accepts a half-built pool. */
static void tear_down(leat_pool *pool) {
    leat_pool_recover(pool);
    leat_staff_close(pool);
    while (atomic_load(&pool->visitor_count) > 0) /* they are on their way out */
        sched_yield();
    leat_take_over(&pool->visitor_count);

    pool->is_closed = true;
    atomic_store(&pool->references, 1);
    leat_spares_visit(&pool->spares[LEAT_RECORD_RUN], count_handle);
    leat_pool_forget_handle(pool);
}

static leat_status create_private(const leat_pool_options *options, leat_serve_fn *serve,
                                  leat_pool **pool, leat_error *error) {
    leat_pool *made = leat_alloc_lines(1, sizeof *made);
    if (!made)
        return leat_out_of_memory(error);

    made->serve = serve;
    leat_status status = build(made, options, error);
    if (status == LEAT_OK)
        *pool = made;
    else
        tear_down(made);
    return status;
}

static void forget_started_runs(leat_pool *pool) {
    leat_ledger_clear(&pool->ledger);
    pool->ledger.unreported = NULL;
    pool->ledger.failed = NULL;
    pool->ledger.failed_count = 0;
    for (int urgency = 0; urgency < LEAT_URGENCY_COUNT; urgency++)
        atomic_store(&pool->started.backlog_counts[urgency], 0);
    for (size_t i = 0; i < pool->seat_count; i++) {
        atomic_store(&pool->seats[i].started_count, 0);
        atomic_store(&pool->seats[i].ended_count, 0);
    }
    atomic_store(&pool->started_count, 0);
}

void leat_pool_forget_parent(leat_pool *pool) {
    unsigned generation = leat_fork_generation();
    leat_lock_acquire(&pool->seating.lock);
    if (atomic_load_explicit(&pool->fork_generation, memory_order_relaxed) != generation) {
        leat_overflow_reset(&pool->overflow);
        leat_seating_reset(pool);
        leat_alarms_reset(&pool->alarms);
        forget_started_runs(pool);
        atomic_store(&pool->visitor_count, 0);
        atomic_store(&pool->has_staff, false);
        atomic_store(&pool->has_full_staff, false);
        atomic_store_explicit(&pool->fork_generation, generation, memory_order_release);
    }
    leat_lock_release(&pool->seating.lock);
}

/* ---- The process's shared pool ---- */

static pthread_once_t shared_once = PTHREAD_ONCE_INIT;
static leat_lock shared_lock; /* guards shared_pool, and the dropping of references */
static leat_pool *shared_pool;

static void init_shared_lock(void) {
    leat_lock_init(&shared_lock);
}

static void acquire_shared_lock(void) {
    pthread_once(&shared_once, init_shared_lock);
    leat_lock_acquire(&shared_lock);
}

/* A new reference to the shared pool. If there is none, `candidate` becomes it; it may be NULL. */
static leat_pool *share(leat_pool *candidate) {
    acquire_shared_lock();
    if (!shared_pool)
        shared_pool = candidate;
    leat_pool *pool = shared_pool ? leat_pool_retain(shared_pool) : NULL;
    leat_lock_release(&shared_lock);
    return pool;
}

static leat_status create_shared(const leat_pool_options *options, leat_serve_fn *serve,
                                 leat_pool **pool, leat_error *error) {
    *pool = share(NULL);
    if (*pool)
        return LEAT_OK;

    /* Built outside the lock, since it makes locks of its own. Another thread may be quicker. */
    leat_pool *candidate;
    LEAT_TRY(create_private(options, serve, &candidate, error));
    *pool = share(candidate);
    leat_pool_destroy(candidate);
    return LEAT_OK;
}

static bool shapes_threads(const leat_pool_options *options) {
    return options->stack_bytes > 0 || options->pinning != LEAT_PIN_AUTO ||
           options->on_thread_start || options->on_thread_end;
}

static leat_status check_options(const leat_pool_options *options, leat_error *error) {
    if (options->stack_bytes > 0 && options->stack_bytes < LEAT_MIN_STACK_BYTES)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the stack is %zu bytes; expected at least %d, or 0 for the default",
                         options->stack_bytes, LEAT_MIN_STACK_BYTES);
    if ((unsigned)options->pinning > LEAT_PIN_NEVER)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "the pinning is %d; expected 0, 1 or 2",
                         (int)options->pinning);
    if (options->hosted && shapes_threads(options))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "a hosted pool starts no thread; expected no stack size, pinning or hook");
    return LEAT_OK;
}

leat_status leat_pool_create_serving(const leat_pool_options *options, leat_serve_fn *serve,
                                     leat_pool **pool, leat_error *error) {
    *pool = NULL;
    leat_pool_options given;
    LEAT_TRY(leat_options_read(&given, sizeof given, options, error));
    LEAT_TRY(check_options(&given, error));
    if (!leat_locks_survive_fork())
        return LEAT_FAIL(error, LEAT_OUT_OF_MEMORY,
                         "out of memory for the handlers that keep a pool usable after a fork");

    if (!given.is_private && given.threads == 0 && !given.hosted && !given.topology &&
        !shapes_threads(&given))
        return create_shared(&given, serve, pool, error);
    return create_private(&given, serve, pool, error);
}

leat_pool *leat_pool_retain(leat_pool *pool) {
    leat_refcount_retain(&pool->references);
    return pool;
}

void leat_pool_destroy(leat_pool *pool) {
    if (!pool)
        return;

    acquire_shared_lock();
    bool was_last = leat_refcount_release(&pool->references);
    if (was_last && pool == shared_pool)
        shared_pool = NULL;
    leat_lock_release(&shared_lock);

    if (was_last)
        tear_down(pool);
}

/* ---- Facts ---- */

size_t leat_pool_worker_count(const leat_pool *pool) {
    return pool->seat_count;
}

const char *leat_pool_worker_reason(const leat_pool *pool) {
    return pool->seat_count_reason;
}

const leat_machine *leat_pool_machine(const leat_pool *pool) {
    return &pool->topology.machine;
}

size_t leat_pool_worker_numa_node(const leat_pool *pool, size_t worker) {
    return worker < pool->seat_count ? pool->groups[pool->places[worker].group].os_node : SIZE_MAX;
}

/* The counts only grow, and a run is counted as started before it can end. So if the ends, read
 * first, add up to the starts, then none was in progress in between. */
bool leat_pool_is_drained(leat_pool *pool) {
    uint64_t balance = 0;
    for (size_t i = 0; i < pool->seat_count; i++)
        balance += atomic_load(&pool->seats[i].ended_count);
    for (size_t i = 0; i < pool->seat_count; i++)
        balance -= atomic_load(&pool->seats[i].started_count);
    if (balance != atomic_load(&pool->started_count))
        return false;

    for (size_t i = 0; i < pool->seat_count; i++)
        leat_take_over(&pool->seats[i].ended_count);
    return true;
}

size_t leat_pool_idle_count(const leat_pool *pool) {
    return atomic_load_explicit(&pool->seating.vacant_count, memory_order_relaxed) +
           atomic_load_explicit(&pool->seating.searching_count, memory_order_relaxed);
}

bool leat_pool_has_vacancy(const leat_pool *pool) {
    return atomic_load_explicit(&pool->seating.vacant_count, memory_order_relaxed) > 0;
}

bool leat_pool_has_every_cpu(const leat_pool *pool) {
    return !pool->is_hosted && pool->seat_count == pool->topology.machine.cpu_count &&
           (pool->pins || !pool->topology.is_real);
}

size_t leat_pool_package_count(const leat_pool *pool) {
    return pool->places[pool->seat_count - 1].package + 1;
}

size_t leat_pool_worker_package(const leat_pool *pool, size_t worker) {
    return pool->places[worker].package;
}

size_t leat_pool_package_node(const leat_pool *pool, size_t package, size_t turn) {
    const leat_place *first = pool->places;
    while (first->package < package)
        first++;
    const leat_place *last = &pool->places[first->rings[LEAT_LEVEL_PACKAGE].end - 1];
    return pool->groups[first->group + turn % (last->group - first->group + 1)].os_node;
}

uint64_t leat_pool_counter(const leat_pool *pool, size_t worker, leat_counter counter) {
    if (worker >= pool->seat_count || (size_t)counter >= LEAT_COUNTER_COUNT)
        return 0;
    return atomic_load_explicit(&pool->seats[worker].counters[counter], memory_order_relaxed);
}

size_t leat_pool_warning_count(const leat_pool *pool) {
    return (size_t)__builtin_popcount(atomic_load_explicit(&pool->troubles, memory_order_relaxed));
}

const char *leat_pool_warning(const leat_pool *pool, size_t index) {
    static const char *const warnings[LEAT_TROUBLE_COUNT] = {
        [LEAT_TROUBLE_THREAD_START] = "a thread would not start, so fewer workers ran",
        [LEAT_TROUBLE_PINNING] = "a worker could not be pinned to its CPU, and runs on any",
        [LEAT_TROUBLE_MEMORY_BINDING] =
            "memory could not be bound to its NUMA node, and lies where it is first touched",
    };

    unsigned troubles = atomic_load_explicit(&pool->troubles, memory_order_relaxed);
    for (int trouble = 0; trouble < LEAT_TROUBLE_COUNT; trouble++)
        if (troubles & 1U << trouble && index-- == 0)
            return warnings[trouble];
    return NULL;
}
