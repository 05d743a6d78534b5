/* ArgMax, ArgMin and TopK. Elements of every type become unsigned keys, of which the larger ranks
 * first. NaN follows NumPy: ArgMax and ArgMin both pick it, and to TopK it is the largest. */
#include "kernels/ops/common/lanes.h"
#include "kernels/rules.h"

#include <math.h>
#include <string.h>

enum {
    DATA,
    K
};

enum {
    K_INPUT_SINCE = 10, /* opsets */
    SMALLEST_SINCE = 11,
    LAST_INDEX_SINCE = 12,
};

typedef struct ranking_params {
    int64_t axis;
    bool largest;   /* ranks first; else the smallest does */
    bool last_wins; /* a tie */
    bool picks_one; /* ArgMax or ArgMin */
    bool drops_axis;
    int64_t k; /* where it is an attribute */
} ranking_params;

static int resolved_axis(const ranking_params *params, int rank) {
    return leat_resolve_axis(params->axis, rank);
}

static int records(const leat_inference *node, size_t input, int axis) {
    const ranking_params *params = node->params;
    int along = resolved_axis(params, node->inputs[DATA]->rank);
    if (input != DATA || axis == along)
        return LEAT_MIXES;
    return params->drops_axis && axis > along ? axis - 1 : axis;
}

/* ---- Keys ---- */

static uint64_t real_key(double value) {
    double canonical = value + 0.0; /* -0 becomes 0 */
    uint64_t bits;
    memcpy(&bits, &canonical, sizeof bits);
    return bits & LEAT_LANE_SIGN ? ~bits : bits | LEAT_LANE_SIGN;
}

static void load_keys(const ranking_params *params, leat_lanes *keys, const leat_array *data,
                      size_t offset, size_t count) {
    leat_dtype carrier = leat_lane_dtype(data->dtype);
    uint64_t flip = params->largest ? 0 : UINT64_MAX;
    uint64_t nan_key = params->largest || params->picks_one ? UINT64_MAX : 0;
    leat_load_lanes(carrier, keys, data, offset, count);

    if (carrier == LEAT_FLOAT64)
        LEAT_EACH_LANE(keys->naturals[i] =
                           isnan(keys->reals[i]) ? nan_key : real_key(keys->reals[i]) ^ flip);
    else
        LEAT_EACH_LANE(keys->naturals[i] ^= carrier == LEAT_INT64 ? flip ^ LEAT_LANE_SIGN : flip);
}

/* ---- Heaps that keep a line's best candidates, with the worst of those at the root ---- */

typedef struct candidate {
    uint64_t key;
    int64_t index;
} candidate;

static bool is_worse(candidate a, candidate b) {
    return a.key < b.key || (a.key == b.key && a.index > b.index);
}

