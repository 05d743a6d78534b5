/* What no buffer can carry, in both directions: strings, sequences and optionals. All are copied.
 */
#include "python/native/native.h"

/* True for LEAT_OK; otherwise it raises. */
static bool succeeds(leat_status status, const char *role, const char *name, leat_error *error) {
    if (status == LEAT_OK)
        return true;
    leat_error named;
    leat_error_set(&named, status, "%s \"%s\": %s", role, name, error->message);
    leat_py_raise(&named);
    return false;
}

/* ---- In ---- */

bool leat_py_text_tensor(const char *role, const char *name, PyObject *shape, PyObject *strings,
                         leat_tensor **tensor) {
    int64_t dims[LEAT_MAX_RANK] = {0};
    int rank = (int)PyTuple_Size(shape);
    for (int axis = 0; axis < rank && axis < LEAT_MAX_RANK; axis++)
        dims[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));

    leat_error error;
    leat_status status = leat_tensor_create(LEAT_STRING, rank, dims, tensor, &error);
    for (Py_ssize_t i = 0; status == LEAT_OK && i < PyList_Size(strings); i++) {
        const char *text = PyUnicode_AsUTF8AndSize(PyList_GetItem(strings, i), NULL);
        if (!text)
            return false;
        status = leat_tensor_set_string(*tensor, (size_t)i, text, &error);
    }
    return succeeds(status, role, name, &error);
}

/* An item is converted as an input is, under a name such as "x[2]". */
static bool copy_item(const leat_model *model, const char *name, Py_ssize_t index, PyObject *value,
                      leat_tensor **tensor) {
    PyObject *dict = Py_BuildValue("{NO}", PyUnicode_FromFormat("%s[%zd]", name, index), value);
    leat_py_inputs item;
    bool converts = dict && leat_py_inputs_init(&item, model, "input", dict);
    Py_XDECREF(dict);
    if (!converts)
        return false;

    leat_bundle *copies;
    leat_error error;
    leat_status status = leat_py_inputs_copy(&item, &copies, &error);
    if (status == LEAT_OK)
        *tensor = leat_tensor_retain(leat_bundle_tensors(copies)->tensor);
    leat_bundle_destroy(copies);
    leat_py_inputs_deinit(&item);
    return succeeds(status, "input", name, &error);
}

static bool is_list(PyObject *value) {
    return PyList_Check(value) || PyTuple_Check(value);
}

static bool take_items(const leat_model *model, const char *name, PyObject *tuple,
                       leat_tensor **sequence) {
    Py_ssize_t count = PyTuple_Size(tuple);
    leat_tensor **items = PyMem_Calloc((size_t)count, sizeof *items);
    if (!items) {
        PyErr_NoMemory();
        return false;
    }

    leat_error error;
    bool is_whole = true;
    for (Py_ssize_t i = 0; is_whole && i < count; i++)
        is_whole = copy_item(model, name, i, PyTuple_GetItem(tuple, i), &items[i]);
    is_whole =
        is_whole && succeeds(leat_tensor_create_sequence(items, (size_t)count, sequence, &error),
                             "input", name, &error);

    for (Py_ssize_t i = 0; i < count; i++)
        leat_tensor_release(items[i]);
    PyMem_Free(items);
    return is_whole;
}

static bool take_sequence(const leat_model *model, const char *name, PyObject *value,
                          leat_tensor **sequence) {
    if (!is_list(value)) {
        leat_error error = {.message = "it is a sequence; expected a list of arrays"};
        return succeeds(LEAT_INVALID_ARGUMENT, "input", name, &error);
    }

    PyObject *tuple = PySequence_Tuple(value); /* converting an item may change a list */
    bool is_taken = tuple && take_items(model, name, tuple, sequence);
    Py_XDECREF(tuple);
    return is_taken;
}

bool leat_py_container(const leat_model *model, const char *name, leat_dtype dtype, PyObject *value,
                       leat_tensor **tensor) {
    if (dtype == LEAT_SEQUENCE)
        return take_sequence(model, name, value, tensor);

    leat_error error;
    leat_tensor *item = NULL;
    bool is_whole = value == Py_None || (is_list(value) ? take_sequence(model, name, value, &item)
                                                        : copy_item(model, name, 0, value, &item));
    is_whole = is_whole &&
               succeeds(leat_tensor_create_optional(item, tensor, &error), "input", name, &error);
    leat_tensor_release(item);
    return is_whole;
}

/* ---- Out ---- */

/* A new reference, or NULL with an exception set. */
typedef PyObject *element_fn(const leat_tensor *tensor, size_t index);

static PyObject *make_list(const leat_tensor *tensor, size_t count, element_fn *make_element) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *element = make_element(tensor, i);
        if (!element || PyList_SetItem(list, (Py_ssize_t)i, element) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *give_item(const leat_tensor *tensor, size_t index) {
    return leat_py_array(leat_tensor_item(tensor, index));
}

static PyObject *give_string(const leat_tensor *tensor, size_t index) {
    return leat_py_string(((const char *const *)leat_tensor_data(tensor))[index]);
}

static PyObject *give_size(const leat_tensor *tensor, size_t axis) {
    return PyLong_FromLongLong(leat_tensor_dims(tensor)[axis]);
}

PyObject *leat_py_object(const leat_tensor *tensor) {
    size_t item_count = leat_tensor_item_count(tensor);
    if (leat_tensor_dtype(tensor) == LEAT_SEQUENCE)
        return make_list(tensor, item_count, give_item);
    if (leat_tensor_dtype(tensor) == LEAT_OPTIONAL)
        return item_count > 0 ? give_item(tensor, 0) : Py_NewRef(Py_None);

    PyObject *shape = make_list(tensor, (size_t)leat_tensor_rank(tensor), give_size);
    PyObject *strings =
        shape ? make_list(tensor, leat_tensor_element_count(tensor), give_string) : NULL;
    PyObject *array =
        strings ? PyObject_CallFunctionObjArgs(leat_py.as_strings, strings, shape, NULL) : NULL;
    Py_XDECREF(strings);
    Py_XDECREF(shape);
    return array;
}
