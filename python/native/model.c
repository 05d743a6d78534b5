/* leat._native.Model, which leat.Model wraps. */
#include "python/native/native.h"

#include <string.h>

enum {
    STACK_LEVEL = 2 /* a warning is laid at the caller of leat.load or Model.run */
};

typedef struct model_object {
    PyObject base;
    leat_model *model;
    PyObject *output_names;     /* a tuple, made once: they are the keys of every result */
    size_t model_warning_count; /* issued so far */
    size_t pool_warning_count;
} model_object;

static bool warn(const char *message) {
    return PyErr_WarnFormat(leat_py.warning_type, STACK_LEVEL, "%s", message) == 0;
}

/* False if a filter made one an exception. */
static bool issue_new_warnings(model_object *self) {
    while (self->model_warning_count < leat_model_warning_count(self->model))
        if (!warn(leat_model_warning(self->model, self->model_warning_count++)))
            return false;

    const leat_pool *pool = leat_model_pool(self->model);
    while (self->pool_warning_count < leat_pool_warning_count(pool))
        if (!warn(leat_pool_warning(pool, self->pool_warning_count++)))
            return false;
    return true;
}

/* Makes item `index` of a tuple: a new reference, or NULL with an exception set. */
typedef PyObject *item_fn(const void *context, size_t index);

static PyObject *make_tuple(size_t count, item_fn *make_item, const void *context) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = make_item(context, i);
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

/* ---- Loading ---- */

static PyObject *output_name(const void *model, size_t index) {
    return leat_py_string(leat_model_output(model, index)->name);
}

static bool init(model_object *self, PyObject *arguments) {
    self->model = leat_py_load(arguments);
    if (!self->model)
        return false;

    self->output_names = make_tuple(leat_model_output_count(self->model), output_name, self->model);
    return self->output_names && issue_new_warnings(self);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self && !init((model_object *)self, arguments))
        Py_CLEAR(self);
    return self;
}

static void destroy(PyObject *self) {
    model_object *object = (model_object *)self;
    leat_model_destroy(object->model);
    Py_XDECREF(object->output_names);
    leat_py_free_instance(self);
}

/* ---- Running ---- */

static PyObject *name_outputs(const model_object *self, leat_tensor *const *outputs) {
    PyObject *dict = PyDict_New();
    for (Py_ssize_t i = 0; dict && i < PyTuple_Size(self->output_names); i++) {
        PyObject *array = leat_py_array(outputs[i]);
        if (!array || PyDict_SetItem(dict, PyTuple_GetItem(self->output_names, i), array) != 0)
            Py_CLEAR(dict);
        Py_XDECREF(array);
    }
    return dict;
}

static PyObject *compute(model_object *self, const leat_py_inputs *inputs) {
    size_t output_count = leat_model_output_count(self->model);
    leat_tensor **outputs = PyMem_Calloc(output_count, sizeof *outputs);
    if (!outputs)
        return PyErr_NoMemory();

    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status =
        leat_model_run(self->model, inputs->tensors, inputs->count, outputs, NULL, &error);
    PyEval_RestoreThread(thread);

    PyObject *result = status == LEAT_OK ? name_outputs(self, outputs) : leat_py_raise(&error);
    for (size_t i = 0; i < output_count; i++)
        leat_tensor_release(outputs[i]);
    PyMem_Free(outputs);
    return result;
}

static PyObject *run(PyObject *self, PyObject *dict) {
    model_object *object = (model_object *)self;
    leat_py_inputs inputs;
    if (!leat_py_inputs_init(&inputs, object->model, "input", dict))
        return NULL;

    PyObject *result = compute(object, &inputs);
    leat_py_inputs_deinit(&inputs);
    if (result && !issue_new_warnings(object))
        Py_CLEAR(result);
    return result;
}

/* ---- Weights and memory ---- */

