#include "python/native/encoder.h"

static PyObject *text_at(const void *texts, size_t index) {
    return leat_py_string(((const char *const *)texts)[index]);
}

static PyObject *list_of(const char *const *texts, size_t record_count, size_t column_count) {
    PyObject *list = PyList_New((Py_ssize_t)record_count);
    for (size_t i = 0; list && i < record_count; i++) {
        PyObject *record = leat_py_tuple(column_count, text_at, texts + i * column_count);
        if (!record || PyList_SetItem(list, (Py_ssize_t)i, record) != 0)
            Py_CLEAR(list);
    }
    return list;
}

/* `offsets` are int64. Copying the records takes less time than getting the GIL back would. */
static leat_status add_records(const leat_model *model, PyObject *joined, const Py_buffer *offsets,
                               leat_job_records *records, leat_error *error) {
    leat_py_inputs inputs;
    if (!leat_py_inputs_init(&inputs, model, "input", joined))
        return leat_py_take_exception(error);

    size_t offset_count = (size_t)offsets->len / sizeof(int64_t);
    leat_status status =
        leat_job_records_add_joined(records, inputs.tensors, inputs.count, offsets->buf,
                                    offset_count - (offset_count > 0), error);
    leat_py_inputs_deinit(&inputs);
    return status;
}

static leat_status encode(void *context, const char *const *texts, size_t record_count,
                          leat_job_records *records, leat_error *error) {
    const leat_py_encoder *own = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *given = list_of(texts, record_count, own->encoder.column_count);
    PyObject *made = given ? PyObject_CallFunctionObjArgs(own->encode, given, NULL) : NULL;

    PyObject *joined;
    Py_buffer offsets = {0};
    leat_status status = made && PyArg_ParseTuple(made, "O!y*", &PyDict_Type, &joined, &offsets)
                             ? add_records(own->model, joined, &offsets, records, error)
                             : leat_py_take_exception(error);
    PyBuffer_Release(&offsets);
    Py_XDECREF(given);
    Py_XDECREF(made);
    PyGILState_Release(gil);
    return status;
}

bool leat_py_encoder_init(leat_py_encoder *own, const leat_model *model, PyObject *fields) {
    own->model = model;
    leat_job_encoder *encoder = &own->encoder;
    *encoder = (leat_job_encoder){.size = sizeof *encoder, .encode = encode, .context = own};

    PyObject *columns, *files;
    int takes_lines;
    if (!PyArg_ParseTuple(fields, "O!pyO!O", &PyTuple_Type, &columns, &takes_lines,
                          &encoder->settings, &PyTuple_Type, &files, &own->encode))
        return false;
    encoder->takes_lines = takes_lines;
    encoder->column_count = (size_t)PyTuple_Size(columns);
    encoder->columns = leat_py_strings(columns);
    encoder->file_count = (size_t)PyTuple_Size(files);
    encoder->files = encoder->columns ? leat_py_strings(files) : NULL;
    return encoder->files != NULL;
}

void leat_py_encoder_deinit(leat_py_encoder *own) {
    PyMem_Free((void *)own->encoder.columns);
    PyMem_Free((void *)own->encoder.files);
}
