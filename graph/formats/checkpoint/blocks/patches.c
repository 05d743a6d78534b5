#include "graph/formats/checkpoint/blocks/patches.h"

enum {
    DEFAULT_IMAGE_SIDE = 224,
    DEFAULT_CHANNELS = 3
};

static void read_pair(leat_net *net, const char *key, int64_t side, int64_t pair[2]) {
    pair[0] = side;
    if (leat_sizes_setting(net, key, pair, 2) < 2)
        pair[1] = pair[0];
}

leat_patches leat_read_patches(leat_net *net, int64_t default_patch_side) {
    leat_patches patches;
    read_pair(net, "image_size", DEFAULT_IMAGE_SIDE, patches.image);
    read_pair(net, "patch_size", default_patch_side, patches.patch);
    for (int axis = 0; axis < 2; axis++) {
        patches.grid[axis] = patches.image[axis] / patches.patch[axis];
        if (patches.grid[axis] == 0)
            leat_refuse_setting(net, "image_size", "room for a patch");
    }
    return patches;
}

leat_value *leat_pixel_input(leat_net *net, const char *batch, const int64_t *size) {
    leat_type type = {.dtype = LEAT_FLOAT32, .rank = 4};
    type.dims[0] = leat_net_symbol(net, batch);
    type.dims[1] = leat_dim_of(leat_size_setting(net, "num_channels", DEFAULT_CHANNELS));
    type.dims[2] = size ? leat_dim_of(size[0]) : leat_net_symbol(net, "height");
    type.dims[3] = size ? leat_dim_of(size[1]) : leat_net_symbol(net, "width");
    return leat_net_input(net, "pixel_values", type);
}

leat_value *leat_embed_patches(leat_net *net, const char *module, const leat_patches *patches,
                               leat_value *pixels, int64_t width, leat_bias bias) {
    const int64_t *side = patches->patch, channels = pixels ? pixels->type.dims[1].number : 1;
    leat_value *filters = LEAT_WEIGHT(net, module, "weight", width, channels, side[0], side[1]);
    leat_value *shift = bias ? LEAT_WEIGHT(net, module, "bias", width) : NULL;
    leat_value *planes = LEAT_NODE_WITH(
        net, "Conv", LEAT_WITH(LEAT_INT_LIST("strides", side[0], side[1])), pixels, filters, shift);
    return LEAT_PERMUTE(net, planes, 0, 2, 3, 1);
}

leat_value *leat_patch_sequence(leat_net *net, leat_value *first, leat_value *grid) {
    leat_value *batch = leat_sizes_of(net, grid, 0, 1);
    first = LEAT_NODE(net, "Expand", first, leat_concat(net, 0, batch, LEAT_SIZES(net, 1, 1)));
    return leat_concat(net, 1, first, leat_join_axes(net, grid, 1));
}
