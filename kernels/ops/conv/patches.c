#include "kernels/ops/conv/patches.h"

#include "kernels/tuning.h"

leat_patch_grid leat_patch_grid_of(const leat_call *call, const leat_product_kernels *kernels,
                                   size_t weight_bytes) {
    leat_patch_grid grid = {leat_conv_window(call),
                            .side = ((const leat_conv_params *)call->params)->patch_side};
    grid.across = leat_divide_up((size_t)grid.window.axes[1].output, grid.side);
    grid.per_image = grid.across * leat_divide_up((size_t)grid.window.axes[0].output, grid.side);
    grid.patches = grid.per_image * (size_t)call->outputs[0]->dims[0];

    size_t row_tiles = weight_bytes > LEAT_WINOGRAD_NEAR_BYTES ? LEAT_WINOGRAD_DEEP_ROW_TILES
                                                               : LEAT_WINOGRAD_ROW_TILES;
    grid.blocks = leat_divide_up(grid.patches, row_tiles * kernels->tile_rows);
    grid.block_patches = leat_divide_up(grid.patches, grid.blocks);
    return grid;
}

/* Of `count` places from `start` on, those within [0, size), counted from the start. */
static leat_span inside(int64_t start, size_t count, int64_t size) {
    int64_t begin = start < 0 ? -start : 0,
            end = size - start < (int64_t)count ? size - start : (int64_t)count;
    return begin < end ? (leat_span){(size_t)begin, (size_t)end} : (leat_span){0, 0};
}

/* The input or the output, along one axis. */
typedef struct extent {
    int64_t size, pad_before;
} extent;

static leat_patch_place place_in(const leat_patch_grid *grid, size_t patch, size_t span,
                                 extent down, extent across) {
    int64_t top = (int64_t)(patch % grid->per_image / grid->across * grid->side) - down.pad_before;
    int64_t left = (int64_t)(patch % grid->across * grid->side) - across.pad_before;
    leat_span lines = inside(top, span, down.size), columns = inside(left, span, across.size);
    if (lines.end == 0 || columns.end == 0)
        return (leat_patch_place){0};

    size_t line = patch / grid->per_image * (size_t)down.size + (size_t)top + lines.begin;
    return (leat_patch_place){line * (size_t)across.size + (size_t)left + columns.begin,
                              lines.begin, lines.end, columns.begin, columns.end};
}

leat_patch_place leat_input_place(const leat_patch_grid *grid, size_t patch) {
    const leat_window_axis *axes = grid->window.axes;
    return place_in(grid, patch, grid->side + LEAT_WINOGRAD_WINDOW - 1,
                    (extent){axes[0].input, axes[0].pad_before},
                    (extent){axes[1].input, axes[1].pad_before});
}

leat_patch_place leat_output_place(const leat_patch_grid *grid, size_t patch) {
    const leat_window_axis *axes = grid->window.axes;
    return place_in(grid, patch, grid->side, (extent){axes[0].output, 0},
                    (extent){axes[1].output, 0});
}

/* An odd number of cache lines, so that planes and rows are spread over the cache's sets. */
static size_t spread(size_t words) {
    const size_t line_words = LEAT_CACHE_LINE / LEAT_WORD_BYTES;
    return (leat_divide_up(words, line_words) | 1) * line_words;
}

leat_plane_strides leat_plane_strides_of(const leat_patch_grid *grid, size_t row_words) {
    return (leat_plane_strides){spread(row_words), spread(grid->block_patches * spread(row_words))};
}
