/* What more than one command prints. */
#ifndef LEAT_CLI_PRINT_H
#define LEAT_CLI_PRINT_H

#include <leat/leat.h>

/* The ending of a noun that follows `count`. */
static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static inline leat_status out_of_memory(leat_error *error) {
    leat_error_set(error, LEAT_OUT_OF_MEMORY, "out of memory");
    return LEAT_OUT_OF_MEMORY;
}

/* Such as "ids int64 [32, 128], mask int64 [32, 128]", and a newline. */
void print_shapes(const leat_bundle *inputs);

/* To standard error. A model's warnings include its pool's. */
void print_pool_warnings(const leat_pool *pool);
void print_model_warnings(const leat_model *model);

#endif
