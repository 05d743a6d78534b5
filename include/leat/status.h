/* Results and errors, shared by every part of Leat.
 *
 * A function that can fail returns a leat_status and takes a leat_error last. The library never
 * prints, aborts or exits. Option structs start with their own size; a zero field means the
 * default, and a NULL pointer means all defaults. No other pointer may be NULL unless that is said,
 * or it is an empty list. A function that makes an object sets its handle to NULL if it fails. */
#ifndef LEAT_STATUS_H
#define LEAT_STATUS_H

#define LEAT_VERSION "0.1.0"

#define LEAT_API __attribute__((visibility("default")))
#define LEAT_PRINTF(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum leat_status {
    LEAT_OK = 0,
    LEAT_FAILED = 1,           /* a task's own failure, or a system call's */
    LEAT_INVALID_ARGUMENT = 2, /* a wrong name, type, shape, index or option */
    LEAT_OUT_OF_MEMORY = 3,    /* the system or a device refused memory; that may pass */
    LEAT_NOT_FOUND = 4,        /* no such file */
    LEAT_IO_ERROR = 5,         /* a file could not be read or written */
    LEAT_MALFORMED = 6,        /* a file or graph breaks the rules of its format */
    LEAT_UNSUPPORTED = 7,      /* valid, but beyond what Leat does or past a stated limit */
    LEAT_CANCELLED = 8,
    LEAT_TIMED_OUT = 9, /* a run's deadline passed */
    LEAT_PENDING = 10,  /* no failure: the run has not ended yet */
    LEAT_END = 11,      /* no failure: a stream has no more items */
    LEAT_FULL = 12, /* no failure: a stream or a queue takes no more until something leaves it */
    LEAT_OVER_BUDGET = 13, /* the work needs more than the model's memory budget, and always will */
} leat_status;

enum {
    LEAT_ERROR_CAPACITY = 2048
};

/* Owned by the caller, and left as it was by LEAT_OK. Pass NULL to do without the message. */
typedef struct leat_error {
    leat_status status;
    char message[LEAT_ERROR_CAPACITY]; /* one line that names the cause */
} leat_error;

/* A few words for a status, such as "out of memory". The string is static. */
LEAT_API const char *leat_status_name(leat_status status);

/* Fills `error`, which may be NULL, and returns `status`. Control characters are written as
 * escapes, so that the message stays on one line whatever names it quotes. */
LEAT_API leat_status leat_error_set(leat_error *error, leat_status status, const char *format, ...)
    LEAT_PRINTF(3, 4);

/* The version of the library in use, such as "0.1.0". The string is static. */
LEAT_API const char *leat_version(void);

/* Frees text that a Leat function handed to the caller. Accepts NULL. */
LEAT_API void leat_string_free(char *string);

#ifdef __cplusplus
}
#endif

#endif
