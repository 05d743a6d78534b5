/* Sequences and optionals, which devices/store.h describes. The items' shapes are known only with
 * the data, so whatever takes a tensor out of one is decided when it runs. */
#include "kernels/ops/common/moves.h"

#include <inttypes.h>
#include <string.h>

/* Items that several sequences share, each having a stretch of them. One whose stretch ends where
 * the shelf's items do can grow in place, so a loop that appends takes linear time and memory. */
typedef struct leat_shelf {
    atomic_size_t count; /* relaxed: it only decides who may write the next item */
    size_t capacity;
    const leat_array *items[];
} shelf;

static const leat_sequence *input_sequence(const leat_call *call) {
    return leat_sequence_at(call->inputs[0]->data);
}

static leat_status give(const leat_call *call, const leat_work *work, leat_sequence sequence) {
    leat_sequence *kept = leat_store_alloc(work->store, 1, sizeof *kept);
    if (!kept)
        return leat_out_of_memory(work->error);
    *kept = sequence;
    *(const leat_sequence **)call->outputs[0]->data = kept;
    return LEAT_OK;
}

/* With `count` items for the caller to write. NULL when memory runs out. */
static shelf *make_shelf(const leat_work *work, size_t count, size_t capacity) {
    size_t list_bytes = leat_saturating_mul(capacity, sizeof(leat_array *));
    shelf *made = leat_store_alloc(work->store, 1, leat_saturating_add(sizeof *made, list_bytes));
    if (made) {
        atomic_init(&made->count, count);
        made->capacity = capacity;
    }
    return made;
}

static void copy_items(const leat_array **to, const leat_sequence *from, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++)
        *to++ = from->items[i];
}

static leat_status copy_out(const leat_call *call, const leat_array *item) {
    memcpy(call->outputs[0]->data, item->data, leat_array_bytes(item));
    return LEAT_OK;
}

/* ---- Rules ---- */

static leat_status expect_sequence(leat_inference *node) {
    if (node->inputs[0]->dtype == LEAT_SEQUENCE)
        return LEAT_OK;
    return LEAT_REFUSE(node, "input 0 is %s; expected a sequence",
                       leat_dtype_name(node->inputs[0]->dtype));
}

static leat_status expect_tensor(leat_inference *node, size_t input) {
    return leat_expect_dtype(node, input, ~(leat_dtypes)0) == LEAT_OK
               ? LEAT_OK
               : LEAT_REFUSE(node, "input %zu is of type %s; expected a tensor", input,
                             leat_dtype_name(node->inputs[input]->dtype));
}

static leat_status expect_position(leat_inference *node, size_t input) {
    LEAT_TRY(expect_sequence(node));
    LEAT_TRY(leat_expect_dtype(node, input, LEAT_INDICES));
    return leat_expect_scalar(node, input);
}

/* It may count from the end. `extra` is 1 where it may be the end itself. */
static leat_status resolve_position(int64_t given, size_t count, size_t extra, size_t *position,
                                    leat_error *error) {
    if (given < -(int64_t)count || given >= (int64_t)(count + extra))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "position %" PRId64 " is outside a sequence of length %zu", given, count);
    *position = (size_t)(given < 0 ? given + (int64_t)count : given);
    return LEAT_OK;
}

static int64_t number_or(const leat_array *scalar, int64_t fallback) {
    return scalar ? leat_load_int64(scalar->dtype, scalar->data, 0) : fallback;
}

/* ---- SequenceConstruct, SequenceEmpty and Optional ---- */

/* Nothing is made of the type of items that are not there. */
static leat_status ignore_item_type(leat_config *config) {
    leat_config_ignore(config, "dtype");
    leat_config_ignore(config, "type");
    return LEAT_OK;
}

static leat_status construct_shape(leat_inference *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        LEAT_TRY(expect_tensor(node, i));
        LEAT_TRY(leat_expect_same_dtype(node, i, 0));
    }
    node->outputs[0].dtype = LEAT_SEQUENCE;
    return LEAT_OK;
}

static leat_status optional_shape(leat_inference *node) {
    if (node->input_count > 0 && node->inputs[0]->dtype == LEAT_OPTIONAL)
        return LEAT_REFUSE(node, "input 0 is an optional; expected a tensor or a sequence");
    node->outputs[0].dtype = LEAT_OPTIONAL;
    return LEAT_OK;
}

static leat_status construct_run(const leat_call *call, const leat_work *work) {
    shelf *made = make_shelf(work, call->input_count, call->input_count);
    for (size_t i = 0; made && i < call->input_count; i++) {
        made->items[i] = leat_store_array(work->store, call->inputs[i]);
        made = made->items[i] ? made : NULL;
    }
    return made ? give(call, work, (leat_sequence){made->items, call->input_count, made})
                : leat_out_of_memory(work->error);
}

