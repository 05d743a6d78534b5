#include "sched/pool/spares.h"

#include "base/alloc.h"
#include "sched/pool/pool_state.h"
#include "sched/pool/run_state.h"

static leat_run *pop(leat_spare_list *list) {
    leat_run *run = list->first;
    if (run) {
        list->first = run->next_spare;
        list->count--;
    }
    return run;
}

static void push(leat_spare_list *list, leat_run *run) {
    run->next_spare = list->first;
    list->first = run;
    list->count++;
}

static leat_run *create(leat_pool *pool) {
    size_t backlog_bytes = leat_overflow_queue_count(&pool->overflow) * sizeof(leat_backlog);
    leat_run *run = leat_alloc_lines(1, sizeof *run + backlog_bytes);
    if (!run)
        return NULL;

    run->pool = pool;
    leat_lock_acquire(&pool->spares.lock);
    run->next_made = pool->spares.made;
    pool->spares.made = run;
    leat_lock_release(&pool->spares.lock);
    return run;
}

leat_run *leat_spares_take(leat_pool *pool, leat_seat *seat) {
    if (seat && seat->spares.first)
        return pop(&seat->spares);

    leat_lock_acquire(&pool->spares.lock);
    leat_run *run = pop(&pool->spares.list);
    leat_lock_release(&pool->spares.lock);
    return run ? run : create(pool);
}

void leat_spares_give(leat_run *run, leat_seat *seat) {
    if (seat && seat->spares.count < LEAT_SPARE_RUNS_PER_SEAT) {
        push(&seat->spares, run);
        return;
    }

    leat_spares *spares = &run->pool->spares;
    leat_lock_acquire(&spares->lock);
    push(&spares->list, run);
    leat_lock_release(&spares->lock);
}

void leat_spares_deinit(leat_spares *spares) {
    for (leat_run *run; (run = spares->made);) {
        spares->made = run->next_made;
        leat_free(run->failure);
        leat_free(run);
    }
    leat_lock_deinit(&spares->lock);
}
