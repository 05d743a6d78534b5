/* Devices, their tensors and pins, which leat._devices wraps. A device is passed by its name;
 * tensors and pins are capsules. Drivers may take long, so the GIL is released around them. */
#include "python/native/native.h"

static const char tensor_capsule[] = "leat.tensor", pin_capsule[] = "leat.pin";

static PyObject *none_unless(leat_status status, const leat_error *error) {
    return status == LEAT_OK ? Py_NewRef(Py_None) : leat_py_raise(error);
}

/* ---- Devices ---- */

/* A converter for PyArg_ParseTuple: from a name as bytes, an index, or None. */
static int to_device(PyObject *given, void *device) {
    const char *name = NULL;
    bool is_index = PyLong_Check(given);
    long long index = is_index ? PyLong_AsLongLong(given) : 0;
    if (PyErr_Occurred() || (!is_index && !leat_py_optional_string(given, &name)))
        return false;

    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status =
        is_index ? leat_device_at(index, device, &error) : leat_device_find(name, device, &error);
    PyEval_RestoreThread(thread);
    return status == LEAT_OK || leat_py_raise(&error);
}

static PyObject *find_device(PyObject *Py_UNUSED(module), PyObject *given) {
    leat_device *device;
    if (!to_device(given, &device))
        return NULL;
    return Py_BuildValue("sN", leat_device_name(device),
                         leat_py_string(leat_device_description(device)));
}

static PyObject *device_count(PyObject *Py_UNUSED(module), PyObject *given) {
    const char *backend;
    if (!leat_py_optional_string(given, &backend))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    size_t count = leat_device_count(backend);
    PyEval_RestoreThread(thread);
    return PyLong_FromSize_t(count);
}

static PyObject *act_on(PyObject *given, leat_status (*action)(leat_device *, leat_error *)) {
    leat_device *device;
    if (!to_device(given, &device))
        return NULL;

    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = action(device, &error);
    PyEval_RestoreThread(thread);
    return none_unless(status, &error);
}

static PyObject *set_device(PyObject *Py_UNUSED(module), PyObject *given) {
    return act_on(given, leat_device_set_current);
}

static PyObject *reset_peaks(PyObject *Py_UNUSED(module), PyObject *given) {
    return act_on(given, leat_device_reset_peaks);
}

static PyObject *empty_cache(PyObject *Py_UNUSED(module), PyObject *given) {
    return act_on(given, leat_device_empty_cache);
}

static PyObject *device_memory(PyObject *Py_UNUSED(module), PyObject *arguments) {
    leat_device *device;
    int figure;
    if (!PyArg_ParseTuple(arguments, "O&i", to_device, &device, &figure))
        return NULL;

    size_t bytes;
    leat_error error;
    return leat_device_memory(device, (leat_device_figure)figure, &bytes, &error) == LEAT_OK
               ? PyLong_FromSize_t(bytes)
               : leat_py_raise(&error);
}

/* ---- Tensors, which are plain bytes here ---- */

static leat_status wrap_bytes(const Py_buffer *view, leat_tensor **tensor, leat_error *error) {
    return leat_tensor_wrap(LEAT_UINT8, 1, (int64_t[]){view->len}, view->buf, NULL, NULL, tensor,
                            error);
}

static void release_tensor(PyObject *capsule) {
    leat_tensor_release(PyCapsule_GetPointer(capsule, tensor_capsule));
}

static PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    leat_device *device;
    long long size_bytes;
    if (!PyArg_ParseTuple(arguments, "O&L", to_device, &device, &size_bytes))
        return NULL;

    leat_tensor *tensor;
    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status =
        leat_tensor_create_on(device, LEAT_UINT8, 1, (int64_t[]){size_bytes}, &tensor, &error);
    PyEval_RestoreThread(thread);
    if (status != LEAT_OK)
        return leat_py_raise(&error);

    PyObject *capsule = PyCapsule_New(tensor, tensor_capsule, release_tensor);
    if (!capsule)
        leat_tensor_release(tensor);
    return capsule;
}

static PyObject *transfer(PyObject *arguments, bool is_upload) {
    PyObject *capsule;
    Py_buffer view;
    if (!PyArg_ParseTuple(arguments, is_upload ? "Oy*" : "Ow*", &capsule, &view))
        return NULL;

    leat_tensor *remote = PyCapsule_GetPointer(capsule, tensor_capsule), *local = NULL;
    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = wrap_bytes(&view, &local, &error);
    if (status == LEAT_OK && remote)
        status = is_upload ? leat_tensor_copy(remote, local, &error)
                           : leat_tensor_copy(local, remote, &error);
    leat_tensor_release(local);
    PyEval_RestoreThread(thread);

    PyBuffer_Release(&view);
    return remote ? none_unless(status, &error) : NULL;
}

static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return transfer(arguments, true);
}

static PyObject *download(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return transfer(arguments, false);
}

/* ---- Pins. The capsule's context is the array, which it keeps alive. ---- */

static leat_tensor *borrow_bytes(PyObject *array) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_SIMPLE) != 0)
        return NULL;

    leat_tensor *tensor;
    leat_error error;
    if (wrap_bytes(&view, &tensor, &error) != LEAT_OK)
        leat_py_raise(&error);
    PyBuffer_Release(&view);
    return tensor;
}

static void destroy_pin(PyObject *capsule) {
    leat_pin *held = PyCapsule_GetPointer(capsule, pin_capsule);
    PyThreadState *thread = PyEval_SaveThread();
    leat_pin_destroy(held);
    PyEval_RestoreThread(thread);
    Py_XDECREF(PyCapsule_GetContext(capsule));
}

static PyObject *pin(PyObject *Py_UNUSED(module), PyObject *array) {
    leat_tensor *tensor = borrow_bytes(array);
    if (!tensor)
        return NULL;

    leat_pin *made;
    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = leat_pin_create(tensor, &made, &error);
    leat_tensor_release(tensor);
    PyEval_RestoreThread(thread);
    if (status != LEAT_OK)
        return leat_py_raise(&error);

    PyObject *capsule = PyCapsule_New(made, pin_capsule, destroy_pin);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(array));
    else
        leat_pin_destroy(made);
    return capsule;
}

static PyObject *is_pinned(PyObject *Py_UNUSED(module), PyObject *array) {
    leat_tensor *tensor = borrow_bytes(array);
    PyObject *result = tensor ? PyBool_FromLong(leat_tensor_is_pinned(tensor)) : NULL;
    leat_tensor_release(tensor);
    return result;
}

PyMethodDef leat_py_device_functions[] = {
    {"find_device", find_device, METH_O, NULL},
    {"device_count", device_count, METH_O, NULL},
    {"set_device", set_device, METH_O, NULL},
    {"reset_peaks", reset_peaks, METH_O, NULL},
    {"empty_cache", empty_cache, METH_O, NULL},
    {"device_memory", device_memory, METH_VARARGS, NULL},
    {"allocate", allocate, METH_VARARGS, NULL},
    {"upload", upload, METH_VARARGS, NULL},
    {"download", download, METH_VARARGS, NULL},
    {"pin", pin, METH_O, NULL},
    {"is_pinned", is_pinned, METH_O, NULL},
    {0},
};
