/* Writing an ONNX file whose weights are too large for a `message`. Lists of names have spaces
 * between them, and a dash for an input that is left out. */
#ifndef LEAT_TESTS_RELIABILITY_ONNX_WRITER_H
#define LEAT_TESTS_RELIABILITY_ONNX_WRITER_H

#include "tests/graph/protobuf.h"

#include <leat/tensor.h>

#include <stdio.h>

typedef struct onnx_writer {
    FILE *graph;
    char *bytes;
    size_t size_bytes;
} onnx_writer;

void onnx_begin(onnx_writer *writer);
void onnx_save(onnx_writer *writer, const char *path);

/* These add to the graph. The last takes its tensor. */
void onnx_put(onnx_writer *writer, message field);
void onnx_put_node(onnx_writer *writer, const char *op, const char *inputs, const char *outputs);
void onnx_put_weight(onnx_writer *writer, const char *name, leat_tensor *tensor);

/* Fields of a graph. In an input's `dims`, -1 and -2 are "batch" and "length". */
message onnx_node(const char *op, const char *inputs, const char *outputs, message attributes);
message onnx_float_input(const char *name, const int64_t *dims, size_t rank);
message onnx_untyped_inputs(const char *names);
message onnx_outputs(const char *names);

/* Fields of a node. */
message onnx_int(const char *name, int64_t value);
message onnx_ints(const char *name, const int64_t *items, size_t count);
message onnx_string(const char *name, const char *value);
message onnx_strings(const char *name, const char *items);
message onnx_body(const char *name, message graph);
message onnx_microsoft_domain(void);

#endif
