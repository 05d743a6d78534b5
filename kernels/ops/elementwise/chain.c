/* Chain: several element-wise operators in one pass, a stretch that stays in the L1 cache at a
 * time. */
#include "kernels/ops/common/fused.h"
#include "kernels/registry.h"
#include "kernels/rules.h"
#include "kernels/tuning.h"

static leat_status shape(leat_inference *node) {
    leat_output_like(node, 0);
    return LEAT_OK;
}

/* The operand repeats, and `first` is the stretch's place in the output. */
static void apply_operand(const leat_call *call, const leat_link *link, const float *x, float *y,
                          size_t first, size_t count) {
    const leat_array *operand = call->inputs[link->operand];
    size_t step = operand->count > 1, at = first % operand->count;
    for (size_t done = 0, length; done < count; done += length, at = 0) {
        const float *other = (const float *)operand->data + at;
        length = step ? leat_min_size(count - done, operand->count - at) : count;
        if (link->is_reversed)
            call->cpu->arithmetic(link->operation, other, step, x + done, 1, y + done, length);
        else
            call->cpu->arithmetic(link->operation, x + done, 1, other, step, y + done, length);
    }
}

/* Only the last link writes to the output, which may lie over any input. */
static leat_status run(const leat_call *call, const leat_work *work) {
    const leat_chain *chain = call->params;
    leat_span span = leat_work_span(work, LEAT_TILE_ELEMENTS, call->outputs[0]->count);
    float stretch[LEAT_CHUNK_ELEMENTS];

    for (size_t first = span.begin; first < span.end; first += LEAT_CHUNK_ELEMENTS) {
        size_t count = leat_min_size(span.end - first, LEAT_CHUNK_ELEMENTS);
        const float *x = (const float *)call->inputs[0]->data + first;
        for (size_t i = 0; i < chain->count; i++, x = stretch) {
            float *y = i + 1 < chain->count ? stretch : (float *)call->outputs[0]->data + first;
            if (chain->links[i].operand > 0)
                apply_operand(call, &chain->links[i], x, y, first, count);
            else
                call->cpu->activate(&chain->links[i].activation, x, y, count);
        }
    }
    return LEAT_OK;
}

const leat_op leat_chain_ops[] = {
    {
        .name = "Chain",
        .domain = LEAT_OWN_DOMAIN,
        .min_inputs = 1,
        .max_inputs = 1 + LEAT_MOST_LINKS,
        .facts = LEAT_OP_PURE | LEAT_OP_IN_PLACE | LEAT_OP_ROW_WISE,
        .params_bytes = sizeof(leat_chain),
        .shape = shape,
        .records = leat_records_broadcast,
        .tiles = leat_tiles_of_output,
        .run = run,
    },
    {0},
};
