/* Each output is spooled as the .npy file that it would be alone. The other formats are made from
 * those at the end. */
#include "graph/formats/safetensors/header.h"
#include "jobs/files/archive.h"
#include "jobs/files/npy_header.h"
#include "jobs/out/sink.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    /* The start of 1980, in a zip file's terms: equal arrays then give equal files. */
    FIXED_DOS_TIME = 0,
    FIXED_DOS_DATE = 1 << 5 | 1,

    SAFETENSORS_ALIGNMENT = 8
};

static leat_spool *spool_of(const leat_sink *sink, size_t outlet) {
    return &sink->staging.spools[LEAT_FIRST_OUTPUT_SPOOL + outlet];
}

static leat_array joined_shape(const leat_outlet *outlet, size_t record_count) {
    leat_array shape = outlet->shape;
    if (outlet->join == LEAT_JOIN_ON_NEW_AXIS)
        leat_insert_axis(&shape, 0);
    if (outlet->join != LEAT_JOIN_AS_ONE)
        shape.dims[outlet->join < 0 ? 0 : outlet->join] *= (int64_t)record_count;
    shape.count = leat_array_span(&shape, 0, shape.rank);
    return shape;
}

/* Records are joined along a later axis only where their number is known from the start. */
static leat_npy_header header_of(const leat_sink *sink, const leat_outlet *outlet) {
    leat_array shape =
        joined_shape(outlet, outlet->join > 0 ? sink->total_count : sink->record_count);
    return leat_npy_make_header(&shape);
}

/* ---- Spooling ---- */

static leat_status write_headers(leat_sink *sink, leat_error *error) {
    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_npy_header header = header_of(sink, &sink->outlets.items[i]);
        leat_spool_part part = {0, (const char *)header.bytes, .size_bytes = header.size_bytes};
        LEAT_TRY(leat_spool_place(spool_of(sink, i), part, NULL, error));
    }
    return LEAT_OK;
}

/* Along a later axis, the file has the array as [outer, records, inner], and `elements` as
 * [records, outer, inner]. */
static leat_status place(leat_sink *sink, size_t index, const char *elements, size_t count,
                         leat_spool_parts *later, leat_error *error) {
    const leat_outlet *outlet = &sink->outlets.items[index];
    leat_spool *spool = spool_of(sink, index);
    size_t record_bytes = leat_array_bytes(&outlet->shape);
    leat_spool_part part = {spool->length, elements, .size_bytes = count * record_bytes};

    if (outlet->join > 0 && record_bytes > 0) {
        part.record_count = count;
        part.stretch_count = leat_array_span(&outlet->shape, 0, outlet->join);
        size_t inner_bytes = record_bytes / part.stretch_count;
        part.offset = header_of(sink, outlet).size_bytes + sink->record_count * inner_bytes;
        part.stride_bytes = sink->total_count * inner_bytes;
    } else if (outlet->join == LEAT_JOIN_AS_ONE) {
        bool is_placed = spool->length > header_of(sink, outlet).size_bytes;
        part.size_bytes = is_placed ? 0 : record_bytes;
    }
    return leat_spool_place(spool, part, later, error);
}

static leat_status place_group(leat_sink *sink, const leat_chunk *chunk, size_t group,
                               leat_spool_parts *later, leat_error *error) {
    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_array first =
            leat_record_batch_array(&chunk->outputs, group, 0, sink->outlets.items[i].port);
        LEAT_TRY(
            place(sink, i, first.data, chunk->outputs.groups.items[group].count, later, error));
    }
    return LEAT_OK;
}

static leat_status fill(leat_sink *sink, const char *kept, leat_error *error) {
    (void)kept;
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_array *shape = &sink->outlets.items[i].shape;
        if (sink->outlets.items[i].join == LEAT_JOIN_AS_ONE)
            continue;

        leat_text_reset(&sink->scratch);
        char *filler = leat_text_extend(&sink->scratch, leat_array_bytes(shape));
        if (!filler)
            return leat_out_of_memory(error);
        for (size_t k = 0; k < shape->count; k++)
            leat_store_double(shape->dtype, filler, k,
                              leat_dtype_in(shape->dtype, LEAT_FLOATS) ? NAN : 0);
        LEAT_TRY(place(sink, i, filler, 1, NULL, error));
    }
    return LEAT_OK;
}

/* ---- .npz ---- */

static bool add_member(zip_t *archive, const char *name, const char *path) {
    leat_path member_name;
    snprintf(member_name.chars, sizeof member_name.chars, "%s" LEAT_MEMBER_SUFFIX, name);
    zip_source_t *source = zip_source_file(archive, path, 0, 0);
    zip_int64_t added =
        source ? zip_file_add(archive, member_name.chars, source, ZIP_FL_ENC_GUESS) : -1;
    if (added < 0) {
        zip_source_free(source);
        return false;
    }

    const zip_uint32_t permissions = 0100644U << 16; /* the spool's would vary with the umask */
    zip_uint64_t index = (zip_uint64_t)added;
    return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(archive, index, FIXED_DOS_TIME, FIXED_DOS_DATE, 0) == 0 &&
           zip_file_set_external_attributes(archive, index, 0, ZIP_OPSYS_UNIX, permissions) == 0;
}

