/* Upload and Download: a value's copy in another memory. They have no `run`: the device's queue
 * moves the bytes. */
#include "kernels/registry.h"
#include "kernels/rules.h"

static leat_status shape(leat_inference *node) {
    leat_output_like(node, 0);
    leat_dim *elements = leat_track_output(node);
    for (size_t i = 0; elements && i < leat_static_count(node->outputs); i++)
        elements[i] = leat_type_element(node->inputs[0], i);
    return LEAT_OK;
}

#define TRANSFER                                                                                   \
    LEAT_OWN_DOMAIN, .min_inputs = 1, .max_inputs = 1, .facts = LEAT_OP_PURE | LEAT_OP_ROW_WISE,   \
                     .shape = shape, .records = leat_records_broadcast

const leat_op leat_transfer_ops[] = {
    {"Upload", TRANSFER},
    {"Download", TRANSFER},
    {0},
};
