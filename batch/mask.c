#include "batch/mask.h"

#include "base/spelling.h"
#include "graph/model/ports.h"
#include "graph/plan/batch_axes.h"
#include "graph/run/part.h"

#include <inttypes.h>
#include <string.h>

static leat_status find_input(leat_mask *mask, const char *name, leat_error *error) {
    leat_choices choices = {.given = name};
    for (mask->input = 0; mask->input < mask->program->input_count; mask->input++) {
        const char *known = mask->program->graph->inputs.items[mask->input].name;
        if (strcmp(name, known) == 0)
            return LEAT_OK;
        leat_choices_add(&choices, known);
    }
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "the model has no input \"%s\" to use as the mask; %s", name,
                     leat_choices_phrase(&choices).chars);
}

/* Were the mask trimmed alone, a length of 1 would be broadcast over the others' padding. */
static leat_status check_shared(const leat_mask *mask, const char *name, leat_error *error) {
    const leat_program *program = mask->program;
    const char *stranger = NULL;
    for (size_t i = 0; i < program->input_count; i++) {
        const leat_value *input = program->slots[i].value;
        for (int axis = 0; i != mask->input && axis < input->type.rank; axis++) {
            if (leat_dim_equal(input->type.dims[axis], mask->length))
                return LEAT_OK;
            if (!leat_dim_is_number(input->type.dims[axis]) && axis != program->batch_axes[i])
                stranger = input->name;
        }
    }
    if (!stranger)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "the model does not say that input \"%s\" has the length of mask \"%s\"; "
                     "export it with one name for both axes",
                     stranger, name);
}

leat_status leat_mask_init(leat_mask *mask, leat_program *program, const char *name,
                           leat_error *error) {
    *mask = (leat_mask){.program = program};
    LEAT_TRY(find_input(mask, name, error));

    const leat_type *type = &program->slots[mask->input].value->type;
    int record_axis = program->input_record_axes[mask->input];
    if (type->dtype == LEAT_STRING)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "mask \"%s\" is string; expected numbers",
                         name);
    if (type->rank != 2 || record_axis == LEAT_NO_AXIS)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "mask \"%s\" has shape %s; expected a batch axis and a length", name,
                         leat_shape_phrase(type).chars);

    mask->length_axis = 1 - record_axis;
    mask->length = type->dims[mask->length_axis];
    if (leat_dim_is_number(mask->length))
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "the model fixes the length of mask \"%s\" at %s, so no padding can be "
                         "dropped; export it with a free length",
                         name, leat_dim_phrase(mask->length).chars);
    return check_shared(mask, name, error);
}

/* ---- Inputs ---- */

leat_status leat_mask_check_batch(const leat_mask *mask, const leat_model *model,
                                  const leat_array *inputs, leat_array *one, size_t *record_count,
                                  leat_error *error) {
    const leat_program *program = mask->program;
    memcpy(one, inputs, program->input_count * sizeof *one);
    *record_count = (size_t)inputs[mask->input].dims[1 - mask->length_axis];

    bool is_fixed = program->batch_axes[mask->input] == LEAT_NO_AXIS;
    for (size_t i = 0; i < program->input_count; i++)
        is_fixed &= inputs[i].rank == model->inputs[i].rank;
    if (!is_fixed)
        LEAT_TRY(leat_ports_check_tied_inputs(model, inputs, error));

    leat_take_records(program, one, *record_count, 1);
    for (size_t i = 0; i < program->input_count; i++) {
        int axis = program->input_record_axes[i];
        if (axis != LEAT_NO_AXIS && one[i].dims[axis] != 1)
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "input \"%s\" has %" PRId64 " records; expected %zu, as the mask has",
                             model->inputs[i].name, one[i].dims[axis], *record_count);
    }
    return leat_ports_check_tied_inputs(model, one, error);
}

