#include "graph/model/columns.h"

#include "base/spelling.h"
#include "base/table.h"

#include <string.h>

#define REFUSE(error, ...) LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, __VA_ARGS__)

leat_columns leat_model_input_columns(const leat_model *model, size_t index) {
    if (index >= model->recipe.inputs.count)
        return (leat_columns){0};
    const leat_terminal *input = &model->recipe.inputs.items[index];
    return (leat_columns){input->name, input->columns.items, input->columns.count};
}

static leat_status find_input(const leat_model *model, const char *name, size_t *index,
                              leat_error *error) {
    size_t count = model->recipe.inputs.count;
    const leat_port *port = leat_model_find_input(model, name);
    *index = port ? (size_t)(port - model->inputs) : 0;
    if (port || (!name && count == 1))
        return LEAT_OK;

    leat_choices choices = {.given = name ? name : ""};
    for (size_t i = 0; i < count; i++)
        leat_choices_add(&choices, model->inputs[i].name);
    if (name)
        return REFUSE(error, "the model has no input \"%s\" to give columns to; %s", name,
                      leat_choices_phrase(&choices).chars);
    return REFUSE(error,
                  "the columns do not say which input they are for; give the option \"columns\" "
                  "with the name of one of %s",
                  choices.list.chars);
}

static leat_status check_names(const leat_columns *columns, leat_table *seen, leat_error *error) {
    if (columns->name_count == 0 || !columns->names)
        return REFUSE(error, "a list of columns is empty; expected at least one name");

    for (size_t i = 0; i < columns->name_count; i++) {
        const char *name = columns->names[i];
        if (!name || !name[0])
            return REFUSE(error, "column %zu of a list has no name", i);
        if (leat_table_find(seen, name, strlen(name)))
            return REFUSE(error, "column \"%s\" is given twice", name);
        if (!leat_table_put(seen, name, strlen(name), seen))
            return leat_out_of_memory(error);
    }
    return LEAT_OK;
}

size_t leat_port_width(const leat_port *port, int record_axis) {
    size_t width = port->rank != LEAT_UNKNOWN_RANK;
    for (int axis = 0; axis < port->rank; axis++)
        if (axis != record_axis)
            width = port->dims[axis] < 0 ? 0 : leat_saturating_mul(width, (size_t)port->dims[axis]);
    return width;
}

/* One column may hold a whole list. */
static leat_status check_count(const leat_port *port, size_t count, leat_error *error) {
    size_t width = leat_port_width(port, port->batch_axis);
    if (count == 1 || width == 0 || count == width)
        return LEAT_OK;
    return REFUSE(error, "%zu columns are given for input \"%s\"; expected %zu", count, port->name,
                  width);
}

static leat_status choose(const leat_model *model, const leat_columns *columns, leat_table *seen,
                          leat_terminal *inputs, leat_error *error) {
    size_t index;
    LEAT_TRY(find_input(model, columns->input, &index, error));
    LEAT_TRY(check_names(columns, seen, error));
    if (inputs[index].columns.items != model->recipe.inputs.items[index].columns.items)
        return REFUSE(error, "the columns of input \"%s\" are given twice; expected one list",
                      inputs[index].name);

    inputs[index].columns = (leat_strings){columns->names, columns->name_count};
    return check_count(&model->inputs[index], columns->name_count, error);
}

leat_status leat_choose_columns(const leat_model *model, const leat_columns *chosen, size_t count,
                                leat_terminal **inputs, leat_error *error) {
    *inputs = leat_alloc(model->recipe.inputs.count, sizeof **inputs);
    if (!*inputs)
        return leat_out_of_memory(error);
    for (size_t i = 0; i < model->recipe.inputs.count; i++)
        (*inputs)[i] = model->recipe.inputs.items[i];

    leat_table seen = {0};
    leat_status status = count > 0 && !chosen ? REFUSE(error, "the columns are NULL") : LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < count; i++)
        status = choose(model, &chosen[i], &seen, *inputs, error);
    leat_table_deinit(&seen);
    return status;
}
