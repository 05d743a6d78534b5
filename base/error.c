#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

const char *leat_version(void) {
    return LEAT_VERSION;
}

const char *leat_status_name(leat_status status) {
    switch (status) {
    case LEAT_OK:
        return "success";
    case LEAT_FAILED:
        return "failed";
    case LEAT_INVALID_ARGUMENT:
        return "invalid argument";
    case LEAT_OUT_OF_MEMORY:
        return "out of memory";
    case LEAT_NOT_FOUND:
        return "not found";
    case LEAT_IO_ERROR:
        return "input or output error";
    case LEAT_MALFORMED:
        return "malformed";
    case LEAT_UNSUPPORTED:
        return "unsupported";
    case LEAT_CANCELLED:
        return "cancelled";
    case LEAT_TIMED_OUT:
        return "timed out";
    case LEAT_PENDING:
        return "still running";
    case LEAT_END:
        return "end of stream";
    case LEAT_FULL:
        return "stream is full";
    case LEAT_OVER_BUDGET:
        return "over the memory budget";
    }
    return "unknown status";
}

static void copy_on_one_line(char *message, const char *text) {
    static const char ellipsis[] = "...";
    const size_t room = LEAT_ERROR_CAPACITY - sizeof "\\x00" - sizeof ellipsis;
    size_t length = 0;

    for (; *text && length < room; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte < ' ' || byte == '\x7f')
            length += (size_t)sprintf(message + length, "\\x%02x", byte);
        else
            message[length++] = *text;
    }
    message[length] = '\0';
    if (*text)
        memcpy(message + length, ellipsis, sizeof ellipsis);
}

void leat_error_set_list(leat_error *error, leat_status status, const char *format,
                         va_list arguments) {
    if (!error)
        return;

    /* Formatted apart, since an argument may be the message that is being replaced. */
    char text[LEAT_ERROR_CAPACITY];
    vsnprintf(text, sizeof text, format, arguments);
    copy_on_one_line(error->message, text);
    error->status = status;
}

leat_status leat_error_set(leat_error *error, leat_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    leat_error_set_list(error, status, format, arguments);
    va_end(arguments);
    return status;
}

void leat_error_prefix(leat_error *error, const char *format, ...) {
    if (!error)
        return;

    char context[LEAT_ERROR_CAPACITY / 2]; /* a long name must leave room for the cause */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    leat_error_set(error, error->status, "%s: %s", context, error->message);
}

leat_status leat_file_error(leat_error *error, int errno_value, const char *action,
                            const char *path) {
    leat_status status = LEAT_IO_ERROR;
    if (errno_value == ENOENT)
        status = LEAT_NOT_FOUND;
    else if (errno_value == ENOMEM)
        status = LEAT_OUT_OF_MEMORY;
    return LEAT_FAIL(error, status, "cannot %s \"%s\": %s", action, path, strerror(errno_value));
}

leat_status leat_first_error_result(const leat_first_error *first, leat_error *error) {
    if (!leat_first_error_taken(first))
        return LEAT_OK;
    if (error)
        *error = first->error;
    return first->error.status;
}