static void replace_root(candidate *heap, size_t size, candidate entrant) {
    size_t hole = 0;
    for (size_t child = 1; child < size; hole = child, child = 2 * child + 1) {
        if (child + 1 < size && is_worse(heap[child + 1], heap[child]))
            child++;
        if (!is_worse(heap[child], entrant))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = entrant;
}

/* ---- ArgMax and ArgMin ---- */

static leat_status configure_arg(leat_config *config) {
    *(ranking_params *)config->params = (ranking_params){
        .axis = leat_config_int(config, "axis", 0),
        .largest = *(const bool *)config->op->variant,
        .picks_one = true,
        .last_wins = config->opset >= LAST_INDEX_SINCE &&
                     leat_config_int(config, "select_last_index", 0) != 0,
        .drops_axis = leat_config_int(config, "keepdims", 1) == 0,
    };
    return LEAT_OK;
}

static leat_status shape_arg(leat_inference *node) {
    const ranking_params *params = node->params;
    const leat_type *data = node->inputs[DATA];
    int along;
    LEAT_TRY(leat_expect_dtype(node, DATA, LEAT_NUMBERS));
    LEAT_TRY(leat_expect_axis(node, params->axis, data->rank, &along));

    leat_type *output = &node->outputs[0];
    output->dtype = LEAT_INT64;
    for (int axis = 0; axis < data->rank; axis++)
        if (axis != along || !params->drops_axis)
            output->dims[output->rank++] = axis == along ? leat_dim_of(1) : data->dims[axis];

    if (leat_dim_is(data->dims[along], 0) &&
        leat_dim_differs(leat_type_count(output), leat_dim_of(0)))
        return LEAT_REFUSE(node, "axis %d of shape %s is empty; expected an element to pick", along,
                           leat_shape_phrase(data).chars);
    return LEAT_OK;
}

static void pick_in_strip(const leat_call *call, const leat_strips *strips, leat_strip strip) {
    const ranking_params *params = call->params;
    int64_t *indices = (int64_t *)call->outputs[0]->data + strip.first_line;
    size_t count = strip.width;
    leat_lanes best, keys;
    LEAT_EACH_LANE(best.naturals[i] = 0);
    LEAT_EACH_LANE(indices[i] = 0);

    for (size_t row = 0; row < strips->length;) {
        size_t row_count = leat_min_size(strips->rows_per_load, strips->length - row);
        load_keys(params, &keys, call->inputs[DATA], strip.offset + row * strips->inner,
                  row_count * count);

        for (const uint64_t *key = keys.naturals; row_count-- > 0; row++) {
            for (size_t line = 0; line < count; line++, key++) {
                if (*key > best.naturals[line] ||
                    (*key == best.naturals[line] && params->last_wins)) {
                    best.naturals[line] = *key;
                    indices[line] = (int64_t)row;
                }
            }
        }
    }
}

/* ---- TopK. Its results are always sorted, which "sorted" = 0 allows too. ---- */

static leat_status configure_top(leat_config *config) {
    ranking_params *params = config->params;
    params->axis = leat_config_int(config, "axis", -1);
    params->largest = config->opset < SMALLEST_SINCE || leat_config_int(config, "largest", 1) != 0;

    if (config->opset >= SMALLEST_SINCE)
        leat_config_ignore(config, "sorted");
    if (config->opset < K_INPUT_SINCE) {
        leat_config_require(config, "k");
        params->k = leat_config_int(config, "k", 0);
    }
    return LEAT_OK;
}

static leat_status find_k(leat_inference *node, leat_dim *k) {
    const leat_type *given = leat_input_type(node, K);
    *k = leat_dim_of(((const ranking_params *)node->params)->k);
    if (!given)
        return LEAT_OK;

    leat_dim count = leat_type_count(given);
    LEAT_TRY(leat_expect_dtype(node, K, LEAT_ONLY(LEAT_INT64)));
    if (leat_dim_differs(count, leat_dim_of(1)))
        return LEAT_REFUSE(node, "k has shape %s; expected one element",
                           leat_shape_phrase(given).chars);
    *k = leat_dim_is(count, 1) ? leat_type_element(given, 0) : leat_dim_unknown();
    return LEAT_OK;
}

static leat_status shape_top(leat_inference *node) {
    const ranking_params *params = node->params;
    const leat_type *data = node->inputs[DATA];
    int along;
    leat_dim k;
    LEAT_TRY(leat_expect_dtype(node, DATA, LEAT_NUMBERS));
    LEAT_TRY(leat_expect_axis(node, params->axis, data->rank, &along));
    LEAT_TRY(find_k(node, &k));

    leat_dim length = data->dims[along];
    if (leat_dim_is_number(k) &&
        (k.number < 0 || (leat_dim_is_number(length) && k.number > length.number)))
        return LEAT_REFUSE(node, "k is %s; expected 0 to %s, the length of axis %d",
                           leat_dim_phrase(k).chars, leat_dim_phrase(length).chars, along);

    leat_output_like(node, DATA);
    node->outputs[0].dims[along] = k;
    if (node->output_count > 1) {
        node->outputs[1] = node->outputs[0];
        node->outputs[1].dtype = LEAT_INT64;
    }
    return LEAT_OK;
}

static size_t k_of(const leat_call *call) {
    const leat_array *values = call->outputs[0];
    return (size_t)values->dims[resolved_axis(call->params, values->rank)];
}

/* A heap for each line of a strip. */
static void choose_top(const leat_call *call, leat_choice *choice) {
    const leat_array *data = call->inputs[DATA];
    size_t inner = leat_array_span(data, resolved_axis(call->params, data->rank) + 1, data->rank);
    choice->scratch_bytes = leat_min_size(inner, LEAT_LANE_COUNT) * k_of(call) * sizeof(candidate);
}

static void fill_heaps(const leat_call *call, const leat_strips *strips, leat_strip strip,
                       candidate *heaps) {
    size_t k = k_of(call);
    for (size_t i = 0; i < strip.width * k; i++)
        heaps[i] = (candidate){0, INT64_MAX}; /* worse than any element */

    leat_lanes keys;
    for (size_t row = 0; row < strips->length;) {
        size_t row_count = leat_min_size(strips->rows_per_load, strips->length - row);
        load_keys(call->params, &keys, call->inputs[DATA], strip.offset + row * strips->inner,
                  row_count * strip.width);

        for (const uint64_t *key = keys.naturals; row_count-- > 0; row++) {
            for (size_t line = 0; line < strip.width; line++, key++) {
                candidate entrant = {*key, (int64_t)row};
                if (is_worse(heaps[line * k], entrant))
                    replace_root(heaps + line * k, k, entrant);
            }
        }
    }
}

/* Writes the results of the line that starts at `offset`, from the last to the first. */
static void empty_heap(const leat_call *call, size_t inner, size_t line, size_t offset,
                       candidate *heap) {
    const leat_array *data = call->inputs[DATA];
    size_t k = k_of(call);
    size_t first = line / inner * k * inner + line % inner;

    for (size_t place = k; place-- > 0;) {
        int64_t index = heap[0].index;
        replace_root(heap, place, heap[place]);

        memcpy(leat_element_at(call->outputs[0], first + place * inner),
               leat_element_at(data, offset + (size_t)index * inner), leat_dtype_size(data->dtype));
        if (call->output_count > 1)
            ((int64_t *)call->outputs[1]->data)[first + place * inner] = index;
    }
}

static void rank_strip(const leat_call *call, const leat_strips *strips, leat_strip strip,
                       candidate *heaps) {
    fill_heaps(call, strips, strip, heaps);
    for (size_t i = 0; i < strip.width; i++)
        empty_heap(call, strips->inner, strip.first_line + i, strip.offset + i,
                   heaps + i * k_of(call));
}

/* ---- Tiles of strips ---- */

static size_t tiles(const leat_call *call, int phase) {
    (void)phase;
    const leat_array *data = call->inputs[DATA];
    return leat_strip_tiles(data, resolved_axis(call->params, data->rank));
}

static leat_status run(const leat_call *call, const leat_work *work) {
    const ranking_params *params = call->params;
    const leat_array *data = call->inputs[DATA];
    leat_strips strips = leat_cut_strips(data, resolved_axis(params, data->rank));
    leat_span span = leat_work_span(work, strips.per_tile, strips.count);

    for (size_t i = span.begin; i < span.end; i++) {
        if (params->picks_one)
            pick_in_strip(call, &strips, leat_strip_at(&strips, i));
        else
            rank_strip(call, &strips, leat_strip_at(&strips, i), work->scratch);
    }
    return LEAT_OK;
}

#define RANKING                                                                                    \
    .facts = LEAT_OP_PURE, .params_bytes = sizeof(ranking_params), .records = records,             \
    .tiles = tiles, .run = run
#define ARG                                                                                        \
    RANKING, .min_inputs = 1, .max_inputs = 1, .configure = configure_arg, .shape = shape_arg
#define TOP                                                                                        \
    RANKING, .max_outputs = 2, .configure = configure_top, .shape = shape_top, .choose = choose_top

const leat_op leat_ranking_ops[] = {
    {.name = "ArgMax", ARG, .variant = &(const bool){true}},
    {.name = "ArgMin", ARG, .variant = &(const bool){false}},
    {.name = "TopK", TOP, .until = K_INPUT_SINCE - 1, .min_inputs = 1, .max_inputs = 1},
    {.name = "TopK",
     TOP,
     .since = K_INPUT_SINCE,
     .min_inputs = 2,
     .max_inputs = 2,
     .shape_inputs = LEAT_INPUT(K)},
    {0},
};
