#include "jobs/format.h"

#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

enum {
    LONGEST_MAGIC = 8
};

static const leat_format *const formats[] = {&leat_npy_format, &leat_npz_format};

/* Such as ".npy or .npz". */
static leat_phrase extensions_phrase(void) {
    leat_phrase phrase = {0};
    for (size_t i = 0; i < LEAT_COUNT_OF(formats); i++) {
        const char *separator = i + 1 < LEAT_COUNT_OF(formats) ? ", " : " or ";
        leat_phrase_append(&phrase, "%s%s", i ? separator : "", formats[i]->extension);
    }
    return phrase;
}

leat_status leat_format_for_output(const char *path, const leat_format **format,
                                   leat_error *error) {
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < LEAT_COUNT_OF(formats); i++) {
        *format = formats[i];
        if (strcasecmp(extension, formats[i]->extension) == 0)
            return LEAT_OK;
    }
    return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                     "cannot write \"%s\": its extension names no format; expected %s", path,
                     extensions_phrase().chars);
}

leat_status leat_format_check_count(const leat_format *format, const char *path, size_t count,
                                    leat_error *error) {
    if (count == 0)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT, "cannot write \"%s\": there are no outputs",
                         path);
    if (count > 1 && !format->has_names)
        return LEAT_FAIL(error, LEAT_INVALID_ARGUMENT,
                         "cannot write \"%s\": there are %zu outputs and a %s file holds one; "
                         "write a %s file instead",
                         path, count, format->extension, leat_npz_format.extension);
    return LEAT_OK;
}

leat_status leat_format_check_dtype(const leat_format *format, const char *path, const char *name,
                                    leat_dtype dtype, leat_error *error) {
    leat_status status = format->check_dtype(dtype, error);
    if (status != LEAT_OK)
        leat_error_prefix(error, "cannot write output \"%s\" to \"%s\"", name, path);
    return status;
}

static leat_status recognise(const leat_file *file, const leat_format **format, leat_error *error) {
    char start[LONGEST_MAGIC] = {0};
    LEAT_TRY(leat_file_read(file, 0, start, leat_min_size(sizeof start, file->size_bytes), error));

    for (size_t i = 0; i < LEAT_COUNT_OF(formats); i++) {
        *format = formats[i];
        if (memcmp(start, formats[i]->magic, strlen(formats[i]->magic)) == 0)
            return LEAT_OK;
    }
    return LEAT_FAIL(error, LEAT_MALFORMED, "%s; expected a %s file, as NumPy saves them",
                     file->size_bytes ? "its format is unknown" : "it is empty",
                     extensions_phrase().chars);
}

leat_status leat_read_tensors(const char *path, const leat_picker *picker, leat_bundle *tensors,
                              leat_error *error) {
    leat_file *file;
    LEAT_TRY(leat_file_open(path, &file, error));

    const leat_format *format;
    leat_status status = recognise(file, &format, error);
    if (status == LEAT_OK)
        status = format->read(file, picker, tensors, error);
    if (status != LEAT_OK)
        leat_error_prefix(error, "cannot read \"%s\"", path);
    leat_file_close(file);
    return status;
}

leat_status leat_write_tensors(const char *path, const leat_bundle *tensors, leat_error *error) {
    const leat_format *format;
    LEAT_TRY(leat_format_for_output(path, &format, error));
    LEAT_TRY(leat_format_check_count(format, path, leat_bundle_count(tensors), error));
    for (size_t i = 0; i < leat_bundle_count(tensors); i++) {
        leat_named_tensor item = leat_bundle_tensors(tensors)[i];
        leat_dtype dtype = leat_tensor_dtype(item.tensor);
        LEAT_TRY(leat_format_check_dtype(format, path, item.name, dtype, error));
    }

    leat_draft draft;
    LEAT_TRY(leat_draft_init(&draft, path, error));
    leat_status status = format->write(&draft, tensors, error);
    if (status == LEAT_OK)
        status = leat_draft_commit(&draft, error);
    leat_draft_deinit(&draft);
    return status;
}
