/* The methods of leat._native.Model that run it and wait. */
#include "python/native/native.h"

enum {
    STACK_LEVEL = 2 /* a warning is laid at the caller of Model.run */
};

/* What a caller asks for, and then what its run holds. All the objects are borrowed. */
typedef struct run_call {
    leat_py_model *model;
    leat_model_run_options options;
    leat_cancel_token *token; /* or NULL */
    PyObject *positions;      /* a tuple, of the outputs to list; or NULL for a dict of all */
    PyObject *targets;        /* a tuple with an item for each position; or NULL */

    leat_py_inputs inputs;
    size_t output_count;
    leat_tensor **outputs, **into; /* by output */
    Py_buffer *views;              /* of the targets, by output; or NULL */
} run_call;

/* False with an exception set. */
static bool find_output(const run_call *call, Py_ssize_t place, size_t *output) {
    *output = PyLong_AsSize_t(PyTuple_GetItem(call->positions, place));
    if (*output < call->output_count)
        return true;
    PyErr_SetString(PyExc_IndexError, "an output's position is out of range");
    return false;
}

/* ---- Targets ---- */

static bool overlaps_any(const Py_buffer *view, const Py_buffer *others, size_t count) {
    uintptr_t begin = (uintptr_t)view->buf, end = begin + (size_t)view->len;
    for (const Py_buffer *other = others; other < others + count; other++)
        if (other != view && other->obj && (uintptr_t)other->buf < end &&
            begin < (uintptr_t)other->buf + (size_t)other->len)
            return true;
    return false;
}

/* The engine writes only into memory that it does not read, and that no other output has. */
static bool take_target(run_call *call, size_t output, PyObject *target) {
    Py_buffer *view = &call->views[output];
    if (call->into[output])
        return true;
    if (!leat_py_borrow_target(target, view, &call->into[output]))
        return false;

    if (call->into[output] && (overlaps_any(view, call->inputs.views, call->inputs.count) ||
                               overlaps_any(view, call->views, call->output_count))) {
        leat_tensor_release(call->into[output]);
        call->into[output] = NULL;
        PyBuffer_Release(view);
    }
    return true;
}

static bool take_targets(run_call *call) {
    call->into = PyMem_Calloc(call->output_count, sizeof *call->into);
    call->views = PyMem_Calloc(call->output_count, sizeof *call->views);
    if (!call->into || !call->views) {
        PyErr_NoMemory();
        return false;
    }

    call->options.into = call->into;
    for (Py_ssize_t i = 0; i < PyTuple_Size(call->positions); i++) {
        size_t output;
        PyObject *target = PyTuple_GetItem(call->targets, i);
        if (!target || !find_output(call, i, &output) || !take_target(call, output, target))
            return false;
    }
    return true;
}

/* ---- Running ---- */

/* False with an exception set. As with Python's own calls, a run that Ctrl-C stops starts again if
 * the handler raises nothing; but the caller's own token stays cancelled. */
static bool run_interruptibly(run_call *call) {
    leat_error error;
    leat_status status;
    bool was_interrupted;
    do {
        if (PyErr_CheckSignals() != 0)
            return false;

        const leat_cancel_token *armed = leat_py_interrupt_arm(call->token);
        call->options.cancel_token = armed ? armed : call->token;
        PyThreadState *thread = PyEval_SaveThread();
        status = leat_model_run(call->model->model, call->inputs.tensors, call->inputs.count,
                                call->outputs, &call->options, &error);
        PyEval_RestoreThread(thread);
        was_interrupted = leat_py_interrupt_disarm(armed);
    } while (was_interrupted && status == LEAT_CANCELLED);

    if (status != LEAT_OK)
        leat_py_raise(&error);
    return status == LEAT_OK;
}

static PyObject *chosen_output(const run_call *call, Py_ssize_t place) {
    size_t output;
    if (!find_output(call, place, &output))
        return NULL;
    bool is_in_target = call->into && call->into[output];
    return is_in_target ? Py_NewRef(call->views[output].obj) : leat_py_array(call->outputs[output]);
}

static PyObject *list_chosen(const run_call *call) {
    Py_ssize_t count = PyTuple_Size(call->positions);
    PyObject *list = PyList_New(count);
    for (Py_ssize_t i = 0; list && i < count; i++) {
        PyObject *output = chosen_output(call, i);
        if (!output || PyList_SetItem(list, i, output) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *compute(run_call *call) {
    call->output_count = leat_model_output_count(call->model->model);
    call->outputs = PyMem_Calloc(call->output_count, sizeof *call->outputs);
    if (!call->outputs)
        return PyErr_NoMemory();

    if ((call->targets && !take_targets(call)) || !run_interruptibly(call))
        return NULL;
    return call->positions ? list_chosen(call)
                           : leat_py_arrays(call->model->output_names, call->outputs);
}

static void deinit(run_call *call) {
    for (size_t i = 0; call->outputs && i < call->output_count; i++)
        leat_tensor_release(call->outputs[i]);
    for (size_t i = 0; call->options.into && i < call->output_count; i++) {
        leat_tensor_release(call->into[i]);
        PyBuffer_Release(&call->views[i]);
    }
    PyMem_Free(call->outputs);
    PyMem_Free(call->into);
    PyMem_Free(call->views);
    leat_py_inputs_deinit(&call->inputs);
}

static PyObject *run(PyObject *self, PyObject *dict, run_call *call) {
    call->model = (leat_py_model *)self;
    call->options.size = sizeof call->options;
    if (!leat_py_inputs_init(&call->inputs, call->model->model, "input", dict))
        return NULL;

    PyObject *result = compute(call);
    deinit(call);
    if (result && !leat_py_warn(call->model, STACK_LEVEL))
        Py_CLEAR(result);
    return result;
}

PyObject *leat_py_run(PyObject *self, PyObject *dict) {
    return run(self, dict, &(run_call){0});
}

PyObject *leat_py_run_with(PyObject *self, PyObject *arguments) {
    PyObject *dict;
    run_call call = {0};
    if (!PyArg_ParseTuple(arguments, "O!O&d", &PyDict_Type, &dict, leat_py_optional_string,
                          &call.options.mask, &call.options.timeout_seconds))
        return NULL;
    return run(self, dict, &call);
}

PyObject *leat_py_run_chosen(PyObject *self, PyObject *arguments) {
    PyObject *dict, *targets, *token;
    run_call call = {0};
    if (!PyArg_ParseTuple(arguments, "O!O!OO", &PyDict_Type, &dict, &PyTuple_Type, &call.positions,
                          &targets, &token) ||
        (token != Py_None && !leat_py_token(token, &call.token)))
        return NULL;

    call.targets = targets == Py_None ? NULL : targets;
    return run(self, dict, &call);
}
