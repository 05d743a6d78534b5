#include "jobs/out/staging.h"

#include "base/alloc.h"
#include "base/error.h"
#include "jobs/files/kinds.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

leat_path leat_staging_path(const leat_staging *staging, const char *name) {
    leat_path path;
    snprintf(path.chars, sizeof path.chars, "%s/%s", staging->folder, name);
    return path;
}

bool leat_staging_has_checkpoint(const leat_staging *staging) {
    return staging->folder[0] &&
           access(leat_staging_path(staging, LEAT_CHECKPOINT_NAME).chars, F_OK) == 0;
}

/* It must be gone from the disk before the spools that it speaks of are overwritten. */
void leat_staging_drop_checkpoint(const leat_staging *staging) {
    if (staging->folder[0] && unlinkat(staging->lock, LEAT_CHECKPOINT_NAME, 0) == 0)
        TEMP_FAILURE_RETRY(fsync(staging->lock));
}

/* ---- Holding the folder ---- */

/* A file system without locks refuses them in another way, and the job goes on without. */
static leat_status hold(leat_staging *staging, const char *folder, leat_error *error) {
    mode_t mode = staging->output.replaces ? S_IRWXU : ACCESSPERMS;
    if (mkdir(folder, mode) != 0 && errno != EEXIST)
        return leat_draft_error(&staging->output, errno, error);
    staging->lock = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (staging->lock < 0)
        return leat_file_error(error, errno, "open", folder);
    if (flock(staging->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return LEAT_OK;

    close(staging->lock);
    return LEAT_FAIL(error, LEAT_IO_ERROR, "cannot write \"%s\": another job is writing it",
                     staging->output.name);
}

leat_status leat_staging_open(leat_staging *staging, const char *output, size_t spool_count,
                              leat_error *error) {
    *staging = (leat_staging){.spools = leat_alloc(spool_count, sizeof *staging->spools)};
    if (!staging->spools)
        return leat_out_of_memory(error);
    staging->spool_count = spool_count;
    if (!output)
        return LEAT_OK;
    LEAT_TRY(leat_draft_aim(&staging->output, output, error));

    char folder[sizeof staging->folder];
    int length = snprintf(folder, sizeof folder, "%s" LEAT_STAGING_SUFFIX, staging->output.target);
    if (length < 0 || (size_t)length >= sizeof folder)
        return leat_draft_error(&staging->output, ENAMETOOLONG, error);
    LEAT_TRY(hold(staging, folder, error));
    memcpy(staging->folder, folder, sizeof folder);
    return LEAT_OK;
}

static void remove_folder(const leat_staging *staging) {
    DIR *folder = opendir(staging->folder);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(staging->lock, entry->d_name, 0);
    if (folder)
        closedir(folder);
    rmdir(staging->folder);
}

void leat_staging_close(leat_staging *staging) {
    for (size_t i = 0; i < staging->spool_count; i++)
        leat_file_close(staging->spools[i].file);
    leat_free(staging->spools);
    if (!staging->folder[0])
        return;
    if (!leat_staging_has_checkpoint(staging))
        remove_folder(staging);
    flock(staging->lock, LOCK_UN); /* or the child of a fork would keep it */
    close(staging->lock);
}

/* ---- Spools ---- */

static leat_status open_spool(const char *path, leat_spool *spool, leat_error *error) {
    LEAT_TRY(leat_file_create(path, &spool->file, error));
    if (spool->file->size_bytes < spool->length)
        return LEAT_FAIL(
            error, LEAT_MALFORMED,
            "cannot resume: \"%s\" is shorter than its checkpoint says; " LEAT_RESTART_ADVICE,
            path);

    /* Some file systems take any cut as a sign to flush the file when it is closed. */
    if (spool->file->size_bytes > spool->length &&
        ftruncate(spool->file->descriptor, (off_t)spool->length) != 0)
        return leat_file_error(error, errno, "write", path);
    return LEAT_OK;
}

leat_status leat_staging_begin(leat_staging *staging, leat_error *error) {
    for (size_t i = 0; i < staging->spool_count; i++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "spool-%zu", i);
        LEAT_TRY(
            staging->folder[0]
                ? open_spool(leat_staging_path(staging, name).chars, &staging->spools[i], error)
                : leat_file_create_in_memory(LEAT_TABLE_NAME, &staging->spools[i].file, error));
    }
    return LEAT_OK;
}

leat_status leat_staging_create(const leat_staging *staging, const char *name, leat_spool *spool,
                                leat_error *error) {
    *spool = (leat_spool){0};
    return open_spool(leat_staging_path(staging, name).chars, spool, error);
}

leat_status leat_staging_flush(const leat_staging *staging, leat_error *error) {
    for (const leat_spool *spool = staging->spools; spool < staging->spools + staging->spool_count;
         spool++)
        if (TEMP_FAILURE_RETRY(fdatasync(spool->file->descriptor)) != 0)
            return leat_file_error(error, errno, "write", spool->file->path);
    return LEAT_OK;
}

leat_status leat_staging_publish(leat_draft *draft, const char *path, leat_error *error) {
    snprintf(draft->path, sizeof draft->path, "%s", path);
    return leat_draft_commit(draft, error);
}
