/* Tensors out: an object that holds a tensor, and lends its elements to NumPy as a buffer. */
#include "python/native/native.h"

typedef struct tensor_object {
    PyObject base;
    leat_tensor *tensor;
    Py_ssize_t shape[LEAT_MAX_RANK];
    Py_ssize_t strides[LEAT_MAX_RANK];
} tensor_object;

/* As the struct module spells them. NumPy's int64 is C's long wherever that has 64 bits. */
static const char *const formats[] = {
    [LEAT_BOOL] = "?",
    [LEAT_INT8] = "b",
    [LEAT_UINT8] = "B",
    [LEAT_INT16] = "h",
    [LEAT_UINT16] = "H",
    [LEAT_INT32] = "i",
    [LEAT_UINT32] = "I",
    [LEAT_INT64] = sizeof(long) == sizeof(int64_t) ? "l" : "q",
    [LEAT_UINT64] = sizeof(long) == sizeof(int64_t) ? "L" : "Q",
    [LEAT_FLOAT16] = "e",
    [LEAT_FLOAT32] = "f",
    [LEAT_FLOAT64] = "d",

    /* These have no letters, and are lent as their bits. */
    [LEAT_BFLOAT16] = "H",
    [LEAT_UINT4] = "B",
    [LEAT_INT4] = "B",
};

static bool asks_for(int flags, int request) {
    return (flags & request) == request;
}

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    tensor_object *object = (tensor_object *)self;
    const leat_tensor *tensor = object->tensor;
    if (asks_for(flags, PyBUF_F_CONTIGUOUS) && leat_tensor_rank(tensor) > 1) {
        view->obj = NULL;
        PyErr_SetString(PyExc_BufferError, "a tensor is row-major");
        return -1;
    }

    leat_dtype dtype = leat_tensor_dtype(tensor);
    bool has_axes = leat_tensor_rank(tensor) > 0; /* a scalar's shape and strides must be NULL */
    *view = (Py_buffer){
        .obj = Py_NewRef(self),
        .buf = leat_tensor_data(tensor),
        .len = (Py_ssize_t)leat_tensor_size_bytes(tensor),
        .itemsize = (Py_ssize_t)leat_dtype_size(dtype),
        .format = asks_for(flags, PyBUF_FORMAT) ? (char *)formats[dtype] : NULL,
        .ndim = asks_for(flags, PyBUF_ND) ? leat_tensor_rank(tensor) : 1,
        .shape = has_axes && asks_for(flags, PyBUF_ND) ? object->shape : NULL,
        .strides = has_axes && asks_for(flags, PyBUF_STRIDES) ? object->strides : NULL,
    };
    return 0;
}

static void destroy(PyObject *self) {
    leat_tensor_release(((tensor_object *)self)->tensor);
    leat_py_free_instance(self);
}

static PyObject *create(leat_tensor *tensor) {
    tensor_object *object = PyObject_New(tensor_object, (PyTypeObject *)leat_py.tensor_type);
    if (!object)
        return NULL;

    object->tensor = leat_tensor_retain(tensor);
    Py_ssize_t stride = (Py_ssize_t)leat_dtype_size(leat_tensor_dtype(tensor));
    for (int axis = leat_tensor_rank(tensor) - 1; axis >= 0; axis--) {
        object->shape[axis] = (Py_ssize_t)leat_tensor_dims(tensor)[axis];
        object->strides[axis] = stride;
        stride *= object->shape[axis];
    }
    return &object->base;
}

PyObject *leat_py_array(leat_tensor *tensor) {
    if (leat_py_is_object(leat_tensor_dtype(tensor)))
        return leat_py_object(tensor);

    PyObject *object = create(tensor);
    if (!object)
        return NULL;

    leat_dtype dtype = leat_tensor_dtype(tensor);
    bool is_bits = dtype == LEAT_BFLOAT16 || dtype == LEAT_UINT4 || dtype == LEAT_INT4;
    PyObject *array =
        is_bits ? PyObject_CallFunction(leat_py.from_bits, "Os", object, leat_dtype_name(dtype))
                : PyObject_CallFunctionObjArgs(leat_py.asarray, object, NULL);
    Py_DECREF(object);
    return array;
}

PyObject *leat_py_arrays(PyObject *names, leat_tensor *const *tensors) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < PyTuple_Size(names); i++) {
        PyObject *array = leat_py_array(tensors[i]);
        if (!array || PyDict_SetItem(dict, PyTuple_GetItem(names, i), array) != 0)
            Py_CLEAR(dict);
        Py_XDECREF(array);
    }
    return dict;
}

static PyType_Slot slots[] = {
    {Py_tp_dealloc, destroy},
    {Py_bf_getbuffer, get_buffer},
    {0},
};

PyType_Spec leat_py_tensor_spec = {
    .name = "leat._native.Tensor",
    .basicsize = sizeof(tensor_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
