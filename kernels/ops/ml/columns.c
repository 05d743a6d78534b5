#include "kernels/ops/ml/columns.h"

#include "kernels/ops/ml/predictor.h"

#include <inttypes.h>
#include <string.h>

/* ---- ArrayFeatureExtractor. The indices count as one list, and a vector as one row. ---- */

leat_status leat_extractor_shape(leat_inference *node) {
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_ANY_DTYPE | LEAT_ONLY(LEAT_STRING)));
    LEAT_TRY(leat_expect_rank(node, 0, 1, LEAT_MAX_RANK));
    LEAT_TRY(leat_expect_dtype(node, 1, LEAT_INDICES));

    leat_type *output = &node->outputs[0];
    leat_output_like(node, 0);
    if (output->rank == 1) {
        output->rank = 2;
        output->dims[0] = leat_dim_of(1);
    }
    output->dims[output->rank - 1] = leat_type_count(node->inputs[1]);
    return LEAT_OK;
}

/* Converters turn each record's class into its label this way, so records may be the indices. */
int leat_extractor_records(const leat_inference *node, size_t input, int axis) {
    const leat_type *type = node->inputs[input];
    if (input == 0)
        return leat_records_before_last_axis(node, input, axis);
    return leat_dim_equal(type->dims[axis], leat_type_count(type)) ? node->outputs[0].rank - 1
                                                                   : LEAT_MIXES;
}

/* Strides count bytes. The size is a constant wherever it is a usual one. */
static inline void copy_column(char *to, size_t to_stride, const char *from, size_t from_stride,
                               size_t count, size_t size) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

static leat_status extract(const leat_call *call, const leat_work *work, leat_span rows) {
    const leat_array *x = call->inputs[0], *indices = call->inputs[1];
    size_t size = leat_dtype_size(x->dtype), count = rows.end - rows.begin;
    size_t x_stride = leat_row_width(x) * size, y_stride = indices->count * size;

    for (size_t i = 0; i < indices->count; i++) {
        size_t column;
        LEAT_TRY(leat_read_index(work, indices, i, x->dims[x->rank - 1], &column));
        const char *from = (const char *)x->data + rows.begin * x_stride + column * size;
        char *to = (char *)call->outputs[0]->data + rows.begin * y_stride + i * size;
        if (size == sizeof(float))
            copy_column(to, y_stride, from, x_stride, count, sizeof(float));
        else if (size == sizeof(double))
            copy_column(to, y_stride, from, x_stride, count, sizeof(double));
        else
            copy_column(to, y_stride, from, x_stride, count, size);
    }
    return LEAT_OK;
}

leat_status leat_extractor_run(const leat_call *call, const leat_work *work) {
    leat_span span = leat_output_rows(call, work);
    size_t step = leat_rows_at_once(call);
    for (size_t first = span.begin; first < span.end; first += step)
        LEAT_TRY(extract(call, work, (leat_span){first, leat_min_size(first + step, span.end)}));
    return LEAT_OK;
}

/* ---- FeatureVectorizer. Each input is cut, or padded with zeros, to its width. ---- */

leat_status leat_configure_vectorizer(leat_config *config) {
    leat_ints *widths = config->params;
    *widths = leat_config_ints(config, "inputdimensions");
    for (size_t i = 0; i < widths->count; i++)
        if (widths->items[i] < 0 || widths->items[i] > INT32_MAX)
            return LEAT_REJECT(config, "an input is to have %" PRId64 " columns", widths->items[i]);
    return LEAT_OK;
}

leat_status leat_vectorizer_shape(leat_inference *node) {
    const leat_ints *widths = node->params;
    if (widths->count != node->input_count)
        return LEAT_FAIL(node->error, LEAT_MALFORMED,
                         "attribute \"inputdimensions\" has %zu elements; expected %zu",
                         widths->count, node->input_count);

    leat_type *output = &node->outputs[0];
    *output = (leat_type){.dtype = LEAT_FLOAT32, .rank = 2};
    for (size_t i = 0; i < node->input_count; i++) {
        LEAT_TRY(leat_expect_dtype(node, i, LEAT_NUMBERS));
        LEAT_TRY(leat_expect_rank(node, i, 1, LEAT_MAX_RANK));
        leat_dim rows = node->inputs[i]->rank > 1 ? node->inputs[i]->dims[0] : leat_dim_of(1);
        if (i > 0 && leat_dim_differs(rows, output->dims[0]))
            return LEAT_REFUSE(node, "input %zu has shape %s; expected %s rows", i,
                               leat_shape_phrase(node->inputs[i]).chars,
                               leat_dim_phrase(output->dims[0]).chars);
        if (i == 0 || leat_dim_is_number(rows))
            output->dims[0] = rows;
        output->dims[1].number += widths->items[i];
    }
    return LEAT_OK;
}

leat_status leat_vectorizer_run(const leat_call *call, const leat_work *work) {
    const leat_ints *widths = call->params;
    leat_span rows = leat_output_rows(call, work);
    size_t y_width = leat_row_width(call->outputs[0]);
    float *y = call->outputs[0]->data;
    memset(y + rows.begin * y_width, 0, (rows.end - rows.begin) * y_width * sizeof *y);

    for (size_t i = 0; i < call->input_count; y += widths->items[i++]) {
        const leat_array *x = call->inputs[i];
        size_t x_width = x->count / (size_t)call->outputs[0]->dims[0];
        size_t taken = leat_min_size(x_width, (size_t)widths->items[i]);
        for (size_t row = rows.begin; taken > 0 && row < rows.end; row++)
            leat_convert(LEAT_FLOAT32, y + row * y_width, x->dtype,
                         leat_element_at(x, row * x_width), taken);
    }
    return LEAT_OK;
}

/* ---- ZipMap ---- */

leat_status leat_configure_zip_map(leat_config *config) {
    return leat_config_labels(config, "classlabels_int64s", config->params);
}

leat_status leat_zip_map_shape(leat_inference *node) {
    const leat_array *labels = node->params;
    const leat_type *scores = node->inputs[0];
    LEAT_TRY(leat_expect_dtype(node, 0, LEAT_FLOATS));
    LEAT_TRY(leat_expect_rank(node, 0, 1, 2));
    if (leat_dim_differs(scores->dims[scores->rank - 1], leat_dim_of(labels->dims[0])))
        return LEAT_REFUSE(node, "the input has shape %s; expected a column for each of %zu labels",
                           leat_shape_phrase(scores).chars, labels->count);
    leat_output_like(node, 0);
    return LEAT_OK;
}
