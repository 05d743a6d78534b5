/* Tensors in, by DLPack. NumPy's own reader would not do: it has no bfloat16, and before 2.1 no
 * versioned capsules. This describes a capsule's tensor, and leat._arrays makes an array of it.
 * The capsule is not marked as used, so it frees the tensor itself when that array goes. */
#include "python/native/native.h"

#include "python/native/dlpack.h"

#include <limits.h>

enum {
    BFLOAT16_BITS = 16
};

#define REFUSE(error, ...)                                                                         \
    (leat_error_set(error, LEAT_UNSUPPORTED, __VA_ARGS__), leat_py_raise(error))

/* NULL with an exception set. */
static const dlpack_tensor *open_capsule(PyObject *capsule, bool *is_copy) {
    *is_copy = false;
    if (!PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const dlpack_legacy *legacy = PyCapsule_GetPointer(capsule, "dltensor");
        return legacy ? &legacy->tensor : NULL;
    }

    leat_error error;
    const dlpack_versioned *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major_version != DLPACK_MAJOR_VERSION) {
        (void)REFUSE(&error, "it is of DLPack version %d", (int)versioned->major_version);
        return NULL;
    }
    *is_copy = versioned->flags & DLPACK_IS_COPIED;
    return &versioned->tensor;
}

/* NumPy's letter for the kind of element, with 'E' for bfloat16; or 0. */
static char kind_letter(const dlpack_tensor *tensor) {
    static const char letters[UINT8_MAX + 1] = {[DLPACK_INT] = 'i',
                                                [DLPACK_UINT] = 'u',
                                                [DLPACK_FLOAT] = 'f',
                                                [DLPACK_BFLOAT] = 'E',
                                                [DLPACK_BOOL] = 'b'};
    if (tensor->type_lanes != 1 || tensor->type_bits % CHAR_BIT != 0)
        return 0;
    if (tensor->type_code == DLPACK_BFLOAT && tensor->type_bits != BFLOAT16_BITS)
        return 0;
    return letters[tensor->type_code];
}

static bool has_elements(const dlpack_tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] == 0)
            return false;
    return true;
}

static PyObject *number(const void *numbers, size_t index) {
    return PyLong_FromLongLong(((const int64_t *)numbers)[index]);
}

PyObject *leat_py_describe_dlpack(PyObject *Py_UNUSED(module), PyObject *capsule) {
    bool is_copy;
    const dlpack_tensor *tensor = open_capsule(capsule, &is_copy);
    if (!tensor)
        return NULL;

    leat_error error;
    int device = tensor->device_type;
    if (device != DLPACK_CPU && device != DLPACK_CUDA_HOST && device != DLPACK_ROCM_HOST)
        return REFUSE(&error, "it is not in host memory, but on DLPack's device type %d", device);
    if (!kind_letter(tensor))
        return REFUSE(&error, "its elements have DLPack's type code %d, bits %d and lanes %d",
                      tensor->type_code, tensor->type_bits, tensor->type_lanes);
    if (!tensor->data && has_elements(tensor))
        return REFUSE(&error, "it has elements, but no memory");

    size_t rank = (size_t)tensor->rank;
    return Py_BuildValue(
        "KCiNNN", (unsigned long long)(uintptr_t)tensor->data + tensor->offset_bytes,
        kind_letter(tensor), tensor->type_bits / CHAR_BIT,
        leat_py_tuple(rank, number, tensor->shape),
        tensor->strides ? leat_py_tuple(rank, number, tensor->strides) : Py_NewRef(Py_None),
        PyBool_FromLong(is_copy));
}
