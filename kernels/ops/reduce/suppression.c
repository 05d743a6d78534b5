/* NonMaxSuppression: from the best score down, a box is kept unless it overlaps one kept before. */
#include "base/alloc.h"
#include "kernels/ops/common/lanes.h"
#include "kernels/ops/common/moves.h"
#include "kernels/ops/reduce/selection.h"

#include <math.h>

enum {
    BOXES,
    SCORES,
    MOST_KEPT,
    MOST_OVERLAP,
    LEAST_SCORE,
    SELECTION_COLUMNS = 3 /* image, class and box */
};

typedef struct box {
    float low[2], high[2];
} box;

/* Of room, for each box: a place in the heap, and one among those kept. */
static const size_t BYTES_PER_BOX = sizeof(size_t) + sizeof(box);

leat_status leat_suppression_configure(leat_config *config) {
    leat_suppression_params *params = config->params;
    params->is_centred = leat_config_int(config, "center_point_box", 0) != 0;
    return LEAT_OK;
}

static box box_at(const leat_call *call, size_t index) {
    const float *given = (const float *)call->inputs[BOXES]->data + 4 * index;
    bool is_centred = ((const leat_suppression_params *)call->params)->is_centred;
    box found;
    for (int axis = 0; axis < 2; axis++) {
        float a = given[axis], b = given[2 + axis];
        found.low[axis] = is_centred ? a - b / 2 : fminf(a, b);
        found.high[axis] = is_centred ? a + b / 2 : fmaxf(a, b);
    }
    return found;
}

static float area_of(const box *b) {
    return (b->high[0] - b->low[0]) * (b->high[1] - b->low[1]);
}

/* Intersection over union. */
static float overlap_of(const box *a, const box *b) {
    box common;
    for (int axis = 0; axis < 2; axis++) {
        common.low[axis] = a->low[axis] > b->low[axis] ? a->low[axis] : b->low[axis];
        common.high[axis] = a->high[axis] < b->high[axis] ? a->high[axis] : b->high[axis];
        if (common.high[axis] <= common.low[axis])
            return 0;
    }
    return area_of(&common) / (area_of(a) + area_of(b) - area_of(&common));
}

/* A NaN comes last. Were it equal to every score, it would upset the order of the others. */
static int compare_scores(const void *scores, size_t a, size_t b) {
    float left = ((const float *)scores)[a], right = ((const float *)scores)[b];
    int order = LEAT_COMPARE(right, left);
    return order ? order : LEAT_COMPARE(isnan(left) != 0, isnan(right) != 0);
}

static double scalar_or(const leat_call *call, size_t input, double fallback) {
    const leat_array *array = leat_input(call, input);
    return array && array->count ? leat_real_at(array, 0) : fallback;
}

/* Goes through one class of one image, and returns how many boxes it keeps. `rows` may be NULL. */
static size_t suppress_class(const leat_call *call, size_t line, void *room, int64_t *rows) {
    size_t classes = (size_t)call->inputs[SCORES]->dims[1], kept_count = 0;
    size_t count = (size_t)call->inputs[SCORES]->dims[2];
    const float *scores = (const float *)call->inputs[SCORES]->data + line * count;
    double most_kept = scalar_or(call, MOST_KEPT, 0),
           most_overlap = scalar_or(call, MOST_OVERLAP, 0);
    float least_score = (float)scalar_or(call, LEAST_SCORE, NAN);

    leat_heap waiting = {room, 0, compare_scores, scores};
    box *kept = (box *)(waiting.items + count);
    for (size_t i = 0; i < count; i++)
        if (scores[i] > least_score || isnan(least_score))
            waiting.items[waiting.count++] = i;

    for (leat_heapify(&waiting); waiting.count > 0 && (double)kept_count < most_kept;) {
        size_t index = leat_heap_take(&waiting), rival = 0;
        box next = box_at(call, line / classes * count + index);
        while (rival < kept_count && !(overlap_of(&next, &kept[rival]) > most_overlap))
            rival++;
        if (rival < kept_count)
            continue;

        const size_t row[SELECTION_COLUMNS] = {line / classes, line % classes, index};
        for (size_t i = 0; i < SELECTION_COLUMNS && rows; i++)
            *rows++ = (int64_t)row[i];
        kept[kept_count++] = next;
    }
    return kept_count;
}

static size_t suppress(const leat_call *call, void *room, int64_t *rows) {
    const leat_array *scores = call->inputs[SCORES];
    leat_float_state callers = leat_enter_float_state();
    size_t total = 0;
    for (size_t line = 0; scores->count && line < leat_array_span(scores, 0, 2); line++)
        total += suppress_class(call, line, room, rows ? rows + total * SELECTION_COLUMNS : NULL);
    leat_restore_float_state(callers);
    return total;
}

void leat_suppression_choose(const leat_call *call, leat_choice *choice) {
    const leat_array *scores = call->inputs[SCORES];
    choice->workspace_bytes = scores->count ? (size_t)scores->dims[2] * BYTES_PER_BOX : 0;
}

static leat_status count_survivors(leat_inference *node, leat_dim *count) {
    leat_array arrays[LEAT_SUPPRESSION_INPUTS];
    const leat_array *inputs[LEAT_SUPPRESSION_INPUTS] = {&arrays[BOXES], &arrays[SCORES]};
    for (size_t i = 0; i < node->input_count; i++) {
        if (node->inputs[i] && !leat_array_of_input(node->inputs[i], &arrays[i]))
            return LEAT_OK;
        inputs[i] = node->inputs[i] ? &arrays[i] : NULL;
    }

    leat_call call = {.params = node->params, .inputs = inputs, .input_count = node->input_count};
    double most_overlap = scalar_or(&call, MOST_OVERLAP, 0);
    if (!(most_overlap >= 0 && most_overlap <= 1))
        return LEAT_REFUSE(node, "iou_threshold is %g; expected 0 to 1", most_overlap);

    leat_choice choice;
    leat_suppression_choose(&call, &choice);
    void *room = leat_alloc_aligned(choice.workspace_bytes);
    if (!room)
        return leat_out_of_memory(node->error);
    *count = leat_dim_of((int64_t)suppress(&call, room, NULL));
    leat_free(room);
    return LEAT_OK;
}

leat_status leat_suppression_shape(leat_inference *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        LEAT_TRY(leat_expect_dtype(node, i, LEAT_ONLY(i == MOST_KEPT ? LEAT_INT64 : LEAT_FLOAT32)));
        LEAT_TRY(i > SCORES ? leat_expect_scalar(node, i) : leat_expect_rank(node, i, 3, 3));
    }
    const leat_dim *scores = node->inputs[SCORES]->dims;
    leat_type boxes = {LEAT_FLOAT32, 3, .dims = {scores[0], scores[2], leat_dim_of(4)}};
    LEAT_TRY(leat_expect_shape(node, BOXES, &boxes));

    node->outputs[0] =
        (leat_type){LEAT_INT64, 2, .dims = {leat_dim_unknown(), leat_dim_of(SELECTION_COLUMNS)}};
    return count_survivors(node, &node->outputs[0].dims[0]);
}

leat_status leat_suppression_run(const leat_call *call, const leat_work *work) {
    (void)work;
    suppress(call, call->workspace, call->outputs[0]->data);
    return LEAT_OK;
}
