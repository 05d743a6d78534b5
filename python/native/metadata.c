/* A model's metadata, as the tuples that _native.pyi describes. */
#include "python/native/native.h"

static PyObject *string_or_none(const char *text) {
    return text ? leat_py_string(text) : Py_NewRef(Py_None);
}

static PyObject *dimension(const void *context, size_t axis) {
    const leat_declaration *declared = context;
    return declared->dim_names[axis] || declared->dims[axis] == LEAT_FREE_DIM
               ? string_or_none(declared->dim_names[axis])
               : PyLong_FromLongLong(declared->dims[axis]);
}

static PyObject *denotation(const void *declared, size_t axis) {
    return string_or_none(((const leat_declaration *)declared)->denotations[axis]);
}

static PyObject *declaration(const void *declarations, size_t index) {
    const leat_declaration *declared = (const leat_declaration *)declarations + index;
    size_t rank = declared->rank == LEAT_UNKNOWN_RANK ? 0 : (size_t)declared->rank;
    return Py_BuildValue("NsNN", leat_py_string(declared->name), declared->type,
                         leat_py_tuple(rank, dimension, declared),
                         leat_py_tuple(rank, denotation, declared));
}

static PyObject *entry(const void *entries, size_t index) {
    const leat_metadata_entry *pair = (const leat_metadata_entry *)entries + index;
    return Py_BuildValue(
        "NN", leat_py_string(pair->key),
        PyUnicode_DecodeUTF8(pair->value, (Py_ssize_t)pair->value_bytes, "backslashreplace"));
}

PyObject *leat_py_metadata(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    const leat_metadata *found = leat_model_metadata(((leat_py_model *)self)->model);
    if (!found)
        return Py_NewRef(Py_None);

    return Py_BuildValue(
        "(NNNNN)NNNN", leat_py_string(found->producer_name), leat_py_string(found->graph_name),
        leat_py_string(found->domain), leat_py_string(found->description),
        leat_py_string(found->graph_description),
        found->has_version ? PyLong_FromLongLong(found->version) : Py_NewRef(Py_None),
        leat_py_tuple(found->entry_count, entry, found->entries),
        leat_py_tuple(found->input_count, declaration, found->inputs),
        leat_py_tuple(found->output_count, declaration, found->outputs));
}
