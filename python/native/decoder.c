#include "python/native/encoder.h"

enum {
    MOST_FIELDS = 4
};

/* ---- To Python ---- */

typedef struct computed {
    const leat_py_decoder *own;
    const leat_job_computed *records;
} computed;

/* The bytes of the model's first output. */
static PyObject *part_at(const void *context, size_t part) {
    const computed *one = context;
    const leat_array *output = &one->records->outputs[part * one->own->output_count];
    return PyBytes_FromStringAndSize(output->data,
                                     (Py_ssize_t)(output->count * leat_dtype_size(output->dtype)));
}

static PyObject *record_at(const void *context, size_t index) {
    const computed *all = context;
    const leat_job_computed *record = &all->records[index];
    return Py_BuildValue("NN",
                         leat_py_texts(record->texts, record->texts ? all->own->text_count : 0),
                         leat_py_tuple(record->part_count, part_at, &(computed){all->own, record}));
}

/* ---- From Python ---- */

/* The fields' values for several records, and last the int64 offsets of those records. */
static leat_status add_viewed(const leat_job_decoder *decoder, const Py_buffer *views,
                              leat_job_results *results, leat_error *error) {
    const int64_t *offsets = views[decoder->field_count].buf;
    size_t offset_count = (size_t)views[decoder->field_count].len / sizeof *offsets;
    leat_status status = LEAT_OK;
    for (size_t record = 0; status == LEAT_OK && record + 1 < offset_count; record++) {
        const void *values[MOST_FIELDS];
        for (size_t i = 0; i < decoder->field_count; i++)
            values[i] = (const char *)views[i].buf +
                        (size_t)offsets[record] * leat_dtype_size(decoder->fields[i].dtype);
        status = leat_job_results_add(results, values,
                                      (size_t)(offsets[record + 1] - offsets[record]), error);
    }
    return status;
}

static leat_status add_piece(const leat_job_decoder *decoder, PyObject *piece,
                             leat_job_results *results, leat_error *error) {
    if (PyBytes_Check(piece))
        return leat_job_results_fail(results, PyBytes_AsString(piece), error);

    Py_buffer views[MOST_FIELDS + 1];
    size_t count = 0;
    for (; count <= decoder->field_count; count++) {
        PyObject *array = PyTuple_GetItem(piece, (Py_ssize_t)count);
        if (!array || PyObject_GetBuffer(array, &views[count], PyBUF_SIMPLE) != 0)
            break;
    }

    leat_status status = count > decoder->field_count ? add_viewed(decoder, views, results, error)
                                                      : leat_py_take_exception(error);
    while (count > 0)
        PyBuffer_Release(&views[--count]);
    return status;
}

static leat_status decode(void *context, const leat_job_computed *records, size_t record_count,
                          leat_job_results *results, leat_error *error) {
    const leat_py_decoder *own = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *pieces = PyObject_CallFunction(
        own->decode, "(N)", leat_py_tuple(record_count, record_at, &(computed){own, records}));

    Py_ssize_t count = pieces ? PyList_Size(pieces) : -1;
    leat_status status = count < 0 ? leat_py_take_exception(error) : LEAT_OK;
    for (Py_ssize_t i = 0; status == LEAT_OK && i < count; i++)
        status = add_piece(&own->decoder, PyList_GetItem(pieces, i), results, error);
    Py_XDECREF(pieces);
    PyGILState_Release(gil);
    return status;
}

/* ---- Making ---- */

static bool read_field(PyObject *described, leat_job_field *field) {
    PyObject *labels;
    int holds_floats;
    if (!PyArg_ParseTuple(described, "ypO!", &field->name, &holds_floats, &PyTuple_Type, &labels))
        return false;
    field->dtype = holds_floats ? LEAT_FLOAT32 : LEAT_INT64;
    field->label_count = (size_t)PyTuple_Size(labels);
    field->labels = leat_py_strings(labels);
    return field->labels != NULL;
}

bool leat_py_decoder_init(leat_py_decoder *own, PyObject *fields) {
    leat_job_decoder *decoder = &own->decoder;
    leat_job_field *list = PyMem_Calloc(MOST_FIELDS, sizeof *list);
    *decoder = (leat_job_decoder){sizeof *decoder, list, .decode = decode, .context = own};
    if (!list)
        return PyErr_NoMemory();

    PyObject *described;
    Py_ssize_t item_count;
    if (!PyArg_ParseTuple(fields, "O!nO&O", &PyTuple_Type, &described, &item_count,
                          leat_py_optional_string, &decoder->list_name, &own->decode))
        return false;
    if (PyTuple_Size(described) > MOST_FIELDS)
        return PyErr_Format(PyExc_ValueError, "a decoder has at most %d fields", MOST_FIELDS);

    decoder->item_count = (size_t)item_count;
    for (Py_ssize_t i = 0; i < PyTuple_Size(described); i++)
        if (!read_field(PyTuple_GetItem(described, i), &list[decoder->field_count++]))
            return false;
    return true;
}

void leat_py_decoder_deinit(leat_py_decoder *own) {
    for (size_t i = 0; i < own->decoder.field_count; i++)
        PyMem_Free((void *)own->decoder.fields[i].labels);
    PyMem_Free((void *)own->decoder.fields);
}
