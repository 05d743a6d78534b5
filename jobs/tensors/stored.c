#include "jobs/tensors/stored.h"

#include "base/error.h"
#include "base/shared.h"
#include "base/sizes.h"
#include "graph/formats/safetensors/header.h"
#include "jobs/tensors/npz.h"

#include <string.h>

enum {
    MAGIC_BYTES = sizeof LEAT_NPY_MAGIC - 1,
    NEWEST_VERSION = 3,
    LONGEST_DICT_BYTES = 1 << 20,
};

/* ---- Tapes ---- */

leat_status leat_tape_open(leat_tape *tape, const leat_stored_array *array, bool jumps,
                           leat_error *error) {
    const leat_source *source = array->source;
    *tape = (leat_tape){source, .size_bytes = source->size_bytes};
    LEAT_TRY(leat_file_open(source->path, &tape->file, error));
    if (tape->file->size_bytes != source->size_bytes ||
        tape->file->modified_ns != source->modified_ns)
        return LEAT_FAIL(error, LEAT_IO_ERROR, "it has changed since the job began");
    return source->kind == LEAT_FILE_NPZ ? leat_npz_open_tape(tape, array->member, jumps, error)
                                         : LEAT_OK;
}

void leat_tape_close(leat_tape *tape) {
    leat_npz_close_tape(tape);
    leat_file_close(tape->file);
    *tape = (leat_tape){0};
}

leat_status leat_tape_read(leat_tape *tape, size_t offset, void *into, size_t size_bytes,
                           leat_error *error) {
    return tape->file && !tape->checksum
               ? leat_file_read(tape->file, tape->start + offset, into, size_bytes, error)
               : leat_npz_read_tape(tape, offset, into, size_bytes, error);
}

leat_status leat_tape_lend(leat_tape *tape, size_t offset, size_t size_bytes, leat_tape *lent,
                           leat_error *error) {
    if (tape->checksum)
        LEAT_TRY(leat_tape_read(tape, offset, NULL, 0, error));
    *lent = (leat_tape){tape->source,
                        tape->size_bytes,
                        leat_file_retain(tape->file),
                        tape->start,
                        leat_shared_retain(tape->checksum),
                        .position = offset};
    tape->position = offset + size_bytes;
    return LEAT_OK;
}

/* ---- .npy ---- */

static leat_status take(leat_tape *tape, size_t *offset, void *into, size_t size_bytes,
                        leat_error *error) {
    if (size_bytes > tape->size_bytes - *offset)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it is truncated: it ends inside its header");
    *offset += size_bytes;
    return leat_tape_read(tape, *offset - size_bytes, into, size_bytes, error);
}

static leat_status read_dict_size(leat_tape *tape, size_t *offset, size_t *size_bytes,
                                  leat_error *error) {
    struct {
        char magic[MAGIC_BYTES];
        uint8_t major, minor;
    } start;
    LEAT_TRY(take(tape, offset, &start, sizeof start, error));
    if (memcmp(start.magic, LEAT_NPY_MAGIC, MAGIC_BYTES) != 0)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it does not start as a .npy file does");
    if (start.major < 1 || start.major > NEWEST_VERSION || start.minor != 0)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "it is .npy version %d.%d; expected 1.0 to %d.0",
                         start.major, start.minor, NEWEST_VERSION);

    uint8_t length[sizeof(uint32_t)] = {0}; /* little-endian */
    LEAT_TRY(
        take(tape, offset, length, start.major == 1 ? sizeof(uint16_t) : sizeof length, error));
    *size_bytes = 0;
    for (size_t i = sizeof length; i-- > 0;)
        *size_bytes = *size_bytes << 8 | length[i];

    if (*size_bytes > LONGEST_DICT_BYTES)
        return LEAT_FAIL(error, LEAT_MALFORMED, "its header claims %zu bytes; expected at most %d",
                         *size_bytes, LONGEST_DICT_BYTES);
    return LEAT_OK;
}

