/* Operators that map each line of a float tensor to a line of the same length, such as Softmax. The
 * kernel sees one dense line at a time, in float32 or float64. */
#ifndef LEAT_KERNELS_LINES_H
#define LEAT_KERNELS_LINES_H

#include "kernels/op.h"

typedef struct leat_line {
    const leat_call *call;
    const void *context;
    size_t index; /* among all the lines */
    size_t length;
    leat_dtype dtype;
    const void *x;
    void *y;         /* may be x */
    void *spares[2]; /* room for a line each, as many as the operator asked for */
} leat_line;

/* Input 0 as [outer, length, stride]: each line runs along the middle axis. */
typedef struct leat_lines {
    size_t count, length, stride;
} leat_lines;

/* The lines that span axes [begin, end). */
leat_lines leat_lines_along(const leat_array *array, int begin, int end);

/* The start of the operator's `variant`. */
typedef struct leat_line_recipe {
    leat_lines (*lines)(const leat_call *call);
    void (*on_floats)(const leat_line *line); /* without this, all types go as doubles */
    void (*on_doubles)(const leat_line *line);
    size_t spare_count;
} leat_line_recipe;

void leat_lines_choose(const leat_call *call, leat_choice *choice);
size_t leat_lines_tiles(const leat_call *call, int phase);
leat_span leat_lines_of_work(leat_lines lines, const leat_work *work);

/* The input must not be empty. `context` is for the kernel. */
void leat_lines_run(const leat_call *call, const leat_work *work, const void *context);

#endif
