#include "jobs/out/text_sink.h"

#include "jobs/files/numbers.h"
#include "jobs/out/compress.h"
#include "jobs/tuning.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* ---- Formatting ---- */

void leat_put_elements(leat_text *text, const leat_array *array, size_t first, size_t count,
                       char separator) {
    char *at = leat_text_extend(text, count * (LEAT_LONGEST_NUMBER + 1));
    if (!at)
        return;
    for (size_t i = first; i < first + count; i++) {
        at = leat_put_element(at, array->dtype, array->data, i);
        *at++ = separator;
    }
    text->length = (size_t)(at - text->chars);
}

void leat_close_list(leat_text *text, char separator, const char *ending) {
    text->length -= text->length > 0 && text->chars[text->length - 1] == separator;
    leat_put(text, ending);
}

const char *leat_kept_value(const leat_sink *sink, const leat_chunk *chunk, size_t record,
                            size_t column) {
    size_t offset = chunk->kept.items[record * sink->options->kept_column_count + column];
    return offset == LEAT_NONE ? NULL : chunk->kept_text.chars + offset;
}

leat_status leat_format_lines(const leat_sink *sink, leat_chunk *chunk, leat_line_fn *put_line,
                              leat_error *error) {
    for (size_t group = 0, record = 0; group < chunk->outputs.groups.count; group++) {
        for (size_t i = 0; i < chunk->outputs.groups.items[group].count; i++)
            put_line(sink, chunk, group, i, record++);
        if (chunk->lines.failed || !LEAT_APPEND(chunk->group_ends, chunk->lines.length))
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

/* ---- Writing ---- */

/* A pipe is given no more than it takes without waiting, so that the job can be stopped. */
static leat_status write_out(const leat_sink *sink, const char *bytes, size_t size_bytes,
                             bool may_wait, leat_error *error) {
    while (size_bytes > 0) {
        struct pollfd wanted = {STDOUT_FILENO, .events = POLLOUT};
        if (may_wait && poll(&wanted, 1, LEAT_POLL_MS) <= 0) {
            LEAT_TRY(leat_watch_check(&sink->watch, error));
            continue;
        }

        ssize_t count = write(STDOUT_FILENO, bytes,
                              may_wait ? leat_min_size(size_bytes, PIPE_BUF) : size_bytes);
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return LEAT_FAIL(error, LEAT_IO_ERROR, "cannot write to standard output: %s",
                             strerror(errno));
        bytes += count > 0 ? count : 0;
        size_bytes -= count > 0 ? (size_t)count : 0;
    }
    return LEAT_OK;
}

/* A pipe without a reader sends SIGPIPE to the thread that writes, which must not end the process.
 * So that is blocked, and then discarded, unless the application had one pending already. */
static leat_status print(const leat_sink *sink, const char *bytes, size_t size_bytes,
                         leat_error *error) {
    if (lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0)
        return write_out(sink, bytes, size_bytes, false, error);

    sigset_t sigpipe, callers, pending;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, &callers);
    sigpending(&pending);

    leat_status status = write_out(sink, bytes, size_bytes, true, error);
    if (status == LEAT_IO_ERROR && !sigismember(&pending, SIGPIPE))
        TEMP_FAILURE_RETRY(sigtimedwait(&sigpipe, NULL, &(struct timespec){0}));
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return status;
}

leat_status leat_place_lines(leat_sink *sink, const leat_chunk *chunk, size_t group,
                             leat_spool_parts *later, leat_error *error) {
    size_t begin = group > 0 ? chunk->group_ends.items[group - 1] : 0;
    size_t size_bytes = chunk->group_ends.items[group] - begin;
    if (size_bytes == 0)
        return LEAT_OK;

    const char *bytes = chunk->lines.chars + begin;
    if (sink->is_standard_output)
        return print(sink, bytes, size_bytes, error);
    leat_spool *spool = leat_lines_spool(sink);
    leat_spool_part part = {spool->length, bytes, .size_bytes = size_bytes};
    return leat_spool_place(spool, part, later, error);
}

leat_status leat_finish_lines(leat_sink *sink, const leat_spool *lines, leat_path *path,
                              leat_error *error) {
    snprintf(path->chars, sizeof path->chars, "%s", lines->file->path);
    if (sink->compression == LEAT_UNCOMPRESSED)
        return LEAT_OK;

    leat_spool file;
    *path = leat_staging_path(&sink->staging, LEAT_FINAL_NAME);
    leat_status status = leat_staging_create(&sink->staging, LEAT_FINAL_NAME, &file, error);
    if (status == LEAT_OK)
        status = leat_compress(&file, lines, sink->compression, sink->engine->model->pool,
                               &sink->watch.limits, error);
    leat_file_close(file.file);
    return status;
}
