/* Arrow tables made from any bytes, for the fuzzer and for seeded tests.
 *
 * A table has the columns "x" and "k", of any types. Each buffer has just the size that Arrow's ABI
 * implies, so that ASan sees a read past it. The recipe may put any number in an offset, a size, an
 * index or a view; one that is used up gives zeros, which are sound choices. */
#ifndef LEAT_TESTS_JOBS_RECIPE_H
#define LEAT_TESTS_JOBS_RECIPE_H

#include <leat/arrow.h>

typedef struct recipe {
    const uint8_t *at, *end;
    void *blocks; /* all that has been made of it */
} recipe;

/* Zeroed, and of exactly that size. It lasts until the deinit. */
void *recipe_alloc(recipe *own, size_t size_bytes);
void recipe_deinit(recipe *own);

/* A struct of the two columns. Neither needs releasing. */
void recipe_make_table(recipe *own, struct ArrowSchema *schema, struct ArrowArray *array);

/* A stream of that one batch, which needs no releasing either. */
struct ArrowArrayStream recipe_stream(recipe *own, struct ArrowSchema schema,
                                      struct ArrowArray array);

#endif
