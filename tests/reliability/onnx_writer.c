#include "tests/reliability/onnx_writer.h"

#include "devices/dtype.h"
#include "devices/tensor.h"

#include <stdlib.h>

#define MICROSOFT "com.microsoft"

static void write_message(FILE *stream, message part) {
    assert_int_equal(fwrite(part.bytes, 1, part.size, stream), part.size);
}

/* What comes before the bytes of a field. */
static message heading(unsigned field, size_t size_bytes) {
    message made = {0};
    put_varint(&made, field << 3 | 2);
    put_varint(&made, size_bytes);
    return made;
}

void onnx_begin(onnx_writer *writer) {
    writer->graph = open_memstream(&writer->bytes, &writer->size_bytes);
    assert_non_null(writer->graph);
}

void onnx_save(onnx_writer *writer, const char *path) {
    assert_int_equal(fclose(writer->graph), 0);
    FILE *file = fopen(path, "w");
    assert_non_null(file);

    message opsets = JOIN(NEST(8, number(2, 21)), NEST(8, text(1, MICROSOFT), number(2, 1)));
    write_message(file, JOIN(number(1, 10), opsets, heading(7, writer->size_bytes)));
    assert_int_equal(fwrite(writer->bytes, 1, writer->size_bytes, file), writer->size_bytes);
    assert_int_equal(fclose(file), 0);
    free(writer->bytes);
}

void onnx_put(onnx_writer *writer, message field) {
    write_message(writer->graph, field);
}

void onnx_put_node(onnx_writer *writer, const char *op, const char *inputs, const char *outputs) {
    onnx_put(writer, onnx_node(op, inputs, outputs, (message){0}));
}

void onnx_put_weight(onnx_writer *writer, const char *name, leat_tensor *tensor) {
    size_t size_bytes = leat_bytes_in_file(&tensor->array);
    message facts = JOIN(text(8, name), number(2, leat_tensor_dtype(tensor)));
    for (int axis = 0; axis < leat_tensor_rank(tensor); axis++)
        facts = JOIN(facts, number(1, leat_tensor_dims(tensor)[axis]));
    facts = JOIN(facts, heading(9, size_bytes));

    onnx_put(writer, JOIN(heading(5, facts.size + size_bytes), facts));
    assert_int_equal(fwrite(leat_tensor_data(tensor), 1, size_bytes, writer->graph), size_bytes);
    leat_tensor_release(tensor);
}

/* The field once for each name; with `is_nested`, as a message that holds the name. */
static message each_name(unsigned field, const char *names, bool is_nested) {
    message made = {0};
    for (; *(names += strspn(names, " ")); names += strcspn(names, " ")) {
        size_t length = *names == '-' ? 0 : strcspn(names, " ");
        message one =
            is_nested ? nest(field, bytes(1, names, length)) : bytes(field, names, length);
        put_raw(&made, one.bytes, one.size);
    }
    return made;
}

message onnx_node(const char *op, const char *inputs, const char *outputs, message attributes) {
    return NEST(1, text(4, op), each_name(1, inputs, false), each_name(2, outputs, false),
                attributes);
}

message onnx_float_input(const char *name, const int64_t *dims, size_t rank) {
    message shape = {0};
    for (size_t axis = 0; axis < rank; axis++) {
        const char *symbol = dims[axis] == -1 ? "batch" : "length";
        message dim = nest(1, dims[axis] < 0 ? text(2, symbol) : number(1, dims[axis]));
        put_raw(&shape, dim.bytes, dim.size);
    }
    return NEST(11, text(1, name), NEST(2, NEST(1, number(1, LEAT_FLOAT32), nest(2, shape))));
}

message onnx_untyped_inputs(const char *names) {
    return each_name(11, names, true);
}

message onnx_outputs(const char *names) {
    return each_name(12, names, true);
}

message onnx_int(const char *name, int64_t value) {
    return NEST(5, text(1, name), number(3, value), number(20, 2));
}

message onnx_ints(const char *name, const int64_t *items, size_t count) {
    message made = JOIN(text(1, name), number(20, 7));
    for (size_t i = 0; i < count; i++)
        made = JOIN(made, number(8, items[i]));
    return nest(5, made);
}

message onnx_string(const char *name, const char *value) {
    return NEST(5, text(1, name), text(4, value), number(20, 3));
}

message onnx_strings(const char *name, const char *items) {
    return NEST(5, text(1, name), each_name(9, items, false), number(20, 8));
}

message onnx_body(const char *name, message graph) {
    return NEST(5, text(1, name), nest(6, graph), number(20, 5));
}

message onnx_microsoft_domain(void) {
    return text(7, MICROSOFT);
}