/* ---- SequenceInsert and SequenceErase ---- */

static leat_status insert_shape(leat_inference *node) {
    LEAT_TRY(expect_position(node, 2));
    node->outputs[0].dtype = LEAT_SEQUENCE;
    return expect_tensor(node, 1);
}

static bool try_append(const leat_sequence *sequence, const leat_array *item) {
    shelf *shared = sequence->shelf;
    if (!shared)
        return false;

    size_t end = (size_t)(sequence->items - shared->items) + sequence->count;
    if (end == shared->capacity ||
        !atomic_compare_exchange_strong_explicit(&shared->count, &end, end + 1,
                                                 memory_order_relaxed, memory_order_relaxed))
        return false;
    shared->items[end] = item;
    return true;
}

static leat_status insert_run(const leat_call *call, const leat_work *work) {
    const leat_sequence *old = input_sequence(call);
    const leat_array *tensor = call->inputs[1];
    size_t count = old->count, position;
    LEAT_TRY(resolve_position(number_or(leat_input(call, 2), (int64_t)count), count, 1, &position,
                              work->error));
    if (count > 0 && old->items[0]->dtype != tensor->dtype)
        return LEAT_REFUSE(work, "input 1 is %s; expected %s, as the sequence has",
                           leat_dtype_name(tensor->dtype), leat_dtype_name(old->items[0]->dtype));

    const leat_array *item = leat_store_array(work->store, tensor);
    if (item && position == count && try_append(old, item))
        return give(call, work, (leat_sequence){old->items, count + 1, old->shelf});

    shelf *made = make_shelf(work, count + 1, (position == count ? 2 : 1) * (count + 1));
    if (!item || !made)
        return leat_out_of_memory(work->error);
    copy_items(made->items, old, 0, position);
    made->items[position] = item;
    copy_items(made->items + position + 1, old, position, count);
    return give(call, work, (leat_sequence){made->items, count + 1, made});
}

static leat_status erase_shape(leat_inference *node) {
    node->outputs[0].dtype = LEAT_SEQUENCE;
    return expect_position(node, 1);
}

static leat_status erase_run(const leat_call *call, const leat_work *work) {
    const leat_sequence *old = input_sequence(call);
    size_t position;
    LEAT_TRY(resolve_position(number_or(leat_input(call, 1), -1), old->count, 0, &position,
                              work->error));
    size_t count = old->count - 1;
    if (position == 0 || position == count)
        return give(call, work, (leat_sequence){old->items + (position == 0), count, old->shelf});

    shelf *made = make_shelf(work, count, count);
    if (!made)
        return leat_out_of_memory(work->error);
    copy_items(made->items, old, 0, position);
    copy_items(made->items + position, old, position + 1, old->count);
    return give(call, work, (leat_sequence){made->items, count, made});
}

/* ---- SequenceAt and SequenceLength ---- */

static leat_status at_shape(leat_inference *node) {
    LEAT_TRY(expect_position(node, 1));
    leat_dim given = leat_type_element(node->inputs[1], 0);
    if (!node->inputs[0]->data || !leat_dim_is_number(given))
        return LEAT_OK;

    const leat_sequence *sequence = leat_sequence_at(node->inputs[0]->data);
    size_t position;
    LEAT_TRY(resolve_position(given.number, sequence->count, 0, &position, node->error));
    node->outputs[0] = leat_type_of_array(sequence->items[position]);
    return LEAT_OK;
}

static leat_status at_run(const leat_call *call, const leat_work *work) {
    const leat_sequence *sequence = input_sequence(call);
    size_t position;
    LEAT_TRY(resolve_position(number_or(call->inputs[1], 0), sequence->count, 0, &position,
                              work->error));
    return copy_out(call, sequence->items[position]);
}

static leat_status length_shape(leat_inference *node) {
    node->outputs[0].dtype = LEAT_INT64;
    return expect_sequence(node);
}

static leat_status length_run(const leat_call *call, const leat_work *work) {
    (void)work;
    *(int64_t *)call->outputs[0]->data = (int64_t)input_sequence(call)->count;
    return LEAT_OK;
}

/* ---- SplitToSequence and ConcatFromSequence ---- */

typedef struct parts_params {
    int64_t axis;
    bool lacks_axis; /* the parts do, and are one position of the whole each */
} parts_params;

