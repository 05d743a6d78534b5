/* The lists of integers that steer an operator: shapes, axes, pads. Most began as attributes and
 * became inputs in a later opset, so one type stands for both. */
#ifndef LEAT_KERNELS_OPS_COMMON_LISTS_H
#define LEAT_KERNELS_OPS_COMMON_LISTS_H

#include "kernels/op.h"

typedef struct leat_list {
    bool given;
    bool unsized; /* its length is not known yet; then `count` is 0 */
    size_t count;
    leat_type type;
} leat_list;

#define LEAT_NO_ATTRIBUTE ((leat_ints){0})

/* The attribute if the node has it, or else the input, which may be left out. */
leat_status leat_expect_list(leat_inference *node, size_t input, leat_ints attribute,
                             leat_list *list);

/* An input that has an entry for each axis of the result. */
leat_status leat_expect_shape_list(leat_inference *node, size_t input, leat_list *shape);

/* A list without the checks, once the shape rule has passed. */
leat_list leat_input_list(const leat_inference *node, size_t input, leat_ints attribute);

/* The same during a run, when every item is a number. */
leat_list leat_call_list(const leat_call *call, size_t input, leat_ints attribute);

static inline leat_dim leat_list_item(const leat_list *list, size_t index) {
    return leat_type_element(&list->type, index);
}

/* A list that is left out, or whose length is not known yet, passes. */
leat_status leat_expect_length(leat_inference *node, const leat_list *list, const char *name,
                               size_t count);

/* Its length and all its items are numbers. */
bool leat_list_is_static(const leat_list *list);

/* Such as "[batch, -1]". */
leat_phrase leat_list_phrase(const leat_list *list);

/* For a static list: each item is an axis of a tensor of that rank, and none comes twice. `set`
 * receives a bit for each. */
leat_status leat_expect_axes(leat_inference *node, const leat_list *axes, int rank, unsigned *set);

/* An item of a checked list of axes, from the start. A list that is left out counts from 0. */
int leat_list_axis(const leat_list *axes, size_t index, int rank);

/* Refuses an item of a shape that is certainly negative. */
leat_status leat_expect_sizes(leat_inference *node, const leat_list *list, const char *name);

#endif
