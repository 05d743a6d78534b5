/* What a network of images does before its layers. */
#ifndef LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_PATCHES_H
#define LEAT_GRAPH_FORMATS_CHECKPOINT_BLOCKS_PATCHES_H

#include "graph/formats/checkpoint/blocks/layers.h"

/* Each pair is a height and a width, in pixels but for the last. */
typedef struct leat_patches {
    int64_t image[2], patch[2], grid[2];
} leat_patches;

leat_patches leat_read_patches(leat_net *net, int64_t default_patch_side);

/* With the class token. */
static inline int64_t leat_patch_token_count(const leat_patches *patches) {
    return patches->grid[0] * patches->grid[1] + 1;
}

/* Adds pixel_values. `batch` names its first axis. A NULL `size` leaves the last two free. */
leat_value *leat_pixel_input(leat_net *net, const char *batch, const int64_t *size);

/* The convolution `module` of each patch, as [batch, rows, columns, width]. */
leat_value *leat_embed_patches(leat_net *net, const char *module, const leat_patches *patches,
                               leat_value *pixels, int64_t width, leat_bias bias);

/* A sequence of `first`, which all records share, and then the grid's vectors row by row. */
leat_value *leat_patch_sequence(leat_net *net, leat_value *first, leat_value *grid);

#endif
