#include "jobs/out/tensor_file.h"

#include "graph/formats/safetensors/header.h"
#include "jobs/files/archive.h"
#include "jobs/out/text_sink.h"
#include "jobs/tuning.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* The start of 1980, in a zip file's terms: equal arrays then give equal files. */
    FIXED_DOS_TIME = 0,
    FIXED_DOS_DATE = 1 << 5 | 1,

    SAFETENSORS_ALIGNMENT = 8
};

/* ---- The spools ---- */

static leat_phrase type_of(const leat_outlet *outlet) {
    return outlet->label_width > 0 ? leat_npy_text_type(outlet->label_width)
                                   : leat_npy_type(outlet->shape.dtype);
}

static leat_npy_header header_for(const leat_outlet *outlet, leat_array shape) {
    shape.rank -= outlet->label_width > 0;
    return leat_npy_make_header(type_of(outlet).chars, &shape);
}

/* Of one step along the first axis. */
static size_t row_bytes_of(const leat_array *shape) {
    return leat_array_span(shape, 1, shape->rank) * leat_dtype_size(shape->dtype);
}

static size_t count_items(const leat_sink *sink, size_t index) {
    const leat_outlet *outlet = &sink->outlets.items[index];
    size_t length = leat_outlet_spool(sink, index)->length;
    size_t header_bytes = leat_min_size(header_for(outlet, outlet->shape).size_bytes, length);
    return (length - header_bytes) / row_bytes_of(&outlet->shape);
}

/* Records are joined along a later axis only where their number is known from the start. */
static leat_array joined_shape(const leat_sink *sink, size_t index) {
    const leat_outlet *outlet = &sink->outlets.items[index];
    leat_array shape = outlet->shape;
    if (outlet->join == LEAT_JOIN_ON_NEW_AXIS)
        leat_insert_axis(&shape, 0);

    if (outlet->join == LEAT_JOIN_END_TO_END)
        shape.dims[0] = (int64_t)count_items(sink, index);
    else if (outlet->join > 0)
        shape.dims[outlet->join] *= (int64_t)sink->total_count;
    else if (outlet->join != LEAT_JOIN_AS_ONE)
        shape.dims[0] *= (int64_t)sink->record_count;
    shape.count = leat_array_span(&shape, 0, shape.rank);
    return shape;
}

leat_npy_header leat_outlet_header(const leat_sink *sink, size_t index) {
    return header_for(&sink->outlets.items[index], joined_shape(sink, index));
}

/* ---- One .npy file for a decoder's fields: a structured array ---- */

static bool is_structured(const leat_sink *sink) {
    return sink->file_kind == LEAT_FILE_NPY && sink->outlets.count > 1;
}

static leat_phrase structured_type(const leat_sink *sink) {
    size_t item_count = sink->options->decoder->item_count;
    leat_phrase type = {0};
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_outlet *outlet = &sink->outlets.items[i];
        leat_phrase_append(&type, "%s('%s', %s", i ? ", " : "[", outlet->name,
                           type_of(outlet).chars);
        leat_phrase_append(&type, item_count > 0 ? ", (%zu,))" : ")", item_count);
    }
    leat_phrase_append(&type, "]");
    return type;
}

leat_status leat_check_tensor_file(const leat_sink *sink, const leat_feed *feed,
                                   leat_error *error) {
    (void)feed;
    if (!is_structured(sink) || strlen(structured_type(sink).chars) <= LEAT_NPY_LONGEST_TYPE)
        return LEAT_OK;
    return LEAT_FAIL(error, LEAT_UNSUPPORTED,
                     "cannot write \"%s\": there are too many fields; write a .npz file",
                     sink->options->output);
}

/* Into the first half of the scratch, each row's fields together. */
static leat_status interleave(leat_sink *sink, size_t first, size_t count, size_t row_bytes,
                              leat_error *error) {
    leat_text_reset(&sink->scratch);
    char *rows = leat_text_extend(&sink->scratch, 2 * count * row_bytes);
    if (!rows)
        return leat_out_of_memory(error);

    char *column = rows + count * row_bytes;
    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_array shape = joined_shape(sink, i);
        size_t field_bytes = row_bytes_of(&shape);
        LEAT_TRY(leat_file_read(leat_outlet_spool(sink, i)->file,
                                leat_outlet_header(sink, i).size_bytes + first * field_bytes,
                                column, count * field_bytes, error));
        for (size_t row = 0; row < count; row++)
            memcpy(rows + row * row_bytes, column + row * field_bytes, field_bytes);
        rows += field_bytes;
    }
    return LEAT_OK;
}

