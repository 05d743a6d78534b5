/* The `leat` command, with leat._command as its host. */
#include "python/native/encoder.h"
#include "python/native/tables.h"

#include "cli/host.h"

#include <string.h>

typedef struct python_host {
    cli_host functions;
    PyObject *object;
    PyObject *results; /* a list of all that it has given, which the command borrows from */
    leat_py_encoder encoder;
    leat_job_tables tables;
} python_host;

static python_host *host_of(const cli_request *request) {
    return (python_host *)request->host;
}

/* It takes the result of a call, and lends it back; NULL with an exception set. */
static PyObject *hold(python_host *host, PyObject *result) {
    bool is_held = result && PyList_Append(host->results, result) == 0;
    Py_XDECREF(result);
    return is_held ? result : NULL;
}

static leat_status end_call(PyGILState_STATE gil, bool has_succeeded, leat_error *error) {
    leat_status status = has_succeeded ? LEAT_OK : leat_py_take_exception(error);
    PyGILState_Release(gil);
    return status;
}

/* As sys.argv would have it. */
static PyObject *word_or_none(const char *word) {
    return word ? PyUnicode_DecodeFSDefault(word) : Py_NewRef(Py_None);
}

static PyObject *choice_or_none(bool is_chosen, bool is_refused) {
    return is_chosen || is_refused ? PyBool_FromLong(is_chosen) : Py_NewRef(Py_None);
}

static leat_status find_model(const cli_request *request, const char **path, leat_error *error) {
    python_host *host = host_of(request);
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *found = hold(host, PyObject_CallMethod(host->object, "find_model", "NNN",
                                                     word_or_none(request->model_path),
                                                     word_or_none(request->file),
                                                     word_or_none(request->revision)));
    *path = found ? PyBytes_AsString(found) : NULL;
    leat_status status =
        *path ? leat_py_export_for(&request->model, error) : leat_py_take_exception(error);
    PyGILState_Release(gil);
    return status;
}

static PyObject *count_or_none(size_t count) {
    return count > 0 ? PyLong_FromSize_t(count) : Py_NewRef(Py_None);
}

static PyObject *word_at(const void *words, size_t index) {
    return word_or_none(((const char *const *)words)[index]);
}

/* The flags, by the names of the arguments that they stand for; None where one is not given. */
static PyObject *describe_flags(const cli_request *request) {
    const leat_job_model_options *model = &request->model;
    const struct {
        const char *name;
        PyObject *value;
    } flags[] = {
        {"onnx", word_or_none(request->file)},
        {"revision", word_or_none(request->revision)},
        {"threads", count_or_none(model->threads)},
        {"memory", count_or_none(model->memory_bytes)},
        {"precision", word_or_none(leat_precision_name(model->precision))},
        {"max_length", count_or_none(request->max_length)},
        {"stride", count_or_none(request->stride)},
        {"prompt", word_or_none(request->prompt)},
        {"prompt_name", word_or_none(request->prompt_name)},
        {"pooling", count_or_none(model->pooling)},
        {"dimensions", count_or_none(model->dimensions)},
        {"normalize", choice_or_none(model->normalize, request->no_normalize)},
        {"softmax", choice_or_none(model->softmax, false)},
        {"sigmoid", choice_or_none(model->sigmoid, request->no_sigmoid)},
        {"top_k", count_or_none(model->top_k)},
        {"images", choice_or_none(request->has_images, request->has_texts)},
        {"column", word_or_none(request->column)},
        {"query", word_or_none(request->query)},
        {"query_column", word_or_none(request->query_column)},
    };

    PyObject *dict = PyDict_New();
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (dict && (!flags[i].value || PyDict_SetItemString(dict, flags[i].name, flags[i].value)))
            Py_CLEAR(dict);
        Py_XDECREF(flags[i].value);
    }
    return dict;
}

static leat_status load_task(const cli_request *request, cli_task *task, leat_error *error) {
    python_host *host = host_of(request);
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *inputs = leat_py_tuple(request->job.input_count, word_at, request->job.inputs);
    PyObject *made =
        hold(host, PyObject_CallMethod(host->object, "load_task", "sNNN", request->verb,
                                       word_or_none(request->model_path), inputs,
                                       describe_flags(request)));

    PyObject *model, *encoder;
    bool is_loaded = made && PyArg_ParseTuple(made, "OOy", &model, &encoder, &task->settings);
    task->model = is_loaded ? ((leat_py_model *)model)->model : NULL;
    is_loaded = is_loaded && leat_py_encoder_init(&host->encoder, task->model, encoder);
    task->encoder = &host->encoder.encoder;
    task->decoder = leat_py_decoder_of(&host->encoder);
    task->output_name = host->encoder.output_name;
    return end_call(gil, is_loaded, error);
}

static leat_status find_tables(const cli_request *request, const leat_model *model,
                               const leat_job_tables **tables, leat_error *error) {
    python_host *host = host_of(request);
    Py_ssize_t worker_count = (Py_ssize_t)leat_pool_worker_count(leat_model_pool(model));
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *files =
        hold(host, PyObject_CallMethod(host->object, "find_tables", "n", worker_count));
    host->tables = leat_py_tables(files);
    *tables = &host->tables;
    return end_call(gil, files != NULL, error);
}

static PyObject *run_command_line(char **words, PyObject *object) {
    python_host host = {{find_model, load_task, find_tables}, object, .results = PyList_New(0)};
    if (!host.results)
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    exit_status status = cli_main(words, &host.functions);
    PyEval_RestoreThread(thread);
    leat_py_encoder_deinit(&host.encoder);
    Py_DECREF(host.results);
    return PyLong_FromLong(status);
}

PyObject *leat_py_main(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *line, *object;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyByteArray_Type, &line, &object))
        return NULL;

    char *start = PyByteArray_AsString(line), *end = start + PyByteArray_Size(line);
    char **words = PyMem_Calloc((size_t)(end - start) + 1, sizeof *words);
    if (!words)
        return PyErr_NoMemory();
    for (char **word = words; start < end; start += strlen(start) + 1)
        *word++ = start;

    PyObject *status = run_command_line(words, object);
    PyMem_Free(words);
    return status;
}
