/* How Winograd's method cuts a convolution's images into patches, and those into blocks. Patches
 * are numbered on from one image to the next. */
#ifndef LEAT_KERNELS_OPS_CONV_PATCHES_H
#define LEAT_KERNELS_OPS_CONV_PATCHES_H

#include "kernels/ops/conv/conv.h"

enum {
    LEAT_WINOGRAD_WINDOW = 3, /* on a side */
    LEAT_WINOGRAD_TAPS = LEAT_WINOGRAD_WINDOW * LEAT_WINOGRAD_WINDOW
};

typedef struct leat_patch_grid {
    leat_window window;
    size_t side;
    size_t across, per_image, patches; /* in a row of an image; in an image; in all */
    size_t block_patches, blocks;
} leat_patch_grid;

/* For the kernels that multiply the planes, by weights of that size. */
leat_patch_grid leat_patch_grid_of(const leat_call *call, const leat_product_kernels *kernels,
                                   size_t weight_bytes);

static inline leat_span leat_patch_block(const leat_patch_grid *grid, size_t block) {
    return (leat_span){block * grid->patches / grid->blocks,
                       (block + 1) * grid->patches / grid->blocks};
}

leat_patch_place leat_input_place(const leat_patch_grid *grid, size_t patch);
leat_patch_place leat_output_place(const leat_patch_grid *grid, size_t patch);

/* Of a block's planes, in words. A plane has a row for each patch. */
typedef struct leat_plane_strides {
    size_t row, plane;
} leat_plane_strides;

leat_plane_strides leat_plane_strides_of(const leat_patch_grid *grid, size_t row_words);

#endif
