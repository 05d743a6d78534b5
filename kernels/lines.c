#include "kernels/lines.h"

#include "kernels/tuning.h"

#include <string.h>

/* How one call's lines reach the kernel. */
typedef struct route {
    const leat_line_recipe *recipe;
    leat_lines lines;
    leat_dtype dtype;
    size_t line_bytes; /* in that type, rounded up to whole cache lines */
    bool converts;
} route;

leat_lines leat_lines_along(const leat_array *array, int begin, int end) {
    const size_t stride = leat_array_span(array, end, array->rank);
    return (leat_lines){
        .count = leat_array_span(array, 0, begin) * stride,
        .length = leat_array_span(array, begin, end),
        .stride = stride,
    };
}

static route route_of(const leat_call *call) {
    const leat_line_recipe *recipe = call->op->variant;
    const leat_dtype from = call->inputs[0]->dtype;
    const leat_dtype to = call->outputs[0]->dtype;
    const bool as_floats = recipe->on_floats && from != LEAT_FLOAT64 && to != LEAT_FLOAT64;

    route way = {.recipe = recipe, .lines = recipe->lines(call)};
    way.dtype = as_floats ? LEAT_FLOAT32 : LEAT_FLOAT64;
    way.line_bytes = leat_round_up(
        leat_saturating_mul(way.lines.length, leat_dtype_size(way.dtype)), LEAT_CACHE_LINE);
    way.converts = from != way.dtype || to != way.dtype;
    return way;
}

/* Scratch holds the spares, then a scattered line once it is gathered, then a converted one. */
void leat_lines_choose(const leat_call *call, leat_choice *choice) {
    const route way = route_of(call);
    const size_t line_count = way.recipe->spare_count + way.converts + (way.lines.stride != 1);
    choice->scratch_bytes = leat_saturating_mul(line_count, way.line_bytes);
}

static size_t lines_per_tile(leat_lines lines) {
    return leat_divide_up(LEAT_TILE_ELEMENTS, leat_max_size(lines.length, 1));
}

size_t leat_lines_tiles(const leat_call *call, int phase) {
    (void)phase;
    const leat_line_recipe *recipe = call->op->variant;
    const leat_lines lines = recipe->lines(call);
    return leat_divide_up(lines.count, lines_per_tile(lines));
}

leat_span leat_lines_of_work(leat_lines lines, const leat_work *work) {
    return leat_work_span(work, lines_per_tile(lines), lines.count);
}

static inline void copy_sized(char *to, size_t to_stride, const char *from, size_t from_stride,
                              size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_stride * size, from + i * from_stride * size, size);
}

static void copy_strided(void *to, size_t to_stride, const void *from, size_t from_stride,
                         size_t count, leat_dtype dtype) {
    if (dtype == LEAT_FLOAT32)
        copy_sized(to, to_stride, from, from_stride, count, sizeof(float));
    else
        copy_sized(to, to_stride, from, from_stride, count, leat_dtype_size(dtype));
}

static void run_line(const route *way, leat_line *line, char *scratch) {
    const leat_array *input = line->call->inputs[0];
    const leat_array *output = line->call->outputs[0];
    const size_t length = line->length;
    const size_t stride = way->lines.stride;
    const size_t first = stride == 1
                             ? line->index * length
                             : line->index / stride * stride * length + line->index % stride;

    const void *x = leat_element_at(input, first);
    void *y = leat_element_at(output, first);
    if (stride != 1) {
        copy_strided(scratch, 1, x, stride, length, input->dtype);
        x = y = scratch;
        scratch += way->line_bytes;
    }

    if (way->converts)
        leat_convert(line->dtype, scratch, input->dtype, x, length);
    line->x = way->converts ? scratch : x;
    line->y = way->converts ? scratch : y;

    (line->dtype == LEAT_FLOAT32 ? way->recipe->on_floats : way->recipe->on_doubles)(line);

    if (way->converts)
        leat_convert(output->dtype, y, line->dtype, scratch, length);
    if (stride != 1)
        copy_strided(leat_element_at(output, first), stride, y, 1, length, output->dtype);
}

void leat_lines_run(const leat_call *call, const leat_work *work, const void *context) {
    const route way = route_of(call);
    leat_line line = {
        .call = call,
        .context = context,
        .length = way.lines.length,
        .dtype = way.dtype,
    };

    char *scratch = work->scratch;
    for (size_t spare = 0; spare < way.recipe->spare_count; spare++) {
        line.spares[spare] = scratch;
        scratch += way.line_bytes;
    }

    const leat_span span = leat_lines_of_work(way.lines, work);
    for (line.index = span.begin; line.index < span.end; line.index++)
        run_line(&way, &line, scratch);
}
