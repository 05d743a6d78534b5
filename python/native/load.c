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

static bool read_steps(PyObject *steps, leat_job_model_options *options) {
    int pooling, normalize, softmax, float16, channels_last;
    Py_ssize_t top_k, mean_bytes, deviation_bytes;
    const char *mean, *deviation;
    if (!PyArg_ParseTuple(steps, "ippnpy#y#p", &pooling, &normalize, &softmax, &top_k, &float16,
                          &mean, &mean_bytes, &deviation, &deviation_bytes, &channels_last))
        return false;

    options->pooling = (leat_pooling)pooling;
    options->normalize = normalize;
    options->softmax = softmax;
    options->top_k = (size_t)top_k;
    options->float16 = float16;
    options->channels_last = channels_last;

    /* The contents of a bytes object are aligned for any number. */
    options->image_mean = mean_bytes > 0 ? (const void *)mean : NULL;
    options->image_mean_count = (size_t)mean_bytes / sizeof(float);
    options->image_deviation = deviation_bytes > 0 ? (const void *)deviation : NULL;
    options->image_deviation_count = (size_t)deviation_bytes / sizeof(float);
    return true;
}

leat_model *leat_py_load(PyObject *arguments) {
    const char *path, *disabled_passes;
    Py_ssize_t threads;
    unsigned long long memory_bytes;
    PyObject *outputs, *weights, *plugins, *steps;
    int keep_denormals;
    if (!PyArg_ParseTuple(arguments, "ynKO!O!O!pyO!", &path, &threads, &memory_bytes, &PyTuple_Type,
                          &outputs, &PyTuple_Type, &weights, &PyTuple_Type, &plugins,
                          &keep_denormals, &disabled_passes, &PyTuple_Type, &steps))
        return NULL;

    const char **names = leat_py_strings(outputs);
    const char **weight_paths = names ? leat_py_strings(weights) : NULL;
    const char **plugin_paths = weight_paths ? leat_py_strings(plugins) : NULL;
    leat_job_model_options options = {
        .size = sizeof options,
        .threads = (size_t)threads,
        .memory_bytes = (size_t)memory_bytes,
        .outputs = names,
        .output_count = (size_t)PyTuple_Size(outputs),
        .weight_files = weight_paths,
        .weight_file_count = (size_t)PyTuple_Size(weights),
        .plugins = plugin_paths,
        .plugin_count = (size_t)PyTuple_Size(plugins),
        .keep_denormals = keep_denormals,
        .disabled_passes = disabled_passes,
    };
    leat_model *model = plugin_paths && read_steps(steps, &options) ? load(path, &options) : NULL;

    PyMem_Free(names);
    PyMem_Free(weight_paths);
    PyMem_Free(plugin_paths);
    return model;
}