static int should_stop(zip_t *archive, void *watch) {
    (void)archive;
    return leat_watch_check(watch, NULL) != LEAT_OK;
}

static leat_status make_archive(leat_sink *sink, const char *path, leat_error *error) {
    zip_t *archive;
    unlink(path);
    LEAT_TRY(leat_archive_open(path, ZIP_CREATE | ZIP_EXCL, LEAT_IO_ERROR, &archive, error));

    bool is_whole =
        zip_register_cancel_callback_with_state(archive, should_stop, NULL, &sink->watch) == 0;
    for (size_t i = 0; is_whole && i < sink->outlets.count; i++)
        is_whole = add_member(archive, sink->outlets.items[i].name, spool_of(sink, i)->file->path);
    if (is_whole && zip_close(archive) == 0)
        return LEAT_OK;

    leat_status status = leat_archive_failure(zip_get_error(archive), LEAT_IO_ERROR, error);
    leat_error_prefix(error, "cannot write \"%s\"", sink->options->output);
    zip_discard(archive);
    LEAT_TRY(leat_watch_check(&sink->watch, error));
    return status;
}

/* ---- .safetensors. Wider elements come first, so that all are aligned. ---- */

static bool has_item_bytes(const leat_sink *sink, size_t outlet, size_t item_bytes) {
    return leat_dtype_size(sink->outlets.items[outlet].shape.dtype) == item_bytes;
}

static void describe_tensor(const leat_sink *sink, size_t outlet, size_t *offset, leat_text *text) {
    leat_array shape = joined_shape(&sink->outlets.items[outlet], sink->record_count);
    leat_text_append(text, "%s\"", text->length > 0 ? "," : "{");
    leat_text_escape(text, sink->outlets.items[outlet].name, LEAT_DIALECT_JSON);
    leat_text_append(text, "\":{\"dtype\":\"%s\",\"shape\":[",
                     leat_safetensors_dtype_name(shape.dtype));
    for (int axis = 0; axis < shape.rank; axis++)
        leat_text_append(text, "%s%" PRId64, axis ? "," : "", shape.dims[axis]);
    leat_text_append(text, "],\"data_offsets\":[%zu,%zu]}", *offset,
                     *offset + leat_array_bytes(&shape));
    *offset += leat_array_bytes(&shape);
}

static leat_status write_safetensors(leat_sink *sink, leat_spool *file, leat_error *error) {
    leat_text *text = &sink->scratch;
    leat_text_reset(text);
    for (size_t item_bytes = SAFETENSORS_ALIGNMENT, offset = 0; item_bytes > 0; item_bytes /= 2)
        for (size_t i = 0; i < sink->outlets.count; i++)
            if (has_item_bytes(sink, i, item_bytes))
                describe_tensor(sink, i, &offset, text);
    leat_text_append(text, "}%*s", (int)(-(text->length + 1) % SAFETENSORS_ALIGNMENT), "");
    if (text->failed)
        return leat_out_of_memory(error);

    uint8_t length[LEAT_SAFETENSORS_LENGTH_BYTES];
    for (size_t i = 0; i < sizeof length; i++)
        length[i] = (uint8_t)((uint64_t)text->length >> i * CHAR_BIT);
    LEAT_TRY(leat_spool_append(file, length, sizeof length, error));
    LEAT_TRY(leat_spool_append(file, text->chars, text->length, error));

    for (size_t item_bytes = SAFETENSORS_ALIGNMENT; item_bytes > 0; item_bytes /= 2)
        for (size_t i = 0; i < sink->outlets.count; i++)
            if (has_item_bytes(sink, i, item_bytes))
                LEAT_TRY(leat_sink_copy(sink, file, spool_of(sink, i),
                                        header_of(sink, &sink->outlets.items[i]).size_bytes,
                                        error));
    return LEAT_OK;
}

static leat_status finish(leat_sink *sink, const leat_feed *feed, leat_path *path,
                          leat_error *error) {
    (void)feed;
    LEAT_TRY(write_headers(sink, error));
    *path = leat_staging_path(&sink->staging, LEAT_FINAL_NAME);
    if (sink->file_kind == LEAT_FILE_NPZ)
        return make_archive(sink, path->chars, error);
    if (sink->file_kind == LEAT_FILE_NPY) {
        snprintf(path->chars, sizeof path->chars, "%s", spool_of(sink, 0)->file->path);
        return LEAT_OK;
    }

    leat_spool file;
    leat_status status = leat_staging_create(&sink->staging, LEAT_FINAL_NAME, &file, error);
    if (status == LEAT_OK)
        status = write_safetensors(sink, &file, error);
    leat_file_close(file.file);
    return status;
}

const leat_sink_kind leat_tensor_sink = {
    .suits = leat_has_first_shape,
    .begin = write_headers,
    .place = place_group,
    .fill = fill,
    .finish = finish,
};
