/* Tables between Python and a job, by Arrow's PyCapsule interface. */
#ifndef LEAT_PYTHON_TABLES_H
#define LEAT_PYTHON_TABLES_H

#include "python/native/native.h"

#include <leat/arrow.h>

/* `files` is a leat._tables.Files, and is borrowed. Workers call it, and take the GIL for that. */
leat_job_tables leat_py_tables(PyObject *files);

/* Moves the stream into a new capsule. NULL with an exception set, and then it is released. */
PyObject *leat_py_stream_capsule(struct ArrowArrayStream *stream);

/* A converter for PyArg_ParseTuple: from such a capsule, or None, to its stream, borrowed. */
int leat_py_optional_stream(PyObject *object, void *stream);

#endif
