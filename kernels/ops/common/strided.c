/* A copy is reduced to as few axes as possible, two of which make a plane. Planes are cut into
 * blocks, and each block goes to the loop that suits its strides. */
#include "kernels/ops/common/strided.h"

#include "kernels/tuning.h"

/* For a loop that is to be compiled anew for each element size. */
#define SPECIALISED static inline __attribute__((always_inline))

enum {
    WIDEST_ELEMENT_BYTES = 16,
    SHORT_ROW = 8, /* a block with fewer columns is walked down them, if that is longer */
    QUAD = 4,
    COLOURS = 3,
    ZIPPED_BYTES = 256,
};

typedef struct copy_block {
    const char *from;
    char *to;
    size_t element_bytes;
    leat_copy_axis rows, columns;
} copy_block;

/* ---- One block ---- */

SPECIALISED void copy_sized_elements(copy_block block, ptrdiff_t bytes) {
    for (ptrdiff_t row = 0; row < (ptrdiff_t)block.rows.size; row++) {
        const char *from = block.from + row * block.rows.from_stride * bytes;
        char *to = block.to + row * block.rows.to_stride * bytes;
#pragma GCC unroll 4
        for (ptrdiff_t column = 0; column < (ptrdiff_t)block.columns.size; column++)
            memcpy(to + column * block.columns.to_stride * bytes,
                   from + column * block.columns.from_stride * bytes, (size_t)bytes);
    }
}

static void copy_elements(copy_block block) {
    if (block.columns.size < SHORT_ROW && block.columns.size < block.rows.size) {
        leat_copy_axis longer = block.rows;
        block.rows = block.columns;
        block.columns = longer;
    }

    switch (block.element_bytes) {
    case sizeof(uint8_t):
        copy_sized_elements(block, sizeof(uint8_t));
        break;
    case sizeof(uint16_t):
        copy_sized_elements(block, sizeof(uint16_t));
        break;
    case sizeof(uint32_t):
        copy_sized_elements(block, sizeof(uint32_t));
        break;
    case sizeof(uint64_t):
        copy_sized_elements(block, sizeof(uint64_t));
        break;
    default:
        copy_sized_elements(block, WIDEST_ELEMENT_BYTES);
    }
}

/* Each row is dense in the destination, and in the source either dense or one repeated element. */
static void copy_rows(const copy_block *block) {
    ptrdiff_t bytes = (ptrdiff_t)block->element_bytes;
    for (ptrdiff_t row = 0; row < (ptrdiff_t)block->rows.size; row++) {
        const char *from = block->from + row * block->rows.from_stride * bytes;
        char *to = block->to + row * block->rows.to_stride * bytes;
        if (block->columns.from_stride == 0)
            leat_fill(to, from, block->element_bytes, block->columns.size);
        else
            memcpy(to, from, block->columns.size * block->element_bytes);
    }
}

/* The rectangle of a block that has these rows and columns. */
static copy_block part_of(copy_block block, leat_span rows, leat_span columns) {
    ptrdiff_t row = (ptrdiff_t)rows.begin, column = (ptrdiff_t)columns.begin;
    ptrdiff_t bytes = (ptrdiff_t)block.element_bytes;
    block.from += (row * block.rows.from_stride + column * block.columns.from_stride) * bytes;
    block.to += (row * block.rows.to_stride + column * block.columns.to_stride) * bytes;
    block.rows.size = rows.end - rows.begin;
    block.columns.size = columns.end - columns.begin;
    return block;
}

/* Every instruction set has a register of this width, so the code needs no dispatch. */
typedef uint32_t quad __attribute__((vector_size(QUAD * sizeof(uint32_t)), aligned(1), may_alias));

static inline quad zip_low(quad a, quad b) {
    return (quad){a[0], b[0], a[1], b[1]};
}

static inline quad zip_high(quad a, quad b) {
    return (quad){a[2], b[2], a[3], b[3]};
}

/* With fewer columns, it repeats the last. */
static inline void transpose_square(char *to, ptrdiff_t to_bytes, const char *from,
                                    ptrdiff_t from_bytes, ptrdiff_t columns) {
    quad a = *(const quad *)from;
    quad b = *(const quad *)(from + from_bytes);
    quad c = *(const quad *)(from + 2 * from_bytes);
    quad d = *(const quad *)(from + (columns - 1) * from_bytes);

    *(quad *)to = zip_low(zip_low(a, c), zip_low(b, d));
    *(quad *)(to + to_bytes) = zip_high(zip_low(a, c), zip_low(b, d));
    *(quad *)(to + 2 * to_bytes) = zip_low(zip_high(a, c), zip_high(b, d));
    *(quad *)(to + 3 * to_bytes) = zip_high(zip_high(a, c), zip_high(b, d));
}

