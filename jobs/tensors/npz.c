#include "jobs/tensors/npz.h"

#include "base/error.h"
#include "base/shared.h"
#include "base/sizes.h"
#include "jobs/files/archive.h"
#include "jobs/tensors/stored_member.h"
#include "jobs/tuning.h"

#include <inttypes.h>
#include <string.h>

enum {
    LARGEST_READ_BYTES = 1 << 30, /* zlib counts in 32 bits */
    BLOCK_BYTES = 32 << 10,
};

/* ---- Tapes ---- */

static leat_status open_member(leat_tape *tape, size_t index, leat_error *error) {
    zip_stat_t facts;
    if (zip_stat_index(tape->archive, index, 0, &facts) != 0)
        return leat_archive_failure(zip_get_error(tape->archive), LEAT_MALFORMED, error);
    if (facts.size > LEAT_MOST_RECORD_BYTES &&
        facts.size / LEAT_MOST_EXPANSION > tape->source->size_bytes)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                         "it unpacks to %" PRIu64 " bytes, which is past the limit of %d times the "
                         "file's size",
                         facts.size, LEAT_MOST_EXPANSION);

    tape->member = zip_fopen_index(tape->archive, index, 0);
    if (!tape->member)
        return leat_archive_failure(zip_get_error(tape->archive), LEAT_MALFORMED, error);
    tape->size_bytes = facts.size;
    tape->position = 0;
    return LEAT_OK;
}

/* libzip compares the checksum only when a read meets the end. */
static leat_status check_end(zip_file_t *member, leat_error *error) {
    char byte;
    zip_int64_t count = zip_fread(member, &byte, 1);
    if (count < 0)
        return leat_archive_failure(zip_file_get_error(member), LEAT_MALFORMED, error);
    if (count > 0)
        return LEAT_FAIL(error, LEAT_MALFORMED, "it is longer than the zip directory says");
    return LEAT_OK;
}

static leat_status unpack(leat_tape *tape, char *into, size_t size_bytes, leat_error *error) {
    for (size_t done = 0; done < size_bytes;) {
        size_t wanted = leat_min_size(size_bytes - done, LARGEST_READ_BYTES);
        zip_int64_t count = zip_fread(tape->member, into + done, wanted);
        if (count < 0)
            return leat_archive_failure(zip_file_get_error(tape->member), LEAT_MALFORMED, error);
        if (count == 0)
            return LEAT_FAIL(error, LEAT_MALFORMED, "it is shorter than the zip directory says");
        done += (size_t)count;
    }
    return tape->position + size_bytes == tape->size_bytes ? check_end(tape->member, error)
                                                           : LEAT_OK;
}

static leat_status read_on(leat_tape *tape, char *into, size_t size_bytes, leat_error *error) {
    LEAT_TRY(tape->checksum ? leat_read_stored_member(tape, into, size_bytes, error)
                            : unpack(tape, into, size_bytes, error));
    tape->position += size_bytes;
    return LEAT_OK;
}

/* `copy` may be NULL. */
static leat_status wind_to(leat_tape *tape, size_t offset, leat_file *copy, leat_error *error) {
    while (tape->position < offset) {
        char block[BLOCK_BYTES];
        size_t size_bytes = leat_min_size(offset - tape->position, sizeof block);
        LEAT_TRY(read_on(tape, block, size_bytes, error));
        if (copy)
            LEAT_TRY(leat_file_write(copy, tape->position - size_bytes, block, size_bytes, error));
    }
    return LEAT_OK;
}

leat_status leat_npz_read_tape(leat_tape *tape, size_t offset, void *into, size_t size_bytes,
                               leat_error *error) {
    LEAT_TRY(wind_to(tape, offset, NULL, error));
    return read_on(tape, into, size_bytes, error);
}

