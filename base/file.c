#include "base/file.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t date_of(const struct stat *facts) {
    return (int64_t)facts->st_mtim.tv_sec * LEAT_NS_PER_SECOND + facts->st_mtim.tv_nsec;
}

leat_status leat_file_look(const leat_file *file, size_t *size_bytes, int64_t *modified_ns,
                           leat_error *error) {
    struct stat facts = {0};
    int failure = fstat(file->descriptor, &facts) == 0 ? 0 : errno;
    *size_bytes = (size_t)facts.st_size;
    *modified_ns = date_of(&facts);
    return failure ? leat_file_error(error, failure, "read", file->path) : LEAT_OK;
}

bool leat_file_is_unchanged(const leat_file *file) {
    size_t size_bytes;
    int64_t modified_ns;
    return leat_file_look(file, &size_bytes, &modified_ns, NULL) == LEAT_OK &&
           modified_ns == file->modified_ns && size_bytes == file->size_bytes;
}

static leat_status describe(leat_file *file, const char *path, leat_error *error) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0)
        return leat_file_error(error, errno, "open", path);
    if (!S_ISREG(facts.st_mode))
        return LEAT_FAIL(error, LEAT_IO_ERROR,
                         "cannot open \"%s\": it is %s; expected a regular file", path,
                         S_ISDIR(facts.st_mode) ? "a directory" : "a pipe or device");

    file->size_bytes = (size_t)facts.st_size;
    file->modified_ns = date_of(&facts);
    file->path = leat_copy_string(path);
    return file->path ? LEAT_OK : leat_out_of_memory(error);
}

/* It takes the result of the call that was to open the file. */
static leat_status adopt(int descriptor, const char *path, leat_file **file, leat_error *error) {
    *file = NULL;
    if (descriptor < 0)
        return leat_file_error(error, errno, "open", path);
    *file = leat_alloc(1, sizeof **file);
    if (!*file) {
        close(descriptor);
        return leat_out_of_memory(error);
    }

    atomic_init(&(*file)->references, 1);
    (*file)->descriptor = descriptor;
    leat_status status = describe(*file, path, error);
    if (status != LEAT_OK) {
        leat_file_close(*file);
        *file = NULL;
    }
    return status;
}

/* O_NONBLOCK, so that a named pipe is refused rather than waited for. */
static leat_status open_with(const char *path, int flags, leat_file **file, leat_error *error) {
    return adopt(open(path, flags | O_CLOEXEC | O_NONBLOCK, DEFFILEMODE), path, file, error);
}

leat_status leat_file_open(const char *path, leat_file **file, leat_error *error) {
    return open_with(path, O_RDONLY, file, error);
}

leat_status leat_file_create(const char *path, leat_file **file, leat_error *error) {
    return open_with(path, O_RDWR | O_CREAT, file, error);
}

leat_status leat_file_create_temporary(leat_file **file, leat_error *error) {
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/leat-XXXXXX", folder && *folder ? folder : P_tmpdir);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return leat_file_error(error, errno, "create", path);

    leat_status status = leat_file_create(path, file, error);
    unlink(path);
    close(descriptor);
    return status;
}

leat_status leat_file_create_in_memory(const char *name, leat_file **file, leat_error *error) {
    return adopt(memfd_create(name, MFD_CLOEXEC), name, file, error);
}

leat_file *leat_file_retain(const leat_file *file) {
    leat_file *shared = (leat_file *)file;
    leat_refcount_retain(&shared->references);
    return shared;
}

void leat_file_close(leat_file *file) {
    if (!file || !leat_refcount_release(&file->references))
        return;
    leat_file_unmap(file);
    if (file->descriptor >= 0)
        close(file->descriptor);
    leat_free(file->path);
    leat_free(file);
}

leat_status leat_file_map(leat_file *file, leat_error *error) {
    if (file->bytes || file->size_bytes == 0)
        return LEAT_OK;

    void *bytes = mmap(NULL, file->size_bytes, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (bytes == MAP_FAILED)
        return leat_file_error(error, errno, "map", file->path);
    file->bytes = bytes;
    return LEAT_OK;
}

void leat_file_guard(leat_file *file) {
    leat_guard_init(&file->guard, file->bytes, file->size_bytes);
}

void leat_file_unmap(leat_file *file) {
    leat_guard_deinit(&file->guard);
    if (file->bytes)
        munmap((void *)file->bytes, file->size_bytes);
    file->bytes = NULL;
}

leat_status leat_file_read(const leat_file *file, size_t offset, void *into, size_t size_bytes,
                           leat_error *error) {
    for (size_t done = 0; done < size_bytes;) {
        ssize_t count =
            pread(file->descriptor, (char *)into + done, size_bytes - done, (off_t)(offset + done));
        if (count == 0)
            return LEAT_FAIL(error, LEAT_IO_ERROR, "\"%s\" has shrunk since it was opened",
                             file->path);
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return leat_file_error(error, errno, "read", file->path);
    }
    return LEAT_OK;
}

leat_status leat_file_write(const leat_file *file, size_t offset, const void *bytes,
                            size_t size_bytes, leat_error *error) {
    for (size_t done = 0; done < size_bytes;) {
        ssize_t count = pwrite(file->descriptor, (const char *)bytes + done, size_bytes - done,
                               (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return leat_file_error(error, errno, "write", file->path);
    }
    return LEAT_OK;
}
