#include "jobs/tensors/stored_member.h"

#include "base/error.h"
#include "base/shared.h"
#include "jobs/files/archive.h"

#include <stdio.h>
#include <zlib.h>

/* A CRC is linear: it is the XOR of its parts' own, each moved on by the bytes that follow it. */
typedef struct leat_checksum {
    leat_shared shared;
    uint32_t expected;
    atomic_uint_least32_t sum; /* relaxed */
    atomic_size_t left_bytes;  /* acquire-release: who takes it to 0 sees the whole sum */
} checksum;

/* libzip does not say where a member lies, but that shows once it has read the first byte. */
static off_t read_first_byte(zip_t *archive, FILE *stream, size_t index) {
    char byte;
    zip_file_t *member = zip_fopen_index(archive, index, 0);
    off_t start = member && zip_fread(member, &byte, 1) == 1 ? ftello(stream) - 1 : -1;
    if (member)
        zip_fclose(member);
    return start;
}

/* -1 if it cannot be found. Each of the stream, the source and the archive owns the one before. */
static off_t find_start(const char *path, size_t index) {
    FILE *stream = fopen(path, "rbe");
    zip_source_t *source = stream ? zip_source_filep_create(stream, 0, -1, NULL) : NULL;
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    off_t start = archive ? read_first_byte(archive, stream, index) : -1;
    if (archive)
        zip_discard(archive);
    else if (source)
        zip_source_free(source);
    else if (stream)
        fclose(stream);
    return start;
}

leat_status leat_find_stored_member(leat_tape *tape, size_t index, leat_error *error) {
    zip_stat_t facts;
    bool is_stored = zip_stat_index(tape->archive, index, 0, &facts) == 0 &&
                     facts.comp_method == ZIP_CM_STORE && facts.comp_size == facts.size;
    off_t start = is_stored ? find_start(tape->source->path, index) : -1;
    if (start < 0 || facts.size > tape->file->size_bytes - (size_t)start)
        return LEAT_OK;

    tape->start = (size_t)start;
    tape->checksum = leat_shared_create(sizeof *tape->checksum);
    if (!tape->checksum)
        return leat_out_of_memory(error);
    tape->checksum->expected = facts.crc;
    tape->checksum->left_bytes = facts.size;
    return LEAT_OK;
}

leat_status leat_read_stored_member(const leat_tape *tape, void *into, size_t size_bytes,
                                    leat_error *error) {
    checksum *check = tape->checksum;
    if (size_bytes == 0)
        return LEAT_OK;
    LEAT_TRY(leat_file_read(tape->file, tape->start + tape->position, into, size_bytes, error));

    size_t after_bytes = tape->size_bytes - tape->position - size_bytes;
    uint32_t term = (uint32_t)crc32_combine(crc32_z(0, into, size_bytes), 0, (z_off_t)after_bytes);
    atomic_fetch_xor_explicit(&check->sum, term, memory_order_relaxed);
    if (atomic_fetch_sub_explicit(&check->left_bytes, size_bytes, memory_order_acq_rel) >
            size_bytes ||
        atomic_load_explicit(&check->sum, memory_order_relaxed) == check->expected)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_MALFORMED, "CRC error");
}
