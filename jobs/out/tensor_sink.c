/* Each output is spooled as the .npy file that it would be alone. The other formats are made from
 * those at the end. */
#include "jobs/out/tensor_file.h"

#include <math.h>

static leat_status write_headers(leat_sink *sink, leat_error *error) {
    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_npy_header header = leat_outlet_header(sink, i);
        leat_spool_part part = {0, (const char *)header.bytes, .size_bytes = header.size_bytes};
        LEAT_TRY(leat_spool_place(leat_outlet_spool(sink, i), part, NULL, error));
    }
    return LEAT_OK;
}

/* Along a later axis, the file has the array as [outer, records, inner], and the records from
 * `first` on as [records, outer, inner]. */
static leat_status place(leat_sink *sink, size_t index, const leat_array *first, size_t count,
                         leat_spool_parts *later, leat_error *error) {
    const leat_outlet *outlet = &sink->outlets.items[index];
    leat_spool *spool = leat_outlet_spool(sink, index);
    size_t record_bytes = leat_array_bytes(first);
    leat_spool_part part = {spool->length, first->data, .size_bytes = count * record_bytes};

    if (outlet->join > 0 && record_bytes > 0) {
        part.record_count = count;
        part.stretch_count = leat_array_span(&outlet->shape, 0, outlet->join);
        size_t inner_bytes = record_bytes / part.stretch_count;
        part.offset = leat_outlet_header(sink, index).size_bytes + sink->record_count * inner_bytes;
        part.stride_bytes = sink->total_count * inner_bytes;
    } else if (outlet->join == LEAT_JOIN_AS_ONE) {
        bool is_placed = spool->length > leat_outlet_header(sink, index).size_bytes;
        part.size_bytes = is_placed ? 0 : record_bytes;
    }
    return leat_spool_place(spool, part, later, error);
}

static leat_status place_group(leat_sink *sink, const leat_chunk *chunk, size_t group,
                               leat_spool_parts *later, leat_error *error) {
    for (size_t i = 0; i < sink->outlets.count; i++) {
        leat_array first =
            leat_record_batch_array(&chunk->outputs, group, 0, sink->outlets.items[i].port);
        LEAT_TRY(place(sink, i, &first, chunk->outputs.groups.items[group].count, later, error));
    }
    return LEAT_OK;
}

/* A failed record must not seem to be of the first class. */
static double filler_of(const leat_outlet *outlet) {
    if (leat_dtype_in(outlet->shape.dtype, LEAT_FLOATS))
        return NAN;
    return outlet->field && outlet->field->label_count > 0 && outlet->label_width == 0 ? -1 : 0;
}

static leat_status fill(leat_sink *sink, const char *kept, leat_error *error) {
    (void)kept;
    for (size_t i = 0; i < sink->outlets.count; i++) {
        const leat_outlet *outlet = &sink->outlets.items[i];
        if (outlet->join == LEAT_JOIN_AS_ONE || outlet->join == LEAT_JOIN_END_TO_END)
            continue;

        leat_array filler = outlet->shape;
        leat_text_reset(&sink->scratch);
        filler.data = leat_text_extend(&sink->scratch, leat_array_bytes(&filler));
        if (!filler.data)
            return leat_out_of_memory(error);
        for (size_t k = 0; k < filler.count; k++)
            leat_store_double(filler.dtype, filler.data, k, filler_of(outlet));
        LEAT_TRY(place(sink, i, &filler, 1, NULL, error));
    }
    return LEAT_OK;
}

static leat_status finish(leat_sink *sink, const leat_feed *feed, leat_path *path,
                          leat_error *error) {
    (void)feed;
    LEAT_TRY(write_headers(sink, error));
    return leat_make_tensor_file(sink, path, error);
}

const leat_sink_kind leat_tensor_sink = {
    .check = leat_check_tensor_file,
    .suits = leat_has_first_shape,
    .begin = write_headers,
    .place = place_group,
    .fill = fill,
    .finish = finish,
};
