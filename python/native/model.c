/* leat._native.Model, which leat.Model wraps. */
#include "python/native/columns.h"

enum {
    STACK_LEVEL = 2 /* a warning is laid at the caller of Model.run; leat.load is a frame further */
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
    return self->output_names && leat_py_warn(self, STACK_LEVEL + 1);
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

/* ---- Running ---- */

/* False with a signal handler's exception set. As with Python's own calls, a run that Ctrl-C stops
 * starts again if the handler raises nothing. */
static bool run_interruptibly(leat_model *model, const leat_py_inputs *inputs,
                              leat_model_run_options options, leat_tensor **outputs,
                              leat_status *status, leat_error *error) {
    bool was_interrupted;
    do {
        if (PyErr_CheckSignals() != 0)
            return false;

        options.cancel_token = leat_py_interrupt_arm();
        PyThreadState *thread = PyEval_SaveThread();
        *status = leat_model_run(model, inputs->tensors, inputs->count, outputs, &options, error);
        PyEval_RestoreThread(thread);
        was_interrupted = leat_py_interrupt_disarm(options.cancel_token);
    } while (was_interrupted && *status == LEAT_CANCELLED);
    return true;
}

static PyObject *compute(leat_py_model *self, const leat_py_inputs *inputs,
                         const leat_model_run_options *options) {
    size_t output_count = leat_model_output_count(self->model);
    leat_tensor **outputs = PyMem_Calloc(output_count, sizeof *outputs);
    if (!outputs)
        return PyErr_NoMemory();

    leat_error error;
    leat_status status;
    PyObject *result = NULL;
    if (run_interruptibly(self->model, inputs, *options, outputs, &status, &error))
        result =
            status == LEAT_OK ? leat_py_arrays(self->output_names, outputs) : leat_py_raise(&error);

    for (size_t i = 0; i < output_count; i++)
        leat_tensor_release(outputs[i]);
    PyMem_Free(outputs);
    return result;
}

static PyObject *run_dict(PyObject *self, PyObject *dict, const leat_model_run_options *options) {
    leat_py_model *object = (leat_py_model *)self;
    leat_py_inputs inputs;
    if (!leat_py_inputs_init(&inputs, object->model, "input", dict))
        return NULL;

    PyObject *result = compute(object, &inputs, options);
    leat_py_inputs_deinit(&inputs);
    if (result && !leat_py_warn(object, STACK_LEVEL))
        Py_CLEAR(result);
    return result;
}

static PyObject *run(PyObject *self, PyObject *dict) {
    return run_dict(self, dict, &(leat_model_run_options){.size = sizeof(leat_model_run_options)});
}

static PyObject *run_with(PyObject *self, PyObject *arguments) {
    PyObject *dict;
    leat_model_run_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "O!O&d", &PyDict_Type, &dict, leat_py_optional_string,
                          &options.mask, &options.timeout_seconds))
        return NULL;
    return run_dict(self, dict, &options);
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
    {"run", run, METH_O, NULL},
    {"run_with", run_with, METH_VARARGS, NULL},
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