/* Elements of four bytes, dense down the source's columns and along the destination's rows. */
static void transpose_words(copy_block block) {
    const ptrdiff_t bytes = sizeof(uint32_t);
    ptrdiff_t from_bytes = block.columns.from_stride * bytes;
    ptrdiff_t to_bytes = block.rows.to_stride * bytes;
    size_t rows = block.rows.size / QUAD * QUAD, columns = block.columns.size / QUAD * QUAD;

    for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row += QUAD)
        for (ptrdiff_t column = 0; column < (ptrdiff_t)columns; column += QUAD)
            transpose_square(block.to + row * to_bytes + column * bytes, to_bytes,
                             block.from + column * from_bytes + row * bytes, from_bytes, QUAD);

    leat_span last_rows = {rows, block.rows.size}, last_columns = {columns, block.columns.size};
    if (columns < block.columns.size)
        copy_elements(part_of(block, (leat_span){0, rows}, last_columns));
    if (rows < block.rows.size)
        copy_elements(part_of(block, last_rows, (leat_span){0, block.columns.size}));
}

static inline void zip_colour_bytes(char *to, const uint8_t *from, ptrdiff_t plane, size_t count) {
    uint8_t pixels[ZIPPED_BYTES * QUAD];
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        pixels[QUAD * i] = from[i];
        pixels[QUAD * i + 1] = (from + plane)[i];
        pixels[QUAD * i + 2] = pixels[QUAD * i + 3] = (from + 2 * plane)[i];
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * COLOURS, pixels + QUAD * i, QUAD);
}

/* From an image's three planes, of bytes or words, to its pixels. Each is stored as four elements,
 * of which the next pixel overwrites the last; so the last pixel is never stored that way. */
static void zip_colours(copy_block block) {
    const ptrdiff_t bytes = (ptrdiff_t)block.element_bytes, plane = block.columns.from_stride;
    const size_t zipped = (block.rows.size - 1) / QUAD * QUAD;
    for (size_t row = 0; bytes == 1 && row < zipped; row += ZIPPED_BYTES)
        zip_colour_bytes(block.to + row * COLOURS, (const uint8_t *)block.from + row, plane,
                         leat_min_size(ZIPPED_BYTES, zipped - row));
    for (ptrdiff_t row = 0; bytes > 1 && row < (ptrdiff_t)zipped; row += QUAD)
        transpose_square(block.to + row * COLOURS * bytes, COLOURS * bytes,
                         block.from + row * bytes, plane * bytes, COLOURS);
    copy_elements(part_of(block, (leat_span){zipped, block.rows.size}, (leat_span){0, COLOURS}));
}

static bool is_dense(leat_copy_axis axis) {
    return axis.from_stride == 1 && axis.to_stride == 1;
}

static bool is_transposed(const copy_block *block) {
    return block->rows.from_stride == 1 && block->columns.from_stride > 1;
}

static void run_block(const copy_block *block) {
    leat_copy_axis columns = block->columns;
    bool repeats = columns.from_stride == 0 && columns.to_stride == 1;
    bool turns = is_transposed(block) && columns.to_stride == 1;
    bool has_words = block->element_bytes == sizeof(uint32_t);

    if (turns && columns.size == COLOURS && block->rows.to_stride == COLOURS &&
        (has_words || block->element_bytes == 1))
        zip_colours(*block);
    else if (turns && has_words)
        transpose_words(*block);
    else if (columns.size >= SHORT_ROW && (is_dense(columns) || repeats))
        copy_rows(block);
    else
        copy_elements(*block);
}

/* ---- Fewer axes ---- */

static bool continues(leat_copy_axis outer, leat_copy_axis inner) {
    return outer.from_stride == inner.from_stride * (ptrdiff_t)inner.size &&
           outer.to_stride == inner.to_stride * (ptrdiff_t)inner.size;
}

static void merge_axes(leat_copy *copy) {
    int kept = 0;
    for (int i = 0; i < copy->rank; i++) {
        leat_copy_axis axis = copy->axes[i];
        if (axis.size == 1)
            continue;
        if (kept > 0 && continues(copy->axes[kept - 1], axis))
            axis.size *= copy->axes[--kept].size;
        copy->axes[kept++] = axis;
    }
    copy->rank = kept;
}

/* A dense run that fits a register becomes one element. */
static void widen_elements(leat_copy *copy) {
    if (copy->rank < 2 || !is_dense(copy->axes[copy->rank - 1]))
        return;
    ptrdiff_t run = (ptrdiff_t)copy->axes[copy->rank - 1].size;
    size_t bytes = (size_t)run * copy->element_bytes;
    if (WIDEST_ELEMENT_BYTES % bytes != 0)
        return;
    for (int axis = 0; axis < copy->rank - 1; axis++)
        if (copy->axes[axis].from_stride % run != 0 || copy->axes[axis].to_stride % run != 0)
            return;

    copy->rank--;
    copy->element_bytes = bytes;
    for (int axis = 0; axis < copy->rank; axis++) {
        copy->axes[axis].from_stride /= run;
        copy->axes[axis].to_stride /= run;
    }
}

