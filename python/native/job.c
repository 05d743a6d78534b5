/* Jobs, and the tokens that stop them. */
#include "python/native/columns.h"
#include "python/native/encoder.h"
#include "python/native/tables.h"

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

int leat_py_token(PyObject *object, void *token) {
    const leat_cancel_token **result = token;
    *result = PyCapsule_GetPointer(object, token_name);
    return *result != NULL;
}

PyObject *leat_py_cancel(PyObject *Py_UNUSED(module), PyObject *token) {
    leat_cancel_token *pointer = PyCapsule_GetPointer(token, token_name);
    if (!pointer)
        return NULL;
    leat_cancel_token_cancel(pointer);
    return Py_NewRef(Py_None);
}

static PyObject *describe_outcome(const leat_job_summary *summary, const char *findings,
                                  PyObject *table, leat_status status, const leat_error *error) {
    return Py_BuildValue(
        "(nnndddd)i(nNNn)nzOiN", (Py_ssize_t)summary->record_count,
        (Py_ssize_t)summary->failed_count, (Py_ssize_t)summary->resumed_count, summary->seconds,
        summary->read_seconds, summary->compute_seconds, summary->write_seconds,
        (int)summary->limit, (Py_ssize_t)summary->guarded_count,
        PyBool_FromLong(summary->mixes_builds), PyBool_FromLong(summary->mixes_instruction_sets),
        (Py_ssize_t)summary->incomplete_count, (Py_ssize_t)summary->cut_count, findings, table,
        (int)status, leat_py_string(status == LEAT_OK ? "" : error->message));
}

static PyObject *run_job(leat_py_model *model, leat_job_options options) {
    leat_job_summary summary = {.size = sizeof summary};
    leat_error error;
    char *findings = NULL;
    struct ArrowArrayStream results = {0};
    options.findings = &findings;
    options.output_table = options.output ? NULL : &results;
    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = leat_job_run(model->model, &options, &summary, &error);
    PyEval_RestoreThread(thread);

    PyObject *table = results.release ? leat_py_stream_capsule(&results) : Py_NewRef(Py_None);
    PyObject *outcome = table && (status != LEAT_OK || leat_py_warn(model, 1))
                            ? describe_outcome(&summary, findings, table, status, &error)
                            : NULL;
    Py_XDECREF(table);
    leat_string_free(findings);
    return outcome;
}

/* The last is of pairs, and the two before it are of bytes. */
static PyObject *run_with_lists(leat_py_model *model, leat_job_options options, PyObject *inputs,
                                PyObject *kept, PyObject *chosen) {
    const char **paths = leat_py_strings(inputs);
    const char **columns = paths ? leat_py_strings(kept) : NULL;
    options.inputs = paths;
    options.input_count = (size_t)PyTuple_Size(inputs);
    options.kept_columns = columns;
    options.kept_column_count = (size_t)PyTuple_Size(kept);

    leat_py_columns lists = {0};
    bool is_ready = columns && leat_py_columns_init(&lists, chosen);
    options.column_lists = lists.items;
    options.column_list_count = lists.count;

    PyObject *result = is_ready ? run_job(model, options) : NULL;
    leat_py_columns_deinit(&lists);
    PyMem_Free(paths);
    PyMem_Free(columns);
    return result;
}

PyObject *leat_py_run_files(PyObject *self, PyObject *arguments) {
    leat_py_model *model = (leat_py_model *)self;
    leat_job_options options = {.size = sizeof options};
    PyObject *inputs, *kept, *chosen, *encoder, *files, *token;
    int records, keep_going, resume, restart, header;
    Py_ssize_t max_failures, shard_index, shard_count;
    if (!PyArg_ParseTuple(arguments, "(O!O&pO&O!pn(nn)pO&dpO!iO&dO&OO&)OO", &PyTuple_Type, &inputs,
                          leat_py_optional_string, &options.output, &records,
                          leat_py_optional_string, &options.mask, &PyTuple_Type, &kept, &keep_going,
                          &max_failures, &shard_index, &shard_count, &resume,
                          leat_py_optional_string, &options.manifest, &options.timeout_seconds,
                          &restart, &PyTuple_Type, &chosen, &header, leat_py_optional_string,
                          &options.trace_file, &options.checkpoint_seconds, leat_py_optional_string,
                          &options.encoding, &encoder, leat_py_optional_stream,
                          &options.input_table, &files, &token))
        return NULL;

    options.records = records;
    options.keep_going = keep_going;
    options.max_failures = (size_t)max_failures;
    options.shard_index = (size_t)shard_index;
    options.shard_count = (size_t)shard_count;
    options.resume = resume;
    options.restart = restart;
    options.header = (leat_header)header;
    options.cancel_token = PyCapsule_GetPointer(token, token_name);
    if (!options.cancel_token)
        return NULL;

    leat_job_tables tables = leat_py_tables(files);
    leat_py_encoder own = {0};
    options.tables = &tables;
    bool is_ready = encoder == Py_None || leat_py_encoder_init(&own, model->model, encoder);
    options.encoder = encoder == Py_None ? NULL : &own.encoder;
    options.decoder = leat_py_decoder_of(&own);
    options.output_names = &own.output_name;
    options.output_name_count = own.output_name != NULL;
    PyObject *result = is_ready ? run_with_lists(model, options, inputs, kept, chosen) : NULL;
    leat_py_encoder_deinit(&own);
    return result;
}
