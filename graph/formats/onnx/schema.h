/* The fields of ONNX's messages that Leat reads, by their numbers in onnx.proto. */
#ifndef LEAT_GRAPH_FORMATS_ONNX_SCHEMA_H
#define LEAT_GRAPH_FORMATS_ONNX_SCHEMA_H

#include "graph/formats/wire.h"

enum {
    ONNX_MODEL_IR_VERSION = 1,
    ONNX_MODEL_PRODUCER = 2,
    ONNX_MODEL_GRAPH = 7,
    ONNX_MODEL_IMPORT = 8,
    ONNX_MODEL_FUNCTION = 25,

    ONNX_FUNCTION_NAME = 1,
    ONNX_FUNCTION_INPUT = 4,
    ONNX_FUNCTION_OUTPUT = 5,
    ONNX_FUNCTION_NODE = 7,
    ONNX_FUNCTION_IMPORT = 9,
    ONNX_FUNCTION_DOMAIN = 10,
    ONNX_FUNCTION_DEFAULT = 11,
    ONNX_FUNCTION_OVERLOAD = 13,

    ONNX_IMPORT_DOMAIN = 1,
    ONNX_IMPORT_VERSION = 2,

    ONNX_GRAPH_NODE = 1,
    ONNX_GRAPH_INITIALIZER = 5,
    ONNX_GRAPH_INPUT = 11,
    ONNX_GRAPH_OUTPUT = 12,
    ONNX_GRAPH_SPARSE_INITIALIZER = 15,

    ONNX_NODE_INPUT = 1,
    ONNX_NODE_OUTPUT = 2,
    ONNX_NODE_NAME = 3,
    ONNX_NODE_OPERATOR = 4,
    ONNX_NODE_ATTRIBUTE = 5,
    ONNX_NODE_DOMAIN = 7,
    ONNX_NODE_OVERLOAD = 8,

    ONNX_ATTRIBUTE_NAME = 1,
    ONNX_ATTRIBUTE_FLOAT = 2,
    ONNX_ATTRIBUTE_INT = 3,
    ONNX_ATTRIBUTE_STRING = 4,
    ONNX_ATTRIBUTE_TENSOR = 5,
    ONNX_ATTRIBUTE_GRAPH = 6,
    ONNX_ATTRIBUTE_FLOATS = 7,
    ONNX_ATTRIBUTE_INTS = 8,
    ONNX_ATTRIBUTE_STRINGS = 9,
    ONNX_ATTRIBUTE_KIND = 20,
    ONNX_ATTRIBUTE_REFERENCE = 21,

    ONNX_TENSOR_DIMS = 1,
    ONNX_TENSOR_DTYPE = 2,
    ONNX_TENSOR_SEGMENT = 3,
    ONNX_TENSOR_FLOATS = 4,
    ONNX_TENSOR_INT32S = 5,
    ONNX_TENSOR_STRINGS = 6,
    ONNX_TENSOR_INT64S = 7,
    ONNX_TENSOR_NAME = 8,
    ONNX_TENSOR_RAW = 9,
    ONNX_TENSOR_DOUBLES = 10,
    ONNX_TENSOR_UINT64S = 11,
    ONNX_TENSOR_EXTERNAL_ENTRY = 13,
    ONNX_TENSOR_IS_EXTERNAL = 14,

    ONNX_ENTRY_KEY = 1,
    ONNX_ENTRY_VALUE = 2,

    ONNX_SPARSE_VALUES = 1,

    ONNX_INFO_NAME = 1,
    ONNX_INFO_TYPE = 2,

    ONNX_TYPE_TENSOR = 1,
    ONNX_TYPE_SEQUENCE = 4,
    ONNX_TYPE_MAP = 5,
    ONNX_TYPE_OPAQUE = 7,
    ONNX_TYPE_SPARSE = 8,
    ONNX_TYPE_OPTIONAL = 9,

    ONNX_CONTAINER_ITEM_TYPE = 1,

    ONNX_TENSOR_TYPE_DTYPE = 1,
    ONNX_TENSOR_TYPE_SHAPE = 2,

    ONNX_SHAPE_DIM = 1,

    ONNX_DIM_NUMBER = 1,
    ONNX_DIM_SYMBOL = 2,
};

/* Checks that a file is a whole model in which each field above is well encoded, so that whatever
 * walks it afterwards has no faults of encoding to report. */
leat_status leat_onnx_check(leat_bytes file, leat_error *error);

leat_status leat_onnx_refuse_nesting(leat_error *error);

/* Such a model has opset 1. */
bool leat_onnx_predates_imports(leat_bytes model);

#endif