leat_status leat_npz_open_tape(leat_tape *tape, size_t member, bool jumps, leat_error *error) {
    LEAT_TRY(
        leat_archive_open(tape->source->path, ZIP_RDONLY, LEAT_MALFORMED, &tape->archive, error));
    LEAT_TRY(open_member(tape, member, error));
    LEAT_TRY(leat_find_stored_member(tape, member, error));
    if (!tape->checksum) {
        leat_file_close(tape->file);
        tape->file = NULL;
    }
    if (!jumps)
        return LEAT_OK;

    if (!tape->file)
        LEAT_TRY(leat_file_create_temporary(&tape->file, error));
    LEAT_TRY(wind_to(tape, tape->size_bytes, tape->checksum ? NULL : tape->file, error));
    leat_shared_release(tape->checksum);
    tape->checksum = NULL;
    return LEAT_OK;
}

void leat_npz_close_tape(leat_tape *tape) {
    leat_shared_release(tape->checksum);
    if (tape->member)
        zip_fclose(tape->member);
    if (tape->archive)
        zip_discard(tape->archive);
}

/* ---- Listing ---- */

/* NULL unless the member is an array. macOS shadows each member with one of metadata. */
static const char *array_member_name(zip_t *archive, zip_uint64_t index) {
    static const char shadows[] = "__MACOSX/";
    const char *name = zip_get_name(archive, index, 0);
    if (!name || strncmp(name, shadows, sizeof shadows - 1) == 0)
        return NULL;

    const char *suffix = strrchr(name, '.');
    return suffix && strcmp(suffix, LEAT_MEMBER_SUFFIX) == 0 ? name : NULL;
}

static leat_status take_member(leat_tape *tape, size_t index, const leat_picker *picker,
                               leat_error *error) {
    leat_stored_array array = {tape->source, .member = index};
    LEAT_TRY(open_member(tape, index, error));
    leat_status status = leat_tape_read_npy(tape, &array, error);
    zip_fclose(tape->member);
    tape->member = NULL;
    return status == LEAT_OK ? picker->take(picker->context, &array, error) : status;
}

static leat_status offer_member(leat_tape *tape, size_t index, size_t array_count,
                                const leat_picker *picker, leat_error *error) {
    const char *member_name = array_member_name(tape->archive, index);
    if (!member_name)
        return LEAT_OK;
    char *name = leat_copy_string(member_name);
    if (!name)
        return leat_out_of_memory(error);
    name[strlen(name) - strlen(LEAT_MEMBER_SUFFIX)] = '\0';

    leat_status status = picker->wants(picker->context, name, array_count)
                             ? take_member(tape, index, picker, error)
                             : LEAT_OK;
    if (status != LEAT_OK)
        leat_error_prefix(error, "array \"%s\"", name);
    leat_free(name);
    return status;
}

static leat_status offer_members(leat_tape *tape, const leat_picker *picker, leat_error *error) {
    size_t member_count = (size_t)zip_get_num_entries(tape->archive, 0), array_count = 0;
    for (size_t i = 0; i < member_count; i++)
        array_count += array_member_name(tape->archive, i) != NULL;
    if (zip_name_locate(tape->archive, "xl/workbook.xml", 0) >= 0)
        return LEAT_FAIL(error, LEAT_UNSUPPORTED, "it is a spreadsheet; save it as CSV");
    if (array_count == 0)
        return LEAT_FAIL(error, LEAT_MALFORMED,
                         "it is a zip archive without arrays; expected .npy members");

    for (size_t i = 0; i < member_count; i++)
        LEAT_TRY(offer_member(tape, i, array_count, picker, error));
    return LEAT_OK;
}

leat_status leat_npz_list(const leat_source *source, const leat_picker *picker, leat_error *error) {
    leat_tape tape = {.source = source};
    LEAT_TRY(leat_archive_open(source->path, ZIP_RDONLY, LEAT_MALFORMED, &tape.archive, error));
    leat_status status = offer_members(&tape, picker, error);
    leat_npz_close_tape(&tape);
    return status;
}
