#include "jobs/resume/saver.h"

#include "base/handover.h"

static leat_status failure_of(const leat_saver *saver, leat_error *error) {
    const leat_error *failure = &saver->failure;
    return failure->status == LEAT_OK ? LEAT_OK
                                      : LEAT_FAIL(error, failure->status, "%s", failure->message);
}

static void drop_note(leat_saver *saver) {
    cJSON_Delete(saver->progress);
    saver->progress = NULL;
    leat_hand_over(&saver->is_busy);
    atomic_store_explicit(&saver->is_busy, false, memory_order_release);
}

static void *save(void *context) {
    leat_saver *saver = context;
    leat_error error;
    leat_status status = leat_ledger_prepare(saver->ledger, &error);
    if (status == LEAT_OK) {
        status = leat_checkpoint_save(saver->ledger, saver->progress, &error);
        saver->has_lost_bytes = status != LEAT_OK;
    }
    if (status != LEAT_OK)
        saver->failure = error;
    drop_note(saver);
    return NULL;
}

static void join(leat_saver *saver) {
    if (saver->has_thread)
        pthread_join(saver->thread, NULL);
    saver->has_thread = false;
}

leat_status leat_saver_try_note(leat_saver *saver, bool *is_noted, leat_error *error) {
    *is_noted = false;
    if (atomic_load_explicit(&saver->is_busy, memory_order_acquire))
        return LEAT_OK;
    leat_take_over(&saver->is_busy);
    LEAT_TRY(failure_of(saver, error));

    atomic_store_explicit(&saver->is_busy, true, memory_order_relaxed);
    LEAT_TRY(leat_checkpoint_note(saver->ledger, &saver->progress, error));
    *is_noted = true;
    return LEAT_OK;
}

void leat_saver_start(leat_saver *saver) {
    join(saver);
    saver->has_thread = leat_thread_try_start(&saver->thread, 0, save, saver);
    if (!saver->has_thread)
        save(saver);
}

leat_status leat_saver_stop(leat_saver *saver, leat_error *error) {
    join(saver);
    drop_note(saver);
    return failure_of(saver, error);
}

void leat_saver_save_now(leat_saver *saver) {
    if (!saver->has_lost_bytes &&
        leat_checkpoint_note(saver->ledger, &saver->progress, NULL) == LEAT_OK)
        save(saver);
    drop_note(saver);
}