static leat_status read_layout(leat_tape *tape, size_t *offset, leat_npy_layout *layout,
                               leat_error *error) {
    size_t dict_bytes;
    LEAT_TRY(read_dict_size(tape, offset, &dict_bytes, error));
    char *dict = leat_alloc(dict_bytes + 1, 1);
    if (!dict)
        return leat_out_of_memory(error);

    leat_status status = take(tape, offset, dict, dict_bytes, error);
    if (status == LEAT_OK)
        status = leat_npy_parse_dict(dict, layout, error);
    leat_free(dict);
    return status;
}

/* NumPy ignores bytes after the array. They are most often more arrays, whose records would be
 * lost in silence. */
static leat_status check_size(const leat_array *array, size_t found_bytes, leat_error *error) {
    size_t needed_bytes = leat_array_bytes(array);
    if (found_bytes == needed_bytes)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED, "%s: it has %zu bytes of data; expected %zu for %s %s",
                     found_bytes < needed_bytes ? "it is truncated" : "more follows its array",
                     found_bytes, needed_bytes, leat_dtype_name(array->dtype),
                     leat_dims_phrase(array->rank, array->dims).chars);
}

leat_status leat_tape_read_npy(leat_tape *tape, leat_stored_array *array, leat_error *error) {
    array->offset = 0;
    LEAT_TRY(read_layout(tape, &array->offset, &array->layout, error));
    return check_size(&array->layout.array, tape->size_bytes - array->offset, error);
}

static leat_status list_npy(leat_tape *tape, const leat_picker *picker, leat_error *error) {
    leat_stored_array array = {.source = tape->source};
    if (!picker->wants(picker->context, "", 1))
        return LEAT_OK;
    LEAT_TRY(leat_tape_read_npy(tape, &array, error));
    return picker->take(picker->context, &array, error);
}

/* ---- .safetensors ---- */

static leat_status offer_entries(const leat_source *source, const leat_safetensors *header,
                                 const leat_picker *picker, leat_error *error) {
    const cJSON *metadata =
        cJSON_GetObjectItemCaseSensitive(header->entries, LEAT_SAFETENSORS_METADATA);
    size_t count = (size_t)cJSON_GetArraySize(header->entries) - (metadata != NULL);

    const cJSON *entry;
    cJSON_ArrayForEach(entry, header->entries) {
        if (entry == metadata || !picker->wants(picker->context, entry->string, count))
            continue;
        leat_stored_array array = {.source = source};
        leat_status status =
            leat_safetensors_locate(header, entry, &array.layout.array, &array.offset, error);
        if (status != LEAT_OK)
            leat_error_prefix(error, "tensor \"%s\"", entry->string);
        LEAT_TRY(status);
        LEAT_TRY(picker->take(picker->context, &array, error));
    }
    return leat_safetensors_check_whole(header, error);
}

static leat_status list_safetensors(const leat_tape *tape, const leat_picker *picker,
                                    leat_error *error) {
    leat_safetensors header;
    leat_status status = leat_safetensors_read(&header, tape->file, error);
    if (status == LEAT_OK)
        status = offer_entries(tape->source, &header, picker, error);
    cJSON_Delete(header.entries);
    return status;
}

leat_status leat_list_arrays(const leat_source *source, const leat_picker *picker,
                             leat_error *error) {
    if (source->kind == LEAT_FILE_NPZ)
        return leat_blame_source(source, leat_npz_list(source, picker, error), error);

    leat_tape tape;
    leat_status status =
        leat_tape_open(&tape, &(leat_stored_array){.source = source}, false, error);
    if (status == LEAT_OK)
        status = source->kind == LEAT_FILE_NPY ? list_npy(&tape, picker, error)
                                               : list_safetensors(&tape, picker, error);
    leat_tape_close(&tape);
    return leat_blame_source(source, status, error);
}
