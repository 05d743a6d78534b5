#include "python/native/hooks.h"

/* Clears the exception that is set, and makes it the error. */
static leat_status take_exception(leat_error *error) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    PyErr_NormalizeException(&type, &exception, &traceback);

    int status = LEAT_FAILED;
    const char *message = "an exception was raised, and could not be described";
    PyObject *failure = PyObject_CallFunctionObjArgs(leat_py.failure_for, exception, NULL);
    if (!failure || !PyArg_ParseTuple(failure, "iy", &status, &message))
        PyErr_Clear();
    leat_error_set(error, (leat_status)status, "%s", message);

    Py_XDECREF(failure);
    Py_XDECREF(type);
    Py_XDECREF(exception);
    Py_XDECREF(traceback);
    return (leat_status)status;
}

/* ---- The encoder ---- */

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
        return take_exception(error);

    size_t offset_count = (size_t)offsets->len / sizeof(int64_t);
    leat_status status =
        leat_job_records_add_joined(records, inputs.tensors, inputs.count, offsets->buf,
                                    offset_count - (offset_count > 0), error);
    leat_py_inputs_deinit(&inputs);
    return status;
}

static leat_status encode(void *context, const char *const *texts, size_t record_count,
                          leat_job_records *records, leat_error *error) {
    const leat_py_hooks *hooks = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *given = list_of(texts, record_count, hooks->encoder.column_count);
    PyObject *made = given ? PyObject_CallFunctionObjArgs(hooks->encode, given, NULL) : NULL;

    PyObject *joined;
    Py_buffer offsets = {0};
    leat_status status = made && PyArg_ParseTuple(made, "O!y*", &PyDict_Type, &joined, &offsets)
                             ? add_records(hooks->model, joined, &offsets, records, error)
                             : take_exception(error);
    PyBuffer_Release(&offsets);
    Py_XDECREF(given);
    Py_XDECREF(made);
    PyGILState_Release(gil);
    return status;
}

static bool read_encoder(leat_py_hooks *hooks, PyObject *fields) {
    leat_job_encoder *encoder = &hooks->encoder;
    *encoder = (leat_job_encoder){.size = sizeof *encoder, .encode = encode, .context = hooks};

    PyObject *columns, *files;
    int takes_lines;
    if (!PyArg_ParseTuple(fields, "O!pyO!O", &PyTuple_Type, &columns, &takes_lines,
                          &encoder->settings, &PyTuple_Type, &files, &hooks->encode))
        return false;
    encoder->takes_lines = takes_lines;
    encoder->column_count = (size_t)PyTuple_Size(columns);
    encoder->columns = leat_py_strings(columns);
    encoder->file_count = (size_t)PyTuple_Size(files);
    encoder->files = encoder->columns ? leat_py_strings(files) : NULL;
    return encoder->files != NULL;
}

/* ---- The converter ---- */

static leat_status open_file(void *context, const char *path, leat_error *error) {
    leat_py_hooks *hooks = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *pieces = PyObject_CallFunction(hooks->convert, "y", path);
    hooks->pieces = pieces ? PyObject_GetIter(pieces) : NULL;
    leat_status status = hooks->pieces ? LEAT_OK : take_exception(error);
    Py_XDECREF(pieces);
    PyGILState_Release(gil);
    return status;
}

static leat_status read_piece(void *context, const char **text, size_t *size_bytes,
                              double *share_done, leat_error *error) {
    leat_py_hooks *hooks = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(hooks->piece);
    hooks->piece = PyIter_Next(hooks->pieces);

    Py_ssize_t size = 0;
    *share_done = 1;
    bool is_read = hooks->piece ? PyArg_ParseTuple(hooks->piece, "y#d", text, &size, share_done)
                                : !PyErr_Occurred();
    *size_bytes = (size_t)size;

    leat_status status = is_read ? LEAT_OK : take_exception(error);
    PyGILState_Release(gil);
    return status;
}

static void close_file(void *context) {
    leat_py_hooks *hooks = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_CLEAR(hooks->piece);
    Py_CLEAR(hooks->pieces);
    PyGILState_Release(gil);
}

static bool read_converter(leat_py_hooks *hooks, PyObject *fields) {
    hooks->converter = (leat_job_converter){
        .size = sizeof hooks->converter,
        .open = open_file,
        .close = close_file,
        .read = read_piece,
        .context = hooks,
    };
    return PyArg_ParseTuple(fields, "yO", &hooks->converter.extension, &hooks->convert);
}

/* ---- The display ---- */

/* A job does not fail for want of somewhere to show its progress. */
static void show(void *display, const char *text) {
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(PyObject_CallFunction(display, "N", leat_py_string(text)));
    PyErr_Clear();
    PyGILState_Release(gil);
}

/* ---- All three ---- */

bool leat_py_hooks_init(leat_py_hooks *hooks, const leat_model *model, PyObject *encoder,
                        PyObject *converter, PyObject *display, leat_job_options *options) {
    *hooks = (leat_py_hooks){.model = model};
    options->encoder = encoder == Py_None ? NULL : &hooks->encoder;
    options->converter = converter == Py_None ? NULL : &hooks->converter;
    options->display = display == Py_None ? NULL : show;
    options->display_context = display;
    return (!options->encoder || read_encoder(hooks, encoder)) &&
           (!options->converter || read_converter(hooks, converter));
}

void leat_py_hooks_deinit(leat_py_hooks *hooks) {
    PyMem_Free((void *)hooks->encoder.columns);
    PyMem_Free((void *)hooks->encoder.files);
}
