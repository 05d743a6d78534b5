/* Tensors: dense, row-major, reference-counted arrays. */
#ifndef LEAT_TENSOR_H
#define LEAT_TENSOR_H

#include <leat/status.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LEAT_MAX_RANK = 8
};

/* The numbers are ONNX's, but for the last two. A bool is one byte, 0 or 1. A string is a
 * `const char *`, never NULL, to terminated UTF-8. An int4 or a uint4 is the low four bits of a
 * byte of its own, as in ml_dtypes; the other four mean nothing. */
typedef enum leat_dtype {
    LEAT_DTYPE_UNKNOWN = 0,
    LEAT_FLOAT32 = 1,
    LEAT_UINT8 = 2,
    LEAT_INT8 = 3,
    LEAT_UINT16 = 4,
    LEAT_INT16 = 5,
    LEAT_INT32 = 6,
    LEAT_INT64 = 7,
    LEAT_STRING = 8,
    LEAT_BOOL = 9,
    LEAT_FLOAT16 = 10,
    LEAT_FLOAT64 = 11,
    LEAT_UINT32 = 12,
    LEAT_UINT64 = 13,
    LEAT_BFLOAT16 = 16,

    /* These can be cast, quantised, dequantised and moved. None of the sets below has them. */
    LEAT_UINT4 = 21,
    LEAT_INT4 = 22,

    /* A tensor of these has rank 0, and holds other tensors: see leat_tensor_item. Users' operators
     * are never given one, and no leat_dtypes has them. */
    LEAT_SEQUENCE = 64,
    LEAT_OPTIONAL = 65,
} leat_dtype;

/* NumPy's name for the type, such as "float32", or "unknown". The string is static. */
LEAT_API const char *leat_dtype_name(leat_dtype dtype);

/* Bytes in one element; 0 for a number that is not one of the types above. */
LEAT_API size_t leat_dtype_size(leat_dtype dtype);

/* A set of element types, one bit each. */
typedef uint32_t leat_dtypes;

/* Empty for a sequence or an optional. It evaluates its argument twice. */
#define LEAT_ONLY(dtype) ((leat_dtypes)((unsigned)(dtype) < 32) << (unsigned)(dtype) % 32)

enum {
    LEAT_FLOATS = LEAT_ONLY(LEAT_FLOAT16) | LEAT_ONLY(LEAT_BFLOAT16) | LEAT_ONLY(LEAT_FLOAT32) |
                  LEAT_ONLY(LEAT_FLOAT64),
    LEAT_SIGNED = LEAT_ONLY(LEAT_INT8) | LEAT_ONLY(LEAT_INT16) | LEAT_ONLY(LEAT_INT32) |
                  LEAT_ONLY(LEAT_INT64),
    LEAT_UNSIGNED = LEAT_ONLY(LEAT_UINT8) | LEAT_ONLY(LEAT_UINT16) | LEAT_ONLY(LEAT_UINT32) |
                    LEAT_ONLY(LEAT_UINT64),
    LEAT_INTEGERS = LEAT_SIGNED | LEAT_UNSIGNED,
    LEAT_NUMBERS = LEAT_FLOATS | LEAT_INTEGERS,
    LEAT_INDICES = LEAT_ONLY(LEAT_INT32) | LEAT_ONLY(LEAT_INT64),
    LEAT_ANY_DTYPE = LEAT_NUMBERS | LEAT_ONLY(LEAT_BOOL),
};

/* Dense, row-major elements and their description. It owns nothing. */
typedef struct leat_array {
    void *data;
    size_t count; /* of elements */
    leat_dtype dtype;
    int rank;
    int64_t dims[LEAT_MAX_RANK];
} leat_array;

typedef struct leat_tensor leat_tensor;

/* A tensor with uninitialised elements, aligned to 64 bytes; but strings, sequences and optionals
 * start empty. `dims` is copied. */
LEAT_API leat_status leat_tensor_create(leat_dtype dtype, int rank, const int64_t *dims,
                                        leat_tensor **tensor, leat_error *error);

typedef void leat_release_fn(void *context);

/* A tensor over the caller's memory, which must be aligned to the element's size. `release`, which
 * may be NULL, is called with `context` when the last reference goes, but not if this call fails.
 */
LEAT_API leat_status leat_tensor_wrap(leat_dtype dtype, int rank, const int64_t *dims, void *data,
                                      leat_release_fn *release, void *context, leat_tensor **tensor,
                                      leat_error *error);

/* Positions [begin, end) of a host tensor's first axis, over the same memory, which it keeps alive.
 * Strings are refused. */
LEAT_API leat_status leat_tensor_view(leat_tensor *whole, int64_t begin, int64_t end,
                                      leat_tensor **view, leat_error *error);

/* Any thread may add or drop a reference. Both accept NULL; retain returns its argument. */
LEAT_API leat_tensor *leat_tensor_retain(leat_tensor *tensor);
LEAT_API void leat_tensor_release(leat_tensor *tensor);

/* The pointers are borrowed from the tensor. */
LEAT_API leat_dtype leat_tensor_dtype(const leat_tensor *tensor);
LEAT_API int leat_tensor_rank(const leat_tensor *tensor);
LEAT_API const int64_t *leat_tensor_dims(const leat_tensor *tensor);
LEAT_API size_t leat_tensor_element_count(const leat_tensor *tensor);
LEAT_API size_t leat_tensor_size_bytes(const leat_tensor *tensor);
LEAT_API void *leat_tensor_data(const leat_tensor *tensor);

/* Points an element of a string tensor at a copy of `string`, which lasts as long as the tensor.
 * Read strings through leat_tensor_data: those of a model's output are its own too. */
LEAT_API leat_status leat_tensor_set_string(leat_tensor *tensor, size_t index, const char *string,
                                            leat_error *error);

/* A sequence of host tensors of one element type; and an optional of a host tensor, a sequence, or
 * NULL for nothing. Both take their own references to their items. */
LEAT_API leat_status leat_tensor_create_sequence(leat_tensor *const *items, size_t item_count,
                                                 leat_tensor **sequence, leat_error *error);
LEAT_API leat_status leat_tensor_create_optional(leat_tensor *item, leat_tensor **optional,
                                                 leat_error *error);

/* Of a sequence or an optional; other tensors have none. An item is borrowed, and an index past the
 * count gives NULL. */
LEAT_API size_t leat_tensor_item_count(const leat_tensor *tensor);
LEAT_API leat_tensor *leat_tensor_item(const leat_tensor *tensor, size_t index);

typedef struct leat_named_tensor {
    const char *name;
    leat_tensor *tensor;
} leat_named_tensor;

#ifdef __cplusplus
}
#endif

#endif
