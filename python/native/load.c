/* From the arguments of leat._native.Model to a model. */
#include "python/native/native.h"

#include <dlfcn.h>

/* Python loads an extension with RTLD_LOCAL, which hides Leat's functions from a plugin. */
static leat_status offer_symbols(leat_error *error) {
    Dl_info self;
    void *library = dladdr(&leat_py, &self)
                        ? dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)
                        : NULL;
    if (!library)
        return leat_error_set(error, LEAT_FAILED,
                              "cannot make Leat's functions visible to plugins");
    dlclose(library);

    /* Not RTLD_DEFAULT, which would look in this library first. */
    void *process = dlopen(NULL, RTLD_NOW);
    bool is_first = process && dlsym(process, "leat_registry_add") == (void *)leat_registry_add;
    if (process)
        dlclose(process);
    if (is_first)
        return LEAT_OK;
    return leat_error_set(error, LEAT_UNSUPPORTED,
                          "the process has another copy of Leat, which a plugin would call in "
                          "place of this package's; load that one with RTLD_LOCAL");
}

/* Fills `strings` from a tuple of bytes, from which they are borrowed. */
static bool borrow_strings(PyObject *tuple, const char **strings) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
        strings[i] = PyBytes_AsString(PyTuple_GetItem(tuple, i));
        if (!strings[i])
            return false;
    }
    return true;
}

static leat_model *load(const char *path, const leat_job_model_options *options) {
    leat_model *model = NULL;
    leat_error error;

    PyThreadState *thread = PyEval_SaveThread();
    leat_status status = options->plugin_count > 0 ? offer_symbols(&error) : LEAT_OK;
    if (status == LEAT_OK)
        status = leat_job_load_model(path, options, &model, &error);
    PyEval_RestoreThread(thread);

    if (status != LEAT_OK)
        leat_py_raise(&error);
    return model;
}

leat_model *leat_py_load(PyObject *arguments) {
    const char *path;
    Py_ssize_t threads;
    unsigned long long memory_bytes;
    PyObject *outputs, *weights, *plugins;
    if (!PyArg_ParseTuple(arguments, "ynKO!O!O!", &path, &threads, &memory_bytes, &PyTuple_Type,
                          &outputs, &PyTuple_Type, &weights, &PyTuple_Type, &plugins))
        return NULL;

    leat_job_model_options options = {
        .size = sizeof options,
        .threads = (size_t)threads,
        .memory_bytes = (size_t)memory_bytes,
        .output_count = (size_t)PyTuple_Size(outputs),
        .weight_file_count = (size_t)PyTuple_Size(weights),
        .plugin_count = (size_t)PyTuple_Size(plugins),
    };
    const char **names = PyMem_Calloc(
        options.output_count + options.weight_file_count + options.plugin_count, sizeof *names);
    if (!names) {
        PyErr_NoMemory();
        return NULL;
    }

    const char **weight_paths = names + options.output_count;
    const char **plugin_paths = weight_paths + options.weight_file_count;
    options.outputs = names;
    options.weight_files = weight_paths;
    options.plugins = plugin_paths;

    leat_model *model = NULL;
    if (borrow_strings(outputs, names) && borrow_strings(weights, weight_paths) &&
        borrow_strings(plugins, plugin_paths))
        model = load(path, &options);
    PyMem_Free(names);
    return model;
}
