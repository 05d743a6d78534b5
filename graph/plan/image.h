/* A program's *image* is what compiling it computes: the packed weights, and then the constants
 * that passes made. A pack holds one, as a cache. It has no index: a program with its key knows the
 * layout.
 */
#ifndef LEAT_GRAPH_PLAN_IMAGE_H
#define LEAT_GRAPH_PLAN_IMAGE_H

#include "graph/plan/program.h"

/* Of the build, the instruction set and all that the layout and the numbers follow from, within one
 * pack. It is 0 if a plugin may have had a hand in the image, since nothing tells when that
 * changes. */
uint64_t leat_image_key(const leat_program *program);

/* If the image has the program's key, its slab and constants become those in the file. */
leat_status leat_image_try_map(leat_program *program, const leat_image *image, leat_error *error);

/* Gives the pieces in order; each starts at a multiple of LEAT_PACK_ALIGNMENT. The program has one
 * copy of its weights, and was compiled from a pack. */
typedef leat_status leat_write_fn(void *context, const void *bytes, size_t size_bytes,
                                  leat_error *error);
leat_status leat_image_save(const leat_program *program, leat_write_fn *write, void *context,
                            leat_error *error);

#endif
