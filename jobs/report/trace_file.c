#include "jobs/report/trace_file.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>

leat_status leat_trace_save(const leat_trace *trace, const char *path, leat_error *error) {
    char *text;
    LEAT_TRY(leat_trace_json(trace, &text, error));

    FILE *file = fopen(path, "we");
    int failure = file && fputs(text, file) >= 0 ? 0 : errno;
    if (file && fclose(file) != 0)
        failure = errno;
    leat_string_free(text);
    return failure ? leat_file_error(error, failure, "write the trace", path) : LEAT_OK;
}
