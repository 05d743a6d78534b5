#include "kernels/ops/common/tiling.h"

#include "kernels/tuning.h"

leat_tiling leat_tile_product(size_t rows, leat_product_size size, size_t tile_rows,
                              size_t tile_columns) {
    size_t depth = leat_max_size(size.taps * size.depth, 1);
    size_t least_rows = leat_max_size(LEAT_TILE_MULTIPLY_ADDS / tile_columns / depth,
                                      LEAT_TILE_MIN_ROW_TILES * tile_rows);
    size_t most_bands = leat_max_size(rows / least_rows, 1);
    size_t band_rows = leat_round_up(leat_divide_up(rows, most_bands), tile_rows);

    /* Workers with a range each all read one operand, and split the other: the larger. */
    return (leat_tiling){
        .rows = rows,
        .band_rows = band_rows,
        .bands = leat_divide_up(rows, band_rows),
        .panels = size.groups * leat_divide_up(size.columns, tile_columns),
        .by_band = rows / size.taps >= size.columns,
    };
}

bool leat_take_rectangle(const leat_tiling *grid, leat_span *tiles, leat_span *rows,
                         leat_span *panels) {
    size_t count = leat_span_length(*tiles);
    if (count == 0)
        return false;

    size_t line_length = grid->by_band ? grid->panels : grid->bands;
    leat_span along = leat_span_from(tiles->begin % line_length, count, line_length);
    size_t line = tiles->begin / line_length;
    size_t line_count = leat_span_length(along) == line_length ? count / line_length : 1;
    leat_span lines = {line, line + line_count};

    leat_span bands = grid->by_band ? lines : along;
    *rows = leat_span_from(bands.begin * grid->band_rows, leat_span_length(bands) * grid->band_rows,
                           grid->rows);
    *panels = grid->by_band ? along : lines;
    tiles->begin += line_count * leat_span_length(along);
    return true;
}
