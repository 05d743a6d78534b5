#include "tests/jobs/recipe.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEPTH = 3,
    MOST_LENGTH = 12,
    WILD_FROM = 250, /* a byte from here on asks for a number that may be out of range */
    VIEW_BYTES = 16,
    INLINE_BYTES = 12,
    DATA_BYTES = 40, /* of views */
};

typedef struct block {
    struct block *next;
    void *bytes;
} block;

/* Not by leat_alloc, which tests make fail. */
void *recipe_alloc(recipe *own, size_t size_bytes) {
    block *made = malloc(sizeof *made);
    if (!made)
        abort();
    *made = (block){own->blocks, calloc(leat_max_size(size_bytes, 1), 1)};
    if (!made->bytes)
        abort();
    own->blocks = made;
    return made->bytes;
}

void recipe_deinit(recipe *own) {
    for (block *next, *each = own->blocks; each; each = next) {
        next = each->next;
        free(each->bytes);
        free(each);
    }
}

/* ---- Numbers ---- */

static uint8_t take(recipe *own) {
    return own->at < own->end ? *own->at++ : 0;
}

static int64_t take_below(recipe *own, int64_t bound) {
    return bound > 0 ? take(own) % bound : 0;
}

static int64_t maybe_wild(recipe *own, int64_t sound) {
    static const int64_t wild[] = {-1,           1, 2, 100, INT32_MAX, INT32_MIN, INT64_MAX / 2,
                                   INT64_MIN / 2};
    return take(own) < WILD_FROM ? sound : sound + wild[take(own) % LEAT_COUNT_OF(wild)];
}

