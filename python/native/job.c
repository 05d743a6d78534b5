/* Model.run_files, and the tokens that stop it. */
#include "python/native/native.h"

static const char token_name[] = "leat.cancel_token";

static void destroy_token(PyObject *capsule) {
    leat_cancel_token_destroy(PyCapsule_GetPointer(capsule, token_name));
}

PyObject *leat_py_cancel_token(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    leat_cancel_token *token;
    leat_error error;
    if (leat_cancel_token_create(&token, &error) != LEAT_OK)
        return leat_py_raise(&error);

    PyObject *capsule = PyCapsule_New(token, token_name, destroy_token);
    if (!capsule)
        leat_cancel_token_destroy(token);
    return capsule;
}

PyObject *leat_py_cancel(PyObject *Py_UNUSED(module), PyObject *token) {
    leat_cancel_token *pointer = PyCapsule_GetPointer(token, token_name);
    if (!pointer)
        return NULL;
    leat_cancel_token_cancel(pointer);
    return Py_NewRef(Py_None);
}

static PyObject *run_job(leat_py_model *model, const leat_job_options *options) {
    leat_job_summary summary = {.size = sizeof summary};
    leat_error error;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = leat_job_run(model->model, options, &summary, &error);
    PyEval_RestoreThread(thread);

    if (status != LEAT_OK)
        return leat_py_raise(&error);
    if (!leat_py_warn(model, 1))
        return NULL;
    return Py_BuildValue("nnnddddi", (Py_ssize_t)summary.record_count,
                         (Py_ssize_t)summary.failed_count, (Py_ssize_t)summary.resumed_count,
                         summary.seconds, summary.read_seconds, summary.compute_seconds,
                         summary.write_seconds, (int)summary.limit);
}

/* `inputs` and `kept` are tuples of bytes. */
static PyObject *run_with_lists(leat_py_model *model, leat_job_options options, PyObject *inputs,
                                PyObject *kept) {
    const char **paths = leat_py_strings(inputs);
    const char **columns = paths ? leat_py_strings(kept) : NULL;
    options.inputs = paths;
    options.input_count = (size_t)PyTuple_Size(inputs);
    options.kept_columns = columns;
    options.kept_column_count = (size_t)PyTuple_Size(kept);

    PyObject *result = columns ? run_job(model, &options) : NULL;
    PyMem_Free(paths);
    PyMem_Free(columns);
    return result;
}

PyObject *leat_py_run_files(PyObject *model, PyObject *arguments) {
    leat_job_options options = {.size = sizeof options};
    PyObject *inputs, *kept, *token;
    int records, keep_going, resume;
    Py_ssize_t max_failures, shard_index, shard_count;
    if (!PyArg_ParseTuple(arguments, "O!ypO&O!pn(nn)pO&dO", &PyTuple_Type, &inputs, &options.output,
                          &records, leat_py_optional_string, &options.mask, &PyTuple_Type, &kept,
                          &keep_going, &max_failures, &shard_index, &shard_count, &resume,
                          leat_py_optional_string, &options.manifest, &options.timeout_seconds,
                          &token))
        return NULL;

    options.records = records;
    options.keep_going = keep_going;
    options.max_failures = (size_t)max_failures;
    options.shard_index = (size_t)shard_index;
    options.shard_count = (size_t)shard_count;
    options.resume = resume;
    options.cancel_token = PyCapsule_GetPointer(token, token_name);
    return options.cancel_token ? run_with_lists((leat_py_model *)model, options, inputs, kept)
                                : NULL;
}
