/* .npz files: zip archives with a member "<name>.npy" for each array. */
#include "base/alloc.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/text.h"
#include "jobs/format.h"
#include "jobs/npy.h"
#include "jobs/npy_header.h"

#include <string.h>
#include <zip.h>

#define MEMBER_SUFFIX ".npy"

enum {
    SUFFIX_LENGTH = sizeof MEMBER_SUFFIX - 1,
    LARGEST_READ_BYTES = 1 << 30, /* zlib counts in 32 bits */

    /* The start of 1980, in a zip file's terms: equal arrays then give equal files. */
    FIXED_DOS_TIME = 0,
    FIXED_DOS_DATE = 1 << 5 | 1,
};

/* `usual` is the status for all but running out of memory. */
static leat_status zip_failure(zip_error_t *cause, leat_status usual, leat_error *error) {
    if (zip_error_code_zip(cause) == ZIP_ER_MEMORY)
        return leat_out_of_memory(error);
    return LEAT_FAIL(error, usual, "%s", zip_error_strerror(cause));
}

static leat_status open_archive(const char *path, int flags, leat_status usual, zip_t **archive,
                                leat_error *error) {
    int code = ZIP_ER_OK;
    *archive = zip_open(path, flags, &code);
    if (*archive)
        return LEAT_OK;
    if (code == ZIP_ER_NOZIP)
        return LEAT_FAIL(error, usual, "it is truncated or damaged: the zip directory is missing");

    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    leat_status status = zip_failure(&cause, usual, error);
    zip_error_fini(&cause);
    return status;
}

/* ---- Reading ---- */

static leat_status read_member_bytes(const leat_source *source, void *into, size_t size_bytes,
                                     leat_error *error) {
    zip_file_t *member = source->context;
    for (size_t done = 0; done < size_bytes;) {
        size_t wanted = leat_min_size(size_bytes - done, LARGEST_READ_BYTES);
        zip_int64_t count = zip_fread(member, (char *)into + done, wanted);
        if (count < 0)
            return zip_failure(zip_file_get_error(member), LEAT_MALFORMED, error);
        if (count == 0)
            return LEAT_FAIL(error, LEAT_MALFORMED, "it is shorter than the zip directory says");
        done += (size_t)count;
    }
    return LEAT_OK;
}

/* libzip compares the checksum only when a read meets the end. */
static leat_status check_end(zip_file_t *member, leat_error *error) {
    char byte;
    zip_int64_t count = zip_fread(member, &byte, 1);
    if (count < 0)
        return zip_failure(zip_file_get_error(member), LEAT_MALFORMED, error);
    if (count > 0)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it is longer than the zip directory says");
    return LEAT_OK;
}

static leat_status read_member(zip_t *archive, zip_uint64_t index, const char *name,
                               leat_bundle *tensors, leat_error *error) {
    zip_stat_t facts;
    zip_file_t *member =
        zip_stat_index(archive, index, 0, &facts) == 0 ? zip_fopen_index(archive, index, 0) : NULL;
    if (!member)
        return zip_failure(zip_get_error(archive), LEAT_MALFORMED, error);

    leat_source source = {read_member_bytes, member, 0, facts.size};
    leat_tensor *tensor;
    leat_status status = leat_npy_read(&source, &tensor, error);
    if (status == LEAT_OK)
        status = check_end(member, error);
    if (status == LEAT_OK)
        status = leat_bundle_add(tensors, name, tensor, error);

    leat_tensor_release(tensor);
    zip_fclose(member);
    return status;
}

/* NULL unless the member is an array. macOS shadows each member with one of metadata. */
static const char *array_member_name(zip_t *archive, zip_uint64_t index) {
    static const char shadows[] = "__MACOSX/";
    const char *name = zip_get_name(archive, index, 0);
    if (!name || strncmp(name, shadows, sizeof shadows - 1) == 0)
        return NULL;

    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, MEMBER_SUFFIX) == 0 ? name : NULL;
}

static leat_status offer_member(zip_t *archive, zip_uint64_t index, size_t array_count,
                                const leat_picker *picker, leat_bundle *tensors,
                                leat_error *error) {
    const char *member_name = array_member_name(archive, index);
    if (!member_name)
        return LEAT_OK;
    char *name = leat_copy_string(member_name);
    if (!name)
        return leat_out_of_memory(error);
    name[strlen(name) - SUFFIX_LENGTH] = '\0';

    const char *picked = picker->pick(picker->context, name, array_count);
    leat_status status = picked ? read_member(archive, index, picked, tensors, error) : LEAT_OK;
    if (status != LEAT_OK)
        leat_error_prefix(error, "array \"%s\"", name);
    leat_free(name);
    return status;
}