/* Between a part and its place in the whole, whose rows are all from `axis` on. */
static void copy_part(const leat_array *whole, int axis, size_t column, const leat_array *part,
                      bool is_into_whole) {
    size_t row_count = leat_array_span(whole, 0, axis);
    size_t whole_row = leat_array_span(whole, axis, whole->rank);
    size_t row_bytes = part->count > 0 ? leat_array_bytes(part) / row_count : 0;
    for (size_t row = 0; row_bytes > 0 && row < row_count; row++) {
        char *place = leat_element_at(whole, row * whole_row + column);
        char *own = (char *)part->data + row * row_bytes;
        leat_move_bytes(is_into_whole ? place : own, is_into_whole ? own : place, row_bytes);
    }
}

static leat_status split_configure(leat_config *config) {
    parts_params *params = config->params;
    params->axis = leat_config_int(config, "axis", 0);
    params->lacks_axis = leat_config_int(config, "keepdims", 1) == 0;
    return LEAT_OK;
}

static leat_status split_shape(leat_inference *node) {
    int axis;
    LEAT_TRY(expect_tensor(node, 0));
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_INDICES));
    LEAT_TRY(leat_expect_rank(node, 1, 0, 1));
    node->outputs[0].dtype = LEAT_SEQUENCE;
    return leat_expect_axis(node, ((const parts_params *)node->params)->axis, node->inputs[0]->rank,
                            &axis);
}

/* `sizes` is NULL for parts of 1, one size for all parts, or a size for each. */
static leat_status count_parts(const leat_work *work, const leat_array *sizes, int64_t length,
                               size_t *count) {
    if (!sizes || sizes->rank == 0) {
        int64_t size = number_or(sizes, 1);
        if (size < 1)
            return LEAT_REFUSE(work, "the parts have size %" PRId64 "; expected 1 or more", size);
        *count = leat_divide_up((size_t)length, (size_t)size);
        return LEAT_OK;
    }

    int64_t left = length;
    for (size_t i = 0; i < sizes->count && left >= 0; i++) {
        int64_t size = leat_load_int64(sizes->dtype, sizes->data, i);
        left = size < 0 ? -1 : left - size;
    }
    *count = sizes->count;
    return left == 0 ? LEAT_OK
                     : LEAT_REFUSE(work, "the parts' sizes do not add up to %" PRId64, length);
}

static leat_status split_run(const leat_call *call, const leat_work *work) {
    const parts_params *params = call->params;
    const leat_array *whole = call->inputs[0], *sizes = leat_input(call, 1);
    int axis = leat_resolve_axis(params->axis, whole->rank);
    size_t count;
    LEAT_TRY(count_parts(work, sizes, whole->dims[axis], &count));

    /* ONNX says that any size overrules `keepdims`, but PyTorch's unbind gives 1 and counts on it.
     */
    bool drops_axis =
        params->lacks_axis && (!sizes || (sizes->rank == 0 && number_or(sizes, 1) == 1));
    shelf *made = make_shelf(work, count, count);
    if (!made)
        return leat_out_of_memory(work->error);

    for (size_t i = 0, first = 0; i < count; i++) {
        int64_t wanted =
            sizes ? leat_load_int64(sizes->dtype, sizes->data, sizes->rank ? i : 0) : 1;
        size_t size = leat_min_size((size_t)wanted, (size_t)whole->dims[axis] - first);
        leat_array shape = *whole;
        shape.dims[axis] = (int64_t)size;
        shape.count = leat_array_span(&shape, 0, shape.rank);
        shape.data = NULL;
        if (drops_axis)
            leat_remove_axis(&shape, axis);

        made->items[i] = leat_store_array(work->store, &shape);
        if (!made->items[i])
            return leat_out_of_memory(work->error);
        copy_part(whole, axis, first * leat_array_stride(whole, axis), made->items[i], false);
        first += size;
    }
    return give(call, work, (leat_sequence){made->items, count, made});
}

static leat_status concat_configure(leat_config *config) {
    parts_params *params = config->params;
    leat_config_require(config, "axis");
    params->axis = leat_config_int(config, "axis", 0);
    params->lacks_axis = leat_config_int(config, "new_axis", 0) != 0;
    return LEAT_OK;
}

static leat_status add_part(leat_inference *node, const leat_sequence *sequence, size_t index,
                            int axis) {
    leat_array first = *sequence->items[0], part = *sequence->items[index];
    leat_dim size = leat_dim_of(1);
    if (!((const parts_params *)node->params)->lacks_axis) {
        size = leat_dim_of(part.dims[axis]);
        part.dims[axis] = first.dims[axis];
    }
    if (!leat_same_shape(&part, &first))
        return LEAT_REFUSE(node, "item %zu has shape %s, which does not join item 0's %s", index,
                           leat_dims_phrase(part.rank, sequence->items[index]->dims).chars,
                           leat_dims_phrase(first.rank, first.dims).chars);
    return leat_grow_size(node, leat_dim_add, &node->outputs[0].dims[axis], size);
}