static size_t find_length(const leat_mask *mask, const leat_array *inputs, size_t first_row,
                          size_t row_count) {
    const leat_array *array = &inputs[mask->input];
    size_t width = (size_t)array->dims[1];
    size_t row_step = mask->length_axis == 1 ? width : 1, step = mask->length_axis == 1 ? 1 : width;
    size_t padded_length = (size_t)array->dims[mask->length_axis];

    for (size_t length = padded_length; length > 0; length--)
        for (size_t row = first_row; row < first_row + row_count; row++)
            if (leat_load_double(array->dtype, array->data, row * row_step + (length - 1) * step))
                return length;
    return padded_length;
}

void leat_mask_trim(const leat_mask *mask, const leat_piece *piece, leat_array *shapes) {
    size_t row_count = (size_t)shapes[mask->input].dims[1 - mask->length_axis];
    size_t length = find_length(mask, piece->inputs, piece->first, row_count);
    for (size_t i = 0; i < mask->program->input_count; i++) {
        const leat_type *type = &mask->program->slots[i].value->type;
        for (int axis = 0; axis < type->rank; axis++)
            if (leat_dim_equal(type->dims[axis], mask->length))
                shapes[i].dims[axis] = (int64_t)length;
        shapes[i].count = leat_array_span(&shapes[i], 0, shapes[i].rank);
    }
}

/* ---- Outputs ---- */

/* False unless each axis either is the mask's length or has nothing to do with it. */
static bool stretch(const leat_mask *mask, const leat_type *type, int64_t length,
                    leat_array *array) {
    int64_t dims[LEAT_MAX_RANK];
    bool is_known = leat_type_is_known(type) && type->rank == array->rank;
    for (int axis = 0; is_known && axis < type->rank; axis++) {
        bool is_length = leat_dim_equal(type->dims[axis], mask->length);
        is_known = is_length || !leat_dim_mentions(type->dims[axis], mask->length);
        dims[axis] = is_length ? length : array->dims[axis];
    }
    return is_known && leat_array_init(array, array->dtype, array->rank, dims, NULL) == LEAT_OK;
}

static const char *name_of(const leat_mask *mask, size_t output) {
    return mask->program->graph->outputs.items[output].name;
}

leat_status leat_mask_pad_shapes(const leat_mask *mask, const leat_array *inputs,
                                 const leat_array *trimmed, leat_array *padded, leat_error *error) {
    leat_program *program = mask->program;
    leat_binding *binding;
    leat_error cause;
    leat_status status = leat_bind(program, inputs, &binding, &cause);
    bool is_known = status == LEAT_OK || (status == LEAT_INVALID_ARGUMENT && trimmed);
    int64_t length = inputs[mask->input].dims[mask->length_axis];

    for (size_t i = 0; is_known && i < program->output_count; i++) {
        size_t slot = program->outputs[i];
        padded[i] = status == LEAT_OK ? binding->arrays[slot] : trimmed[slot];
        is_known = status == LEAT_OK ||
                   stretch(mask, &program->slots[slot].value->type, length, &padded[i]);
    }
    leat_shared_release(binding);
    if (!is_known)
        return LEAT_FAIL(error, status, "%s", cause.message);

    for (size_t i = 0; i < program->output_count; i++)
        if (padded[i].dtype == LEAT_DTYPE_UNKNOWN)
            return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                             "the shape of output \"%s\" depends on data, so it cannot be padded; "
                             "give the records without padding",
                             name_of(mask, i));
    return LEAT_OK;
}

leat_status leat_mask_pad(const leat_mask *mask, size_t output, const leat_array *trimmed,
                          const leat_array *padded, const leat_array *whole, int axis, size_t first,
                          leat_error *error) {
    bool fits = trimmed->rank == padded->rank;
    for (int i = 0; fits && i < padded->rank; i++)
        fits = trimmed->dims[i] <= padded->dims[i];
    if (!fits)
        return LEAT_FAIL(
            error, LEAT_UNSUPPORTED,
            "without its padding a record gives output \"%s\" the shape %s, which does "
            "not fit in %s",
            name_of(mask, output), leat_dims_phrase(trimmed->rank, trimmed->dims).chars,
            leat_dims_phrase(padded->rank, padded->dims).chars);

    if (trimmed->count < padded->count)
        leat_part_clear(padded, whole, axis, first);
    leat_part_scatter(trimmed, whole, axis, first);
    return LEAT_OK;
}
