/* Tensors in. A buffer that the engine can read as it lies is used in place, and no Python code
 * runs for it. Anything else goes through leat._arrays.prepare_input first. */
#include "python/native/native.h"

#include <string.h>

static leat_dtype sized_dtype(char letter, Py_ssize_t item_bytes) {
    static const struct {
        const char *letters; /* of the struct module */
        leat_dtype dtype;
    } types[] = {
        {"f", LEAT_FLOAT32}, {"lq", LEAT_INT64},  {"il", LEAT_INT32},  {"?", LEAT_BOOL},
        {"d", LEAT_FLOAT64}, {"e", LEAT_FLOAT16}, {"B", LEAT_UINT8},   {"b", LEAT_INT8},
        {"h", LEAT_INT16},   {"H", LEAT_UINT16},  {"IL", LEAT_UINT32}, {"LQ", LEAT_UINT64},
    };
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strchr(types[i].letters, letter) &&
            leat_dtype_size(types[i].dtype) == (size_t)item_bytes)
            return types[i].dtype;
    return LEAT_DTYPE_UNKNOWN;
}

/* NumPy takes any byte but 0 as true, and Pillow's are 255; kernels rely on 1. */
static bool holds_plain_bools(const Py_buffer *view) {
    unsigned char bits = 0;
    for (Py_ssize_t i = 0; i < view->len; i++)
        bits |= ((const unsigned char *)view->buf)[i];
    return bits <= 1;
}

/* LEAT_DTYPE_UNKNOWN unless the elements are plain, dense, aligned and in native byte order. */
static leat_dtype usable_dtype(const Py_buffer *view) {
    const char *format = view->format ? view->format : "B";
    if (*format == '@' || *format == '=' || *format == (PY_LITTLE_ENDIAN ? '<' : '>'))
        format++;
    if (!format[0] || format[1] || view->ndim > LEAT_MAX_RANK || !PyBuffer_IsContiguous(view, 'C'))
        return LEAT_DTYPE_UNKNOWN;

    leat_dtype dtype = sized_dtype(format[0], view->itemsize);
    if (dtype == LEAT_DTYPE_UNKNOWN || view->len == 0)
        return dtype;
    return (uintptr_t)view->buf % (size_t)view->itemsize == 0 ? dtype : LEAT_DTYPE_UNKNOWN;
}

/* Holds `view` only if the result is a known type. Sets no exception. */
static leat_dtype try_view(PyObject *value, int flags, Py_buffer *view) {
    if (!PyObject_CheckBuffer(value))
        return LEAT_DTYPE_UNKNOWN;
    if (PyObject_GetBuffer(value, view, flags) != 0) {
        PyErr_Clear();
        return LEAT_DTYPE_UNKNOWN;
    }

    leat_dtype dtype = usable_dtype(view);
    if (dtype == LEAT_DTYPE_UNKNOWN)
        PyBuffer_Release(view);
    return dtype;
}

/* The same, for elements that will be read. */
static leat_dtype try_borrow(PyObject *value, Py_buffer *view) {
    leat_dtype dtype = try_view(value, PyBUF_RECORDS_RO, view);
    if (dtype != LEAT_BOOL || holds_plain_bools(view))
        return dtype;
    PyBuffer_Release(view);
    return LEAT_DTYPE_UNKNOWN;
}

static bool wrap(const Py_buffer *view, leat_dtype dtype, leat_tensor **tensor) {
    int64_t dims[LEAT_MAX_RANK] = {0};
    for (int axis = 0; axis < view->ndim; axis++)
        dims[axis] = view->shape[axis];

    leat_error error;
    if (leat_tensor_wrap(dtype, view->ndim, dims, view->buf, NULL, NULL, tensor, &error) == LEAT_OK)
        return true;
    leat_py_raise(&error);
    return false;
}

bool leat_py_borrow_target(PyObject *value, Py_buffer *view, leat_tensor **tensor) {
    leat_dtype dtype = try_view(value, PyBUF_RECORDS, view);
    return dtype == LEAT_DTYPE_UNKNOWN || wrap(view, dtype, tensor);
}

static leat_dtype declared_dtype(const leat_model *model, const char *name) {
    const leat_port *port = leat_model_find_input(model, name);
    return port ? port->dtype : LEAT_DTYPE_UNKNOWN;
}

/* `prepared` is a result of prepare_input. */
static bool take_prepared(const char *role, PyObject *prepared, Py_buffer *view,
                          leat_named_tensor *input) {
    PyObject *array = PyTuple_GetItem(prepared, 0), *detail = PyTuple_GetItem(prepared, 1);
    if (PyList_Check(array))
        return leat_py_text_tensor(role, input->name, detail, array, &input->tensor);

    leat_dtype dtype = try_borrow(array, view);
    leat_dtype meant = (leat_dtype)PyLong_AsLong(detail);
    if (dtype != LEAT_DTYPE_UNKNOWN)
        return wrap(view, meant != LEAT_DTYPE_UNKNOWN ? meant : dtype, &input->tensor);

    /* The one fault that prepare_input lets through. */
    leat_error error;
    leat_error_set(&error, LEAT_UNSUPPORTED,
                   "%s \"%s\" has more than %d dimensions, which is the limit", role, input->name,
                   LEAT_MAX_RANK);
    leat_py_raise(&error);
    return false;
}