/* Takes an axis out of the copy; where there is none, it has size 1. */
static leat_copy_axis take_axis(leat_copy *copy, int axis) {
    if (axis < 0)
        return (leat_copy_axis){.size = 1};

    leat_copy_axis taken = copy->axes[axis];
    copy->rank--;
    memmove(&copy->axes[axis], &copy->axes[axis + 1], (size_t)(copy->rank - axis) * sizeof taken);
    return taken;
}

/* The columns run along the destination and the rows, if they can, along the source, so that a
 * block uses the whole of each cache line that it touches. */
static copy_block take_plane(leat_copy *copy) {
    copy_block plane = {copy->from, copy->to, .element_bytes = copy->element_bytes};
    plane.columns = take_axis(copy, copy->rank - 1);

    int rows = copy->rank - 1;
    for (int axis = 0; axis < copy->rank && plane.columns.from_stride > 1; axis++)
        if (copy->axes[axis].from_stride == 1)
            rows = axis;
    plane.rows = take_axis(copy, rows);
    return plane;
}

/* ---- The whole copy ---- */

/* Walks the blocks of each plane: the copy's remaining axes, then down a plane, then across it. */
typedef struct block_walk {
    leat_cursor cursor;
    size_t height, width; /* of a full block */
    size_t block_count;
} block_walk;

static block_walk walk_over(const leat_copy *copy, const copy_block *plane) {
    size_t widest = LEAT_COPY_BLOCK_ELEMENTS;
    if (is_transposed(plane))
        widest = leat_max_size(LEAT_TRANSPOSE_BLOCK_COLUMNS, widest / plane->rows.size);

    block_walk walk = {.cursor.rank = copy->rank + 2, .block_count = 1};
    walk.width = leat_min_size(plane->columns.size, leat_round_up(widest, QUAD));
    walk.height = leat_round_up(leat_divide_up(LEAT_COPY_BLOCK_ELEMENTS, walk.width), QUAD);

    for (int axis = 0; axis < copy->rank; axis++)
        walk.cursor.sizes[axis] = copy->axes[axis].size;
    walk.cursor.sizes[copy->rank] = leat_divide_up(plane->rows.size, walk.height);
    walk.cursor.sizes[copy->rank + 1] = leat_divide_up(plane->columns.size, walk.width);
    for (int axis = 0; axis < walk.cursor.rank; axis++)
        walk.block_count *= walk.cursor.sizes[axis];
    return walk;
}

static leat_span nth_span(size_t index, size_t length, size_t total) {
    return (leat_span){index * length, leat_min_size((index + 1) * length, total)};
}

static copy_block current_block(const leat_copy *copy, copy_block plane, const block_walk *walk) {
    const size_t *at = walk->cursor.at;
    for (int axis = 0; axis < copy->rank; axis++) {
        ptrdiff_t bytes = (ptrdiff_t)(at[axis] * plane.element_bytes);
        plane.from += bytes * copy->axes[axis].from_stride;
        plane.to += bytes * copy->axes[axis].to_stride;
    }
    return part_of(plane, nth_span(at[copy->rank], walk->height, plane.rows.size),
                   nth_span(at[copy->rank + 1], walk->width, plane.columns.size));
}

void leat_copy_share(const leat_copy *copy, leat_span share) {
    size_t element_count = 1;
    for (int axis = 0; axis < copy->rank; axis++)
        element_count *= copy->axes[axis].size;
    if (element_count == 0)
        return;

    leat_copy outer = *copy;
    merge_axes(&outer);
    widen_elements(&outer);
    copy_block plane = take_plane(&outer);

    block_walk walk = walk_over(&outer, &plane);
    leat_span blocks = leat_items_within(share, element_count / walk.block_count, walk.block_count);
    leat_cursor_seek(&walk.cursor, blocks.begin);
    for (size_t i = blocks.begin; i < blocks.end; i++) {
        copy_block block = current_block(&outer, plane, &walk);
        run_block(&block);
        leat_cursor_advance(&walk.cursor);
    }
}

void leat_copy_add_axis(leat_copy *copy, size_t size, ptrdiff_t from_stride) {
    for (int axis = 0; axis < copy->rank; axis++)
        copy->axes[axis].to_stride *= (ptrdiff_t)size;
    copy->axes[copy->rank++] = (leat_copy_axis){size, from_stride, 1};
}

/* ---- Fills ---- */

SPECIALISED void fill_sized(char *to, const void *value, size_t bytes, size_t count) {
    char element[WIDEST_ELEMENT_BYTES];
    memcpy(element, value, bytes);
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * bytes, element, bytes);
}

void leat_fill(void *to, const void *value, size_t element_bytes, size_t count) {
    switch (element_bytes) {
    case sizeof(uint8_t):
        fill_sized(to, value, sizeof(uint8_t), count);
        break;
    case sizeof(uint16_t):
        fill_sized(to, value, sizeof(uint16_t), count);
        break;
    case sizeof(uint32_t):
        fill_sized(to, value, sizeof(uint32_t), count);
        break;
    case sizeof(uint64_t):
        fill_sized(to, value, sizeof(uint64_t), count);
        break;
    default:
        fill_sized(to, value, WIDEST_ELEMENT_BYTES, count);
    }
}
