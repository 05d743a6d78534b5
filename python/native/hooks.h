/* Python callables as a job's encoder, converter and display. Workers call them, and take the GIL
 * for that. */
#ifndef LEAT_PYTHON_HOOKS_H
#define LEAT_PYTHON_HOOKS_H

#include "python/native/native.h"

typedef struct leat_py_hooks {
    const leat_model *model;
    leat_job_encoder encoder;
    leat_job_converter converter;
    PyObject *encode, *convert; /* borrowed */

    PyObject *pieces; /* of the file that is being converted: an iterator */
    PyObject *piece;  /* the last of them, which the job has been lent */
} leat_py_hooks;

/* Puts those that are not None in the options. The first two are the tuples of leat._job, and all
 * are borrowed. False with an exception set. Deinit the hooks whatever the result. */
bool leat_py_hooks_init(leat_py_hooks *hooks, const leat_model *model, PyObject *encoder,
                        PyObject *converter, PyObject *display, leat_job_options *options);
void leat_py_hooks_deinit(leat_py_hooks *hooks);

#endif
