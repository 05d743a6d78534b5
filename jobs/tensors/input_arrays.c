#include "jobs/tensors/input_arrays.h"

#include "batch/record_batch.h"
#include "graph/model/ports.h"
#include "graph/run/part.h"
#include "jobs/files/narrow.h"

#include <string.h>

/* What numpy.savez calls an array that it is given no name for. */
#define FIRST_UNNAMED "arr_0"

/* ---- Matching ---- */

typedef struct file_reader {
    leat_input_arrays *inputs;
    const leat_source *source;
    size_t input; /* that wants the array in hand */
    size_t taken_count;
    leat_phrase passed;
} file_reader;

/* The input that an array goes to, or LEAT_NONE. */
static size_t match(const file_reader *reader, const char *name, size_t array_count) {
    const char *given = reader->source->input;
    if (given && array_count > 1 && strcmp(name, given) != 0)
        return LEAT_NONE;
    const leat_port *port = leat_model_find_input(reader->inputs->model, given ? given : name);
    if (port)
        return (size_t)(port - reader->inputs->model->inputs);

    /* Several are never matched by position: ids and masks that changed places would still run. */
    bool is_unnamed = !name[0] || strcmp(name, FIRST_UNNAMED) == 0;
    return is_unnamed && array_count == 1 && reader->inputs->count == 1 ? 0 : LEAT_NONE;
}

static leat_choices input_choices(const leat_input_arrays *inputs, const char *given) {
    leat_choices choices = {.given = given};
    for (size_t i = 0; i < inputs->count; i++)
        leat_choices_add(&choices, inputs->model->inputs[i].name);
    return choices;
}

static bool wants(void *context, const char *name, size_t array_count) {
    file_reader *reader = context;
    reader->input = match(reader, name, array_count);
    if (reader->input != LEAT_NONE || !name[0])
        return reader->input != LEAT_NONE;

    leat_list_name(&reader->passed, name);
    const char *nearest = input_choices(reader->inputs, name).nearest;
    if (nearest && strcmp(nearest, name) != 0 && !reader->inputs->hint.chars[0])
        leat_phrase_append(&reader->inputs->hint, "; did you mean \"%s\" for \"%s\"?", nearest,
                           name);
    return false;
}

static leat_status take(void *context, const leat_stored_array *array, leat_error *error) {
    file_reader *reader = context;
    leat_array_reader *shards = &reader->inputs->items[reader->input];
    if (shards->arrays.count > 0 &&
        shards->arrays.items[shards->arrays.count - 1].source == array->source)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it has two arrays of one name");
    if (shards->arrays.count > 0 &&
        shards->arrays.items[0].layout.array.rank != array->layout.array.rank)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "it has %d axes; expected %d, as in \"%s\"",
                         array->layout.array.rank, shards->arrays.items[0].layout.array.rank,
                         shards->arrays.items[0].source->path);

    reader->taken_count++;
    return LEAT_APPEND(shards->arrays, *array) ? LEAT_OK : leat_out_of_memory(error);
}

static leat_status refuse_unused(const file_reader *reader, leat_error *error) {
    const char *path = reader->source->path;
    if (reader->inputs->count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" is given, but the model has no inputs", path);

    leat_phrase expected = input_choices(reader->inputs, "").list;
    if (!reader->passed.chars[0])
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" does not say which input it is for; give NAME=FILE for each of "
                         "%s, or one .npz file",
                         path, expected.chars);
    if (reader->source->input)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "\"%s\" has no array \"%s\"; it holds %s",
                         path, reader->source->input, reader->passed.chars);
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "\"%s\" holds %s; expected arrays named for the model's inputs: %s%s", path,
                     reader->passed.chars, expected.chars, reader->inputs->hint.chars);
}

static leat_status add_file(leat_input_arrays *inputs, const leat_source *source,
                            leat_error *error) {
    file_reader reader = {inputs, .source = source};
    LEAT_TRY(leat_list_arrays(source, &(leat_picker){wants, take, &reader}, error));
    if (reader.taken_count == 0)
        return refuse_unused(&reader, error);

    if (!source->input && reader.passed.chars[0] &&
        !strstr(inputs->passed.chars, reader.passed.chars))
        leat_phrase_append(&inputs->passed, "%s%s", inputs->passed.chars[0] ? ", " : "",
                           reader.passed.chars);
    return LEAT_OK;
}

static leat_status check_dtype(const leat_port *port, const leat_array_reader *shards,
                               leat_error *error) {
    if (leat_dtype_is_container(port->dtype))
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "input \"%s\" is of type %s, which no file can give", port->name,
                         leat_dtype_name(port->dtype));
    if (port->dtype == LEAT_STRING && shards->arrays.count > 0)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "input \"%s\" is of type string, which \"%s\" cannot give; expected a "
                         ".jsonl or .csv file",
                         port->name, shards->arrays.items[0].source->path);
    return LEAT_OK;
}

leat_status leat_input_arrays_init(leat_input_arrays *inputs, const leat_model *model,
                                   const leat_sources *sources, leat_error *error) {
    *inputs = (leat_input_arrays){
        model, .items = leat_alloc(leat_model_input_count(model), sizeof(leat_array_reader))};
    if (!inputs->items)
        return leat_out_of_memory(error);
    inputs->count = leat_model_input_count(model);

    for (size_t i = 0; i < sources->files.count; i++)
        if (leat_kind_is_tensors(sources->files.items[i].kind))
            LEAT_TRY(add_file(inputs, &sources->files.items[i], error));
    for (size_t i = 0; i < inputs->count; i++)
        LEAT_TRY(check_dtype(&model->inputs[i], &inputs->items[i], error));
    return LEAT_OK;
}