static leat_status add_copy(leat_bundle *copies, leat_named_tensor given, leat_error *error) {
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

/* The model keeps its weights, and the caller's arrays may change. Needs no GIL. */
static leat_status set_copies(leat_model *model, const leat_py_inputs *weights, leat_error *error) {
    leat_bundle *copies;
    leat_status status = leat_bundle_create(&copies, error);
    for (size_t i = 0; status == LEAT_OK && i < weights->count; i++)
        status = add_copy(copies, weights->tensors[i], error);
    if (status == LEAT_OK)
        status = leat_model_set_weights(model, leat_bundle_tensors(copies), weights->count, error);
    leat_bundle_destroy(copies);
    return status;
}

static PyObject *set_weights(PyObject *self, PyObject *dict) {
    leat_model *model = ((model_object *)self)->model;
    leat_py_inputs weights;
    if (!leat_py_inputs_init(&weights, model, "weight", dict))
        return NULL;

    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = set_copies(model, &weights, &error);
    PyEval_RestoreThread(thread);

    leat_py_inputs_deinit(&weights);
    return status == LEAT_OK ? Py_NewRef(Py_None) : leat_py_raise(&error);
}

static PyObject *weight_version(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromUnsignedLongLong(leat_model_weight_version(((model_object *)self)->model));
}

static PyObject *trim(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    PyThreadState *thread = PyEval_SaveThread();
    leat_model_trim(((model_object *)self)->model);
    PyEval_RestoreThread(thread);
    return Py_NewRef(Py_None);
}

/* ---- Describing ---- */

static PyObject *describe(leat_model *model, const leat_py_inputs *inputs) {
    char *text;
    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status =
        leat_model_report(model, inputs->tensors, inputs->count, LEAT_REPORT_JSON, &text, &error);
    PyEval_RestoreThread(thread);
    if (status != LEAT_OK)
        return leat_py_raise(&error);

    PyObject *result = PyBytes_FromString(text);
    leat_string_free(text);
    return result;
}

static PyObject *report(PyObject *self, PyObject *dict) {
    leat_model *model = ((model_object *)self)->model;
    leat_py_inputs inputs = {0};
    if (dict != Py_None && !leat_py_inputs_init(&inputs, model, "input", dict))
        return NULL;

    PyObject *result = describe(model, &inputs);
    leat_py_inputs_deinit(&inputs);
    return result;
}

static PyObject *dimension(const void *context, size_t axis) {
    const leat_port *port = context;
    if (port->dims[axis] != LEAT_FREE_DIM)
        return PyLong_FromLongLong(port->dims[axis]);
    return port->dim_names[axis] ? leat_py_string(port->dim_names[axis]) : Py_NewRef(Py_None);
}

static PyObject *describe_port(const leat_port *port) {
    const char *dtype = port->dtype == LEAT_DTYPE_UNKNOWN ? NULL : leat_dtype_name(port->dtype);
    PyObject *shape = port->rank == LEAT_UNKNOWN_RANK
                          ? Py_NewRef(Py_None)
                          : make_tuple((size_t)port->rank, dimension, port);
    return shape ? Py_BuildValue("NzN", leat_py_string(port->name), dtype, shape) : NULL;
}

static PyObject *input_port(const void *model, size_t index) {
    return describe_port(leat_model_input(model, index));
}

static PyObject *output_port(const void *model, size_t index) {
    return describe_port(leat_model_output(model, index));
}

static PyObject *list_inputs(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const leat_model *model = ((model_object *)self)->model;
    return make_tuple(leat_model_input_count(model), input_port, model);
}

static PyObject *list_outputs(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const leat_model *model = ((model_object *)self)->model;
    return make_tuple(leat_model_output_count(model), output_port, model);
}

static PyObject *worker_count(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const leat_model *model = ((model_object *)self)->model;
    return PyLong_FromSize_t(leat_pool_worker_count(leat_model_pool(model)));
}

static PyMethodDef methods[] = {
    {"run", run, METH_O, NULL},
    {"set_weights", set_weights, METH_O, NULL},
    {"weight_version", weight_version, METH_NOARGS, NULL},
    {"trim", trim, METH_NOARGS, NULL},
    {"report", report, METH_O, NULL},
    {"inputs", list_inputs, METH_NOARGS, NULL},
    {"outputs", list_outputs, METH_NOARGS, NULL},
    {"worker_count", worker_count, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, create},
    {Py_tp_dealloc, destroy},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec leat_py_model_spec = {
    .name = "leat._native.Model",
    .basicsize = sizeof(model_object),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = slots,
};
