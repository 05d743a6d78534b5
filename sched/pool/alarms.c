#include "sched/pool/alarms.h"

#include "base/clock.h"
#include "sched/pool/presence.h"
#include "sched/pool/staff.h"

void leat_alarms_reset(leat_alarms *alarms) {
    TAILQ_INIT(&alarms->set);
    atomic_store(&alarms->need_lookouts, false);
}

/* ---- Under the lock ---- */

static leat_run *family_of(const leat_completion *completion) {
    return leat_run_root(completion->item.run);
}

static leat_completion *first_of(const leat_run *root) {
    return atomic_load_explicit(&root->first_alarm, memory_order_relaxed);
}

static void add(leat_alarms *alarms, leat_completion *completion) {
    leat_run *root = family_of(completion);
    if (first_of(root))
        TAILQ_INSERT_BEFORE(first_of(root), completion, alarm);
    else
        TAILQ_INSERT_TAIL(&alarms->set, completion, alarm);
    atomic_store_explicit(&root->first_alarm, completion, memory_order_relaxed);
    completion->has_alarm = true;
}

static void take_out(leat_alarms *alarms, leat_completion *completion) {
    leat_run *root = family_of(completion);
    leat_completion *next = TAILQ_NEXT(completion, alarm);
    if (first_of(root) == completion)
        atomic_store_explicit(&root->first_alarm, next && family_of(next) == root ? next : NULL,
                              memory_order_relaxed);
    TAILQ_REMOVE(&alarms->set, completion, alarm);
    completion->has_alarm = false;
}

/* Those of one family, or of all if `root` is NULL. */
static void collect_halted(leat_alarms *alarms, const leat_run *root, leat_completions *due) {
    leat_completion *each = root ? first_of(root) : TAILQ_FIRST(&alarms->set);
    for (leat_completion *next; each && (!root || family_of(each) == root); each = next) {
        next = TAILQ_NEXT(each, alarm);
        if (leat_run_is_halted(each->item.run)) {
            take_out(alarms, each);
            TAILQ_INSERT_TAIL(due, each, alarm);
        }
    }
}

/* ---- Setting and clearing ---- */

void leat_alarm_set(leat_completion *completion) {
    leat_pool *pool = completion->item.run->pool;
    leat_refcount_retain(&completion->pending_count);

    leat_lock_acquire(&pool->alarms.lock);
    add(&pool->alarms, completion);
    bool has_lookouts = atomic_exchange(&pool->alarms.need_lookouts, true);
    leat_lock_release(&pool->alarms.lock);

    if (!has_lookouts)
        leat_staff_nudge(pool);
    if (family_of(completion)->keeper == LEAT_KEPT_BY_REFERENCES) /* which may have no waiter */
        leat_staff_ensure_all(pool);
}

void leat_alarm_clear(leat_completion *completion) {
    leat_alarms *alarms = &completion->item.run->pool->alarms;
    leat_lock_acquire(&alarms->lock);
    bool was_set = completion->has_alarm;
    if (was_set)
        take_out(alarms, completion);
    leat_lock_release(&alarms->lock);

    if (was_set)
        leat_refcount_release(&completion->pending_count);
}

/* ---- Ringing ---- */

static void look(leat_alarms *alarms, const leat_run *root) {
    leat_completions due = TAILQ_HEAD_INITIALIZER(due);
    leat_lock_acquire(&alarms->lock);
    collect_halted(alarms, root, &due);
    if (!root) {
        atomic_store(&alarms->need_lookouts, !TAILQ_EMPTY(&alarms->set));
        atomic_store(&alarms->next_look_ns, leat_now_ns() + LEAT_LOOK_UP_NS / 2);
    }
    leat_lock_release(&alarms->lock);

    for (leat_completion *each = TAILQ_FIRST(&due), *next; each; each = next) {
        next = TAILQ_NEXT(each, alarm);
        each->on_stop(each->stop_context);
        if (leat_refcount_release(&each->pending_count))
            leat_submit(each->item);
    }
}

void leat_alarms_look(leat_pool *pool) {
    leat_alarms *alarms = &pool->alarms;
    if (atomic_load(&alarms->need_lookouts) && leat_now_ns() >= atomic_load(&alarms->next_look_ns))
        look(alarms, NULL);
}

void leat_alarms_look_at_family(leat_run *run) {
    leat_run *root = leat_run_root(run);
    if (first_of(root) && leat_run_family_may_be_halted(run))
        look(&run->pool->alarms, root);
}

bool leat_alarms_are_set_within(const leat_scope *scope) {
    leat_alarms *alarms = &scope->run->pool->alarms;
    const leat_run *root = leat_run_root(scope->run);
    bool is_found = false;

    leat_lock_acquire(&alarms->lock);
    for (leat_completion *each = first_of(root); each && !is_found && family_of(each) == root;
         each = TAILQ_NEXT(each, alarm))
        is_found = leat_scope_is_within(each->item.scope, scope);
    leat_lock_release(&alarms->lock);
    return is_found;
}
