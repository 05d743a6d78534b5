/* Every family of kernels for bytes, compiled for the set whose file includes this. */
#ifndef LEAT_KERNELS_CPU_BYTES_KERNELS_H
#define LEAT_KERNELS_CPU_BYTES_KERNELS_H

#include "kernels/cpu/bytes/product.h"
#include "kernels/cpu/bytes/window.h"
#include "kernels/cpu/tables.h"

#define BYTE_KERNEL_TABLE(set_name)                                                                \
    {                                                                                              \
        .name = (set_name), .tile_rows = BYTE_TILE_ROWS, .panel_columns = TILE_COLUMNS,            \
        .most_weight = MOST_WEIGHT, .panel_bytes = panel_bytes, .pack = pack,                      \
        .multiply = multiply, .depthwise = depthwise, .max_pool = max_pool, .add = add,            \
        .quantize = quantize, .dequantize = dequantize, .find_range = find_range,                  \
        .is_sound = is_sound,                                                                      \
    }

#endif
