#include "base/options.h"

#include "base/error.h"
#include "base/sizes.h"

#include <string.h>

/* A larger `size` is an uninitialised field, and reading that far would be a guess. */
enum {
    LARGEST_OPTIONS_BYTES = 4096
};

leat_status leat_options_read(void *options, size_t size_bytes, const void *given,
                              leat_error *error) {
    memset(options, 0, size_bytes);
    if (!given)
        return LEAT_OK;

    size_t given_bytes = *(const size_t *)given;
    if (given_bytes < sizeof(size_t) || given_bytes > LARGEST_OPTIONS_BYTES)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the options' size field is %zu; set it to the size of the struct",
                         given_bytes);

    for (size_t i = size_bytes; i < given_bytes; i++)
        if (((const char *)given)[i] != 0)
            return LEAT_FAIL(error, LEAT_UNSUPPORTED, "an option is set that Leat %s does not have",
                             LEAT_VERSION);

    memcpy(options, given, leat_min_size(given_bytes, size_bytes));
    return LEAT_OK;
}
