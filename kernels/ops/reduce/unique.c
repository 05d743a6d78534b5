/* Unique. Its items are the slices of x along an axis, or else its elements. */
#include "base/alloc.h"
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/reduce/selection.h"

#include <math.h>

enum {
    UNIQUE_FIRSTS = 1,
    UNIQUE_INVERSE,
    UNIQUE_COUNTS,
};

typedef struct items {
    const leat_array *x;
    size_t outer, count, inner;
} items;

leat_status leat_unique_configure(leat_config *config) {
    leat_unique_params *params = config->params;
    params->flattens = !leat_config_has(config, "axis");
    params->axis = leat_config_int(config, "axis", 0);
    params->sorts = leat_config_int(config, "sorted", 1) != 0;
    return LEAT_OK;
}

static items items_of(const leat_unique_params *params, const leat_array *x) {
    if (params->flattens)
        return (items){x, 1, x->count, 1};
    int axis = leat_resolve_axis(params->axis, x->rank);
    return (items){x, x->count ? leat_array_span(x, 0, axis) : 0, (size_t)x->dims[axis],
                   leat_array_stride(x, axis)};
}

/* NaNs are equal, and come last. */
static int compare_elements(const leat_array *x, size_t a, size_t b) {
    if (leat_dtype_in(x->dtype, LEAT_FLOATS)) {
        double left = leat_real_at(x, a), right = leat_real_at(x, b);
        return LEAT_COMPARE(left, right) + LEAT_COMPARE(isnan(left) != 0, isnan(right) != 0);
    }
    int64_t left = leat_load_int64(x->dtype, x->data, a);
    int64_t right = leat_load_int64(x->dtype, x->data, b);
    return x->dtype == LEAT_UINT64 ? LEAT_COMPARE((uint64_t)left, (uint64_t)right)
                                   : LEAT_COMPARE(left, right);
}

static int compare_items(const void *context, size_t a, size_t b) {
    const items *all = context;
    int order = 0;
    for (size_t outer = 0; outer < all->outer && order == 0; outer++)
        for (size_t i = 0; i < all->inner && order == 0; i++)
            order = compare_elements(all->x, (outer * all->count + a) * all->inner + i,
                                     (outer * all->count + b) * all->inner + i);
    return order;
}

/* The room has two indices an item. It receives all items from the greatest to the least, and then
 * for each the first that equals it. Returns how many of them differ. */
static size_t find_leaders(const items *all, size_t *room) {
    leat_heap waiting = {room, all->count, compare_items, all};
    size_t *leaders = room + all->count, distinct = 0;
    for (size_t i = 0; i < all->count; i++)
        waiting.items[i] = i;

    leat_float_state callers = leat_enter_float_state();
    leat_heapify(&waiting);
    for (size_t leader = 0; waiting.count > 0;) {
        size_t item = leat_heap_take(&waiting);
        if (distinct == 0 || compare_items(all, leader, item) != 0) {
            leader = item;
            distinct++;
        }
        leaders[item] = leader;
    }
    leat_restore_float_state(callers);
    return distinct;
}

static leat_status count_distinct(leat_inference *node, leat_dim *count) {
    leat_array x;
    *count = leat_dim_unknown();
    if (!leat_array_of_input(node->inputs[0], &x))
        return LEAT_OK;

    items all = items_of(node->params, &x);
    if (x.count == 0) { /* its items are all alike, and may be any number */
        *count = leat_dim_of(all.count > 0);
        return LEAT_OK;
    }

    size_t *room = leat_alloc_aligned(leat_saturating_mul(all.count, 2 * sizeof *room));
    if (!room)
        return leat_out_of_memory(node->error);
    *count = leat_dim_of((int64_t)find_leaders(&all, room));
    leat_free(room);
    return LEAT_OK;
}

leat_status leat_unique_shape(leat_inference *node) {
    const leat_unique_params *params = node->params;
    leat_type *y = &node->outputs[0];
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_NUMBERS | LEAT_ONLY(LEAT_BOOL)));
    leat_output_like(node, 0);
    if (params->flattens)
        *y = (leat_type){y->dtype, 1, .dims = {leat_type_count(y)}};

    int axis;
    LEAT_TRY(leat_expect_axis(node, params->axis, y->rank, &axis));
    leat_dim total = y->dims[axis];
    LEAT_TRY(count_distinct(node, &y->dims[axis]));
    for (size_t i = UNIQUE_FIRSTS; i < node->output_count; i++)
        node->outputs[i] =
            (leat_type){LEAT_INT64, 1, .dims = {i == UNIQUE_INVERSE ? total : y->dims[axis]}};
    return LEAT_OK;
}

void leat_unique_choose(const leat_call *call, leat_choice *choice) {
    size_t count = items_of(call->params, call->inputs[0]).count;
    choice->workspace_bytes = leat_saturating_mul(count, 3 * sizeof(size_t));
}

static void copy_item(const items *all, size_t item, const leat_array *y, size_t place,
                      size_t distinct) {
    for (size_t outer = 0; outer < all->outer; outer++)
        leat_move_bytes(leat_element_at(y, (outer * distinct + place) * all->inner),
                        leat_element_at(all->x, (outer * all->count + item) * all->inner),
                        all->inner * leat_dtype_size(y->dtype));
}

leat_status leat_unique_run(const leat_call *call, const leat_work *work) {
    (void)work;
    const leat_unique_params *params = call->params;
    items all = items_of(params, call->inputs[0]);
    size_t *falling = call->workspace, *leaders = falling + all.count,
           *places = leaders + all.count;
    size_t distinct = find_leaders(&all, falling), next = 0;
    int64_t *lists[LEAT_UNIQUE_OUTPUTS] = {0};
    for (size_t i = UNIQUE_FIRSTS; i < call->output_count; i++)
        lists[i] = call->outputs[i]->data;

    for (size_t i = 0; i < all.count; i++) {
        size_t item = params->sorts ? falling[all.count - 1 - i] : i;
        bool leads = leaders[item] == item;
        size_t place = places[item] = leads ? next++ : places[leaders[item]];
        if (leads)
            copy_item(&all, item, call->outputs[0], place, distinct);
        if (leads && lists[UNIQUE_FIRSTS])
            lists[UNIQUE_FIRSTS][place] = (int64_t)item;
        if (lists[UNIQUE_INVERSE])
            lists[UNIQUE_INVERSE][item] = (int64_t)place;
        if (lists[UNIQUE_COUNTS])
            lists[UNIQUE_COUNTS][place] = leads ? 1 : lists[UNIQUE_COUNTS][place] + 1;
    }
    return LEAT_OK;
}