void leat_input_arrays_deinit(leat_input_arrays *inputs) {
    for (size_t i = 0; i < inputs->count; i++)
        leat_array_reader_deinit(&inputs->items[i]);
    leat_free(inputs->items);
}

leat_status leat_input_arrays_check_all(const leat_input_arrays *inputs, leat_error *error) {
    for (size_t i = 0; i < inputs->count; i++) {
        const leat_port *port = &inputs->model->inputs[i];
        if (inputs->items[i].arrays.count > 0)
            continue;
        if (!inputs->passed.chars[0])
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "input \"%s\" is missing; expected %s",
                             port->name, leat_port_phrase(port).chars);
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "input \"%s\" is missing, and no input is named %s%s", port->name,
                         inputs->passed.chars, inputs->hint.chars);
    }
    return LEAT_OK;
}

/* ---- Whole inputs ---- */

leat_dtype leat_input_arrays_dtype(const leat_input_arrays *inputs, size_t input) {
    leat_dtype declared = inputs->model->inputs[input].dtype;
    return declared != LEAT_DTYPE_UNKNOWN ? declared
                                          : inputs->items[input].arrays.items[0].layout.array.dtype;
}

leat_status leat_input_arrays_shape(const leat_input_arrays *inputs, size_t input, int axis,
                                    leat_array *whole, leat_error *error) {
    const leat_array_reader *shards = &inputs->items[input];
    leat_array joined = shards->arrays.items[0].layout.array;
    for (size_t i = 1; i < shards->arrays.count; i++) {
        const leat_array *shard = &shards->arrays.items[i].layout.array;
        for (int k = 0; k < joined.rank; k++) {
            if (k == axis &&
                !__builtin_add_overflow(joined.dims[k], shard->dims[k], &joined.dims[k]))
                continue;
            if (k == axis || shard->dims[k] != joined.dims[k])
                return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                                 "\"%s\" has input \"%s\" with shape %s, which cannot be joined to "
                                 "the shards before it",
                                 shards->arrays.items[i].source->path,
                                 inputs->model->inputs[input].name,
                                 leat_dims_phrase(shard->rank, shard->dims).chars);
        }
    }
    return leat_array_init(whole, leat_input_arrays_dtype(inputs, input), joined.rank, joined.dims,
                           error);
}

/* `first` is the number of the array's first record. */
static leat_status read_converted(const leat_stored_array *stored, const char *name, int axis,
                                  size_t first, const leat_array *target, leat_error *error) {
    const leat_array *from = &stored->layout.array;
    if (from->dtype == target->dtype)
        return leat_read_array(stored, target->data, error);

    void *elements = leat_alloc_aligned(leat_array_bytes(from));
    leat_status status =
        elements ? leat_read_array(stored, elements, error) : leat_out_of_memory(error);
    size_t index = status == LEAT_OK ? leat_narrow(target->dtype, target->data, from->dtype,
                                                   elements, from->count)
                                     : from->count;
    if (index < from->count)
        status = leat_refuse_narrowing(name, target->dtype, from->dtype, elements, index, error);
    if (index < from->count && axis >= 0 && axis < from->rank)
        leat_error_prefix(error, "record %zu",
                          first + index / leat_array_span(from, axis + 1, from->rank) %
                                      (size_t)from->dims[axis]);
    leat_free(elements);
    return status;
}

static leat_status join_shard(const leat_input_arrays *inputs, size_t input, size_t shard, int axis,
                              size_t first, const leat_array *whole, leat_error *error) {
    const leat_stored_array *stored = &inputs->items[input].arrays.items[shard];
    const char *name = inputs->model->inputs[input].name;
    leat_array part = stored->layout.array;
    part.dtype = whole->dtype;
    part.data = leat_alloc_aligned(leat_array_bytes(&part));
    if (!part.data)
        return leat_out_of_memory(error);

    leat_status status = read_converted(stored, name, axis, first, &part, error);
    if (status == LEAT_OK && (axis != LEAT_NO_AXIS || shard == 0))
        leat_part_scatter(&part, whole, axis, first);
    else if (status == LEAT_OK && memcmp(part.data, whole->data, leat_array_bytes(whole)) != 0)
        status = LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                           "input \"%s\" has no batch axis, so all records share it, but \"%s\" "
                           "gives it other values than the shards before",
                           name, stored->source->path);
    leat_free(part.data);
    return status;
}

leat_status leat_input_arrays_read(const leat_input_arrays *inputs, size_t input, int axis,
                                   const leat_array *whole, leat_error *error) {
    const leat_array_reader *shards = &inputs->items[input];
    axis = axis < whole->rank ? axis : LEAT_NO_AXIS;
    if (shards->arrays.count == 1)
        return read_converted(shards->arrays.items, inputs->model->inputs[input].name, axis, 0,
                              whole, error);

    for (size_t shard = 0, first = 0; shard < shards->arrays.count; shard++) {
        LEAT_TRY(join_shard(inputs, input, shard, axis, first, whole, error));
        first +=
            axis == LEAT_NO_AXIS ? 0 : (size_t)shards->arrays.items[shard].layout.array.dims[axis];
    }
    return LEAT_OK;
}
