/* leat._native.Model, which leat.Model wraps. */
#include "python/native/columns.h"

enum {
    STACK_LEVEL = 3 /* a warning is laid at the caller of leat.load */
};

static bool warn(const char *message, int level) {
    return PyErr_WarnFormat(leat_py.warning_type, level, "%s", message) == 0;
}

bool leat_py_warn(leat_py_model *self, int level) {
    while (self->model_warning_count < leat_model_warning_count(self->model))
        if (!warn(leat_model_warning(self->model, self->model_warning_count++), level))
            return false;

    const leat_pool *pool = leat_model_pool(self->model);
    while (self->pool_warning_count < leat_pool_warning_count(pool))
        if (!warn(leat_pool_warning(pool, self->pool_warning_count++), level))
            return false;
    return true;
}

/* ---- Loading ---- */

static PyObject *output_name(const void *model, size_t index) {
    return leat_py_string(leat_model_output(model, index)->name);
}

static bool init(leat_py_model *self, PyObject *arguments) {
    self->model = leat_py_load(arguments);
    if (!self->model)
        return false;

    self->output_names =
        leat_py_tuple(leat_model_output_count(self->model), output_name, self->model);
    return self->output_names && leat_py_warn(self, STACK_LEVEL);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self && !init((leat_py_model *)self, arguments))
        Py_CLEAR(self);
    return self;
}

static void destroy(PyObject *self) {
    leat_py_model *object = (leat_py_model *)self;
    leat_model_destroy(object->model);
    Py_XDECREF(object->output_names);
    leat_py_free_instance(self);
}

/* ---- Weights and memory ---- */

static PyObject *named_array(const void *bundle, size_t index) {
    const leat_named_tensor *named = &leat_bundle_tensors(bundle)[index];
    return Py_BuildValue("NN", leat_py_string(named->name), leat_py_array(named->tensor));
}

/* The model keeps its weights, and the caller's arrays may change: so it is given copies. */
static PyObject *set_weights(PyObject *self, PyObject *dict) {
    leat_model *model = ((leat_py_model *)self)->model;
    leat_py_inputs weights;
    if (!leat_py_inputs_init(&weights, model, "weight", dict))
        return NULL;

    leat_error error;
    leat_bundle *copies;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = leat_py_inputs_copy(&weights, &copies, &error);
    if (status == LEAT_OK)
        status = leat_model_set_weights(model, leat_bundle_tensors(copies), weights.count, &error);
    PyEval_RestoreThread(thread);

    PyObject *result = status == LEAT_OK ? leat_py_tuple(weights.count, named_array, copies)
                                         : leat_py_raise(&error);
    leat_bundle_destroy(copies);
    leat_py_inputs_deinit(&weights);
    return result;
}

static PyObject *weight_version(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromUnsignedLongLong(leat_model_weight_version(((leat_py_model *)self)->model));
}

static PyObject *digest(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    uint64_t hash;
    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = leat_model_digest(((leat_py_model *)self)->model, &hash, &error);
    PyEval_RestoreThread(thread);
    return status == LEAT_OK ? PyLong_FromUnsignedLongLong(hash) : leat_py_raise(&error);
}

static PyObject *trim(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    PyThreadState *thread = PyEval_SaveThread();
    leat_model_trim(((leat_py_model *)self)->model);
    PyEval_RestoreThread(thread);
    return Py_NewRef(Py_None);
}

static PyObject *save_pack(leat_model *model, const char *path, const leat_py_columns *columns) {
    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status =
        leat_model_pack_with_columns(model, path, columns->items, columns->count, &error);
    PyEval_RestoreThread(thread);
    return status == LEAT_OK ? Py_NewRef(Py_None) : leat_py_raise(&error);
}

static PyObject *pack(PyObject *self, PyObject *arguments) {
    const char *path;
    PyObject *pairs;
    if (!PyArg_ParseTuple(arguments, "yO!", &path, &PyTuple_Type, &pairs))
        return NULL;

    leat_py_columns columns;
    PyObject *result = leat_py_columns_init(&columns, pairs)
                           ? save_pack(((leat_py_model *)self)->model, path, &columns)
                           : NULL;
    leat_py_columns_deinit(&columns);
    return result;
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
    leat_model *model = ((leat_py_model *)self)->model;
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

static PyObject *label(const void *context, size_t index) {
    const leat_array *labels = context;
    if (labels->dtype == LEAT_STRING)
        return leat_py_string(((const char *const *)labels->data)[index]);
    return PyLong_FromLongLong(((const int64_t *)labels->data)[index]);
}

static PyObject *describe_port(const leat_port *port, const leat_array *labels) {
    const char *dtype = port->dtype == LEAT_DTYPE_UNKNOWN ? NULL : leat_dtype_name(port->dtype);
    PyObject *shape = port->rank == LEAT_UNKNOWN_RANK
                          ? Py_NewRef(Py_None)
                          : leat_py_tuple((size_t)port->rank, dimension, port);
    if (!shape)
        return NULL;
    return Py_BuildValue("NzNN", leat_py_string(port->name), dtype, shape,
                         labels ? leat_py_tuple(labels->count, label, labels) : Py_NewRef(Py_None));
}

static PyObject *input_port(const void *model, size_t index) {
    leat_columns columns = leat_model_input_columns(model, index);
    leat_array names = {(void *)columns.names, columns.name_count, .dtype = LEAT_STRING};
    return describe_port(leat_model_input(model, index), names.count > 0 ? &names : NULL);
}

static PyObject *output_port(const void *model, size_t index) {
    return describe_port(leat_model_output(model, index), leat_model_output_labels(model, index));
}

static PyObject *list_inputs(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const leat_model *model = ((leat_py_model *)self)->model;
    return leat_py_tuple(leat_model_input_count(model), input_port, model);
}

static PyObject *list_outputs(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const leat_model *model = ((leat_py_model *)self)->model;
    return leat_py_tuple(leat_model_output_count(model), output_port, model);
}

static PyObject *worker_count(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const leat_model *model = ((leat_py_model *)self)->model;
    return PyLong_FromSize_t(leat_pool_worker_count(leat_model_pool(model)));
}

static PyObject *precision(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyUnicode_FromString(
        leat_precision_name(leat_model_precision(((leat_py_model *)self)->model)));
}

static PyMethodDef methods[] = {
    {"run", leat_py_run, METH_O, NULL},
    {"run_with", leat_py_run_with, METH_VARARGS, NULL},
    {"run_chosen", leat_py_run_chosen, METH_VARARGS, NULL},
    {"try_submit", leat_py_try_submit, METH_VARARGS, NULL},
    {"map", leat_py_map, METH_VARARGS, NULL},
    {"run_files", leat_py_run_files, METH_VARARGS, NULL},
    {"set_weights", set_weights, METH_O, NULL},
    {"weight_version", weight_version, METH_NOARGS, NULL},
    {"digest", digest, METH_NOARGS, NULL},
    {"trim", trim, METH_NOARGS, NULL},
    {"pack", pack, METH_VARARGS, NULL},
    {"report", report, METH_O, NULL},
    {"inputs", list_inputs, METH_NOARGS, NULL},
    {"outputs", list_outputs, METH_NOARGS, NULL},
    {"metadata", leat_py_metadata, METH_NOARGS, NULL},
    {"precision", precision, METH_NOARGS, NULL},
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
    .basicsize = sizeof(leat_py_model),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = slots,
};