/* It may hold the view and make the tensor whatever the result. */
static bool convert(const leat_model *model, leat_py_inputs *inputs, size_t index,
                    PyObject *value) {
    leat_named_tensor *input = &inputs->tensors[index];
    Py_buffer *view = &inputs->views[index];
    const char *role = inputs->role;
    leat_dtype declared = declared_dtype(model, input->name);
    if (declared == LEAT_SEQUENCE || declared == LEAT_OPTIONAL)
        return leat_py_container(model, input->name, declared, value, &input->tensor);

    leat_dtype dtype = try_borrow(value, view);
    if (dtype != LEAT_DTYPE_UNKNOWN)
        return wrap(view, dtype, &input->tensor);

    PyObject *prepared =
        PyObject_CallFunction(leat_py.prepare_input, "ssOz", role, input->name, value,
                              declared == LEAT_DTYPE_UNKNOWN ? NULL : leat_dtype_name(declared));
    bool is_taken = prepared && take_prepared(role, prepared, view, input);
    Py_XDECREF(prepared);
    return is_taken;
}

/* Borrowed from `key`; NULL with an exception set. */
static const char *name_of(const char *role, PyObject *key) {
    Py_ssize_t length;
    const char *name = PyUnicode_AsUTF8AndSize(key, &length);
    if (name && strlen(name) == (size_t)length)
        return name;

    PyErr_Clear();
    PyObject *quoted = PyObject_ASCII(key);
    const char *text = quoted ? PyUnicode_AsUTF8AndSize(quoted, NULL) : NULL;
    if (text) {
        leat_error error;
        leat_error_set(&error, LEAT_INVALID_ARGUMENT,
                       "%s cannot be the name of any %s; expected a str of plain text", text, role);
        leat_py_raise(&error);
    }
    Py_XDECREF(quoted);
    return NULL;
}

/* An input may go by its position. */
static const char *name_or_position(const leat_model *model, const char *role, PyObject *key) {
    if (!PyLong_CheckExact(key) || strcmp(role, "input") != 0)
        return name_of(role, key);

    const leat_port *port = leat_model_input(model, PyLong_AsSize_t(key));
    if (port)
        return port->name;

    leat_error error;
    PyErr_Clear();
    leat_error_set(&error, LEAT_INVALID_ARGUMENT,
                   "an input's position is out of range; the model has %zu, counted from 0",
                   leat_model_input_count(model));
    leat_py_raise(&error);
    return NULL;
}

static bool add_input(leat_py_inputs *inputs, const leat_model *model, PyObject *item) {
    leat_named_tensor *input = &inputs->tensors[inputs->count];
    input->name = name_or_position(model, inputs->role, PyTuple_GetItem(item, 0));
    if (!input->name)
        return false;

    return convert(model, inputs, inputs->count++, PyTuple_GetItem(item, 1));
}

static bool add_inputs(leat_py_inputs *inputs, const leat_model *model) {
    Py_ssize_t count = PyList_Size(inputs->items);
    inputs->views = PyMem_Calloc((size_t)count, sizeof *inputs->views);
    inputs->tensors = PyMem_Calloc((size_t)count, sizeof *inputs->tensors);
    if (!inputs->views || !inputs->tensors) {
        PyErr_NoMemory();
        return false;
    }

    for (Py_ssize_t i = 0; i < count; i++)
        if (!add_input(inputs, model, PyList_GetItem(inputs->items, i)))
            return false;
    return true;
}

bool leat_py_inputs_init(leat_py_inputs *inputs, const leat_model *model, const char *role,
                         PyObject *dict) {
    /* A copy, since other threads may change the dict while the GIL is released. */
    *inputs = (leat_py_inputs){.role = role, .items = PyDict_Items(dict)};
    if (inputs->items && add_inputs(inputs, model))
        return true;
    leat_py_inputs_deinit(inputs);
    return false;
}

void leat_py_inputs_deinit(leat_py_inputs *inputs) {
    for (size_t i = 0; i < inputs->count; i++) {
        leat_tensor_release(inputs->tensors[i].tensor);
        PyBuffer_Release(&inputs->views[i]);
    }
    PyMem_Free(inputs->tensors);
    PyMem_Free(inputs->views);
    Py_XDECREF(inputs->items);
}

static leat_status add_copy(leat_bundle *copies, leat_named_tensor given, leat_error *error) {
    if (leat_py_is_object(leat_tensor_dtype(given.tensor))) /* it is a copy already */
        return leat_bundle_add(copies, given.name, given.tensor, error);

    leat_tensor *copy;
    leat_status status =
        leat_tensor_create(leat_tensor_dtype(given.tensor), leat_tensor_rank(given.tensor),
                           leat_tensor_dims(given.tensor), &copy, error);
    if (status != LEAT_OK)
        return status;

    if (leat_tensor_size_bytes(copy) > 0)
        memcpy(leat_tensor_data(copy), leat_tensor_data(given.tensor),
               leat_tensor_size_bytes(copy));
    status = leat_bundle_add(copies, given.name, copy, error);
    leat_tensor_release(copy);
    return status;
}

leat_status leat_py_inputs_copy(const leat_py_inputs *inputs, leat_bundle **copies,
                                leat_error *error) {
    leat_status status = leat_bundle_create(copies, error);
    for (size_t i = 0; status == LEAT_OK && i < inputs->count; i++)
        status = add_copy(*copies, inputs->tensors[i], error);
    return status;
}