static leat_status write_structured(leat_sink *sink, leat_spool *file, leat_error *error) {
    leat_array shape;
    size_t row_bytes = 0, index = 0;
    do {
        shape = joined_shape(sink, index);
        row_bytes += row_bytes_of(&shape);
    } while (++index < sink->outlets.count);

    shape.rank = 1;
    leat_npy_header header = leat_npy_make_header(structured_type(sink).chars, &shape);
    LEAT_TRY(leat_spool_append(file, header.bytes, header.size_bytes, error));

    size_t row_count = (size_t)shape.dims[0];
    size_t block_rows = leat_divide_up(LEAT_COPIED_BLOCK_BYTES, row_bytes);
    for (size_t first = 0; first < row_count; first += block_rows) {
        size_t count = leat_min_size(block_rows, row_count - first);
        LEAT_TRY(leat_watch_check(&sink->watch, error));
        LEAT_TRY(interleave(sink, first, count, row_bytes, error));
        LEAT_TRY(leat_spool_append(file, sink->scratch.chars, count * row_bytes, error));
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
        is_whole = add_member(archive, sink->outlets.items[i].name,
                              leat_outlet_spool(sink, i)->file->path);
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
    leat_array shape = joined_shape(sink, outlet);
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

/* The format's metadata are strings, so each field's labels are one of JSON. */
static void describe_labels(const leat_sink *sink, leat_text *text) {
    const char *start = ",\"" LEAT_SAFETENSORS_METADATA "\":{";
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_job_field *field = sink->outlets.items[i].field;
        if (!field || field->label_count == 0)
            continue;

        leat_text list = {0};
        leat_put_json_array(&list, &(leat_array){(void *)field->labels,
                                                 field->label_count,
                                                 LEAT_STRING,
                                                 1,
                                                 {(int64_t)field->label_count}});
        leat_close_list(&list, ',', "");
        leat_text_add(&list, "", 1);
        leat_text_append(text, "%s\"%s\":", start, field->name);
        leat_put_json_string(text, list.failed ? "" : list.chars, "");
        text->failed |= list.failed;
        leat_free(list.chars);
        start = ",";
    }
    leat_put(text, strcmp(start, ",") == 0 ? "}" : "");
}

static leat_status write_safetensors(leat_sink *sink, leat_spool *file, leat_error *error) {
    leat_text *text = &sink->scratch;
    leat_text_reset(text);
    for (size_t item_bytes = SAFETENSORS_ALIGNMENT, offset = 0; item_bytes > 0; item_bytes /= 2)
        for (size_t i = 0; i < sink->outlets.count; i++)
            if (has_item_bytes(sink, i, item_bytes))
                describe_tensor(sink, i, &offset, text);
    describe_labels(sink, text);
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
                LEAT_TRY(leat_sink_copy(sink, file, leat_outlet_spool(sink, i),
                                        leat_outlet_header(sink, i).size_bytes, error));
    return LEAT_OK;
}

/* ---- Any of them ---- */

leat_status leat_make_tensor_file(leat_sink *sink, leat_path *path, leat_error *error) {
    *path = leat_staging_path(&sink->staging, LEAT_FINAL_NAME);
    if (sink->file_kind == LEAT_FILE_NPZ)
        return make_archive(sink, path->chars, error);
    if (sink->file_kind == LEAT_FILE_NPY && !is_structured(sink)) {
        snprintf(path->chars, sizeof path->chars, "%s", leat_outlet_spool(sink, 0)->file->path);
        return LEAT_OK;
    }

    leat_spool file;
    leat_status status = leat_staging_create(&sink->staging, LEAT_FINAL_NAME, &file, error);
    if (status == LEAT_OK)
        status = (is_structured(sink) ? write_structured : write_safetensors)(sink, &file, error);
    leat_file_close(file.file);
    return status;
}
