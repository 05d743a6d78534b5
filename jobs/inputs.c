/* Which array of which file goes to which input of a model. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"
#include "jobs/format.h"

#include <string.h>
#include <unistd.h>

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

/* The '=' after the longest input name that starts `argument`, or NULL. Names may hold '=' too. */
static const char *after_input_name(const leat_model *model, const char *argument) {
    const char *found = NULL;
    for (size_t i = 0; i < leat_model_input_count(model); i++) {
        const char *name = leat_model_input(model, i)->name;
        size_t length = strlen(name);
        if (strncmp(argument, name, length) == 0 && argument[length] == '=' &&
            (!found || argument + length > found))
            found = argument + length;
    }
    return found;
}

/* The '=' of NAME=FILE, or NULL for a plain path, which may hold '=' ("day=7/x.npy"). Where neither
 * reading can succeed, this picks the one whose error names the likelier mistake. */
static const char *find_separator(const leat_model *model, const char *argument) {
    const char *equals = after_input_name(model, argument);
    if (equals)
        return exists(equals + 1) || !exists(argument) ? equals : NULL;

    equals = strchr(argument, '=');
    return equals && exists(equals + 1) && !exists(argument) ? equals : NULL;
}

static leat_status add_all(leat_bundle *inputs, const leat_bundle *arrays, leat_error *error) {
    for (size_t i = 0; i < leat_bundle_count(arrays); i++) {
        leat_named_tensor array = leat_bundle_tensors(arrays)[i];
        LEAT_TRY(leat_bundle_add(inputs, array.name, array.tensor, error));
    }
    return LEAT_OK;
}

static leat_status add_named(leat_bundle *inputs, const char *name, const char *path,
                             const leat_bundle *arrays, leat_error *error) {
    const leat_named_tensor *items = leat_bundle_tensors(arrays);
    size_t count = leat_bundle_count(arrays);
    leat_tensor *tensor = count == 1 ? items[0].tensor : leat_bundle_find(arrays, name);
    if (tensor)
        return leat_bundle_add(inputs, name, tensor, error);

    leat_phrase names = {0};
    for (size_t i = 0; i < count; i++)
        leat_phrase_append(&names, "%s\"%s\"", i ? ", " : "", items[i].name);
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "\"%s\" has no array \"%s\"; it holds %s", path,
                     name, names.chars);
}

static leat_status add_unnamed(leat_bundle *inputs, const leat_model *model, const char *path,
                               const leat_bundle *arrays, leat_error *error) {
    size_t count = leat_model_input_count(model);
    if (count == 1)
        return add_named(inputs, leat_model_input(model, 0)->name, path, arrays, error);
    if (count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" is given, but the model has no inputs", path);

    leat_phrase names = {0};
    for (size_t i = 0; i < count; i++)
        leat_phrase_append(&names, "%s\"%s\"", i ? ", " : "", leat_model_input(model, i)->name);
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "\"%s\" does not say which input it is for; give NAME=FILE for each of %s, or "
                     "one .npz file",
                     path, names.chars);
}

/* `name` may be NULL. */
static leat_status add_file(leat_bundle *inputs, const leat_model *model, const char *name,
                            const char *path, leat_error *error) {
    const leat_format *format;
    leat_bundle *arrays;
    LEAT_TRY(leat_read_tensors(path, &format, &arrays, error));

    leat_status status;
    if (name)
        status = add_named(inputs, name, path, arrays, error);
    else if (format->has_names)
        status = add_all(inputs, arrays, error);
    else
        status = add_unnamed(inputs, model, path, arrays, error);
    leat_bundle_destroy(arrays);
    return status;
}

static leat_status add_argument(leat_bundle *inputs, const leat_model *model, const char *argument,
                                leat_error *error) {
    const char *equals = find_separator(model, argument);
    if (!equals)
        return add_file(inputs, model, NULL, argument, error);

    char *name = leat_copy_string(argument);
    if (!name)
        return leat_out_of_memory(error);
    name[equals - argument] = '\0';

    leat_status status = add_file(inputs, model, name, equals + 1, error);
    leat_free(name);
    return status;
}

leat_status leat_job_read_inputs(const leat_model *model, const char *const *inputs,
                                 size_t input_count, leat_bundle **bundle, leat_error *error) {
    leat_status status = leat_bundle_create(bundle, error);
    for (size_t i = 0; status == LEAT_OK && i < input_count; i++)
        status = add_argument(*bundle, model, inputs[i], error);

    if (status != LEAT_OK) {
        leat_bundle_destroy(*bundle);
        *bundle = NULL;
    }
    return status;
}
