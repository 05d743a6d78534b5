/* From the arguments of leat._native.Model to a model. */
#include "python/native/native.h"

static leat_model *load(const char *path, const leat_job_model_options *options) {
    leat_model *model = NULL;
    leat_error error;

    leat_status status = leat_py_export_for(options, &error);
    PyThreadState *thread = PyEval_SaveThread();
    if (status == LEAT_OK)
        status = leat_job_load_model(path, options, &model, &error);
    PyEval_RestoreThread(thread);

    if (status != LEAT_OK)
        leat_py_raise(&error);
    return model;
}

static bool read_steps(PyObject *steps, leat_job_model_options *options) {
    int pooling, normalize, softmax, sigmoid, squeeze, float16, channels_last;
    Py_ssize_t top_k, mean_bytes, deviation_bytes, dimensions;
    const char *mean, *deviation;
    if (!PyArg_ParseTuple(steps, "ippppnpy#y#pO&n", &pooling, &normalize, &softmax, &sigmoid,
                          &squeeze, &top_k, &float16, &mean, &mean_bytes, &deviation,
                          &deviation_bytes, &channels_last, leat_py_optional_string,
                          &options->pooling_mask, &dimensions))
        return false;

    options->pooling = (leat_pooling)pooling;
    options->normalize = normalize;
    options->softmax = softmax;
    options->sigmoid = sigmoid;
    options->squeeze = squeeze;
    options->top_k = (size_t)top_k;
    options->dimensions = (size_t)dimensions;
    options->float16 = float16;
    options->channels_last = channels_last;

    /* The contents of a bytes object are aligned for any number. */
    options->image_mean = mean_bytes > 0 ? (const void *)mean : NULL;
    options->image_mean_count = (size_t)mean_bytes / sizeof(float);
    options->image_deviation = deviation_bytes > 0 ? (const void *)deviation : NULL;
    options->image_deviation_count = (size_t)deviation_bytes / sizeof(float);
    return true;
}

/* The lists of strings that a model is loaded with. Those of settings alternate names and values.
 */
enum {
    OUTPUTS,
    WEIGHTS,
    PLUGINS,
    TVM_LIBRARIES,
    PLACEMENTS,
    KERNELS,
    TVM_FUNCTIONS,
    LAYERS,
    LIST_COUNT
};

_Static_assert(sizeof(leat_setting) == 2 * sizeof(char *), "a setting is a pair of strings");

static bool read_lists(PyObject *tuples, const char ***lists, leat_job_model_options *options) {
    size_t counts[LIST_COUNT];
    for (Py_ssize_t i = 0; i < LIST_COUNT; i++) {
        PyObject *tuple = PyTuple_GetItem(tuples, i);
        if (!tuple || PyTuple_Size(tuple) < 0 || !(lists[i] = leat_py_strings(tuple)))
            return false;
        counts[i] = (size_t)PyTuple_Size(tuple);
    }

    options->outputs = lists[OUTPUTS];
    options->output_count = counts[OUTPUTS];
    options->weight_files = lists[WEIGHTS];
    options->weight_file_count = counts[WEIGHTS];
    options->plugins = lists[PLUGINS];
    options->plugin_count = counts[PLUGINS];
    options->tvm_libraries = lists[TVM_LIBRARIES];
    options->tvm_library_count = counts[TVM_LIBRARIES];
    options->placements = (const leat_setting *)lists[PLACEMENTS];
    options->placement_count = counts[PLACEMENTS] / 2;
    options->kernels = (const leat_setting *)lists[KERNELS];
    options->kernel_count = counts[KERNELS] / 2;
    options->tvm_functions = (const leat_setting *)lists[TVM_FUNCTIONS];
    options->tvm_function_count = counts[TVM_FUNCTIONS] / 2;
    options->layers = (const leat_setting *)lists[LAYERS];
    options->layer_count = counts[LAYERS] / 2;
    return true;
}

leat_model *leat_py_load(PyObject *arguments) {
    const char *path;
    Py_ssize_t threads;
    unsigned long long memory_bytes;
    PyObject *tuples, *steps;
    int keep_denormals, precision;
    leat_job_model_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "ynKyO!pyO!i", &path, &threads, &memory_bytes, &options.device,
                          &PyTuple_Type, &tuples, &keep_denormals, &options.disabled_passes,
                          &PyTuple_Type, &steps, &precision))
        return NULL;
    options.threads = (size_t)threads;
    options.memory_bytes = (size_t)memory_bytes;
    options.keep_denormals = keep_denormals;
    options.precision = (leat_precision)precision;

    const char **lists[LIST_COUNT] = {0};
    bool is_read = read_lists(tuples, lists, &options) && read_steps(steps, &options);
    leat_model *model = is_read ? load(path, &options) : NULL;
    for (size_t i = 0; i < LIST_COUNT; i++)
        PyMem_Free(lists[i]);
    return model;
}