static leat_status concat_shape(leat_inference *node) {
    const parts_params *params = node->params;
    LEAT_TRY(expect_sequence(node));
    if (!node->inputs[0]->data)
        return LEAT_OK;
    const leat_sequence *sequence = leat_sequence_at(node->inputs[0]->data);
    if (sequence->count == 0)
        return LEAT_REFUSE(node, "the sequence is empty; expected one tensor or more");

    leat_array whole = *sequence->items[0];
    int axis;
    LEAT_TRY(leat_expect_output_rank(node, whole.rank + params->lacks_axis));
    LEAT_TRY(leat_expect_axis(node, params->axis, whole.rank + params->lacks_axis, &axis));
    if (params->lacks_axis)
        leat_insert_axis(&whole, axis);
    whole.dims[axis] = 0;

    node->outputs[0] = leat_type_of_array(&whole);
    for (size_t i = 0; i < sequence->count; i++)
        LEAT_TRY(add_part(node, sequence, i, axis));
    return LEAT_OK;
}

static leat_status concat_run(const leat_call *call, const leat_work *work) {
    const leat_sequence *sequence = input_sequence(call);
    const leat_array *whole = call->outputs[0];
    int axis = leat_resolve_axis(((const parts_params *)call->params)->axis, whole->rank);
    (void)work;

    for (size_t i = 0, column = 0; i < sequence->count; i++) {
        copy_part(whole, axis, column, sequence->items[i], true);
        column += sequence->items[i]->count / leat_array_span(whole, 0, axis);
    }
    return LEAT_OK;
}

/* ---- OptionalHasElement and OptionalGetElement, to which any other value is its own element ----
 */

static leat_status has_shape(leat_inference *node) {
    const leat_type *input = leat_input_type(node, 0);
    node->outputs[0].dtype = LEAT_BOOL;
    if (!input || input->dtype != LEAT_OPTIONAL)
        *leat_track_output(node) = leat_dim_of(input != NULL);
    return LEAT_OK;
}

static leat_status has_run(const leat_call *call, const leat_work *work) {
    const leat_array *input = leat_input(call, 0);
    (void)work;
    *(uint8_t *)call->outputs[0]->data =
        input && (input->dtype != LEAT_OPTIONAL || input_sequence(call)->count > 0);
    return LEAT_OK;
}

static leat_status get_shape(leat_inference *node) {
    const leat_type *input = node->inputs[0];
    if (input->dtype != LEAT_OPTIONAL) {
        leat_output_like(node, 0);
    } else if (input->data) {
        const leat_sequence *optional = leat_sequence_at(input->data);
        if (optional->count == 0)
            return LEAT_REFUSE(node, "the optional is empty");
        node->outputs[0] = leat_type_of_array(optional->items[0]);
    }
    return LEAT_OK;
}

static leat_status get_run(const leat_call *call, const leat_work *work) {
    const leat_array *input = call->inputs[0];
    (void)work;
    return copy_out(call, input->dtype == LEAT_OPTIONAL ? input_sequence(call)->items[0] : input);
}

/* Those that make a sequence are not called pure, so that none is ever a constant. */
#define TAKES(first_opset, least, most)                                                            \
    .since = (first_opset), .min_inputs = (least), .max_inputs = (most), .facts = LEAT_OP_CONTAINERS

const leat_op leat_sequence_ops[] = {
    {"SequenceEmpty", TAKES(11, 0, 0), .configure = ignore_item_type, .shape = construct_shape,
     .run = construct_run},
    {"SequenceConstruct", TAKES(11, 1, LEAT_ANY_COUNT), .shape = construct_shape,
     .run = construct_run},
    {"SequenceInsert", TAKES(11, 2, 3), .shape = insert_shape, .run = insert_run},
    {"SequenceErase", TAKES(11, 1, 2), .shape = erase_shape, .run = erase_run},
    {"SequenceAt", TAKES(11, 2, 2), .shape = at_shape, .run = at_run},
    {"SequenceLength", TAKES(11, 1, 1), .shape = length_shape, .run = length_run},
    {"SplitToSequence", TAKES(11, 1, 2), .params_bytes = sizeof(parts_params),
     .configure = split_configure, .shape = split_shape, .run = split_run},
    {"ConcatFromSequence", TAKES(11, 1, 1), .params_bytes = sizeof(parts_params),
     .configure = concat_configure, .shape = concat_shape, .run = concat_run},

    {"Optional", TAKES(15, 0, 1), .configure = ignore_item_type, .shape = optional_shape,
     .run = construct_run},
    {"OptionalHasElement", TAKES(15, 0, 1) | LEAT_OP_PURE, .shape = has_shape, .run = has_run},
    {"OptionalGetElement", TAKES(15, 1, 1), .shape = get_shape, .run = get_run},
    {0},
};
