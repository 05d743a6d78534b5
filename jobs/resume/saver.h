/* Saves a job's checkpoints on a thread of its own, one at a time, so that no worker waits for the
 * disk. One of the job's serial stages takes notes, and a later one starts saving them. */
#ifndef LEAT_JOBS_RESUME_SAVER_H
#define LEAT_JOBS_RESUME_SAVER_H

#include "base/thread.h"
#include "jobs/resume/checkpoint.h"

/* Set the ledger, and zero the rest. */
typedef struct leat_saver {
    leat_ledger *ledger;

    /* From a note until it has been saved. Release and acquire: it guards the next three. */
    atomic_bool is_busy;
    cJSON *progress;
    leat_error failure;
    bool has_lost_bytes; /* after a flush has failed, a second may succeed though they are lost */

    pthread_t thread;
    bool has_thread;
} leat_saver;

/* Notes how far the job has come, unless the last note is still being saved. It gives the failure
 * of that one. */
leat_status leat_saver_try_note(leat_saver *saver, bool *is_noted, leat_error *error);

/* Once all that the note counts has been written. If no thread will start, this one saves it. */
void leat_saver_start(leat_saver *saver);

/* After the stages have ended. Waits for the thread, drops a note that was not started, and gives
 * any failure. */
leat_status leat_saver_stop(leat_saver *saver, leat_error *error);

/* After that: makes a last checkpoint, if it can. */
void leat_saver_save_now(leat_saver *saver);

#endif
