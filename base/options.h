/* Reading option structs that were compiled against another version of the headers. */
#ifndef LEAT_BASE_OPTIONS_H
#define LEAT_BASE_OPTIONS_H

#include <leat/status.h>

#include <stddef.h>

/* Copies `given`, which starts with its size or is NULL, to `options`. Fields that an older caller
 * lacks become zero; those that only a newer caller has must be zero. */
leat_status leat_options_read(void *options, size_t size_bytes, const void *given,
                              leat_error *error);

#endif
