/* Which array of which file goes to which input of a model. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"
#include "jobs/format.h"

#include <string.h>
#include <unistd.h>

/* What numpy.savez calls an array that it is given no name for. */
#define FIRST_UNNAMED "arr_0"

/* Lives through all the arguments. */
typedef struct input_reader {
    const leat_model *model;
    leat_bundle *inputs;
    leat_phrase passed; /* the arrays that no input took */
} input_reader;

/* Lives through one of them. */
typedef struct file_reader {
    const leat_model *model;
    const char *name; /* the NAME of NAME=FILE, or NULL */
    leat_phrase passed;
} file_reader;

/* ---- NAME=FILE ---- */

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

/* ---- Arrays ---- */

static void list_name(leat_phrase *list, const char *name) {
    leat_phrase_append(list, "%s\"%s\"", list->chars[0] ? ", " : "", name);
}

static leat_phrase input_names(const leat_model *model) {
    leat_phrase names = {0};
    for (size_t i = 0; i < leat_model_input_count(model); i++)
        list_name(&names, leat_model_input(model, i)->name);
    return names;
}

/* The input that an array goes to, or NULL. */
static const char *match(const file_reader *reader, const char *name, size_t array_count) {
    if (reader->name)
        return array_count == 1 || strcmp(name, reader->name) == 0 ? reader->name : NULL;

    size_t input_count = leat_model_input_count(reader->model);
    for (size_t i = 0; i < input_count; i++)
        if (strcmp(name, leat_model_input(reader->model, i)->name) == 0)
            return name;

    /* Several are never matched by position: ids and masks that changed places would still run. */
    bool unnamed = !name[0] || strcmp(name, FIRST_UNNAMED) == 0;
    if (unnamed && array_count == 1 && input_count == 1)
        return leat_model_input(reader->model, 0)->name;
    return NULL;
}

static const char *pick(void *context, const char *name, size_t array_count) {
    file_reader *reader = context;
    const char *input = match(reader, name, array_count);
    if (!input && name[0])
        list_name(&reader->passed, name);
    return input;
}

static leat_status refuse_unused(const file_reader *reader, const char *path, leat_error *error) {
    if (leat_model_input_count(reader->model) == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" is given, but the model has no inputs", path);

    leat_phrase expected = input_names(reader->model);
    if (!reader->passed.chars[0])
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "\"%s\" does not say which input it is for; give NAME=FILE for each of "
                         "%s, or one .npz file",
                         path, expected.chars);
    if (reader->name)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "\"%s\" has no array \"%s\"; it holds %s",
                         path, reader->name, reader->passed.chars);
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "\"%s\" holds %s; expected arrays named for the model's inputs: %s", path,
                     reader->passed.chars, expected.chars);
}

/* `name` may be NULL. */
static leat_status add_file(input_reader *all, const char *name, const char *path,
                            leat_error *error) {
    file_reader one = {.model = all->model, .name = name};
    size_t count_before = leat_bundle_count(all->inputs);
    LEAT_TRY(leat_read_tensors(path, &(leat_picker){pick, &one}, all->inputs, error));
    if (leat_bundle_count(all->inputs) == count_before)
        return refuse_unused(&one, path, error);

    if (!name && one.passed.chars[0])
        leat_phrase_append(&all->passed, "%s%s", all->passed.chars[0] ? ", " : "",
                           one.passed.chars);
    return LEAT_OK;
}

static leat_status add_argument(input_reader *reader, const char *argument, leat_error *error) {
    const char *equals = find_separator(reader->model, argument);
    if (!equals)
        return add_file(reader, NULL, argument, error);

    char *name = leat_copy_string(argument);
    if (!name)
        return leat_out_of_memory(error);
    name[equals - argument] = '\0';

    leat_status status = add_file(reader, name, equals + 1, error);
    leat_free(name);
    return status;
}

/* A run would report a missing input too, but it cannot know of the array that was misspelt. */
static leat_status check_passed(const input_reader *reader, leat_error *error) {
    for (size_t i = 0; reader->passed.chars[0] && i < leat_model_input_count(reader->model); i++) {
        const char *name = leat_model_input(reader->model, i)->name;
        if (!leat_bundle_find(reader->inputs, name))
            return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                             "input \"%s\" is missing, and no input is named %s; expected %s", name,
                             reader->passed.chars, input_names(reader->model).chars);
    }
    return LEAT_OK;
}

leat_status leat_job_read_inputs(const leat_model *model, const char *const *inputs,
                                 size_t input_count, leat_bundle **bundle, leat_error *error) {
    LEAT_TRY(leat_bundle_create(bundle, error));
    input_reader reader = {.model = model, .inputs = *bundle};

    leat_status status = LEAT_OK;
    for (size_t i = 0; status == LEAT_OK && i < input_count; i++)
        status = add_argument(&reader, inputs[i], error);
    if (status == LEAT_OK)
        status = check_passed(&reader, error);

    if (status != LEAT_OK) {
        leat_bundle_destroy(*bundle);
        *bundle = NULL;
    }
    return status;
}
