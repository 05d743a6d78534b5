#include "python/native/tables.h"

#include <errno.h>

static const char stream_name[] = "arrow_array_stream";

/* ---- Capsules ---- */

static void destroy_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, stream_name);
    if (stream->release)
        stream->release(stream);
    PyMem_Free(stream);
}

PyObject *leat_py_stream_capsule(struct ArrowArrayStream *stream) {
    struct ArrowArrayStream *moved = PyMem_Malloc(sizeof *moved);
    PyObject *capsule = moved ? PyCapsule_New(moved, stream_name, destroy_stream) : NULL;
    if (!capsule) {
        PyMem_Free(moved);
        stream->release(stream);
        return PyErr_NoMemory();
    }
    *moved = *stream;
    stream->release = NULL;
    return capsule;
}

int leat_py_optional_stream(PyObject *object, void *stream) {
    struct ArrowArrayStream **result = stream;
    *result = object == Py_None ? NULL : PyCapsule_GetPointer(object, stream_name);
    return object == Py_None || *result;
}

/* Both are false with an exception set. */
static bool export_schema(PyObject *object, struct ArrowSchema *schema) {
    PyObject *capsule = PyObject_CallMethod(object, "__arrow_c_schema__", NULL);
    struct ArrowSchema *held = capsule ? PyCapsule_GetPointer(capsule, "arrow_schema") : NULL;
    if (held) {
        *schema = *held;
        held->release = NULL;
    }
    Py_XDECREF(capsule);
    return held != NULL;
}

static bool export_array(PyObject *object, struct ArrowArray *array) {
    PyObject *pair = PyObject_CallMethod(object, "__arrow_c_array__", NULL);
    PyObject *capsule = pair ? PyTuple_GetItem(pair, 1) : NULL;
    struct ArrowArray *held = capsule ? PyCapsule_GetPointer(capsule, "arrow_array") : NULL;
    if (held) {
        *array = *held;
        held->release = NULL;
    }
    Py_XDECREF(pair);
    return held != NULL;
}

/* ---- An iterator of batches as a stream. pyarrow's would put a traceback in each message. ---- */

typedef struct batch_stream {
    PyObject *schema, *batches;
    leat_error failure;
} batch_stream;

static int take_code(batch_stream *state) {
    leat_status status = leat_py_take_exception(&state->failure);
    return status == LEAT_OUT_OF_MEMORY ? ENOMEM : status == LEAT_MALFORMED ? EINVAL : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    batch_stream *state = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    int code = export_schema(state->schema, schema) ? 0 : take_code(state);
    PyGILState_Release(gil);
    return code;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    batch_stream *state = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *batch = PyIter_Next(state->batches);
    array->release = NULL;
    int code = (batch ? export_array(batch, array) : !PyErr_Occurred()) ? 0 : take_code(state);
    Py_XDECREF(batch);
    PyGILState_Release(gil);
    return code;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((batch_stream *)stream->private_data)->failure.message;
}

static void release(struct ArrowArrayStream *stream) {
    batch_stream *state = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF(state->schema);
    Py_DECREF(state->batches);
    PyMem_Free(state);
    PyGILState_Release(gil);
    stream->release = NULL;
}

/* From a schema and a generator of batches that have it. False with an exception set. */
static bool make_stream(PyObject *pair, struct ArrowArrayStream *stream) {
    PyObject *schema, *batches;
    if (!PyArg_ParseTuple(pair, "OO", &schema, &batches))
        return false;
    batch_stream *state = PyMem_Malloc(sizeof *state);
    if (!state)
        return PyErr_NoMemory() != NULL;

    *state = (batch_stream){Py_NewRef(schema), .batches = Py_NewRef(batches)};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, state};
    return true;
}

/* ---- The hook ---- */

/* Drops what a method has given, and lets go of the GIL. */
static leat_status end_call(PyGILState_STATE gil, PyObject *result, bool is_used,
                            leat_error *error) {
    leat_status status = is_used ? LEAT_OK : leat_py_take_exception(error);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return status;
}

static PyObject *path_at(const void *paths, size_t index) {
    return PyBytes_FromString(((const char *const *)paths)[index]);
}

static PyObject *index_at(const void *indices, size_t index) {
    return PyLong_FromSize_t(((const size_t *)indices)[index]);
}

static leat_status prepare(void *files, const char *const *paths, size_t path_count,
                           leat_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(files, "prepare", "(N)", leat_py_tuple(path_count, path_at, paths));
    return end_call(gil, result, result != NULL, error);
}

static leat_status describe(void *files, const char *path, leat_table_facts *facts,
                            leat_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(files, "describe", "y", path), *schema;
    Py_ssize_t row_count = 0, column_count;
    bool is_used =
        result &&
        PyArg_ParseTuple(result, "Ony#", &schema, &row_count, &facts->are_keys, &column_count) &&
        export_schema(schema, &facts->schema);
    facts->row_count = (size_t)row_count;
    return end_call(gil, result, is_used, error);
}

static leat_status read_rows(void *files, const char *path, const size_t *columns,
                             size_t column_count, size_t first_row, struct ArrowArrayStream *rows,
                             leat_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(files, "read", "yNn", path,
                            leat_py_tuple(column_count, index_at, columns), (Py_ssize_t)first_row);
    return end_call(gil, result, result && make_stream(result, rows), error);
}

static leat_status write_rows(void *files, const char *path, leat_table_format format,
                              struct ArrowArrayStream *rows, leat_error *error) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallMethod(files, "write", "yiN", path, (int)format, leat_py_stream_capsule(rows));
    return end_call(gil, result, result != NULL, error);
}

leat_job_tables leat_py_tables(PyObject *files) {
    return (leat_job_tables){
        sizeof(leat_job_tables), prepare, describe, read_rows, write_rows, files};
}