static char *take_bytes(recipe *own, int64_t count) {
    char *bytes = recipe_alloc(own, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        bytes[i] = (char)take(own);
    return bytes;
}

static void put(char *buffer, int64_t index, int64_t width, int64_t number) {
    memcpy(buffer + index * width, &number, (size_t)width);
}

/* ---- Arrays ---- */

typedef enum layout {
    NOTHING,
    BITS,
    FIXED,
    BYTES,
    VIEWS,
    LISTS,
    LIST_VIEWS,
    FIXED_LISTS,
    STRUCTS,
    CODES
} layout;

/* Those that have children are last. */
static const struct form {
    const char *format;
    layout layout;
    int64_t width;
} forms[] = {
    {"f", FIXED, 4},
    {"l", FIXED, 8},
    {"C", FIXED, 1},
    {"e", FIXED, 2},
    {"g", FIXED, 8},
    {"d:9,2", FIXED, 16},
    {"d:70,-3,256", FIXED, 32},
    {"d:5,90,32", FIXED, 4},
    {"tdD", FIXED, 4},
    {"ttn", FIXED, 8},
    {"tss:UTC", FIXED, 8},
    {"tDm", FIXED, 8},
    {"w:3", FIXED, 3},
    {"w:0", FIXED, 0},
    {"n", NOTHING, 0},
    {"d:", NOTHING, 0},
    {"b", BITS, 0},
    {"u", BYTES, 4},
    {"Z", BYTES, 8},
    {"vu", VIEWS, VIEW_BYTES},
    {"+l", LISTS, 4},
    {"+L", LISTS, 8},
    {"+vl", LIST_VIEWS, 4},
    {"+w:2", FIXED_LISTS, 2},
    {"+w:0", FIXED_LISTS, 0},
    {"+s", STRUCTS, 0},
    {"c", CODES, 1},
    {"L", CODES, 8},
};

typedef struct part {
    struct ArrowSchema *schema;
    struct ArrowArray *array;
    int depth;
} part;

static void make_column(recipe *own, part column, const char *name, int64_t length);

static void forget_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void forget_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void add_child(recipe *own, part parent, const char *name, int64_t length) {
    part child = {recipe_alloc(own, sizeof *child.schema), recipe_alloc(own, sizeof *child.array),
                  parent.depth + 1};
    parent.schema->children[parent.schema->n_children++] = child.schema;
    parent.array->children[parent.array->n_children++] = child.array;
    make_column(own, child, name, length);
}

/* Gives the last, which is sound, since it is what implies the size of the bytes. */
static int64_t make_offsets(recipe *own, struct ArrowArray *array, int64_t count, int64_t width) {
    char *offsets = recipe_alloc(own, (size_t)((count + 1) * width));
    int64_t end = take_below(own, 3);
    for (int64_t i = 0; i < count; i++) {
        put(offsets, i, width, maybe_wild(own, end));
        end += take_below(own, 3);
    }
    put(offsets, count, width, end);
    array->buffers[array->n_buffers++] = offsets;
    return end;
}

static void make_views(recipe *own, struct ArrowArray *array, int64_t count) {
    char *views = recipe_alloc(own, (size_t)(count * VIEW_BYTES)),
         *sizes = recipe_alloc(own, sizeof(int64_t));
    for (int64_t i = 0; i < count; i++) {
        int64_t length = take_below(own, DATA_BYTES / 2), width = sizeof(int32_t);
        char *view = views + i * VIEW_BYTES;
        put(view, 0, width, maybe_wild(own, length));
        put(view, 2, width, maybe_wild(own, 0));
        put(view, 3, width, length > INLINE_BYTES ? maybe_wild(own, DATA_BYTES - length) : 0);
    }
    put(sizes, 0, sizeof(int64_t), DATA_BYTES);
    array->buffers[array->n_buffers++] = views;
    array->buffers[array->n_buffers++] = take_bytes(own, DATA_BYTES);
    array->buffers[array->n_buffers++] = sizes;
}

static void make_numbers(recipe *own, struct ArrowArray *array, int64_t count, int64_t width,
                         int64_t bound) {
    char *numbers = recipe_alloc(own, (size_t)(count * width));
    for (int64_t i = 0; i < count; i++)
        put(numbers, i, width, maybe_wild(own, take_below(own, bound)));
    array->buffers[array->n_buffers++] = numbers;
}

static void make_values(recipe *own, part column, const struct form *form, int64_t count) {
    struct ArrowArray *array = column.array;
    switch (form->layout) {
    case NOTHING:
        array->n_buffers = 0;
        break;
    case BITS:
    case FIXED:
        array->buffers[array->n_buffers++] =
            take_bytes(own, form->layout == BITS ? (count + 7) / 8 : count * form->width);
        break;
    case BYTES:
        count = make_offsets(own, array, count, form->width);
        array->buffers[array->n_buffers++] = take_bytes(own, count);
        break;
    case VIEWS:
        make_views(own, array, count);
        break;
    case LISTS:
        add_child(own, column, "item", make_offsets(own, array, count, form->width));
        break;
    case LIST_VIEWS:
        make_numbers(own, array, count, form->width, 4);
        make_numbers(own, array, count, form->width, 3);
        add_child(own, column, "item", 5);
        break;
    case FIXED_LISTS:
        add_child(own, column, "item", count * form->width);
        break;
    case STRUCTS:
        add_child(own, column, "x", count);
        add_child(own, column, "k", count);
        break;
    case CODES:
        make_numbers(own, array, count, form->width, 3);
        add_child(own, column, "", 3);
        column.schema->dictionary = column.schema->children[--column.schema->n_children];
        array->dictionary = array->children[--array->n_children];
    }
}

static void make_array(recipe *own, part column, const struct form *form, const char *name,
                       int64_t length) {
    *column.schema = (struct ArrowSchema){form->format, name, .flags = ARROW_FLAG_NULLABLE,
                                          .children = recipe_alloc(own, 2 * sizeof(void *)),
                                          .release = forget_schema};
    *column.array = (struct ArrowArray){length,
                                        .offset = take_below(own, 3),
                                        .n_buffers = 1,
                                        .buffers = recipe_alloc(own, 4 * sizeof(void *)),
                                        .children = recipe_alloc(own, 2 * sizeof(void *)),
                                        .release = forget_array};

    int64_t count = column.array->offset + length;
    if (column.depth > 0 && take(own) % 4 == 1) {
        column.array->null_count = -1;
        column.array->buffers[0] = take_bytes(own, (count + 7) / 8);
    }
    make_values(own, column, form, count);
}

static const struct form *first_with(layout wanted) {
    const struct form *form = forms;
    while (form->layout != wanted)
        form++;
    return form;
}

/* It may be shorter than its parent needs. */
static void make_column(recipe *own, part column, const char *name, int64_t length) {
    int64_t count =
        column.depth > MOST_DEPTH ? first_with(LISTS) - forms : (int64_t)LEAT_COUNT_OF(forms);
    const struct form *form = &forms[take_below(own, count)];
    make_array(own, column, form, name, length - (length > 0 && take(own) >= WILD_FROM));
}

void recipe_make_table(recipe *own, struct ArrowSchema *schema, struct ArrowArray *array) {
    make_array(own, (part){schema, array, 0}, first_with(STRUCTS), "",
               1 + take_below(own, MOST_LENGTH));
}

/* ---- Streams ---- */

typedef struct one_batch {
    struct ArrowSchema schema;
    struct ArrowArray array;
} one_batch;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = ((one_batch *)stream->private_data)->schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    one_batch *state = stream->private_data;
    *array = state->array;
    state->array.release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

static void forget_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

struct ArrowArrayStream recipe_stream(recipe *own, struct ArrowSchema schema,
                                      struct ArrowArray array) {
    one_batch *state = recipe_alloc(own, sizeof *state);
    *state = (one_batch){schema, array};
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, forget_stream, state};
}
