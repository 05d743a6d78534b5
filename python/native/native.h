/* The extension module leat._native. It keeps to the stable ABI, and meets NumPy only through the
 * buffer protocol, so one binary serves every later Python and NumPy. All of it needs the GIL. */
#ifndef LEAT_PYTHON_NATIVE_H
#define LEAT_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030B0000 /* the first with the buffer protocol */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <leat/leat.h>

#include <stdbool.h>

/* Set once, when the module is imported. */
typedef struct leat_py_globals {
    PyObject *tensor_type;
    PyObject *map_type;
    PyObject *asarray;       /* numpy's */
    PyObject *prepare_input; /* these three are of leat._arrays */
    PyObject *as_strings;
    PyObject *from_bits;
    PyObject *error_for; /* these four are of leat._errors */
    PyObject *failure_for;
    PyObject *at_record;
    PyObject *warning_type;
} leat_py_globals;

extern leat_py_globals leat_py;

extern PyType_Spec leat_py_model_spec;
extern PyType_Spec leat_py_tensor_spec;
extern PyType_Spec leat_py_map_spec;

/* Raises the leat.Error that fits, and returns NULL. */
PyObject *leat_py_raise(const leat_error *error);

/* The other way: clears the exception that is set, and makes it the error. */
leat_status leat_py_take_exception(leat_error *error);

/* A str, even of text that is not UTF-8. */
PyObject *leat_py_string(const char *text);

/* Makes item `index` of a tuple: a new reference, or NULL with an exception set. */
typedef PyObject *leat_py_item_fn(const void *context, size_t index);
PyObject *leat_py_tuple(size_t count, leat_py_item_fn *make_item, const void *context);

/* Frees an instance of one of the types above; the last step of its destructor. */
void leat_py_free_instance(PyObject *self);

/* A writable NumPy array over the elements of `tensor`, to which it takes its own reference. */
PyObject *leat_py_array(leat_tensor *tensor);

/* What stands for strings, a sequence or an optional: an array of objects, a list, or the item or
 * None. leat_py_array gives the same. */
PyObject *leat_py_object(const leat_tensor *tensor);

/* The other way: from a tuple of sizes and a list of str; and for an input whose `dtype` is a
 * sequence or an optional. False with an exception set. Release `*tensor` whatever the result. */
bool leat_py_text_tensor(const char *role, const char *name, PyObject *shape, PyObject *strings,
                         leat_tensor **tensor);
bool leat_py_container(const leat_model *model, const char *name, leat_dtype dtype, PyObject *value,
                       leat_tensor **tensor);

static inline bool leat_py_is_object(leat_dtype dtype) {
    return dtype == LEAT_STRING || dtype == LEAT_SEQUENCE || dtype == LEAT_OPTIONAL;
}

/* A dict of such arrays, with a key for each item of the tuple `names`. */
PyObject *leat_py_arrays(PyObject *names, leat_tensor *const *tensors);

/* The strings of a tuple of bytes, from which they are borrowed, for PyMem_Free to free; NULL with
 * an exception set. */
const char **leat_py_strings(PyObject *tuple);

/* A converter for PyArg_ParseTuple: from bytes or None to a borrowed `const char *`. */
int leat_py_optional_string(PyObject *object, void *string);

/* Once, when the module is imported. False with an exception set. */
bool leat_py_interrupt_init(void);

/* Has Ctrl-C cancel `own`, or a token of its own if that is NULL, and gives that token. It gives
 * NULL on any thread but the main one, or if SIGINT has no handler. */
const leat_cancel_token *leat_py_interrupt_arm(leat_cancel_token *own);

/* Takes what arming gave, after the run. True if Ctrl-C came. */
bool leat_py_interrupt_disarm(const leat_cancel_token *armed);

/* A function of the module; see _native.pyi. */
PyObject *leat_py_describe_dlpack(PyObject *module, PyObject *capsule);

/* An instance of leat._native.Model. */
typedef struct leat_py_model {
    PyObject base;
    leat_model *model;
    PyObject *output_names;     /* a tuple, made once: they are the keys of every result */
    size_t model_warning_count; /* issued so far */
    size_t pool_warning_count;
} leat_py_model;

/* Issues the warnings that are new, at the Python frame `level`. False if a filter made one an
 * exception. */
bool leat_py_warn(leat_py_model *model, int level);

/* Methods of the model; see _native.pyi. */
PyObject *leat_py_run(PyObject *self, PyObject *dict);
PyObject *leat_py_run_with(PyObject *self, PyObject *arguments);
PyObject *leat_py_run_chosen(PyObject *self, PyObject *arguments);
PyObject *leat_py_metadata(PyObject *self, PyObject *nothing);

/* Two methods of the model, and two functions of the module; see _native.pyi. */
PyObject *leat_py_map(PyObject *model, PyObject *arguments);
PyObject *leat_py_run_files(PyObject *self, PyObject *arguments);
PyObject *leat_py_cancel_token(PyObject *module, PyObject *nothing);
PyObject *leat_py_cancel(PyObject *module, PyObject *token);

/* A converter for PyArg_ParseTuple: from what leat_py_cancel_token gives to a borrowed token. */
int leat_py_token(PyObject *object, void *token);

/* Once, when the module is imported; false with an exception set. Then a method of the model, and a
 * function of the module. */
bool leat_py_submit_init(void);
PyObject *leat_py_try_submit(PyObject *self, PyObject *arguments);
PyObject *leat_py_results_are_behind(PyObject *module, PyObject *none);
PyObject *leat_py_take_results(PyObject *module, PyObject *none);

/* A function of the module; see _native.pyi. */
PyObject *leat_py_main(PyObject *module, PyObject *arguments);

/* The module's functions for devices; see _native.pyi. */
extern PyMethodDef leat_py_device_functions[];

/* A new model, for the arguments that _native.pyi gives Model; NULL with an exception set. */
leat_model *leat_py_load(PyObject *arguments);

/* Makes global the functions that the options' plugins and TVM libraries may call. The caller holds
 * the GIL. */
leat_status leat_py_export_for(const leat_job_model_options *options, leat_error *error);

/* A tensor over a buffer that the engine can write as it lies, for which `view` is then held. For
 * any other value `*tensor` stays NULL. False with an exception set. */
bool leat_py_borrow_target(PyObject *value, Py_buffer *view, leat_tensor **tensor);

/* Tensors over the memory of Python objects, which stays put until they are deinitialised. */
typedef struct leat_py_inputs {
    const char *role; /* "input" or "weight", for messages */
    PyObject *items;  /* (name, value) pairs, which keep the names alive */
    Py_buffer *views;
    leat_named_tensor *tensors;
    size_t count;
} leat_py_inputs;

/* False with an exception set, and then there is nothing to deinit. */
bool leat_py_inputs_init(leat_py_inputs *inputs, const leat_model *model, const char *role,
                         PyObject *dict);
void leat_py_inputs_deinit(leat_py_inputs *inputs);

/* Needs no GIL. Destroy the bundle whatever the result. */
leat_status leat_py_inputs_copy(const leat_py_inputs *inputs, leat_bundle **copies,
                                leat_error *error);

#endif
