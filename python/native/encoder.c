#include "python/native/encoder.h"

/* ---- To Python ---- */

static PyObject *text_at(const void *texts, size_t index) {
    return leat_py_string(((const char *const *)texts)[index]);
}

PyObject *leat_py_texts(const char *const *texts, size_t count) {
    return leat_py_tuple(count, text_at, texts);
}

typedef struct text_records {
    const char *const *texts;
    size_t column_count;
} text_records;

static PyObject *record_at(const void *context, size_t index) {
    const text_records *all = context;
    return leat_py_texts(all->texts + index * all->column_count, all->column_count);
}

/* A path is a str. */
static PyObject *file_at(const void *files, size_t index) {
    const leat_job_file *file = (const leat_job_file *)files + index;
    return file->path ? PyUnicode_DecodeFSDefault(file->path)
                      : PyBytes_FromStringAndSize(file->bytes, (Py_ssize_t)file->size_bytes);
}

/* ---- From Python ---- */

/* `offsets` are int64. Copying the records takes less time than getting the GIL back would. */
static leat_status add_joined(const leat_model *model, PyObject *joined, const Py_buffer *offsets,
                              bool are_parts, leat_job_records *records, leat_error *error) {
    leat_py_inputs inputs;
    if (!leat_py_inputs_init(&inputs, model, "input", joined))
        return leat_py_take_exception(error);

    size_t offset_count = (size_t)offsets->len / sizeof(int64_t);
    leat_status status = (are_parts ? leat_job_records_add_parts : leat_job_records_add_joined)(
        records, inputs.tensors, inputs.count, offsets->buf, offset_count - (offset_count > 0),
        error);
    leat_py_inputs_deinit(&inputs);
    return status;
}

static leat_status add_piece(const leat_model *model, PyObject *piece, leat_job_records *records,
                             leat_error *error) {
    if (PyBytes_Check(piece))
        return leat_job_records_fail(records, PyBytes_AsString(piece), error);

    PyObject *joined;
    Py_buffer offsets;
    int are_parts;
    Py_ssize_t cut_count;
    if (!PyArg_ParseTuple(piece, "O!y*pn", &PyDict_Type, &joined, &offsets, &are_parts, &cut_count))
        return leat_py_take_exception(error);

    leat_job_records_count_cut(records, (size_t)cut_count);
    leat_status status = add_joined(model, joined, &offsets, are_parts, records, error);
    PyBuffer_Release(&offsets);
    return status;
}

/* `make_record` is given `given`, for each of the `count`. */
static leat_status call(const leat_py_encoder *own, leat_py_item_fn *make_record, const void *given,
                        size_t count, leat_job_records *records, leat_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *pieces =
        PyObject_CallFunction(own->encode, "(N)", leat_py_tuple(count, make_record, given));

    Py_ssize_t piece_count = pieces ? PyList_Size(pieces) : -1;
    leat_status status = piece_count < 0 ? leat_py_take_exception(error) : LEAT_OK;
    for (Py_ssize_t i = 0; status == LEAT_OK && i < piece_count; i++)
        status = add_piece(own->model, PyList_GetItem(pieces, i), records, error);
    Py_XDECREF(pieces);
    PyGILState_Release(gil);
    return status;
}

static leat_status encode(void *context, const char *const *texts, size_t record_count,
                          leat_job_records *records, leat_error *error) {
    const leat_py_encoder *own = context;
    text_records given = {texts, own->encoder.column_count};
    return call(own, record_at, &given, record_count, records, error);
}

static leat_status encode_files(void *context, const leat_job_file *files, size_t record_count,
                                leat_job_records *records, leat_error *error) {
    return call(context, file_at, files, record_count, records, error);
}

/* ---- Making ---- */

static bool read_list(PyObject *tuple, const char *const **strings, size_t *count) {
    *count = (size_t)PyTuple_Size(tuple);
    *strings = leat_py_strings(tuple);
    return *strings != NULL;
}

bool leat_py_encoder_init(leat_py_encoder *own, const leat_model *model, PyObject *fields) {
    *own = (leat_py_encoder){{.size = sizeof own->encoder, .context = own}, .model = model};
    leat_job_encoder *encoder = &own->encoder;

    PyObject *columns, *files, *extensions, *decoder;
    int takes_lines;
    if (!PyArg_ParseTuple(fields, "O!pyO!OO!O&O", &PyTuple_Type, &columns, &takes_lines,
                          &encoder->settings, &PyTuple_Type, &files, &own->encode, &PyTuple_Type,
                          &extensions, leat_py_optional_string, &own->output_name, &decoder) ||
        !read_list(columns, &encoder->columns, &encoder->column_count) ||
        !read_list(files, &encoder->files, &encoder->file_count) ||
        !read_list(extensions, &encoder->extensions, &encoder->extension_count))
        return false;

    encoder->takes_lines = takes_lines;
    if (encoder->extension_count > 0)
        encoder->encode_files = encode_files;
    else
        encoder->encode = encode;

    own->decoding.text_count = encoder->column_count;
    own->decoding.output_count = leat_model_output_count(model);
    return decoder == Py_None || leat_py_decoder_init(&own->decoding, decoder);
}

void leat_py_encoder_deinit(leat_py_encoder *own) {
    PyMem_Free((void *)own->encoder.columns);
    PyMem_Free((void *)own->encoder.files);
    PyMem_Free((void *)own->encoder.extensions);
    leat_py_decoder_deinit(&own->decoding);
}