static leat_status read_members(zip_t *archive, const leat_picker *picker, leat_bundle *tensors,
                                leat_error *error) {
    zip_uint64_t member_count = (zip_uint64_t)zip_get_num_entries(archive, 0);
    size_t array_count = 0;
    for (zip_uint64_t i = 0; i < member_count; i++)
        array_count += array_member_name(archive, i) != NULL;
    if (array_count == 0)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "it is a zip archive without arrays; expected .npy members");

    for (zip_uint64_t i = 0; i < member_count; i++)
        LEAT_TRY(offer_member(archive, i, array_count, picker, tensors, error));
    return LEAT_OK;
}

static leat_status read_file(const leat_file *file, const leat_picker *picker, leat_bundle *tensors,
                             leat_error *error) {
    zip_t *archive;
    LEAT_TRY(open_archive(file->path, ZIP_RDONLY, LEAT_MALFORMED, &archive, error));
    leat_status status = read_members(archive, picker, tensors, error);
    zip_discard(archive);
    return status;
}

/* ---- Writing ---- */

/* libzip reads `header` and the elements only when the archive is closed. */
static bool add_member(zip_t *archive, const char *member_name, leat_npy_header *header,
                       const leat_array *array) {
    zip_buffer_fragment_t parts[] = {
        {(zip_uint8_t *)header->bytes, header->size_bytes},
        {array->data, leat_array_bytes(array)},
    };
    zip_source_t *source = zip_source_buffer_fragment(archive, parts, array->count ? 2 : 1, 0);
    if (!source)
        return false;

    zip_int64_t added = zip_file_add(archive, member_name, source, ZIP_FL_ENC_GUESS);
    if (added < 0) {
        zip_source_free(source);
        return false;
    }
    zip_uint64_t index = (zip_uint64_t)added;
    return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(archive, index, FIXED_DOS_TIME, FIXED_DOS_DATE, 0) == 0;
}

static leat_status add_members(zip_t *archive, const leat_bundle *tensors, leat_npy_header *headers,
                               leat_error *error) {
    for (size_t i = 0; i < leat_bundle_count(tensors); i++) {
        leat_named_tensor item = leat_bundle_tensors(tensors)[i];
        leat_text text = {0};
        char *member_name;
        leat_text_append(&text, "%s" MEMBER_SUFFIX, item.name);
        LEAT_TRY(leat_text_finish(&text, &member_name, error));

        headers[i] = leat_npy_make_header(&item.tensor->array);
        bool added = add_member(archive, member_name, &headers[i], &item.tensor->array);
        leat_free(member_name);
        if (!added)
            return zip_failure(zip_get_error(archive), LEAT_IO_ERROR, error);
    }
    return LEAT_OK;
}

static leat_status write_archive(const char *path, const leat_bundle *tensors,
                                 leat_npy_header *headers, leat_error *error) {
    zip_t *archive;
    LEAT_TRY(open_archive(path, ZIP_CREATE | ZIP_TRUNCATE, LEAT_IO_ERROR, &archive, error));

    leat_status status = add_members(archive, tensors, headers, error);
    if (status == LEAT_OK && zip_close(archive) != 0)
        status = zip_failure(zip_get_error(archive), LEAT_IO_ERROR, error);
    if (status != LEAT_OK)
        zip_discard(archive);
    return status;
}

static leat_status write_file(const leat_draft *draft, const leat_bundle *tensors,
                              leat_error *error) {
    leat_npy_header *headers = leat_alloc(leat_bundle_count(tensors), sizeof *headers);
    if (!headers)
        return leat_out_of_memory(error);

    leat_status status = write_archive(draft->path, tensors, headers, error);
    if (status != LEAT_OK)
        leat_error_prefix(error, "cannot write \"%s\"", draft->name);
    leat_free(headers);
    return status;
}

const leat_format leat_npz_format = {
    .extension = ".npz",
    .magic = "PK",
    .has_names = true,
    .check_dtype = leat_npy_check_dtype,
    .read = read_file,
    .write = write_file,
};
