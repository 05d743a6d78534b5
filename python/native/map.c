/* leat.Map. It gives the results that are ready; when there are none it draws records from the
 * user's iterator, and when the map is full it waits. */
#include "python/native/native.h"

#include <pthread.h>
#include <time.h>

/* Of drawing or waiting, between looks for a signal or a result. Lower starts small slices when the
 * iterator is slow; higher delays its results, and Ctrl-C. */
static const double turn_seconds = 0.02;

typedef struct map_object {
    PyObject base;
    leat_py_model *model;
    leat_map *map;       /* NULL once it is closed */
    unsigned fork_count; /* when it was made */
    bool is_busy;        /* a call is in progress, which may have let go of the GIL */
    PyObject *records;   /* NULL once it is exhausted */
    PyObject *as_dict;   /* for a record that is not a dict */
    PyObject *on_result; /* None, or what to call for each record, failed ones too */
    leat_tensor **outputs;

    size_t drawn_count, pushed_count, received_count;
    leat_bundle *held; /* a copy of the last record drawn, if the map was too full for it */

    /* What went wrong in Python with the last record drawn. An empty record takes its place in the
     * map, so that later ones keep their numbers; none is drawn until this has been raised. */
    PyObject *failure;
} map_object;

/* ---- Forks. In the child, the work that a map has started never ends. ---- */

/* In place of getpid, which is too slow for every record. */
static unsigned fork_count;

static void count_fork(void) {
    fork_count++;
}

static bool watch_forks(void) {
    static bool is_watching;
    is_watching = is_watching || pthread_atfork(NULL, NULL, count_fork) == 0;
    return is_watching;
}

static bool is_in_child(const map_object *self) {
    return self->map && self->fork_count != fork_count;
}

/* ---- The end ---- */

static int clear(PyObject *object) {
    map_object *self = (map_object *)object;
    leat_map *map = is_in_child(self) ? NULL : self->map;
    self->map = NULL;
    if (map) {
        PyThreadState *thread = PyEval_SaveThread();
        leat_map_destroy(map);
        PyEval_RestoreThread(thread);
    }

    leat_bundle_destroy(self->held);
    self->held = NULL;
    Py_CLEAR(self->records);
    Py_CLEAR(self->failure);
    Py_CLEAR(self->as_dict);
    Py_CLEAR(self->on_result);
    Py_CLEAR(self->model);
    return 0;
}

static int traverse(PyObject *object, visitproc visit, void *arg) {
    map_object *self = (map_object *)object;
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(self->records);
    Py_VISIT(self->failure);
    Py_VISIT(self->as_dict);
    Py_VISIT(self->on_result);
    return 0;
}

static void destroy(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    clear(self);
    PyMem_Free(((map_object *)self)->outputs);
    PyObject_GC_Del(self);
    Py_DECREF(type);
}

/* For a failure that is not one record's. Returns false. */
static bool give_up(map_object *self, const leat_error *error) {
    clear(&self->base);
    leat_py_raise(error);
    return false;
}

static PyObject *refuse(const char *reason) {
    leat_error error;
    leat_error_set(&error, LEAT_INVALID_ARGUMENT, "%s", reason);
    return leat_py_raise(&error);
}

/* ---- Feeding. False means that an exception is set. ---- */

static bool push(map_object *self, const leat_py_inputs *inputs) {
    leat_error error;
    leat_status status = leat_map_push(self->map, inputs->tensors, inputs->count, &error);
    self->drawn_count++;
    self->pushed_count += status == LEAT_OK;
    if (status == LEAT_FULL)
        status = leat_py_inputs_copy(inputs, &self->held, &error);
    return status == LEAT_OK || give_up(self, &error);
}

static bool push_held(map_object *self) {
    leat_error error;
    leat_status status = leat_map_push(self->map, leat_bundle_tensors(self->held),
                                       leat_bundle_count(self->held), &error);
    if (status != LEAT_OK)
        return status == LEAT_FULL || give_up(self, &error);

    self->pushed_count++;
    leat_bundle_destroy(self->held);
    self->held = NULL;
    return true;
}

/* Keeps the present exception for its record's turn; KeyboardInterrupt and its like do not wait. */
static bool defer_failure(map_object *self, bool was_drawn) {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
        return false;

    PyObject *type, *traceback;
    PyErr_Fetch(&type, &self->failure, &traceback);
    PyErr_NormalizeException(&type, &self->failure, &traceback);
    if (traceback)
        PyException_SetTraceback(self->failure, traceback);
    Py_XDECREF(traceback);
    Py_XDECREF(type);

    PyObject *none = PyObject_CallFunction(leat_py.at_record, "Oni", self->failure,
                                           (Py_ssize_t)self->drawn_count, was_drawn);
    Py_XDECREF(none);
    if (none)
        return push(self, &(leat_py_inputs){0});
    Py_CLEAR(self->failure);
    return false;
}

static bool draw(map_object *self) {
    PyObject *record = PyIter_Next(self->records);
    if (!record && PyErr_Occurred())
        return defer_failure(self, false);
    if (!record) {
        Py_CLEAR(self->records);
        return true;
    }

    PyObject *dict = PyDict_CheckExact(record)
                         ? Py_NewRef(record)
                         : PyObject_CallFunctionObjArgs(self->as_dict, record, NULL);
    leat_py_inputs inputs;
    bool converts = dict && leat_py_inputs_init(&inputs, self->model->model, "input", dict);
    Py_XDECREF(dict);
    Py_DECREF(record);
    if (!converts)
        return defer_failure(self, true);

    bool goes_on = push(self, &inputs);
    leat_py_inputs_deinit(&inputs);
    return goes_on;
}

