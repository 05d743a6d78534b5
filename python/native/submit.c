/* Submitted calls. A worker that ends one only puts it on a list, so it never needs the GIL; a
 * thread of leat._futures takes the results from there. */
#include "python/native/native.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

enum {
    STACK_LEVEL = 4, /* a warning is laid at the caller of Model.submit */

    /* Of results whose futures have yet to be set, past which callers wait. It is a stated limit.
     */
    MOST_UNSET_BYTES = 64 << 20,
};

typedef struct submitted {
    struct submitted *next;
    leat_py_model *model;
    PyObject *key;     /* the caller's, which keeps the token alive */
    size_t size_bytes; /* with its outputs */
    leat_status status;
    leat_error error;
    leat_tensor *outputs[];
} submitted;

static _Atomic(submitted *) ended; /* the newest first */
static sem_t news;                 /* posted when the list stops being empty */

/* Of those on the list, and of those that were last taken from it. The second is under the GIL. */
static atomic_size_t unset_bytes;
static size_t taken_bytes;

static void start_afresh(void) {
    ended = NULL;
    unset_bytes = 0;
    taken_bytes = 0;
    sem_init(&news, 0, 0);
}

bool leat_py_submit_init(void) {
    start_afresh();
    if (pthread_atfork(NULL, NULL, start_afresh) == 0)
        return true;
    PyErr_NoMemory();
    return false;
}

static void destroy(submitted *call) {
    for (size_t i = 0; i < leat_model_output_count(call->model->model); i++)
        leat_tensor_release(call->outputs[i]);
    Py_DECREF(call->key);
    Py_DECREF(&call->model->base);
    PyMem_Free(call);
}

/* ---- Starting ---- */

/* On a worker, without the GIL. */
static void end(void *context, leat_status status, const char *message,
                leat_tensor *const *outputs) {
    submitted *call = context;
    call->status =
        status == LEAT_OK ? LEAT_OK : leat_error_set(&call->error, status, "%s", message);
    call->size_bytes = sizeof *call;
    for (size_t i = 0; outputs && i < leat_model_output_count(call->model->model); i++) {
        call->outputs[i] = leat_tensor_retain(outputs[i]);
        call->size_bytes += leat_tensor_size_bytes(outputs[i]);
    }
    unset_bytes += call->size_bytes;

    submitted *older = NULL;
    do
        call->next = older;
    while (!atomic_compare_exchange_weak(&ended, &older, call));
    if (!older)
        sem_post(&news);
}

/* The caller may change its arrays as soon as it has the future, so the model gets copies. */
static leat_status start(submitted *call, const leat_py_inputs *inputs,
                         const leat_model_run_options *options, leat_error *error) {
    leat_bundle *copies;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = leat_py_inputs_copy(inputs, &copies, error);
    if (status == LEAT_OK)
        status = leat_model_submit(call->model->model, leat_bundle_tensors(copies), inputs->count,
                                   options, end, call, error);
    leat_bundle_destroy(copies);
    PyEval_RestoreThread(thread);
    return status;
}

static PyObject *try_start(leat_py_model *model, const leat_py_inputs *inputs,
                           const leat_model_run_options *options, PyObject *key) {
    size_t output_count = leat_model_output_count(model->model);
    submitted *call = PyMem_Calloc(1, sizeof *call + output_count * sizeof *call->outputs);
    if (!call)
        return PyErr_NoMemory();
    call->model = (leat_py_model *)Py_NewRef(&model->base);
    call->key = Py_NewRef(key);

    leat_error error;
    leat_status status = start(call, inputs, options, &error);
    if (status != LEAT_OK)
        destroy(call);
    return status == LEAT_OK || status == LEAT_FULL ? PyBool_FromLong(status == LEAT_OK)
                                                    : leat_py_raise(&error);
}

PyObject *leat_py_try_submit(PyObject *self, PyObject *arguments) {
    leat_py_model *model = (leat_py_model *)self;
    PyObject *dict, *key;
    leat_model_run_options options = {.size = sizeof options};
    leat_py_inputs inputs;
    if (!PyArg_ParseTuple(arguments, "O!O&dO&O", &PyDict_Type, &dict, leat_py_optional_string,
                          &options.mask, &options.timeout_seconds, leat_py_token,
                          &options.cancel_token, &key) ||
        !leat_py_warn(model, STACK_LEVEL) ||
        !leat_py_inputs_init(&inputs, model->model, "input", dict))
        return NULL;

    PyObject *is_taken = try_start(model, &inputs, &options, key);
    leat_py_inputs_deinit(&inputs);
    return is_taken;
}

/* ---- Results ---- */

/* A dict, or the exception that stands in its place. */
static PyObject *outcome_of(const submitted *call) {
    PyObject *outcome = call->status == LEAT_OK
                            ? leat_py_arrays(call->model->output_names, call->outputs)
                            : leat_py_raise(&call->error);
    if (outcome)
        return outcome;

    PyObject *type, *traceback;
    PyErr_Fetch(&type, &outcome, &traceback);
    PyErr_NormalizeException(&type, &outcome, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return outcome;
}

PyObject *leat_py_results_are_behind(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return PyBool_FromLong(unset_bytes > MOST_UNSET_BYTES);
}

PyObject *leat_py_take_results(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    unset_bytes -= taken_bytes;
    taken_bytes = 0;
    PyThreadState *thread = PyEval_SaveThread();
    sem_wait(&news);
    PyEval_RestoreThread(thread);

    PyObject *results = PyList_New(0);
    for (submitted *call = results ? atomic_exchange(&ended, NULL) : NULL, *next; call;
         call = next) {
        PyObject *pair = results ? Py_BuildValue("ON", call->key, outcome_of(call)) : NULL;
        if (!pair || PyList_Append(results, pair) != 0)
            Py_CLEAR(results);
        Py_XDECREF(pair);
        next = call->next;
        taken_bytes += call->size_bytes;
        destroy(call);
    }
    if (results)
        PyList_Reverse(results);
    return results;
}