static bool can_draw(const map_object *self) {
    return self->records && !self->held && !self->failure;
}

static double now_seconds(void) {
    const double seconds_per_ns = 1e-9;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * seconds_per_ns;
}

static bool feed(map_object *self) {
    if (self->held && !push_held(self))
        return false;
    for (double end = now_seconds() + turn_seconds; can_draw(self) && now_seconds() < end;)
        if (!draw(self))
            return false;

    if (!self->held && !can_draw(self))
        leat_map_flush(self->map);
    return true;
}

/* ---- Results ---- */

static PyObject *raise_failure(map_object *self) {
    PyObject *failure = self->failure;
    self->failure = NULL;
    PyErr_Restore(Py_NewRef((PyObject *)Py_TYPE(failure)), failure,
                  PyException_GetTraceback(failure));
    return NULL;
}

static PyObject *receive(map_object *self) {
    leat_error error;
    leat_status status = leat_map_receive(self->map, self->outputs, &error);
    if (status == LEAT_CANCELLED || status == LEAT_TIMED_OUT) {
        give_up(self, &error);
        return NULL;
    }

    PyObject *result = NULL;
    if (++self->received_count == self->drawn_count && self->failure)
        raise_failure(self);
    else if (status != LEAT_OK)
        leat_py_raise(&error);
    else
        result = leat_py_arrays(self->model->output_names, self->outputs);

    for (size_t i = 0; i < leat_model_output_count(self->model->model); i++)
        leat_tensor_release(self->outputs[i]);
    return result;
}

static bool announce_result(const map_object *self) {
    if (self->on_result == Py_None)
        return true;
    PyObject *ignored = PyObject_CallNoArgs(self->on_result);
    Py_XDECREF(ignored);
    return ignored != NULL;
}

static void wait_a_turn(map_object *self) {
    PyThreadState *thread = PyEval_SaveThread();
    leat_map_wait_for(self->map, turn_seconds);
    PyEval_RestoreThread(thread);
}

/* NULL without an exception at the end. */
static PyObject *next_result(map_object *self) {
    while (self->map) {
        if (self->received_count < self->pushed_count && leat_map_wait_for(self->map, 0))
            return announce_result(self) ? receive(self) : NULL;
        if (PyErr_CheckSignals() != 0 || !leat_py_warn(self->model, 1) || !feed(self))
            return NULL;

        if (!self->records && self->received_count == self->drawn_count)
            clear(&self->base);
        else if (!can_draw(self))
            wait_a_turn(self);
    }
    return NULL;
}

/* ---- Methods ---- */

static PyObject *refuse_second_caller(void) {
    return refuse("the map is in use, by another thread or by its own iterable; expected one call "
                  "at a time");
}

static PyObject *next(PyObject *object) {
    map_object *self = (map_object *)object;
    if (is_in_child(self))
        return refuse("the map was made before a fork; expected one of this process");
    if (self->is_busy)
        return refuse_second_caller();

    self->is_busy = true;
    PyObject *result = next_result(self);
    self->is_busy = false;
    return result;
}

static PyObject *close_map(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    if (((map_object *)self)->is_busy)
        return refuse_second_caller();
    clear(self);
    return Py_NewRef(Py_None);
}

static bool init(map_object *self, PyObject *arguments) {
    PyObject *records, *as_dict, *on_result;
    leat_map_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "OOOO&d", &records, &as_dict, &on_result,
                          leat_py_optional_string, &options.mask, &options.timeout_seconds))
        return false;
    self->records = Py_NewRef(records);
    self->as_dict = Py_NewRef(as_dict);
    self->on_result = Py_NewRef(on_result);
    self->fork_count = fork_count;

    leat_model *model = self->model->model;
    self->outputs = PyMem_Calloc(leat_model_output_count(model), sizeof *self->outputs);
    if (!self->outputs || !watch_forks()) {
        PyErr_NoMemory();
        return false;
    }

    leat_error error;
    return leat_map_create(model, &options, &self->map, &error) == LEAT_OK || give_up(self, &error);
}

PyObject *leat_py_map(PyObject *model, PyObject *arguments) {
    PyObject *self = PyType_GenericAlloc((PyTypeObject *)leat_py.map_type, 0);
    if (!self)
        return NULL;

    ((map_object *)self)->model = (leat_py_model *)Py_NewRef(model);
    if (!init((map_object *)self, arguments))
        Py_CLEAR(self);
    return self;
}

static PyMethodDef methods[] = {
    {"close", close_map, METH_NOARGS, "Stops the work, and ends the iteration."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "The iterator of results that `Model.map` gives. For one thread at a time."},
    {Py_tp_dealloc, destroy},
    {Py_tp_traverse, traverse},
    {Py_tp_clear, clear},
    {Py_tp_iter, PyObject_SelfIter},
    {Py_tp_iternext, next},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec leat_py_map_spec = {
    .name = "leat.Map",
    .basicsize = sizeof(map_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
